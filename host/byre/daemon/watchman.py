"""Tells people of the host's own troubles, past the database and the outbox if need be."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from byre.errors import ByreError
from byre.kinds import KINDS
from byre.monitors import host
from byre.monitors.reconcile import hold
from byre.notify.emergency import tell_everybody
from byre.records import Alarm
from byre.settings.file import usable_settings
from byre.settings.sections import Settings
from byre.store import alarms, failures
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS

# Gives each destination's problem, or None.
Tell = Callable[[Settings, str, str], dict[str, str | None]]

MESSAGES = failures.Part("job", "messages")
WATCHMAN = failures.Part("job", "host alarms")
# After a start, a failure needs this long to count as lasting again. Its alarm stays meanwhile.
CARRIED_OVER_MS = 15 * MINUTE_MS
TOLD_PREFIX = "start-failure-told-"


class Watchman:
    def __init__(self, db: Database, tell: Tell = tell_everybody) -> None:
        self._db = db
        self._tell = tell
        self._started_ms: int | None = None
        self._told_ms = 0
        self._checked_ms = 0

    def work(self, settings: Settings, now_ms: int) -> None:
        try:
            self._log_alarms(now_ms)
            if not 0 <= now_ms - self._checked_ms < HOUR_MS:
                alarms.check_sound(self._db)
                self._checked_ms = now_ms
        finally:
            lasting = list(host.failure_alarms(self._db, now_ms))
            if {alarm.subject for alarm in lasting} & {" ".join(MESSAGES), " ".join(WATCHMAN)}:
                self._tell_directly(settings, lasting, now_ms)

    def _log_alarms(self, now_ms: int) -> None:
        self._started_ms = self._started_ms or now_ms
        held = [logged.alarm for logged in alarms.open_alarms(self._db, host.KINDS)]
        was_doubted = any(alarm.kind == "clock_in_doubt" for alarm in held)
        found = host.host_alarms(self._db, now_ms, clock_was_doubted=was_doubted)
        if 0 <= now_ms - self._started_ms < CARRIED_OVER_MS:
            found += [alarm for alarm in held if alarm.kind in ("watch_failing", "job_failing")]
        hold(self._db, host.KINDS, found, now_ms)

    def _tell_directly(self, settings: Settings, lasting: list[Alarm], now_ms: int) -> None:
        if 0 <= now_ms - self._told_ms < DAY_MS:
            return
        lines = ["No alarm can reach you until this is mended.", *(a.reason for a in lasting)]
        if None in self._tell(settings, KINDS["watch_failing"].title, "\n".join(lines)).values():
            self._told_ms = now_ms


def tell_of_failed_start(
    home: Path, error: Exception, now_ms: int, tell: Tell = tell_everybody
) -> None:
    """Once a day, though systemd tries every few seconds. An empty file fits on a full disk."""
    told = home / f"{TOLD_PREFIX}{now_ms // DAY_MS}"
    body = f"No animal is being watched, because byre {error}"
    with suppress(ByreError, OSError):
        if told.exists():
            return
        if None in tell(usable_settings(home), "byre cannot start", body).values():
            forget_failed_start(home)
            told.touch(0o600)


def forget_failed_start(home: Path) -> None:
    for file in home.glob(f"{TOLD_PREFIX}*"):
        file.unlink()
