"""Keeps the alarms about a cat that is out in step with the passages."""

from dataclasses import replace

from byre.flap.watch import ABSENCE_KINDS, absence_alarms
from byre.monitors.flap_cover import may_hold_news, outer_flaps
from byre.monitors.reconcile import reconcile
from byre.monitors.whereabouts import whereabouts
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import alarms, documents, passages
from byre.store.database import Database
from byre.store.settings_history import eras_since
from byre.times import MINUTE_MS, SECOND_MS

WAITING = "absence waits"
# Our choice: after a power cut, time for the router to start and the flap to send what it holds.
PATIENCE_MS = 10 * MINUTE_MS
LOOK_AGAIN_MS = 2 * SECOND_MS
# A connected flap reports a passage at once, and otherwise speaks this often.
IDLE_FLAP_MS = 150 * SECOND_MS
# An alarm that is found later than this fell due while the host was away.
ON_TIME_MS = 10 * SECOND_MS


def check_absence(db: Database, settings: Settings, since_ms: int, now_ms: int) -> list[int]:
    """Alarms that ended before `since_ms` stay as they are. Returns when to look again."""
    spells = passages.spells_since(db, settings.cat, since_ms)
    eras = [(era.since_ms, era.settings) for era in eras_since(db, spells[0].since_ms or 0)]
    found = absence_alarms(spells, eras)
    due_ms = [alarm.time_ms for alarm in found if alarm.time_ms > now_ms]
    found = [a for a in found if a.time_ms <= now_ms and (a.ended_ms or since_ms) >= since_ms]
    new = [alarm for alarm in found if alarm.ended_ms is None and not _is_logged(db, alarm)]
    found = [alarm for alarm in found if alarm not in new]
    proven = [alarm for alarm in new if not _awaits_flap(db, settings, alarm, now_ms)]
    with db.transaction():
        waiting_ms = documents.load(db, WAITING, int) or now_ms
        # A wait ends on time, so one that is far overdue was cut short by another outage.
        if not 0 <= now_ms - waiting_ms < 2 * PATIENCE_MS:
            waiting_ms = now_ms
        if proven != new and now_ms - waiting_ms < PATIENCE_MS:
            documents.save(db, WAITING, waiting_ms)
            due_ms.append(now_ms + LOOK_AGAIN_MS)
            new = proven
        else:
            documents.remove(db, WAITING)
        found += [_with_doubts(db, settings, alarm, now_ms) for alarm in new]
        reconcile(db, "", ABSENCE_KINDS, found, since_ms, now_ms)
    return due_ms


def _is_logged(db: Database, alarm: Alarm) -> bool:
    return any(
        (logged.alarm.kind, logged.alarm.time_ms) == (alarm.kind, alarm.time_ms)
        for logged in alarms.of_subject(db, "cat", "", alarm.time_ms)
        if logged.withdrawn_ms is None
    )


def _awaits_flap(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    """Whether a flap may still hold the passage by which the cat came home."""
    needed_ms = now_ms - IDLE_FLAP_MS
    if now_ms - alarm.time_ms > ON_TIME_MS:
        needed_ms = max(needed_ms, alarm.time_ms)
    return may_hold_news(db, settings.cat, needed_ms)


def _with_doubts(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> Alarm:
    now = whereabouts(db, settings, now_ms)
    # Without any flap, the owner sets the presence by hand and needs no reminder of that.
    warning = now.warning if outer_flaps(db, settings.cat) else None
    unsaid = [words for words in (now.doubt, warning) if words and words not in alarm.reason]
    return replace(alarm, reason=" ".join([alarm.reason, *unsaid]))
