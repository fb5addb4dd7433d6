"""Passages laid out by local day and hour. A day that nobody watched is absent, never zero."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from itertools import compress

import numpy as np

from byre.flap.outings import Outside
from byre.flap.passages import Passage
from byre.flap.spans import span_of, within
from byre.records import Flags, Floats, Times
from byre.times import HOUR_MS, to_local, to_ms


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

    def __init__(
        self,
        log: PassageLog,
        zone: tzinfo,
        watched: Collection[date] = (),
        part_days: Collection[date] = (),
    ) -> None:
        """`watched` names days that count even if they have no passage, and `part_days` those
        that were not watched from end to end."""
        self.log, self.zone = log, zone
        moments = [to_local(time_ms, zone) for time_ms in log.time_ms.tolist()]
        self.days = sorted({*watched, *(moment.date() for moment in moments)})
        self.is_whole = np.array([day not in part_days for day in self.days], bool)
        self.ordinals = np.array([day.toordinal() for day in self.days], np.int64)
        # Each passage's row and column.
        self.day = np.searchsorted(self.ordinals, [moment.toordinal() for moment in moments])
        self.hour = np.array([moment.hour for moment in moments], np.intp)
        self.counts = self.table(np.ones(len(moments)))

    def table(self, values: Floats) -> Floats:
        """Sums of a value that each passage has."""
        sums = np.bincount(self.day * 24 + self.hour, values, len(self.days) * 24)
        return sums.reshape(-1, 24).astype(float)

    def whole_days(self) -> "Diary":
        if self.is_whole.all():
            return self
        kept = self.is_whole[self.day]
        log = PassageLog(*(column[kept] for column in vars(self.log).values()))
        return Diary(log, self.zone, list(compress(self.days, self.is_whole)))

    def outside(self) -> Outside:
        """By the log alone: each exit with the entry straight after it and no blind day between."""
        log = self.log
        blind_days = np.diff(self.ordinals[self.day]) - np.diff(self.day)
        exits = np.flatnonzero(log.is_out[:-1] & ~log.is_out[1:] & (blind_days == 0))
        outings = [*zip(log.time_ms[exits].tolist(), log.time_ms[exits + 1].tolist(), strict=True)]
        return Outside(outings, outings)

    def hours_outside(self, outside: Outside) -> Floats:
        """NaN on days for which it is not known."""
        if not outside.stretches:
            return np.full(self.counts.shape, np.nan)
        stretches = np.array(outside.stretches)
        so_far_ms = np.r_[0, np.diff(stretches)[:, 0].cumsum()].repeat(2)[1:-1]
        edges_ms = np.array([self._hour_edges_ms(day) for day in self.days])
        hours: Floats = np.diff(np.interp(edges_ms, stretches.ravel(), so_far_ms)) / HOUR_MS
        hours[[bool(within(outside.unknown, day[0], day[-1])) for day in edges_ms]] = np.nan
        return hours

    def _hour_edges_ms(self, day: date) -> list[int]:
        start_ms, end_ms = span_of(day, self.zone)
        if end_ms - start_ms == 24 * HOUR_MS:
            return list(range(start_ms, end_ms + 1, HOUR_MS))
        return [
            *(to_ms(datetime.combine(day, time(hour), self.zone)) for hour in range(24)),
            end_ms,
        ]
