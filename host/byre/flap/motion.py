"""Where the flap was while no reed was closed, worked out from how long each step took.

From far out to far in the reeds read 0, 1, 0, 2, 0, so a gap between contacts hides one of six
motions. A flap is a pendulum: left alone it cannot stay beyond a reed for more than half a swing,
and it passes a reed quickly only when it falls from higher up or is shoved. This hidden Markov
model holds the durations that follow from that, and weighs every reading of a pattern by them.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np

from byre.flap.runs import Contact
from byre.records import Floats, Indices
from byre_shared.observer import READING_MS

# In a gap the flap swings through the centre, rests there, turns freely beyond a reed, or is held
# beyond it: briefly, for long enough to slide down a tail, or by a cat that first held it ajar.
MOTIONS = 6
CROSS, REST, TURN, BRIEF, LONG, NOSED = range(MOTIONS)
# A pattern has one cause: a cat that knows its mind, one that dithers, play, or wind.
CAUSES: tuple[Literal["visit", "play", "wind"], ...] = ("visit", "visit", "play", "wind")
CAUSE_SHARES = np.array([0.75, 0.15, 0.06, 0.04])

# (share, shortest ms, longest ms): flat in log time between the two, and fading beyond them.
Span = tuple[float, float, float]
FADE = 0.2

# The talk's trace swings in 0.71 s, as a plate 19 cm tall does. Flaps of 12 to 35 cm differ from
# that by a quarter, and a pattern with a free swing in it shows its own period.
USUAL_HALF_SWING_MS = 390
HALF_SWING_RANGE_MS = (240, 560)
CROSSING_MS = 130
PACE_MARGIN = 1.2

FREE_FALL = (10, 110)  # through a reed's range, from well beyond it
FREE_TURN = (170, 480)  # turning round within a reed's range takes most of half a swing
SHOVE = (15, 260)  # pushed through a reed's range
HOLD = (400, 9000)  # held ajar by a nose
GUST = (250, 2500)

# How long a contact lasts, by the motion before it and after it. The shares from each motion add
# up to about 1; they are our choice, and matter far less than the durations.
Steps = dict[tuple[int, int], list[Span]]
_FALLS: Steps = {
    (TURN, CROSS): [(0.93, 10, 220), (0.01, 220, 3000)],
    (TURN, REST): [(0.05, 20, 250), (0.003, 250, 3000)],
    (TURN, TURN): [(0.005, 20, 500)],
    (BRIEF, CROSS): [(0.94, *FREE_FALL), (0.015, 110, 200), (0.002, 200, 600)],
    (BRIEF, REST): [(0.02, *FREE_FALL), (0.001, 110, 1500)],
    (BRIEF, BRIEF): [(0.005, 40, 800)],
    (BRIEF, LONG): [(0.005, 40, 800)],
    (LONG, CROSS): [(0.78, *FREE_FALL), (0.1, 110, 500), (0.04, 500, 2500)],
    (LONG, REST): [(0.02, *FREE_FALL), (0.04, 110, 2500)],
    (LONG, BRIEF): [(0.003, 40, 800)],
    (LONG, LONG): [(0.003, 40, 800)],
    (NOSED, CROSS): [(0.93, *FREE_FALL), (0.03, 110, 400), (0.002, 400, 2500)],
    (NOSED, REST): [(0.02, *FREE_FALL), (0.005, 110, 400), (0.001, 400, 2500)],
    (NOSED, LONG): [(0.002, 40, 400)],
    (CROSS, CROSS): [(0.35, *FREE_TURN), (0.003, 50, 170), (0.005, *HOLD)],
    (CROSS, REST): [(0.27, *FREE_TURN), (0.04, 10, 170), (0.005, *HOLD)],
    (CROSS, TURN): [(0.33, 10, 220)],
    (CROSS, BRIEF): [(0.004, *SHOVE)],
    (CROSS, LONG): [(0.004, *SHOVE)],
    (CROSS, NOSED): [(0.002, *HOLD)],
}
_VISIT: Steps = _FALLS | {
    (REST, REST): [(0.14, *HOLD), (0.006, 150, 450), (0.001, 10, 150)],
    (REST, CROSS): [(0.24, *HOLD), (0.015, *FREE_TURN)],
    (REST, TURN): [(0.005, *SHOVE), (0.004, *HOLD)],
    (REST, BRIEF): [(0.24, *SHOVE)],
    (REST, LONG): [(0.23, *SHOVE), (0.01, 260, 450)],
    (REST, NOSED): [(0.12, *HOLD)],
}
# A nose that wavers at the edge of a reed's range opens and closes it at any pace.
_DITHERING: Steps = _VISIT | {
    (REST, REST): [(0.35, *HOLD), (0.06, 150, 450), (0.06, 10, 150)],
    (REST, CROSS): [(0.42, *HOLD), (0.03, *FREE_TURN)],
    (REST, BRIEF): [(0.05, *SHOVE)],
    (REST, LONG): [(0.06, *SHOVE), (0.003, 260, 450)],
    (REST, NOSED): [(0.04, *HOLD)],
}
# A paw may meet the flap in mid-swing, and cut any contact short.
_PLAY: Steps = _FALLS | {
    (CROSS, CROSS): [(0.35, *FREE_TURN), (0.04, 10, 170), (0.01, 480, 1500)],
    (REST, REST): [(0.2, *FREE_TURN), (0.04, 20, 170), (0.01, 480, 1500)],
    (REST, CROSS): [(0.42, *FREE_TURN), (0.005, 20, 170), (0.02, 480, 1500)],
    (REST, TURN): [(0.29, *SHOVE)],
    (REST, BRIEF): [(0.004, *SHOVE)],
    (REST, LONG): [(0.008, *SHOVE)],
    (REST, NOSED): [(0.003, *HOLD)],
}
# Wind leans on the flap, so nothing is sudden, and a spell beyond a reed looks like a lull.
_WIND: Steps = _FALLS | {
    (REST, REST): [(0.72, *GUST), (0.13, 60, 250), (0.02, 10, 60), (0.03, 2500, 20000)],
    (REST, CROSS): [(0.08, *GUST), (0.01, 120, 250)],
    (REST, TURN): [(0.01, 100, 2500)],
    (REST, BRIEF): [(0.001, *SHOVE)],
    (REST, LONG): [(0.001, *SHOVE)],
    (REST, NOSED): [(0.001, *HOLD)],
    (CROSS, REST): [(0.6, *GUST), (0.1, 30, 250)],
    (CROSS, CROSS): [(0.25, *GUST)],
    (CROSS, TURN): [(0.04, 10, 400)],
}
RESTS: tuple[list[Span], ...] = (
    [(0.95, 600, 10_000), (0.05, 100, 600)],
    [(0.8, 600, 10_000), (0.2, 40, 600)],
    [(0.9, 150, 2500), (0.1, 2500, 10_000)],
    [(0.1, 40, 130), (0.78, 130, 2000), (0.12, 2000, 10_000)],
)
# The chance that a rest is the pattern's last: a visit is short, play and wind go on.
LAST_REST = np.array([0.75, 0.3, 0.15, 0.1])
# A fast flap can pass a reed between two samples. Then the reed beside it was brief too.
UNSEEN_CONTACT = 0.02
BRIEF_CONTACT_MS = 40
# The chance that a pattern begins or ends with the flap held open for longer than the silence.
HELD_THROUGH_SILENCE = 0.003
IMPLAUSIBLE = 1e-7

# Durations are looked up in tables with steps of 5%.
STEP = 0.05
LOG_MS = np.arange(np.log(READING_MS), np.log(60_000), STEP)


@dataclass(frozen=True)
class Motion:
    """`held` is (contacts + 1,): the chance that the flap was held open before each contact, and
    after the last. `reeds` is the side that it would have been open to."""

    held: Floats
    reeds: list[int]
    causes: Floats  # the chance of each of CAUSES


def infer_motion(contacts: Sequence[Contact]) -> Motion:
    lengths_ms = np.array([contact.end_ms - contact.start_ms for contact in contacts], float)
    # However long a flap was ajar, or jammed, it swings back as it does after any hold.
    through = _contact_table()[_rows(lengths_ms.clip(max=HOLD[1]))]  # (contact, cause, from, to)
    gaps = _gap_weights(contacts, lengths_ms)  # (gap, cause, motion entered, motion left)

    forward = np.empty((len(contacts), len(CAUSES), 1, MOTIONS))
    backward = np.empty((len(contacts), len(CAUSES), MOTIONS, 1))
    steps = gaps @ through[1:]
    edge = np.array([0, 1, 0, 0, HELD_THROUGH_SILENCE, 0])
    first = CAUSE_SHARES[:, None, None] * edge
    forward[0] = first @ through[0]
    backward[-1] = (LAST_REST[:, None] * edge)[..., None]
    for index, step in enumerate(steps):
        ahead = forward[index] @ step
        forward[index + 1] = ahead / ahead.sum()
        behind = steps[-1 - index] @ backward[-1 - index]
        backward[-2 - index] = behind / behind.sum()

    start = _normalised((first[:, 0] * (through[0] @ backward[0])[..., 0])[None])[0]
    entered = _normalised(forward[:, :, 0] * backward[..., 0])
    left = _normalised((forward[:-1] @ gaps)[:, :, 0] * (through[1:] @ backward[1:])[..., 0])
    # The two differ only where the reed was passed unseen, on the way up or on the way down.
    held_after = np.r_[0, entered[..., BRIEF:].sum(axis=(1, 2))]
    held_before = np.r_[start[:, BRIEF:].sum(), left[..., BRIEF:].sum(axis=(1, 2)), 0]
    reeds = [contacts[gap - int(later)].reed for gap, later in enumerate(held_after >= held_before)]
    reeds[0] = contacts[0].reed
    return Motion(np.maximum(held_after, held_before), reeds, start.sum(axis=1))


def half_swing_ms(contacts: Sequence[Contact]) -> int:
    """The time between crossings of the centre in the pattern's free swings."""
    crossings = [
        (before.end_ms + after.start_ms) // 2
        for before, after in pairwise(contacts)
        if before.reed != after.reed and after.start_ms - before.end_ms <= CROSSING_MS
    ]
    shortest, longest = HALF_SWING_RANGE_MS
    swings = [b - a for a, b in pairwise(crossings) if shortest <= b - a <= longest]
    return statistics.median_low(swings) if swings else USUAL_HALF_SWING_MS


