"""After the host was away: one alarm that says how long, and who probably farrowed meanwhile."""

import msgspec

from byre.kinds import AlarmKind
from byre.monitors.reconcile import hold
from byre.monitors.unseen import probably_farrowed
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import documents, forecasts, nodes, stale, tags
from byre.store.database import Database
from byre.times import HOUR_MS, MINUTE_MS, spoken_duration

DOCUMENT = "outage"
KINDS: tuple[AlarmKind, ...] = ("outage", "outage_farrowing")

# Our choices. A shorter absence delays no alarm by more than a tag's visits do.
OUTAGE_MS = 30 * MINUTE_MS
# For the network to set the clock, which may show that the outage was longer.
SETTLING_MS = 2 * MINUTE_MS
# For every tag to call. One that does not has an alarm of its own.
CATCHING_UP_MS = 90 * MINUTE_MS
# It stays on the dashboard, and waits out quiet hours.
SHOWN_MS = 24 * HOUR_MS


class Presence(msgspec.Struct):
    checked_ms: int
    away: tuple[int, int] | None = None  # not yet told
    told_ms: int | None = None


def check_outage(db: Database, settings: Settings, now_ms: int) -> None:
    """Call it about once a minute."""
    last = documents.load(db, DOCUMENT, Presence) or Presence(now_ms)
    presence = Presence(now_ms, last.away, last.told_ms)
    if now_ms - last.checked_ms >= OUTAGE_MS and _watches_anything(db):
        presence.away = last.away[0] if last.away else last.checked_ms, now_ms
    with db.transaction():
        if presence.away and _has_caught_up(db, presence.away[1], now_ms):
            hold(db, KINDS, [], now_ms)
            hold(db, KINDS, [_alarm(db, settings, *presence.away, now_ms)], now_ms)
            presence.away, presence.told_ms = None, now_ms
        elif presence.told_ms and abs(now_ms - presence.told_ms) >= SHOWN_MS:
            hold(db, KINDS, [], now_ms)
            presence.told_ms = None
        documents.save(db, DOCUMENT, presence)


def back_since_ms(db: Database, now_ms: int) -> int | None:
    """About when the latest outage ended, also before `check_outage` has noticed it."""
    last = documents.load(db, DOCUMENT, Presence) or Presence(now_ms)
    if now_ms - last.checked_ms >= OUTAGE_MS:
        return now_ms
    return last.away[1] if last.away else last.told_ms


def is_catching_up(db: Database, now_ms: int) -> bool:
    """Whether the host is just back, and its nodes have yet to deliver."""
    last = documents.load(db, DOCUMENT, Presence) or Presence(now_ms)
    if now_ms - last.checked_ms >= OUTAGE_MS:
        return True
    return last.away is not None and now_ms - last.away[1] < CATCHING_UP_MS


def _watches_anything(db: Database) -> bool:
    return any(node.heard_ms for node in nodes.list_nodes(db)) or bool(forecasts.of_herd(db))


def _has_caught_up(db: Database, back_ms: int, now_ms: int) -> bool:
    """Whether every worn tag has delivered, and its sow been judged."""
    if not 0 <= now_ms - back_ms < CATCHING_UP_MS:
        return True
    worn = tags.worn(db, now_ms)
    waiting = any(
        node.backlog_bytes or (node.heard_ms or 0) < back_ms - SETTLING_MS
        for node in nodes.list_nodes(db)
        if node.id in worn
    )
    judging = stale.is_marked(db, "source") or forecasts.to_recheck(db, now_ms - MINUTE_MS)
    return now_ms - back_ms >= SETTLING_MS and not (waiting or judging)


def _alarm(db: Database, settings: Settings, start_ms: int, end_ms: int, now_ms: int) -> Alarm:
    reason = f"byre was not running for {spoken_duration(end_ms - start_ms)}, and sent no alarms."
    sows = [
        f"{sow.label}, about {spoken_duration(max(now_ms - time_ms, HOUR_MS))} ago"
        for sow, time_ms in probably_farrowed(db, settings, start_ms, now_ms)
    ]
    if not sows:
        return Alarm("outage", "", now_ms, reason)
    reason += f" Probably farrowed meanwhile: {'; '.join(sows)}."
    return Alarm("outage_farrowing", "", now_ms, reason)
