"""Warns of a disk that is filling up, and of backups that have stopped."""

from byre.kinds import AlarmKind
from byre.monitors.reconcile import hold
from byre.records import Alarm
from byre.settings.sections import Settings, Storage
from byre.store import alarms, backups
from byre.store.database import Database
from byre.store.space import DiskReport, disk_report, spoken_size
from byre.times import DAY_MS, HOUR_MS, spoken_duration

STORAGE_KINDS: tuple[AlarmKind, ...] = ("disk_low", "backup_stale")
RAW_STOPPED = "Raw samples"  # the subject of the second disk alarm

# Our choices: time to buy a disk, and a margin so that the warning does not come and go.
WARN_DAYS, CLEAR_DAYS = 30, 40
FULL_BYTES, CLEAR_BYTES = 1_000_000, 20_000_000
UNSCHEDULED_STALE_MS = 30 * DAY_MS
SHORTEST_GRACE_MS = 2 * HOUR_MS


def check_storage(db: Database, settings: Settings, now_ms: int) -> None:
    warned = {logged.alarm.subject for logged in alarms.open_alarms(db, ["disk_low"])}
    report = disk_report(db, settings.storage.keep_raw_days, now_ms)
    current = _disk_alarms(report, warned, now_ms)
    if reason := _stale_backup(db, settings.storage, now_ms):
        current.append(Alarm("backup_stale", "", now_ms, reason))
    hold(db, STORAGE_KINDS, current, now_ms)


def _disk_alarms(report: DiskReport, warned: set[str], now_ms: int) -> list[Alarm]:
    advice = "Free some space, or keep fewer days with `byre disk --keep-raw-days`."
    if report.room_bytes < (CLEAR_BYTES if RAW_STOPPED in warned else FULL_BYTES):
        reason = (
            f"Only {spoken_size(report.free_bytes)} is free. It is kept for summaries and alarms, "
            f"which go on, but raw samples no longer fit. {advice}"
        )
        return [Alarm("disk_low", RAW_STOPPED, now_ms, reason)]
    if report.days_left is not None and report.days_left < (CLEAR_DAYS if warned else WARN_DAYS):
        left = spoken_duration(round(report.days_left * DAY_MS))
        return [Alarm("disk_low", "", now_ms, f"Raw samples fit for about {left} more. {advice}")]
    return []


def _stale_backup(db: Database, storage: Storage, now_ms: int) -> str | None:
    record = backups.read_record(db)
    age_ms = None if record.made_ms is None else now_ms - record.made_ms
    last = "There is no backup yet."
    if age_ms is not None:
        last = f"The last backup is {spoken_duration(age_ms)} old."
    if not storage.backup_folder:
        stale = age_ms is not None and age_ms > UNSCHEDULED_STALE_MS
        return f"{last} Make one with `byre backup`." if stale else None

    every_ms = storage.backup_every_hours * HOUR_MS
    if age_ms is not None and age_ms <= every_ms:
        return None
    if record.overdue_ms is None:
        backups.amend_record(db, overdue_ms=now_ms)
    failure = record.failure_in(storage.backup_folder)
    if failure and (age_ms is None or age_ms > 2 * every_ms):
        return f"{last} The last attempt failed: {failure}."
    # Counted from when it was noticed, so that a host that was off has time to catch up.
    waited_ms = now_ms - (record.overdue_ms or now_ms)
    return last if waited_ms > max(every_ms, SHORTEST_GRACE_MS) else None
