"""The filter bank in other libraries, each at the quickest setting found that is still exact.

Each entry takes samples (series, ticks, 3), V and W, and returns the call to time.
"""

import os
from collections.abc import Callable
from functools import cache

import numpy as np

from byre.records import Floats
from byre.statespace import Dlm
from byre.statespace.local_level import local_level

Work = Callable[[], object]
EYE = np.eye(3)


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


def statsmodels_smoother(series: Floats, ours: Dlm, univariate: bool) -> Work:
    from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV

    wanted = SMOOTHER_STATE | SMOOTHER_STATE_COV
    return lambda: [_statsmodels_model(one, ours, univariate).smooth(wanted) for one in series]


def statsmodels(samples: Floats, V: Floats, W: Floats, univariate: bool = False) -> Work:
    bank = list(map(local_level, V, W))
    models = [_statsmodels_model(one, model, univariate) for one in samples for model in bank]
    return lambda: [model.loglikeobs() for model in models]


def statsmodels_univariate(samples: Floats, V: Floats, W: Floats) -> Work:
    return statsmodels(samples, V, W, univariate=True)


@cache
def _dynamax_bank(gaps: bool):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax

    jax.config.update("jax_enable_x64", True)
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
