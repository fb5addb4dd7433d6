"""The part of each channel that comes back every period, such as a day."""

import numpy as np

from byre.records import Floats

# Our choices. A rhythm follows the seasons, and each of its waves is judged with its neighbours.
FEWEST_PERIODS, MEMORY_PERIODS, NEAR_WAVES = 1.5, 30, 3


def rhythm(values: Floats, period: int) -> tuple[Floats, Floats]:
    """For each cell, the channel's mean at that phase, less what chance explains of it.

    Also how many times further from it a channel's new values will lie than those it was fitted to.
    """
    seen = ~np.isnan(values)
    if period < 2 or seen.any(axis=1).sum() < FEWEST_PERIODS * period:
        return np.broadcast_to(0.0, values.shape), np.ones(1)

    def by_phase(cells: Floats) -> Floats:
        return np.pad(cells, ((0, -len(cells) % period), (0, 0))).reshape(-1, period, len(cells.T))

    # Measured from the running mean of a period, a trend leaves no false rhythm.
    sums, counts = (_around(part, period) for part in (np.nan_to_num(values), 1.0 * seen))
    apart = by_phase(np.nan_to_num(values - sums / counts.clip(1)))
    weights = by_phase(seen * np.exp(np.arange(-len(seen), 0) / period / MEMORY_PERIODS)[:, None])
    shares = weights / weights.sum(axis=0).clip(1e-300)
    means, doubt = (shares * apart).sum(axis=0), np.square(shares).sum(axis=0)
    noise = (shares * (apart - means) ** 2).sum(axis=(0, 1)) / (1 - doubt).sum(axis=0).clip(1e-9)
    waves = np.fft.rfft(means, axis=0)
    waves[0] = 0
    power = _around(np.abs(waves) ** 2, NEAR_WAVES) / _around(np.ones(waves.shape), NEAR_WAVES)
    kept = (1 - noise * doubt.sum(axis=0) / power.clip(1e-300)).clip(0)
    usual = np.fft.irfft(waves * kept, period, axis=0)[np.arange(len(values)) % period]
    fitted = (kept[1:].mean(axis=0) * doubt.mean(axis=0)).clip(max=0.8)
    return usual, np.sqrt((1 + fitted) / (1 - fitted))


def _around(cells: Floats, length: int) -> Floats:
    """For each row, the sum of so many rows around it; at the ends, of the nearest."""
    totals = np.insert(cells.cumsum(axis=0), 0, 0, axis=0)
    first = (np.arange(len(cells)) - length // 2).clip(0, max(len(cells) - length, 0))
    return np.asarray(totals[(first + length).clip(max=len(cells))] - totals[first])