def _gap_weights(contacts: Sequence[Contact], lengths_ms: Floats) -> Floats:
    gaps_ms = np.array(
        [after.start_ms - before.end_ms for before, after in pairwise(contacts)], float
    )
    same_reed = np.diff([contact.reed for contact in contacts]) == 0
    half_ms = round(half_swing_ms(contacts), -1)
    table = _gap_table(half_ms)
    lasting = table[_rows(gaps_ms)]
    # A dying swing keeps its pace, but spends ever more of it between the reeds.
    in_pace = gaps_ms + (lengths_ms[:-1] + lengths_ms[1:]) / 2 <= PACE_MARGIN * half_ms
    lasting[in_pace, :, CROSS] = table[..., CROSS].max()

    # Between different reeds the flap was at the centre; between equal ones it did not cross it.
    possible = np.where(same_reed[:, None], [0, 1, 1, 1, 1, 1], [1, 1, 0, 0, 0, 0])
    weights: Floats = (lasting * possible[:, None])[..., None] * np.eye(MOTIONS)
    fast = (lengths_ms <= BRIEF_CONTACT_MS) * UNSEEN_CONTACT
    fell_unseen = (fast[1:] * ~same_reed)[:, None, None]
    rose_unseen = (fast[:-1] * ~same_reed)[:, None]
    weights[:, :, TURN:, CROSS] = fell_unseen * lasting[..., TURN:]
    weights[:, :, CROSS, TURN] = rose_unseen * lasting[..., TURN]
    weights[:, :, TURN:, TURN] += fell_unseen * UNSEEN_CONTACT * lasting[..., TURN:]
    weights[:, 0, REST, BRIEF] = fast[1:] * UNSEEN_CONTACT**2 * lasting[:, 0, REST]
    return weights


