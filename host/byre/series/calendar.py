"""Carrying on a series of days or months, whose steps differ in length."""

from calendar import monthrange
from datetime import datetime, timedelta, tzinfo

from byre.records import Floats
from byre.times import DAY_MS, to_local, to_ms

ROWS_THAT_SHOW_A_RHYTHM = 12
MONTH_DAYS = 30.4


def calendar_steps(time_ms: Floats, step_ms: float, steps: int, zone: tzinfo) -> list[int]:
    """The next times; none unless the last rows fall at one time of day in this zone."""
    moments = [to_local(int(each), zone) for each in time_ms[-ROWS_THAT_SHOW_A_RHYTHM:]]
    last, days = moments[-1], round(step_ms / DAY_MS)
    if not 0 < days * steps < (datetime.max.year - last.year) * 350:
        return []
    if len({moment.time() for moment in moments}) > 1:
        return []
    at_month_ends = all((moment + timedelta(days=1)).day == 1 for moment in moments)
    if at_month_ends or all(moment.day == last.day for moment in moments):
        months, day = round(days / MONTH_DAYS), 31 if at_month_ends else last.day
        return [to_ms(_months_on(last, months * (step + 1), day)) for step in range(steps)]
    return [to_ms(last + timedelta(days=days * (step + 1))) for step in range(steps)]


def _months_on(moment: datetime, months: int, day: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(day, monthrange(year, month + 1)[1]))
