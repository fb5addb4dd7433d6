"""The check timer: while a sow farrows, a person enters the piglets so far, or is called again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from byre.alarms.life import LoggedAlarm
from byre.errors import ByreError
from byre.kinds import AlarmKind
from byre.monitors.reconcile import hold
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.sow.calendar import GONE
from byre.sow.farrowing import SIGNS
from byre.sow.low_activity import FRESH_MS
from byre.sow.watch import Findings
from byre.store import alarms, farrowings, forecasts, herd
from byre.store.database import Database
from byre.store.farrowings import Check
from byre.times import HOUR_MS, MINUTE_MS, spoken_duration

MOST_PIGLETS = 50
# Our choice: piglets come about a quarter of an hour apart, and a stillborn one after twice that.
STALLED_MS = 45 * MINUTE_MS
# Our choice: a farrowing that nobody has looked at for this long is over.
OVER_MS = 8 * HOUR_MS
NO_CHECK = Check(0, 0, False)


@dataclass(frozen=True)
class Timer:
    sow: str
    checks: list[Check]  # oldest first
    since_ms: int  # her last check, or else when byre found that she had begun
    due_ms: int | None  # of the next check; None if `herd.check_minutes` is 0

    @property
    def piglets(self) -> int:
        return self.checks[-1].piglets if self.checks else 0

    @property
    def warning(self) -> str:
        """Empty unless the count stands still."""
        same_ms = [check.time_ms for check in self.checks if check.piglets >= self.piglets > 0]
        still_ms = same_ms[-1] - same_ms[0] if same_ms else 0
        words = (
            f"No piglet has come for {spoken_duration(still_ms)} or more, with {self.piglets} so "
            "far. She may need help; if she is done, mark her as finished."
        )
        return words if still_ms >= STALLED_MS else ""


def timers(db: Database, settings: Settings, now_ms: int) -> dict[str, Timer]:
    """By sow. One runs from `farrowing_started` or a first check, until her litter is counted."""
    checks = farrowings.recent_checks(db, now_ms)
    since = {sow: hers[-1].time_ms for sow, hers in checks.items() if not hers[-1].finished}
    for logged in alarms.open_alarms(db, ["farrowing_started"]):
        sow, is_late = logged.alarm.subject, logged.logged_ms - logged.alarm.time_ms > OVER_MS
        last = checks.get(sow, [NO_CHECK])[-1]
        is_new = not last.piglets and last.time_ms < logged.logged_ms
        if is_new and not is_late and _is_for_people(logged) and logged.verdict != "wrong":
            since[sow] = logged.logged_ms
    found = {}
    for sow, since_ms in since.items():
        if now_ms - since_ms < OVER_MS and not _is_settled(db, sow, now_ms):
            hers = checks.get(sow, [])
            # Until the first piglet there is less hurry.
            wait_ms = (
                settings.herd.check_minutes * MINUTE_MS * (1 if hers and hers[-1].piglets else 2)
            )
            found[sow] = Timer(sow, hers, since_ms, since_ms + wait_ms if wait_ms else None)
    return found


def check_timers(db: Database, settings: Settings, now_ms: int) -> None:
    """Call it about once a minute."""
    found = [
        Alarm("check_due", sow, now_ms, timer.warning or _lapse(timer, now_ms))
        for sow, timer in timers(db, settings, now_ms).items()
        if timer.due_ms is not None and (timer.warning or now_ms >= timer.due_ms)
    ]
    hold(db, ["check_due"], found, now_ms)


def enter_check(
    db: Database, settings: Settings, name: str, piglets: int, finished: bool, now_ms: int
) -> Timer | None:
    """Answers her alarms too. Returns her timer, if it runs on."""
    if not 0 <= piglets <= MOST_PIGLETS:
        raise ByreError(f"piglets is {piglets}; it must be 0 to {MOST_PIGLETS}")
    with db.transaction():
        sow = herd.get_sow(db, name).name
        if _is_settled(db, sow, now_ms):
            raise ByreError(
                f"sow {sow} has left, or her litter is in the herd book; correct it there"
            )
        # A lower count corrects the ones before it.
        for check in farrowings.recent_checks(db, now_ms, sow).get(sow, ()):
            if check.piglets > piglets or check.time_ms > now_ms:
                farrowings.remove_check(db, sow, check.time_ms)
        farrowings.add_check(db, sow, Check(now_ms, piglets, finished))
        forecasts.request_recheck(db, sow, now_ms)
        for alarm_id in _open(db, sow, ["check_due"]):
            alarms.acknowledge(db, alarm_id, now_ms)
            alarms.set_ended(db, alarm_id, now_ms)
        for alarm_id in _open(db, sow, SIGNS):
            alarms.acknowledge(db, alarm_id, now_ms)
    return timers(db, settings, now_ms).get(sow)


def as_seen_by_people(db: Database, sow: str, findings: Findings) -> Findings:
    """What a person found goes before her activity, and answers her alarms."""
    forecast, recovery = findings.forecast, findings.recovery
    last = farrowings.recent_checks(db, forecast.time_ms, sow).get(sow, [NO_CHECK])[-1]
    if last.piglets:
        for alarm_id in _open(db, sow, SIGNS):
            alarms.acknowledge(db, alarm_id, forecast.time_ms)
        return replace(findings, forecast=replace(forecast, begun=True))
    if recovery and not recovery.recorded:
        hers = alarms.of_subject(db, "sow", sow, recovery.onset_ms)
        verdicts = [each.verdict for each in hers if each.alarm.kind == "farrowing_started"]
        if last.time_ms > recovery.onset_ms or verdicts[-1:] == ["wrong"]:
            return Findings(findings.alarms, replace(forecast, begun=False))
    return findings


def _is_for_people(logged: LoggedAlarm) -> bool:
    """False if it was over before it was found, or lies in imported data."""
    return bool(logged.is_news or logged.told_ms or logged.notice != "done")


def _open(db: Database, sow: str, kinds: Sequence[AlarmKind]) -> list[int]:
    hers = alarms.of_subject(db, "sow", sow, 2**62)
    return [logged.id for logged in hers if logged.alarm.kind in kinds]


def _is_settled(db: Database, sow: str, now_ms: int) -> bool:
    return any(
        (event.kind in GONE or event.born_alive is not None) and now_ms - event.time_ms < FRESH_MS
        for event in herd.events_of(db, sow)
    )


def _lapse(timer: Timer, now_ms: int) -> str:
    waited = spoken_duration(now_ms - timer.since_ms)
    if timer.piglets:
        return f"She was last checked {waited} ago, with {timer.piglets} so far. Count again."
    return f"She may be farrowing, and no check has been entered for {waited}. Count her piglets."