@cache
def _contact_table() -> Floats:
    table = np.zeros((len(LOG_MS), len(CAUSES), MOTIONS, MOTIONS))
    for cause, spans_by_step in enumerate((_VISIT, _DITHERING, _PLAY, _WIND)):
        for (before, after), spans in spans_by_step.items():
            table[:, cause, before, after] = _density(spans)
    return table


@cache
def _gap_table(half_swing_ms: int) -> Floats:
    table = np.empty((len(LOG_MS), len(CAUSES), MOTIONS))
    crossing = _density([(0.93, READING_MS, CROSSING_MS), (0.07, CROSSING_MS, 350)])
    table[..., CROSS] = crossing[:, None]
    table[..., REST] = np.stack([_density(spans) for spans in RESTS], axis=1) * (1 - LAST_REST)
    table[..., TURN] = _density([(1, 40, 0.95 * half_swing_ms)])[:, None]
    table[..., BRIEF] = _density([(1, 1.4 * half_swing_ms, 2000)])[:, None]
    table[..., LONG] = _density([(0.9, 2400, 5500), (0.1, 5500, 10_000)])[:, None]
    table[..., NOSED] = (table[..., BRIEF] + table[..., LONG]) / 2
    return table


def _density(spans: list[Span]) -> Floats:
    density = np.zeros_like(LOG_MS)
    for share, shortest_ms, longest_ms in spans:
        low, high = np.log([shortest_ms, longest_ms])
        beyond = (LOG_MS - LOG_MS.clip(low, high)) / FADE
        density += share * (np.exp(-(beyond**2) / 2) / (high - low + 2.5 * FADE) + IMPLAUSIBLE)
    return density


def _rows(durations_ms: Floats) -> Indices:
    steps = np.log(np.maximum(durations_ms, READING_MS) / READING_MS) / STEP
    return np.asarray(np.minimum(steps.round(), len(LOG_MS) - 1), np.intp)


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=(1, 2), keepdims=True))
