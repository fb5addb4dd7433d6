"""Keeps the alarms about a cat that is out in step with the passages."""

from dataclasses import replace

from byre.flap.watch import ABSENCE_KINDS, absence_alarms
from byre.monitors.flap_cover import outer_flaps, reported_until_ms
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
    unproven = [alarm for alarm in found if _is_unproven(db, settings, alarm, now_ms)]
    found = [alarm for alarm in found if alarm not in unproven]
    with db.transaction():
        waiting_ms = min(documents.load(db, WAITING, int) or now_ms, now_ms)
        if unproven and now_ms - waiting_ms < PATIENCE_MS:
            documents.save(db, WAITING, waiting_ms)
            due_ms.append(now_ms + LOOK_AGAIN_MS)
        else:
            documents.remove(db, WAITING)
            found += [_with_warning(db, settings, alarm, now_ms) for alarm in unproven]
        reconcile(db, "", ABSENCE_KINDS, found, since_ms, now_ms)
    return due_ms


def _is_unproven(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    """Whether it is new, and a flap may still hold the passage by which the cat came home."""
    if alarm.ended_ms is not None:
        return False
    for logged in alarms.of_subject(db, "cat", "", alarm.time_ms):
        is_same = (logged.alarm.kind, logged.alarm.time_ms) == (alarm.kind, alarm.time_ms)
        if is_same and logged.withdrawn_ms is None:
            return False
    needed_ms = now_ms - IDLE_FLAP_MS
    if now_ms - alarm.time_ms > ON_TIME_MS:
        needed_ms = max(needed_ms, alarm.time_ms)
    heard = [node for node in outer_flaps(db, settings.cat) if node.heard_ms]
    return any(node.backlog_bytes or reported_until_ms(db, node) < needed_ms for node in heard)


def _with_warning(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> Alarm:
    warning = whereabouts(db, settings, now_ms).warning
    return replace(alarm, reason=f"{alarm.reason} {warning}") if warning else alarm
