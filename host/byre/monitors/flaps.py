"""Keeps passages and the cat's alarms in step with the stored patterns."""

from datetime import timedelta
from functools import partial

import msgspec
from msgspec.structs import replace

from byre.flap.drift import AGAIN_AFTER_MS, find_drift
from byre.flap.runs import closed_since_ms, length_ms
from byre.flap.watch import fault_alarm
from byre.monitors.absence import PATIENCE_MS, check_absence
from byre.monitors.flap_cover import may_hold_news
from byre.monitors.flap_training import retrain_if_due
from byre.monitors.habits import site_diary
from byre.monitors.outage import back_since_ms
from byre.monitors.reconcile import reconcile
from byre.monitors.verdicts import judge_patterns
from byre.settings.sections import Cat, Settings
from byre.store import documents, flaps, nodes, passages, stale
from byre.store.database import Database
from byre.store.failures import RETRY_MS, run_alone
from byre.store.settings_history import note_settings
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
    unfinished_ms: int | None = None  # what changed from this time on has still to be judged
    # Alarms that ended before this were judged on another reading of the passages, and stay put.
    settled_ms: int | None = None


def check_flaps(db: Database, settings: Settings, now_ms: int) -> None:
    last = documents.load(db, LAST_CHECK, LastCheck) or LastCheck()
    if (last.cat, last.timezone) != (settings.cat, settings.timezone) or last.settled_ms is None:
        last = _take_settings(db, settings, last, now_ms)
    for flap in flaps.with_unjudged(db):
        run_alone(db, "flap", flap, now_ms, partial(judge_patterns, db, settings.cat, flap, now_ms))
    if last.time_ms <= now_ms < last.due_ms and not stale.is_marked(db, "flap"):
        return

    with db.transaction():
        note_settings(db, settings, now_ms)
        marks_ms = [*stale.take(db, "flap").values(), last.unfinished_ms, last.time_ms or None]
        since_ms = min([now_ms, *(mark_ms for mark_ms in marks_ms if mark_ms is not None)])
        passages.forget_count(db, since_ms)
        documents.save(db, LAST_CHECK, replace(last, unfinished_ms=since_ms, due_ms=0))
    today = to_local(now_ms, settings.zone).date()
    today_ms = day_start_ms(today, settings.zone)
    due_ms = [day_start_ms(today + timedelta(days=1), settings.zone)]

    def absence() -> None:
        settled_ms = min(last.settled_ms or 0, now_ms)
        due_ms.extend(check_absence(db, settings, max(since_ms, settled_ms), now_ms))
        passages.keep_count(db, settings.cat, today_ms - DAY_MS)

    def reeds(flap: str) -> None:
        due_ms.extend(_check_reeds(db, flap, since_ms, now_ms))

    known = flaps.list_flaps(db)
    done = [run_alone(db, "job", "the cat's whereabouts", now_ms, absence)]
    done += [run_alone(db, "sensor", flap, now_ms, partial(reeds, flap)) for flap in known]
    if since_ms < today_ms:
        drift = partial(_check_drift, db, settings, now_ms)
        done.append(run_alone(db, "job", "the cat's habits", now_ms, drift))
    for flap in known if 0 < last.time_ms < today_ms else ():
        run_alone(db, "extra", f"training of {flap}", now_ms, partial(retrain_if_due, db, flap))
    check = replace(last, time_ms=now_ms, due_ms=min(due_ms), unfinished_ms=None)
    if not all(done):
        check = replace(check, due_ms=min(*due_ms, now_ms + RETRY_MS), unfinished_ms=since_ms)
    documents.save(db, LAST_CHECK, check)


def may_have_come_home(db: Database, settings: Settings, now_ms: int) -> bool:
    """Whether the host is just back, and has yet to judge what the flaps saw meanwhile."""
    back_ms = back_since_ms(db, now_ms)
    if back_ms is None or not 0 <= now_ms - back_ms < PATIENCE_MS:
        return False
    # In the order in which a passage goes through them.
    return (
        may_hold_news(db, settings.cat, back_ms - PATIENCE_MS)
        or stale.is_marked(db, "flap")
        or (documents.load(db, LAST_CHECK, LastCheck) or LastCheck()).unfinished_ms is not None
    )


def _take_settings(db: Database, settings: Settings, last: LastCheck, now_ms: int) -> LastCheck:
    """Reeds are found to be swapped only after some passages, and those were wrong too."""
    settled_ms = last.time_ms if last.settled_ms is None else last.settled_ms
    if last.time_ms and _reading(last.cat) != _reading(settings.cat):
        settled_ms = now_ms
    taken = replace(
        last, cat=settings.cat, timezone=settings.timezone, due_ms=0, settled_ms=settled_ms
    )
    with db.transaction():
        for flap in set(last.cat.swapped_reeds) ^ set(settings.cat.swapped_reeds):
            passages.swap_directions(db, flap)
        documents.save(db, LAST_CHECK, taken)
    return taken


def _reading(cat: Cat) -> object:
    """The settings that say what past passages meant, and so have no history."""
    return set(cat.swapped_reeds), set(cat.inner_flaps), len(cat.names) or 1


def _check_reeds(db: Database, flap: str, since_ms: int, now_ms: int) -> list[int]:
    """Returns when to look again, if a fault's last pattern has closed and another may follow."""
    latest = flaps.pattern_before(db, flap)
    assert latest is not None
    since_ms = min(since_ms, latest.start_ms) - QUIET_MS
    closed_ms = closed_since_ms(latest.runs)
    next_by_ms = latest.start_ms + length_ms(latest.runs) + QUIET_MS
    may_go_on = closed_ms is not None and (not latest.closed or now_ms < next_by_ms)
    if flaps.retired_spans(db, flap) and not nodes.find_node(db, flap):
        may_go_on = False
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
    drift = find_drift(site_diary(db, settings, start_ms, now_ms).whole_days(), now_ms)
    since_ms = now_ms - AGAIN_AFTER_MS
    recent = [alarm for alarm in drift.alarms if alarm.time_ms >= since_ms]
    reconcile(db, "", ("flap_drift",), recent, since_ms, now_ms)
