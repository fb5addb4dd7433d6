"""Dynamic linear models, multi-process filters and control charts. Importing it loads no scipy."""

from byre.statespace.charts import cusum, ewma, ewma_forecast, moving_average, shewhart, v_mask
from byre.statespace.kalman import Filtered, forecast, kalman_filter
from byre.statespace.model import Belief, Dlm, compose, level, regression, seasonal, trend
from byre.statespace.multiprocess import Mixed, Regime, multiprocess_filter, standard_regimes
from byre.statespace.smoother import Smoothed, smooth
from byre.statespace.unknown_variance import Learned, filter_unknown_variance

__all__ = [
    "Belief",
    "Dlm",
    "Filtered",
    "Learned",
    "Mixed",
    "Regime",
    "Smoothed",
    "compose",
    "cusum",
    "ewma",
    "ewma_forecast",
    "filter_unknown_variance",
    "forecast",
    "kalman_filter",
    "level",
    "moving_average",
    "multiprocess_filter",
    "regression",
    "seasonal",
    "shewhart",
    "smooth",
    "standard_regimes",
    "trend",
    "v_mask",
]
