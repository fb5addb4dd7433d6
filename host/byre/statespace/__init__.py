"""Dynamic linear models, multi-process filters and control charts. Importing it loads no scipy."""

from byre.statespace.bank import Bank, fit_bank
from byre.statespace.charts import cusum, ewma, ewma_forecast, moving_average, shewhart, v_mask
from byre.statespace.em import Fit, fit_em
from byre.statespace.integer_check import check_integers
from byre.statespace.kalman import Filtered, forecast, kalman_filter
from byre.statespace.local_level import bank_loglik
from byre.statespace.local_level_em import fit_local_level
from byre.statespace.model import Belief, Dlm, compose, level, regression, seasonal, trend
from byre.statespace.multiprocess import Mixed, Regime, multiprocess_filter, standard_regimes
from byre.statespace.run_lengths import (
    cusum_limit,
    cusum_run_length,
    ewma_limit,
    ewma_run_length,
    moving_average_limit,
    shewhart_limit,
)
from byre.statespace.saving import dump_belief, load_belief
from byre.statespace.smoother import Smoothed, smooth
from byre.statespace.unknown_variance import Learned, filter_unknown_variance

__all__ = [
    "Bank",
    "Belief",
    "Dlm",
    "Filtered",
    "Fit",
    "Learned",
    "Mixed",
    "Regime",
    "Smoothed",
    "bank_loglik",
    "check_integers",
    "compose",
    "cusum",
    "cusum_limit",
    "cusum_run_length",
    "dump_belief",
    "ewma",
    "ewma_forecast",
    "ewma_limit",
    "ewma_run_length",
    "filter_unknown_variance",
    "fit_bank",
    "fit_em",
    "fit_local_level",
    "forecast",
    "kalman_filter",
    "level",
    "load_belief",
    "moving_average",
    "moving_average_limit",
    "multiprocess_filter",
    "regression",
    "seasonal",
    "shewhart",
    "shewhart_limit",
    "smooth",
    "standard_regimes",
    "trend",
    "v_mask",
]
