"""Keeps passages and the cat's alarms in step with the stored patterns."""

from datetime import timedelta

import msgspec

from byre.flap.drift import AGAIN_AFTER_MS, find_drift
from byre.flap.runs import closed_since_ms, length_ms
from byre.flap.watch import ABSENCE_KINDS, absence_alarms, fault_alarm
from byre.monitors.flap_training import retrain_where_due
from byre.monitors.habits import site_diary
from byre.monitors.reconcile import reconcile
from byre.monitors.verdicts import judge_patterns
from byre.settings.sections import Cat, Settings
from byre.store import documents, flaps, passages, stale
from byre.store.database import Database
from byre.times import DAY_MS, day_start_ms, to_local
from byre_shared.observer import QUIET_MS

LAST_CHECK = "flap check"
# Drift is judged on one to two times this much. The start moves in steps, so that alarms stay put.
DRIFT_HISTORY_MS = 120 * DAY_MS


class LastCheck(msgspec.Struct, frozen=True):
    """Lets most calls return at once: until `due_ms`, only new data or settings matter."""

    cat: Cat = Cat()
    timezone: str = ""
    time_ms: int = 0
    due_ms: int = 0


def check_flaps(db: Database, settings: Settings, now_ms: int) -> None:
    last = documents.load(db, LAST_CHECK, LastCheck) or LastCheck()
    same_settings = (last.cat, last.timezone) == (settings.cat, settings.timezone)
    if last.cat.swapped_reeds != settings.cat.swapped_reeds:
        _swap_history(db, settings.cat)
    judge_patterns(db, settings.cat, now_ms)
    if same_settings and last.time_ms <= now_ms < last.due_ms and not stale.is_marked(db, "flap"):
        return

    today = to_local(now_ms, settings.zone).date()
    today_ms = day_start_ms(today, settings.zone)
    with db.transaction():
        since_ms = min([now_ms, *stale.take(db, "flap").values()])
        due_ms = [day_start_ms(today + timedelta(days=1), settings.zone)]
        due_ms += _check_absence(db, settings, since_ms, now_ms)
        for flap in flaps.list_flaps(db):
            due_ms += _check_reeds(db, flap, min(since_ms, last.time_ms or now_ms), now_ms)
        if min(since_ms, last.time_ms) < today_ms:
            _check_drift(db, settings, now_ms)
        check = LastCheck(settings.cat, settings.timezone, now_ms, min(due_ms))
        documents.save(db, LAST_CHECK, check)
    if 0 < last.time_ms < today_ms:
        retrain_where_due(db)


def _swap_history(db: Database, cat: Cat) -> None:
    """Reeds are found to be swapped only after some passages, and those were wrong too."""
    with db.transaction():
        last = documents.load(db, LAST_CHECK, LastCheck) or LastCheck()
        for flap in set(last.cat.swapped_reeds) ^ set(cat.swapped_reeds):
            passages.swap_directions(db, flap)
        documents.save(db, LAST_CHECK, LastCheck(cat, time_ms=last.time_ms))


def _check_absence(db: Database, settings: Settings, since_ms: int, now_ms: int) -> list[int]:
    """Returns the times of the alarms that are still to come."""
    spells = passages.spells_since(db, settings.cat, since_ms)
    found = absence_alarms(spells, settings.cat, settings.zone)
    first_ms = min([since_ms, *(spell.since_ms for spell in spells if spell.since_ms is not None)])
    raised = [alarm for alarm in found if alarm.time_ms <= now_ms]
    reconcile(db, "", ABSENCE_KINDS, raised, first_ms, now_ms)
    return [alarm.time_ms for alarm in found if alarm.time_ms > now_ms]


def _check_reeds(db: Database, flap: str, since_ms: int, now_ms: int) -> list[int]:
    """Returns when to look again, if a fault's last pattern has closed and another may follow."""
    latest = flaps.pattern_before(db, flap)
    assert latest is not None
    since_ms = min(since_ms, latest.start_ms) - QUIET_MS
    closed_ms = closed_since_ms(latest.runs)
    next_by_ms = latest.start_ms + length_ms(latest.runs) + QUIET_MS
    may_go_on = closed_ms is not None and (not latest.closed or now_ms < next_by_ms)
    found, again_ms = [], []
    for stuck in passages.stuck_since(db, flap, since_ms):
        goes_on = may_go_on and latest.start_ms + (closed_ms or 0) <= stuck.end_ms + QUIET_MS
        if goes_on and latest.closed:
            again_ms.append(next_by_ms)
        if alarm := fault_alarm(stuck, is_over=not goes_on):
            found.append(alarm)
    reconcile(db, flap, ("flap_fault",), found, since_ms, now_ms)
    return again_ms


def _check_drift(db: Database, settings: Settings, now_ms: int) -> None:
    start_ms = now_ms - now_ms % DRIFT_HISTORY_MS - DRIFT_HISTORY_MS
    drift = find_drift(site_diary(db, settings, start_ms), now_ms)
    since_ms = now_ms - AGAIN_AFTER_MS
    recent = [alarm for alarm in drift.alarms if alarm.time_ms >= since_ms]
    reconcile(db, "", ("flap_drift",), recent, since_ms, now_ms)
