"""From any rate to a tag's 4 Hz, by choosing among the measured samples.

A tag takes point samples, so averaging or interpolating would understate movement.
"""

import numpy as np
from numpy.typing import NDArray

from byre.files.stretches import stretches
from byre.records import Indices, Times
from byre.times import MINUTE_MS, SECOND_MS
from byre_shared.summary import SAMPLE_MS, WINDOW_MS

# Our choice: a recording this close to 4 Hz is left exactly as it is.
SAME_RATE = 0.03
# A step longer than this many usual steps has lost a sample, and is a gap.
GAP_STEPS = 1.75
STEPS_THAT_SHOW_RATE = 200_000
FEWEST_ROWS_FOR_RATE = 10


def usual_step_ms(time_ms: Times) -> float:
    """The mean step between samples, gaps left out; 250 if there are too few to tell."""
    steps = np.abs(np.diff(time_ms[: STEPS_THAT_SHOW_RATE + 1]))
    steps = steps[steps > 0]
    if not len(steps):
        return SAMPLE_MS
    # Starting from a short step, so that a recording full of holes is not taken for a slow one.
    step_ms = np.partition(steps, quarter := len(steps) // 4)[quarter]
    for _ in range(2):
        step_ms = steps[steps < GAP_STEPS * step_ms].mean()
    return float(step_ms)


def is_fast(step_ms: float) -> bool:
    return step_ms < SAMPLE_MS * (1 - SAME_RATE)


def is_slow(step_ms: float, rows: int) -> bool:
    """Samples further apart than a summary's window say nothing of movement, and stay alone."""
    return rows >= FEWEST_ROWS_FOR_RATE and SAMPLE_MS * (1 + SAME_RATE) < step_ms <= WINDOW_MS


def nearest_tick_ms(time_ms: Times) -> Times:
    return (time_ms + SAMPLE_MS // 2) // SAMPLE_MS * SAMPLE_MS


def nearest_rows(time_ms: Times) -> Indices:
    """Of each run of rows around one 4 Hz tick, the row closest to it."""
    ticks_ms = nearest_tick_ms(time_ms)
    starts, _ = stretches(ticks_ms)
    ranks = np.abs(time_ms - ticks_ms) * len(time_ms) + np.arange(len(time_ms))
    return np.minimum.reduceat(ranks, starts) % len(time_ms)


def repeat_rows(time_ms: Times, step_ms: float) -> tuple[Times, Indices]:
    """The 4 Hz ticks that a slower recording covers, and the row to use at each.

    Ticks take the two samples around them in turn, so the change from tick to tick is the change
    that was measured. Holding each sample would make any animal look still.
    """
    ticks = nearest_tick_ms(time_ms) // SAMPLE_MS
    joined = np.r_[np.diff(time_ms) < GAP_STEPS * step_ms, False]
    counts = np.where(joined, np.diff(ticks, append=0), np.diff(ticks, append=-1) != 0)
    rows = np.repeat(np.arange(len(ticks)), counts)
    covered = np.repeat(ticks - (np.cumsum(counts) - counts), counts) + np.arange(len(rows))
    return covered * SAMPLE_MS, rows + (joined[rows] & ((rows + covered) % 2 == 1))


def spread_coarse_times(time_ms: Times, mg: NDArray[np.int16]) -> Times:
    """Spread rows over their second or minute, if a spreadsheet has cut their times to that."""
    head = time_ms[:STEPS_THAT_SHOW_RATE]
    same_time = np.flatnonzero(np.diff(head) == 0)
    # Rows that agree in their values too are only written twice.
    differ = (mg[same_time] != mg[same_time + 1]).any()
    if len(same_time) < 0.4 * len(head) or (head % SECOND_MS).any() or not differ:
        return time_ms
    unit_ms = SECOND_MS if (head % MINUTE_MS).any() else MINUTE_MS
    starts, lengths = stretches(time_ms)
    usual = np.sort(lengths)[len(lengths) * 3 // 4]
    # A short run that follows a gap is the end of its second, not the beginning.
    stamps_ms = time_ms[starts]
    leads_in = np.r_[np.diff(stamps_ms) == unit_ms, False]
    opens = leads_in & ~np.r_[False, leads_in[:-1]]
    slots = np.maximum(lengths, usual)
    places = np.arange(len(time_ms)) + np.repeat(opens * (slots - lengths) - starts, lengths)
    spread_ms: Times = time_ms + places * unit_ms // np.repeat(slots, lengths)
    return spread_ms
