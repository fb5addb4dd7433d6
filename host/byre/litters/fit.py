"""Fitting the litter model by maximum likelihood, with weak priors that carry a small herd."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from byre.litters.effects import filter_effects
from byre.litters.history import Litters
from byre.litters.likelihood import Evidence, Totals
from byre.litters.model import (
    MODEL_VERSION,
    PARITIES,
    Curve,
    Farm,
    LitterModel,
    Variation,
    curve_terms,
)
from byre.records import Floats
from byre.statespace.threads import one_blas_thread

# Round figures for a modern prolific herd, after the records in github.com/mcrowls/jsr_pigs.
DEFAULT_CURVE = Curve(gilt_deficit=4.5, maturing=0.12, level=19.5, decline=0.7)
DEFAULT_VARIATION = Variation(sow_variance=2.5, noise_variance=9.5, decay=0.1)

# The spreads below are our choice: wide enough that a few hundred litters overrule the defaults.
# Standard deviations of the logarithms of sow variance over noise variance, which differs little
# between herds, and of noise variance, decay and maturing:
LOG_SPREADS = np.array([0.3, 0.4, 1.0, 0.5])
# Of the mean first litter, the gilt deficit and the decline, in piglets:
FIRST_LITTER_SPREAD, DEFICIT_SPREAD, DECLINE_SPREAD = 3.0, 1.5, 0.25
# Of one parity from the curve, which cannot follow a dip at the second litter, for example:
PARITY_SPREAD = 0.35
# Of a farm from the others: in level, in slope for each parity from the third, and at one parity:
FARM_SPREAD, FARM_SLOPE_SPREAD, FARM_PARITY_SPREAD = 1.5, 0.1, 0.2
# A farm's own variance and that of all farms weigh the same when it has this many litters.
FARM_VARIANCE_LITTERS = 200

_IDENTITY = np.eye(len(PARITIES))
_FARM_COVARIANCE = (
    FARM_SPREAD**2
    + FARM_SLOPE_SPREAD**2 * np.outer(PARITIES - 3, PARITIES - 3)
    + FARM_PARITY_SPREAD**2 * _IDENTITY
)
# A change of deficit or decline moves the level with it, so that the first litter stays put.
_CURVE_ROOT = np.array([[0, 1, 0], [1, 1, 1], [0, 0, 1]]) * np.array(
    [FIRST_LITTER_SPREAD, DEFICIT_SPREAD, DECLINE_SPREAD]
)
_CURVE_COVARIANCE = _CURVE_ROOT @ _CURVE_ROOT.T
_DEFAULT_TERMS = DEFAULT_CURVE.linear_terms()
_DEFAULT_LOGS = np.log(
    [
        DEFAULT_VARIATION.sow_variance,
        DEFAULT_VARIATION.noise_variance,
        DEFAULT_VARIATION.decay,
        DEFAULT_CURVE.maturing,
    ]
)
_YOUNG = (PARITIES <= 5) / 5


class _Means:
    """The means of the curve and of each farm, given the four parameters that are not linear."""

    def __init__(self, totals: Totals, logs: Floats) -> None:
        sow_variance, noise_variance, decay, self.maturing = np.exp(logs).tolist()
        self.variation = Variation(sow_variance, noise_variance, decay)
        self.terms = curve_terms(self.maturing)
        self.prior = self.terms @ _CURVE_COVARIANCE @ self.terms.T + PARITY_SPREAD**2 * _IDENTITY
        self.default = self.terms @ _DEFAULT_TERMS
        self.by_farm = totals.evidence(self.variation).about(self.default).blurred(_FARM_COVARIANCE)
        self.overall = self.by_farm.pooled().blurred(self.prior)

    def curve(self) -> tuple[Floats, Floats]:
        """Gilt deficit, level and decline, and their variances."""
        reach = _CURVE_COVARIANCE @ self.terms.T
        covariance = _CURVE_COVARIANCE - reach @ self.overall.information @ reach.T
        return _DEFAULT_TERMS + reach @ self.overall.score, np.diag(covariance)

    def farm(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """The means by parity of the farm that gave this evidence, and their covariance."""
        common = self.prior @ self.overall.score
        common_covariance = self.prior - self.prior @ self.overall.information @ self.prior
        borrowed = _IDENTITY - _FARM_COVARIANCE @ evidence.information
        means = self.default + borrowed @ common + _FARM_COVARIANCE @ evidence.score
        return means, borrowed @ (_FARM_COVARIANCE + common_covariance @ borrowed.T)


@one_blas_thread()
def fit(litters: Litters) -> LitterModel:
    """Works for any number of litters: with none, the result is the defaults."""
    totals = Totals(litters)

    def cost(logs: Floats) -> float:
        changes = logs - _DEFAULT_LOGS
        changes[0] -= changes[1]
        surprise = ((changes / LOG_SPREADS) ** 2).sum()
        return float(_Means(totals, logs).overall.misfit + surprise) / 2

    logs = _minimise(cost, _DEFAULT_LOGS) if litters.count else _DEFAULT_LOGS
    log_errors = np.sqrt(np.diag(np.linalg.inv(_curvature(cost, logs))))
    *variation_errors, maturing_error = (np.exp(logs) * log_errors).tolist()
    means = _Means(totals, logs)
    terms, term_variances = means.curve()
    # The linear terms are uncertain too by as much as they follow the rate of maturing.
    shifted, _ = _Means(totals, logs + log_errors * [0, 0, 0, 1]).curve()
    deficit, level, decline = terms.tolist()
    errors = np.sqrt(term_variances + (shifted - terms) ** 2).tolist()
    farms = {
        name: _farm(
            means,
            Evidence(means.by_farm.information[index], means.by_farm.score[index], 0),
            litters.born_alive[litters.farm_index == index],
        )
        for index, name in enumerate(litters.farms)
    }
    nothing = Evidence(0 * _IDENTITY, np.zeros(len(PARITIES)), 0)
    return LitterModel(
        version=MODEL_VERSION,
        curve=Curve(deficit, means.maturing, level, decline),
        curve_errors=Curve(errors[0], maturing_error, errors[1], errors[2]),
        variation=means.variation,
        variation_errors=Variation(*variation_errors),
        farms=farms,
        unknown_farm=_farm(means, nothing, litters.born_alive[:0]),
    )


def _farm(fitted: _Means, evidence: Evidence, born_alive: Floats) -> Farm:
    means, covariance = fitted.farm(evidence)
    residuals = born_alive - means[: born_alive.shape[1]]
    effects, variances = filter_effects(residuals, fitted.variation)
    squares = ((residuals - effects[:, :-1]) ** 2 / variances[:, :-1])[np.isfinite(residuals)]
    return Farm(
        litters=len(squares),
        means=tuple(means.tolist()),
        mean_errors=tuple(np.sqrt(np.diag(covariance)).tolist()),
        young_mean=float(_YOUNG @ means),
        young_mean_error=float(np.sqrt(_YOUNG @ covariance @ _YOUNG)),
        variance_factor=float(squares.sum() + FARM_VARIANCE_LITTERS)
        / (len(squares) + FARM_VARIANCE_LITTERS),
    )


def _minimise(cost: Callable[[Floats], float], start: Floats) -> Floats:
    # It takes a while to import, which only those who fit need wait for.
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    # The bounds hold when records are degenerate, such as one size for every litter.
    bounds = np.column_stack([start - 5, start + 5])
    options = {"eps": 1e-6, "ftol": 1e-9, "gtol": 1e-2}
    # scipy has only now loaded a BLAS of its own, whose threads make this twenty times as slow.
    with threadpool_limits(1, "blas"):
        found = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)


def _curvature(cost: Callable[[Floats], float], point: Floats) -> Floats:
    """By finite differences, and never flatter than the priors: at a bound it may be negative."""
    size, value = 1e-3, cost(point)
    steps = size * np.eye(len(point))
    above = np.array([cost(point + step) for step in steps])
    below = np.array([cost(point - step) for step in steps])
    curvature = np.diag(above + below - 2 * value)
    for i, j in combinations(range(len(point)), 2):
        corner = cost(point + steps[i] + steps[j])
        curvature[i, j] = curvature[j, i] = corner - above[i] - above[j] + value
    sizes, axes = np.linalg.eigh(curvature / size**2)
    floor = 1 / LOG_SPREADS.max() ** 2 / 2
    return np.asarray(axes * np.maximum(abs(sizes), floor) @ axes.T)
