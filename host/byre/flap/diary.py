"""Passages laid out by local day and hour. A day that nobody watched is absent, never zero."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np

from byre.flap.passages import Passage
from byre.records import Flags, Floats, Times
from byre.times import HOUR_MS, day_start_ms, to_local, to_ms


@dataclass(frozen=True)
class PassageLog:
    """Distinct passages, in time order. Durations are NaN where unknown."""

    time_ms: Times
    is_out: Flags
    hesitation_s: Floats
    open_s: Floats


def log_of(passages: Sequence[Passage]) -> PassageLog:
    real = [passage for passage in passages if passage.verdict in ("in", "out")]
    return PassageLog(
        np.array([passage.time_ms for passage in real], np.int64),
        np.array([passage.verdict == "out" for passage in real], bool),
        np.array([passage.hesitation_ms for passage in real], float) / 1000,
        np.array([passage.open_ms for passage in real], float) / 1000,
    )


class Diary:
    """Its tables are (days, 24). On a clock change one hour is empty or twice as long."""

    def __init__(self, log: PassageLog, zone: tzinfo, watched: Collection[date] = ()) -> None:
        """`watched` names days that count even if they have no passage."""
        self.log, self.zone = log, zone
        moments = [to_local(time_ms, zone) for time_ms in log.time_ms.tolist()]
        self.days = sorted({*watched, *(moment.date() for moment in moments)})
        self.ordinals = np.array([day.toordinal() for day in self.days], np.int64)
        # Each passage's row and column.
        self.day = np.searchsorted(self.ordinals, [moment.toordinal() for moment in moments])
        self.hour = np.array([moment.hour for moment in moments], np.intp)
        self.counts = self.table(np.ones(len(moments)))

    def table(self, values: Floats) -> Floats:
        """Sums of a value that each passage has."""
        sums = np.bincount(self.day * 24 + self.hour, values, len(self.days) * 24)
        return sums.reshape(-1, 24).astype(float)

    def outings(self, breaks_ms: Sequence[int]) -> Times:
        """(outings, 2): an exit and the entry straight after it, with no break or blind day."""
        log = self.log
        blind_days = np.diff(self.ordinals[self.day]) - np.diff(self.day)
        breaks = np.diff(np.searchsorted(np.sort(breaks_ms), log.time_ms))
        exits = np.flatnonzero(log.is_out[:-1] & ~log.is_out[1:] & (blind_days + breaks == 0))
        return np.stack([log.time_ms[exits], log.time_ms[exits + 1]], axis=1)

    def hours_outside(self, outings: Times) -> Floats:
        """Of at least one outing."""
        outside_so_far_ms = np.r_[0, np.diff(outings)[:, 0].cumsum()].repeat(2)[1:-1]
        edges_ms = np.array([self._hour_edges_ms(day) for day in self.days])
        return np.asarray(
            np.diff(np.interp(edges_ms, outings.ravel(), outside_so_far_ms)) / HOUR_MS
        )

    def _hour_edges_ms(self, day: date) -> list[int]:
        start_ms = day_start_ms(day, self.zone)
        end_ms = day_start_ms(day + timedelta(days=1), self.zone)
        if end_ms - start_ms == 24 * HOUR_MS:
            return list(range(start_ms, end_ms + 1, HOUR_MS))
        return [
            *(to_ms(datetime.combine(day, time(hour), self.zone)) for hour in range(24)),
            end_ms,
        ]
