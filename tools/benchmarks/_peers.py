"""The smoother and the filter bank in other libraries, each at its quickest exact setting.

Each bank takes samples (series, ticks, 3), V and W, and returns the call to time.
"""

import os
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import numpy as np

from benchmarks._race import race
from byre.records import Floats
from byre.statespace import Dlm, compose, kalman_filter, level, smooth
from byre.statespace.local_level import local_level

Work = Callable[[], object]
EYE = np.eye(3)
PEER_WORK = 400_000  # beyond this their cost a tick only rises, with their memory


def _statsmodels_model(samples: Floats, ours: Dlm, univariate: bool):
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

    model = KalmanSmoother(ours.channels, ours.states)
    model.bind(np.ascontiguousarray(samples))
    model["design"], model["transition"], model["state_cov"] = ours.F, ours.G, ours.W
    model["obs_cov"] = np.diag(ours.V) if ours.V.ndim == 1 else ours.V
    model["selection"] = np.eye(ours.states)
    model.initialize_approximate_diffuse(1e6 * ours.scale)
    model.filter_univariate = univariate
    return model


@cache
def _load_kernels() -> None:
    smooth(kalman_filter(compose(level(1)), np.zeros(100_000)))


def race_smoothers(name: str, model: Dlm, series: Floats) -> float:
    """Means and covariances of (series, ticks, channels). Peers get only the first part of it."""
    _load_kernels()
    import statsmodels.tools.sm_exceptions  # noqa: F401  (it sets its warnings to "always")

    warnings.filterwarnings("ignore", "The univariate filtering")
    work = 40 + max(model.channels, model.states) ** 2
    part = series[:100, : max(PEER_WORK // work, 200)]
    observed, size = series if model.channels > 1 else series[..., 0], part[..., 0].size
    methods = ["conventional", "univariate", *["collapsed"] * (model.channels > model.states)]
    peers = {
        f"statsmodels {how}": (statsmodels_smoother(part, model, how), size) for how in methods
    }
    if find_spec("dynamax"):
        peers["dynamax"] = dynamax_smoother(part, model), size
    ours = (lambda: smooth(kalman_filter(model, observed))), series[..., 0].size
    return race(name, ours, peers)


def statsmodels_smoother(series: Floats, ours: Dlm, method: str) -> Work:
    """Its models are built beforehand."""
    from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV

    models = [_statsmodels_model(one, ours, method == "univariate") for one in series]
    for model in models:
        model.filter_collapsed = method == "collapsed"
    return lambda: [model.smooth(SMOOTHER_STATE | SMOOTHER_STATE_COV) for model in models]


def _jax():
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def dynamax_smoother(series: Floats, ours: Dlm) -> Work:
    """A missing cell is given a design of zeros, which flatters it where V is not diagonal."""
    jax = _jax()
    from dynamax.linear_gaussian_ssm.inference import lgssm_smoother, make_lgssm_params

    gaps, start = np.isnan(series).any(), (np.zeros(ours.states), np.eye(ours.states))

    def one(values):
        design = ~jax.numpy.isnan(values)[:, :, None] * ours.F if gaps else ours.F
        V = np.diag(ours.V) if ours.V.ndim == 1 else ours.V
        params = make_lgssm_params(*start, *map(jax.numpy.asarray, (ours.G, ours.W, design, V)))
        run = lgssm_smoother(params, jax.numpy.nan_to_num(values))
        return run.smoothed_means, run.smoothed_covariances

    compiled = jax.jit(jax.vmap(one)).lower(series).compile()
    return lambda: jax.block_until_ready(compiled(series))


def statsmodels(samples: Floats, V: Floats, W: Floats, univariate: bool = False) -> Work:
    bank = list(map(local_level, V, W))
    models = [_statsmodels_model(one, model, univariate) for one in samples for model in bank]
    return lambda: [model.loglikeobs() for model in models]


def statsmodels_univariate(samples: Floats, V: Floats, W: Floats) -> Work:
    return statsmodels(samples, V, W, univariate=True)


@cache
def _dynamax_bank(gaps: bool):
    jax = _jax()
    from dynamax.linear_gaussian_ssm.inference import lgssm_filter, make_lgssm_params

    def one(samples, V, W):
        # It knows no NaN, so a missing sample is given a design of zeros.
        design = ~jax.numpy.isnan(samples)[:, :, None] * EYE if gaps else EYE
        values = jax.numpy.nan_to_num(samples)
        params = make_lgssm_params(values[0], V + W, EYE, W, design, V)
        return lgssm_filter(params, values).marginal_loglik

    return jax.jit(jax.vmap(jax.vmap(one, (None, 0, 0)), (0, None, None)))


def dynamax(samples: Floats, V: Floats, W: Floats) -> Work:
    bank = _dynamax_bank(bool(np.isnan(samples).any()))
    compiled = bank.lower(samples, V, W).compile()
    return lambda: compiled(samples, V, W).block_until_ready()


def simdkalman(samples: Floats, V: Floats, W: Floats) -> Work:
    from simdkalman import KalmanFilter

    filters = [KalmanFilter(EYE, drift, EYE, noise) for noise, drift in zip(V, W, strict=True)]
    only_likelihood = {"smoothed": False, "filtered": False, "log_likelihood": True}
    return lambda: [one.compute(samples, 0, **only_likelihood) for one in filters]


def filterpy(samples: Floats, V: Floats, W: Floats) -> Work:
    """Without gaps it may keep its steady gain. It is spared the likelihood."""
    from filterpy.kalman import KalmanFilter

    steady = not np.isnan(samples).any()

    def run(series: Floats, noise: Floats, drift: Floats) -> None:
        one = KalmanFilter(3, 3)
        one.H, one.R, one.Q = EYE, noise, drift
        for tick, sample in enumerate(series):
            if steady and tick > 100:
                one.predict_steadystate()
                one.update_steadystate(sample)
            else:
                one.predict()
                one.update(None if np.isnan(sample[0]) else sample)

    return lambda: [run(one, *pair) for one in samples for pair in zip(V, W, strict=True)]


def statsmodels_em(samples: Floats, V: Floats, W: Floats, iterations: int) -> tuple[Floats, Floats]:
    """Its smoother, asked only for the disturbances that the textbook M step needs."""
    from statsmodels.tsa.statespace import kalman_smoother as flags

    model = _statsmodels_model(samples, local_level(V, W), univariate=False)
    model.smoother_output = flags.SMOOTHER_DISTURBANCE | flags.SMOOTHER_DISTURBANCE_COV
    for _ in range(iterations):
        model["obs_cov"], model["state_cov"] = V, W
        run = model.smooth()
        v, w = run.smoothed_measurement_disturbance, run.smoothed_state_disturbance[:, :-1]
        V = v @ v.T / v.shape[1] + run.smoothed_measurement_disturbance_cov.mean(axis=2)
        W = w @ w.T / w.shape[1] + run.smoothed_state_disturbance_cov[:, :, :-1].mean(axis=2)
    return V, W
