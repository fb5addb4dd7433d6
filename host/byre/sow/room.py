"""What stirs a whole room, such as a wash-down or a late feed, and so is no sign in one sow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.records import Flags, Floats
from byre.sow.hours import Hours
from byre.sow.usual import Usual

UNSEEN = 255
# A batch nests together, so the median is too high: the room is as stirred as its calmest quarter.
CALMEST = 0.25
FEWEST_SOWS = 2
# Less than this is the noise of an ordinary day. It goes in steps, so that one more sow's data
# seldom changes it.
LEAST_PERCENT, STEP_PERCENT = 30, 10
# A few sows may all be nesting, but they began one by one. A stir rouses calm sows together.
ROUSED_PERCENT, LONGEST_H = 60, 24
LOOK_BACK_H = LONGEST_H + 4


@dataclass(frozen=True)
class Unrest:
    """For each hour from `first`, how far she was from her usual to always restless."""

    first: int
    percent: NDArray[np.uint8]

    def during(self, first: int, end: int) -> NDArray[np.uint8]:
        placed = np.full(end - first, UNSEEN, np.uint8)
        part = self.percent[max(first - self.first, 0) : max(end - self.first, 0)]
        placed[max(self.first - first, 0) :][: len(part)] = part
        return placed


def unrest_of(hours: Hours, alone: Usual) -> Unrest:
    """`alone` is her usual without the room's stir, so no sow's unrest depends on another's."""
    share = ((hours.restless - alone.restless) / (1 - alone.restless)).clip(0, 1)
    percent = np.where(hours.scaled & (hours.coverage > 0), np.rint(100 * share), UNSEEN)
    return Unrest(hours.first, percent.astype(np.uint8))


def stir_of(room: Sequence[Unrest], first: int, end: int) -> Floats:
    """The room's factor, 0 to 1, in each of those hours, from every sow who has data for it."""
    if len(room) < FEWEST_SOWS:
        return np.zeros(end - first)
    percent = np.array([each.during(first - LOOK_BACK_H, end) for each in room])
    sows = (percent != UNSEEN).sum(axis=0)
    ranks = (CALMEST * (sows - 1)).astype(int)
    calmest = np.sort(percent, axis=0)[ranks, np.arange(len(sows))]
    restless = (sows >= FEWEST_SOWS) & (calmest > LEAST_PERCENT)
    begins = restless & (_roused(percent).sum(axis=0) >= FEWEST_SOWS)
    stirred = restless & (np.convolve(begins, np.ones(LONGEST_H))[: len(sows)] > 0)
    return np.where(stirred, calmest // STEP_PERCENT * STEP_PERCENT / 100, 0)[LOOK_BACK_H:]


def _roused(percent: NDArray[np.uint8]) -> Flags:
    """Up now, and calm in the three hours before last. The last may hold the start of the stir."""
    before = np.pad(percent, ((0, 0), (4, 0)), constant_values=UNSEEN).astype(np.int16)
    was_calm = before[:, :-4] + before[:, 1:-3] + before[:, 2:-2] <= 3 * LEAST_PERCENT
    return np.asarray(was_calm & (percent > ROUSED_PERCENT) & (percent != UNSEEN))
