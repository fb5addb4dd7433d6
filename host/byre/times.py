"""Inside byre a time is whole milliseconds since 1970, UTC. These convert at the edges."""

import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo

from byre.errors import ByreError

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
UNITS_MS = {"s": SECOND_MS, "m": MINUTE_MS, "min": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS}

_site_clock: Callable[[], int] | None = None


def wall_clock_ms() -> int:
    """The site's time (see byre.clock). Logic never calls this: it is handed `now_ms`."""
    return _site_clock() if _site_clock else time.time_ns() // 1_000_000


def go_by(clock: Callable[[], int] | None) -> None:
    """Set the clock of this process. None is the system's."""
    global _site_clock
    _site_clock = clock


def to_local(time_ms: int, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, zone)


def to_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def day_start_ms(day: date, zone: tzinfo) -> int:
    return to_ms(datetime(day.year, day.month, day.day, tzinfo=zone))


def iso(time_ms: int, zone: tzinfo) -> str:
    """ISO 8601 with an offset; milliseconds appear only where there are some."""
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return to_local(time_ms, zone).isoformat(timespec=precision)


def file_stamp(time_ms: int) -> str:
    """For a file's name. Stamps sort as their times do."""
    return f"{to_local(time_ms, UTC):%Y%m%dT%H%M%SZ}"


def parse_time(text: str, zone: tzinfo) -> int:
    """Read a typed ISO 8601 date or time. Without an offset it is in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ByreError(
            f"{text!r} is not a time; write it as 2027-03-14 or 2027-03-14T06:30"
        ) from None
    return to_ms(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def interval_ms(text: str, flag: str = "--every") -> int:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|d)", text.strip().lower())
    duration_ms = round(float(found[1]) * UNITS_MS[found[2]]) if found else 0
    if not SECOND_MS <= duration_ms <= 3660 * DAY_MS:
        raise ByreError(f"{flag} {text}: give a length from 1s to 3660d, such as 15min, 1h or 1d")
    return duration_ms


def spoken_duration(duration_ms: int) -> str:
    """A rounded length of time for a sentence: `40 min`, `7 h`, `3 days`."""
    if duration_ms < 90 * SECOND_MS:
        return f"{round(duration_ms / SECOND_MS)} s"
    if duration_ms < 90 * MINUTE_MS:
        return f"{round(duration_ms / MINUTE_MS)} min"
    if duration_ms < 2 * DAY_MS:
        return f"{round(duration_ms / HOUR_MS)} h"
    return f"{round(duration_ms / DAY_MS)} days"


def parse_entry(text: str, zone: tzinfo, now_ms: int, *, ahead: bool = False) -> tuple[int, bool]:
    """The time of a herd-book entry, and whether only its date was given. Empty text is now.

    A bare date is noon, or now if today's noon is still to come. Only with `ahead` may it be later.
    """
    if not text.strip():
        return now_ms // SECOND_MS * SECOND_MS, False
    time_ms = parse_time(text, zone)
    if not ahead and time_ms > now_ms + MINUTE_MS:
        raise ByreError(f"{text} is in the future; only a due date can be")
    if len(text.strip()) > len("2027-03-14"):
        return time_ms, False
    noon_ms = to_ms(to_local(time_ms, zone).replace(hour=12))
    return noon_ms if ahead else min(noon_ms, now_ms), True
