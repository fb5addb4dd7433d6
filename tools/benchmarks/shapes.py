"""Filter plus smoother on 30 random shapes, beside the fastest peer at its best setting."""

from collections.abc import Iterator

import numpy as np

from benchmarks import _peers
from byre import statespace as ss
from byre.records import Floats

MOST_WORK = 20_000_000  # ticks times the square of the larger size


def random_shapes(seed: int, count: int = 30) -> Iterator[tuple[str, ss.Dlm, Floats]]:
    """Dense models. Every other one has sizes that are uniform in their logarithm, so small."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        share, most = rng.random(2), np.array([60, 30])
        channels, states = ((most + 1) ** share if number % 2 else 1 + most * share).astype(int)
        ticks = int(min(100 * 2000 ** rng.random(), MOST_WORK / max(channels, states) ** 2))
        missing, burst = rng.uniform(0, 0.3) * (number % 5 > 0), rng.choice([1, 20])
        G = rng.uniform(0.8, 1) * np.linalg.qr(rng.normal(size=(states, states)))[0]
        noise, drift = (rng.normal(size=(size, 2 * size)) for size in (channels, states))
        V = noise @ noise.T / channels if number % 3 == 0 else rng.uniform(0.5, 2, channels)
        model = ss.Dlm(rng.normal(size=(channels, states)), G, V, drift @ drift.T / states / 10)
        hidden = rng.random((ticks // burst + 1, channels)) < missing
        observed = np.where(
            hidden.repeat(burst, 0)[:ticks], np.nan, rng.normal(size=(ticks, channels))
        )
        gaps = f"{missing:.0%} {'singly' if burst == 1 else 'in bursts'}"
        name = f"{channels:2} x {states:2} x {ticks:7,}, {gaps}{', full V' * (V.ndim == 2)}"
        yield name, model, observed[None]


def main(seed: int = 17) -> None:
    print("Channels x states x ticks, and what is missing; ns a tick")
    ratios = [_peers.race_smoothers(*shape) for shape in random_shapes(seed)]
    print(f"Least {min(ratios):.1f}x (target 2), median {np.median(ratios):.1f}x (target 6)")
