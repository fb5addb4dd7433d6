"""What a person does about alarms, from a page or a terminal: to all of them, or to none."""

from collections.abc import Iterable

from byre.alarms.life import Judgement
from byre.errors import ByreError
from byre.store import alarms
from byre.store.database import Database
from byre.times import HOUR_MS

LONGEST_SNOOZE_H = 720


def acknowledge(db: Database, ids: Iterable[int], now_ms: int, person: str | None = None) -> None:
    with db.transaction():
        for alarm_id in ids:
            alarms.acknowledge(db, alarm_id, now_ms, person)


def snooze(
    db: Database, ids: Iterable[int], hours: float, now_ms: int, person: str | None = None
) -> int:
    """Returns until when."""
    if not 0 < hours <= LONGEST_SNOOZE_H:
        raise ByreError(f"hours must be above 0 and up to {LONGEST_SNOOZE_H}")
    until_ms = now_ms + round(hours * HOUR_MS)
    with db.transaction():
        for alarm_id in ids:
            alarms.snooze(db, alarm_id, until_ms, person)
    return until_ms


def judge(db: Database, ids: Iterable[int], verdict: Judgement, now_ms: int) -> None:
    with db.transaction():
        for alarm_id in ids:
            alarms.judge(db, alarm_id, verdict, now_ms)
