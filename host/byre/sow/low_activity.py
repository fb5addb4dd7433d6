"""The alarm for a sow that is far less active than is usual for her, or than a fresh sow is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from byre.records import Flags, Floats
from byre.sow.episodes import Signal, during, judged
from byre.sow.hours import Hours
from byre.sow.usual import Usual
from byre.times import DAY_MS, HOUR_MS

# Our choice: the real sows, none of which is known to have been ill, seldom fell this low.
LOW_SHARE = 0.35
# A sow with a new litter lies more, and her usual still holds the nest building.
AFTER_FARROWING = 0.3
SPAN_H, LEAST_HOURS = 24, 16
SURE_DAYS = 2  # one lively day must not make the next look ill

# A fresh sow is also judged by her time up, in hours from her first piglet. She lies while she
# farrows, and comes back slowly, so what is expected rises to a share of her level before.
# Chosen on the real sows, as they are and with their time up cut.
FRESH_MS = 3 * DAY_MS
LYING_H, FRESH_SPAN_H, FRESH_LEAST_HOURS = 6, 38, 12
COMING_BACK_H, BACK_SHARE = (22, 44), 0.7
BEFORE_H = (5 * 24, 24)  # her level is taken between these, before the nest building
HERD_UP = 0.13  # a few days say little of her level, so it is drawn halfway to the real sows' mean
STOOD_SHARE = 2 / 60  # of an hour


@dataclass(frozen=True)
class Recovery:
    """How a fresh sow is doing."""

    onset_ms: int
    recorded: bool  # in the herd book, and not only seen in her activity
    stood_ms: int | None  # the end of the last hour since then in which she was up
    seen_ms: int | None  # the end of the last with data


def low_signal(
    hours: Hours, usual: Usual, farrowed_lately: Flags, onsets_ms: Sequence[int], armed: Flags
) -> Signal:
    """Missing hours count on neither side, so a gap is never read as rest."""
    weight = hours.coverage * (usual.days / SURE_DAYS).clip(max=1) * (usual.stir == 0)
    expected = usual.restless * np.where(farrowed_lately, AFTER_FARROWING, 1)
    seen, wanted, known_hours = (
        hours.trailing(weight * values, np.ones(SPAN_H))
        for values in (np.nan_to_num(hours.restless), expected, 1)
    )
    shares = judged(hours, seen / wanted.clip(1e-9), armed & (known_hours >= LEAST_HOURS))
    fresh = np.full(len(shares), np.nan)
    for onset_ms in onsets_ms:
        shares[during(hours, onset_ms, onset_ms + (LYING_H + SPAN_H) * HOUR_MS)] = np.nan
        # A later onset shows that the earlier one was false.
        fresh = np.where(hours.end_ms > onset_ms, _fresh_shares(hours, onset_ms), fresh)
    shares = np.fmin(shares, np.where(armed & (hours.coverage > 0), fresh, np.nan))
    return Signal("her activity as a share of what is expected", shares, LOW_SHARE, below=True)


def recovery(hours: Hours, onset_ms: int, recorded: bool) -> Recovery:
    stood_ms, seen_ms = (
        max(hours.end_ms[flags & (hours.end_ms > onset_ms)].tolist(), default=None)
        for flags in (hours.up * hours.coverage >= STOOD_SHARE, hours.coverage > 0)
    )
    return Recovery(onset_ms, recorded, stood_ms, seen_ms)


def _fresh_shares(hours: Hours, onset_ms: int) -> Floats:
    up_h = hours.coverage * np.nan_to_num(hours.up)
    before = during(hours, *(onset_ms - h * HOUR_MS for h in BEFORE_H))
    before_h = hours.coverage[before].sum()
    own = max(up_h[before].sum() / max(before_h, 1), HERD_UP / 10)
    level = HERD_UP * (own / HERD_UP) ** (min(before_h / 24, 1) / 2)

    after = during(hours, onset_ms + (LYING_H + 1) * HOUR_MS, onset_ms + FRESH_MS)
    seen, known_hours = (
        hours.trailing(values * after, np.ones(FRESH_SPAN_H)) for values in (up_h, hours.coverage)
    )
    back = np.interp((hours.end_ms - onset_ms) / HOUR_MS, COMING_BACK_H, (0, BACK_SHARE))
    shares = (seen / (known_hours * level * back).clip(1e-9)).round(6)
    return np.where((back > 0) & after & (known_hours >= FRESH_LEAST_HOURS), shares, np.nan)
