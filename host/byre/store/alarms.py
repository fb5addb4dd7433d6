"""The alarm log."""

from collections.abc import Collection, Iterable
from typing import Any

from byre.alarms.life import Judgement, LoggedAlarm, Notice
from byre.errors import ByreError, Damaged
from byre.kinds import KINDS, About, AlarmKind
from byre.records import Alarm
from byre.store.database import Database

FINDING = "kind, subject, time_ms, reason, expected_ms, earliest_ms, latest_ms, ended_ms"
LIFE = (
    "withdrawn_ms, withdrawn_reason, acknowledged_ms, snoozed_until_ms, verdict,"
    " notice, told_ms, is_news, answered_by, replaced_by, escalated_ms"
)
IS_OPEN = "ended_ms IS NULL AND withdrawn_ms IS NULL"


def add(db: Database, alarm: Alarm, now_ms: int, *, is_news: bool = True) -> int:
    cursor = db.execute(
        f"INSERT INTO alarms ({FINDING}, logged_ms, notice, is_news) VALUES (?{', ?' * 10})",
        *vars(alarm).values(),
        now_ms,
        "due" if is_news else "done",
        is_news,
    )
    return cursor.lastrowid or 0


def get(db: Database, alarm_id: int) -> LoggedAlarm:
    found = _select(db, "id = ?", alarm_id) if 0 < alarm_id < 2**63 else []
    if not found:
        raise ByreError(f"there is no alarm {alarm_id}")
    return found[0]


def present_versions(db: Database, ids: Iterable[int]) -> list[LoggedAlarm]:
    """Each of those alarms, or the one that has taken its place."""
    found = []
    for alarm_id in ids:
        for logged in _select(db, "id = ?", alarm_id):
            found += present_versions(db, [logged.replaced_by]) if logged.replaced_by else [logged]
    return found


def open_alarms(db: Database, kinds: Collection[AlarmKind] | None = None) -> list[LoggedAlarm]:
    """Those neither closed nor withdrawn, oldest first. Acknowledged ones are among them."""
    chosen = f" AND kind IN ({', '.join('?' * len(kinds))})" if kinds is not None else ""
    return sorted(_select(db, IS_OPEN + chosen, *kinds or ()), key=lambda logged: logged.id)


def of_subject(db: Database, about: About, subject: str, since_ms: int = 0) -> list[LoggedAlarm]:
    """A subject's alarms that still applied at that time, or came later. Oldest first."""
    where = f"subject = ?1 AND (time_ms >= ?2 OR ended_ms >= ?2 OR {IS_OPEN}) ORDER BY time_ms, id"
    found = _select(db, where, subject, since_ms)
    return [logged for logged in found if KINDS[logged.alarm.kind].about == about]


def recent(db: Database, since_ms: int = 0, most: int = -1) -> list[LoggedAlarm]:
    """Every alarm from that time on, withdrawn ones too. Newest first."""
    return _select(db, "time_ms >= ? ORDER BY time_ms DESC, id DESC LIMIT ?", since_ms, most)


def after(db: Database, alarm_id: int) -> list[LoggedAlarm]:
    return _select(db, "id > ? ORDER BY id", alarm_id)


def check_sound(db: Database) -> None:
    """Damage to the log would otherwise show only when the next alarm is written."""
    (verdict,) = db.execute("PRAGMA quick_check(alarms)").fetchone()
    if verdict != "ok":
        raise Damaged(f"the alarm log in {db.path} is damaged")


def last_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM alarms").fetchone()[0])


def to_tell(db: Database) -> list[LoggedAlarm]:
    return _select(db, "notice != 'done' ORDER BY id")


def set_ended(db: Database, alarm_id: int, ended_ms: int | None) -> None:
    _update(db, alarm_id, "ended_ms = ?", ended_ms)


def withdraw(db: Database, alarm_id: int, reason: str, now_ms: int) -> None:
    _update(db, alarm_id, "withdrawn_ms = ?, withdrawn_reason = ?", now_ms, reason)


def hand_over(db: Database, old: LoggedAlarm, new_id: int) -> None:
    """Let a new alarm for the same event carry on where the old one stood."""
    life = "acknowledged_ms, snoozed_until_ms, verdict, notice, told_ms, answered_by, escalated_ms"
    _update(db, new_id, f"({life}) = (SELECT {life} FROM alarms WHERE id = ?), is_news = 0", old.id)
    _update(db, old.id, "notice = 'done', replaced_by = ?", new_id)
    for table in "calls", "outbox":
        db.execute(f"UPDATE {table} SET alarm_id = ? WHERE alarm_id = ?", new_id, old.id)


def acknowledge(db: Database, alarm_id: int, now_ms: int, person: str | None = None) -> None:
    """The first to answer stays on record."""
    fields = (
        "answered_by = CASE WHEN acknowledged_ms IS NULL THEN ? ELSE answered_by END,"
        " acknowledged_ms = coalesce(acknowledged_ms, ?), snoozed_until_ms = NULL"
    )
    _update(db, alarm_id, fields, person, now_ms)


def snooze(db: Database, alarm_id: int, until_ms: int, person: str | None = None) -> None:
    """Silence an alarm. If it is still open at that time, it is sent again."""
    if get(db, alarm_id).withdrawn_ms is None:
        fields = "snoozed_until_ms = ?, acknowledged_ms = NULL, notice = 'held', answered_by = ?"
        _update(db, alarm_id, fields, until_ms, person)


def note_escalated(db: Database, alarm_id: int, now_ms: int) -> None:
    _update(db, alarm_id, "notice = 'escalated', escalated_ms = ?", now_ms)


def judge(db: Database, alarm_id: int, verdict: Judgement, now_ms: int) -> None:
    """Mark an alarm right or wrong, which also acknowledges it."""
    with db.transaction():
        acknowledge(db, alarm_id, now_ms)
        _update(db, alarm_id, "verdict = ?", verdict)


def set_notice(db: Database, alarm_id: int, notice: Notice, told_ms: int | None = None) -> None:
    _update(db, alarm_id, "notice = ?, told_ms = coalesce(?, told_ms)", notice, told_ms)


def _update(db: Database, alarm_id: int, fields: str, *values: Any) -> None:
    db.execute(f"UPDATE alarms SET {fields} WHERE id = ?", *values, get(db, alarm_id).id)


def _select(db: Database, where: str, *values: Any) -> list[LoggedAlarm]:
    rows = db.execute(f"SELECT id, {FINDING}, logged_ms, {LIFE} FROM alarms WHERE {where}", *values)
    return [LoggedAlarm(row[0], Alarm(*row[1:9]), *row[9:]) for row in rows]
