"""The bank of five 3-axis models, and its EM, beside the peers that are installed."""

from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks import _peers
from benchmarks._race import best_wall_s, race
from byre.records import Floats
from byre.statespace import bank_loglik, fit_local_level
from rig.levels import draw, sow_like_models, with_gaps

DAY, HOUR = 345_600, 14_400
# The peer, and the series and ticks it is given: its cost a sample does not grow beyond them.
PEERS = [
    (_peers.statsmodels, 1, 14_400),
    (_peers.statsmodels_univariate, 1, 14_400),
    (_peers.dynamax, 100, HOUR // 4),
    (_peers.simdkalman, 100, 100),
    (_peers.filterpy, 1, 1000),
]


def main() -> None:
    rng = np.random.default_rng(11)
    V, W = sow_like_models(seed=11)
    day, herd = draw(rng, V[1], W[1], 1, DAY), draw(rng, V[1], W[1], 100, HOUR)
    bank_loglik(day, V, W)  # loads the kernel
    print("Filter bank, ns a sample")
    _compare("one sow-day (target 70x)", day, V, W)
    _compare("one sow-day, 5% missing in bursts (100x)", with_gaps(rng, day), V, W)
    _compare("100 sows for an hour (8x)", herd, V, W)
    _compare("the same with gaps (50x)", with_gaps(rng, herd), V, W)
    _compare("one sow-day, 20% missing singly", with_gaps(rng, day, 0.22, 1), V, W)
    _compare("one sow-day, W a thousand times smaller", day, V, W / 1000)
    _compare("ten minutes", day[:, :2400], V, W)
    ragged = np.where(rng.random(day.shape) < 0.02, np.nan, day)[:, : 3 * HOUR]
    _compare("three hours, single axes missing (5x)", ragged, V, W, PEERS[:2])
    _compare_em(draw(rng, V[0], W[0], 2400))


def _compare(name: str, samples: Floats, V: Floats, W: Floats, peers: list = PEERS) -> None:
    theirs = {}
    for peer, series, ticks in peers:
        if find_spec(peer.__name__.split("_")[0]):
            part = samples[:series, :ticks]
            theirs[peer.__name__] = (peer(part, V, W), part[..., 0].size)
    race(name, (partial(bank_loglik, samples, V, W), samples[..., 0].size), theirs)


def _compare_em(samples: Floats) -> None:
    print("EM, one model, 2,400 samples, 50 iterations (target 50x)")
    ours = partial(fit_local_level, [samples], iterations=50, tolerance=0)
    ours_s = best_wall_s(ours, 9)
    print(f"  byre {ours_s * 1e3:.1f} ms")
    if find_spec("statsmodels"):
        start = fit_local_level([samples], iterations=0).model
        theirs = partial(_peers.statsmodels_em, samples, start.V, start.W, 50)
        apart = np.abs(theirs()[1] - ours().model.W).max() / ours().model.W.max()
        theirs_s = best_wall_s(theirs)
        print(
            f"  statsmodels {theirs_s * 1e3:.0f} ms: {theirs_s / ours_s:.0f}x; W within {apart:.0e}"
        )
