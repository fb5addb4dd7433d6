"""Who probably farrowed in a span, such as an outage, with no litter in the herd book."""

from byre.monitors.sows import gestation_days
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.farrowing import SIGNS, STARTED_LAG_MS
from byre.store import alarms, herd
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS

# The time is a guess, so a sow who seems to have begun just before the span is named too.
DOUBT_MS = 4 * HOUR_MS
NOTICE_MS = 2 * DAY_MS  # the longest from an alarm to its expected time


def probably_farrowed(
    db: Database, settings: Settings, start_ms: int, end_ms: int
) -> list[tuple[herd.Sow, int]]:
    """Each with the likely time, earliest first. Call it once `check_sows` has seen the data."""
    logged = [each for each in alarms.recent(db, start_ms - NOTICE_MS) if not each.withdrawn_ms]
    best = {a.alarm.subject: a.alarm for kind in SIGNS for a in logged if a.alarm.kind == kind}
    days, found = gestation_days(db, settings), []
    for name, alarm in best.items():
        onset_ms = alarm.expected_ms or alarm.time_ms - STARTED_LAG_MS
        stage = stage_at(herd.events_of(db, name), days, end_ms)
        if start_ms - DOUBT_MS <= onset_ms <= end_ms and stage.expecting_ms <= end_ms:
            found.append((herd.get_sow(db, name), onset_ms))
    return sorted(found, key=lambda pair: pair[1])
