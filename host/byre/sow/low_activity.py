"""The alarm for a sow that is far less active than is usual for her."""

import numpy as np

from byre.records import Flags
from byre.sow.episodes import Signal, judged
from byre.sow.hours import Hours
from byre.sow.usual import Usual
from byre.times import DAY_MS

# Our choice: the real sows, none of which is known to have been ill, seldom fell this low.
LOW_SHARE = 0.35
# A sow with a new litter lies more, and her usual still holds the nest building.
AFTER_FARROWING = 0.3
FRESH_MS = 3 * DAY_MS
SPAN_H, LEAST_HOURS = 24, 16


def low_signal(hours: Hours, usual: Usual, farrowed_lately: Flags, armed: Flags) -> Signal:
    """Missing hours count on neither side, so a gap is never read as rest."""
    weight = hours.coverage * usual.days.clip(max=1)
    expected = usual.restless * np.where(farrowed_lately, AFTER_FARROWING, 1)
    seen, wanted, known_hours = (
        hours.trailing(weight * values, np.ones(SPAN_H))
        for values in (np.nan_to_num(hours.restless), expected, 1)
    )
    shares = judged(hours, seen / wanted.clip(1e-9), armed & (known_hours >= LEAST_HOURS))
    return Signal("last 24 h as a share of her usual", shares, LOW_SHARE, below=True)
