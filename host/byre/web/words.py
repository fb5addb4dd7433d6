"""Times and figures in the words of a page."""

import datetime
from dataclasses import dataclass
from datetime import timedelta, tzinfo

from byre.records import SowEvent
from byre.times import HOUR_MS, SECOND_MS, iso, spoken_duration, to_local

NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}
NIGHT_ENDS = timedelta(hours=6)
MOMENT_MS = 90 * SECOND_MS


@dataclass(frozen=True)
class Clock:
    zone: tzinfo
    now_ms: int

    def day(self, time_ms: int) -> str:
        then, now = to_local(time_ms, self.zone), to_local(self.now_ms, self.zone)
        days = (then.date() - now.date()).days
        if days in NEAR_DAYS:
            return NEAR_DAYS[days]
        return f"{then:%a} {then.day} {then:%b}" if abs(days) < 120 else f"{then.day} {then:%b %Y}"

    def date(self, moment: int | datetime.date) -> str:
        """For paper, on which "today" does not stay true."""
        day = to_local(moment, self.zone) if isinstance(moment, int) else moment
        return f"{day.day} {day:%b %Y}"

    def when(self, time_ms: int) -> str:
        return f"{self.day(time_ms)} {to_local(time_ms, self.zone):%H:%M}"

    def entry(self, event: SowEvent) -> str:
        return self.when(event.time_ms) if event.timed else self.day(event.time_ms)

    def boxes(self, event: SowEvent) -> tuple[str, str]:
        """Its date and its time of day, as a form holds them."""
        local = to_local(event.time_ms, self.zone)
        return str(local.date()), f"{local:%H:%M}" if event.timed else ""

    def iso(self, time_ms: int) -> str:
        return iso(time_ms, self.zone)

    def span(self, start_ms: int, end_ms: int) -> str:
        end = self.when(end_ms).removeprefix(f"{self.day(start_ms)} ")
        return f"{self.when(start_ms)} to {end}"

    def around(self, time_ms: int) -> str:
        """A forecast, to the hour. The small hours belong to the night before."""
        hour_ms = round(time_ms / HOUR_MS) * HOUR_MS
        then, now = to_local(hour_ms, self.zone), to_local(self.now_ms, self.zone)
        is_tonight = (then - NIGHT_ENDS).date() == now.date() and (then - NIGHT_ENDS).hour >= 12
        return f"{'tonight' if is_tonight else self.day(hour_ms)} around {then:%H:%M}"

    def window(self, start_ms: int, end_ms: int) -> str:
        """Widened to whole hours."""
        return self.span(start_ms // HOUR_MS * HOUR_MS, -(-end_ms // HOUR_MS) * HOUR_MS)

    def ago(self, time_ms: int) -> str:
        past_ms = self.now_ms - time_ms
        return "just now" if past_ms < MOMENT_MS else f"{spoken_duration(past_ms)} ago"

    def now(self) -> str:
        now = to_local(self.now_ms, self.zone)
        return f"{now:%A} {now.day} {now:%B, %H:%M}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
