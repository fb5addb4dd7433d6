"""An alarm's life after it is logged, and when people hear of it."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

from byre.kinds import KINDS
from byre.records import Alarm
from byre.settings.sections import Notify
from byre.times import MINUTE_MS, to_local

State = Literal["open", "acknowledged", "snoozed", "closed", "withdrawn"]
Judgement = Literal["right", "wrong"]

# due: nobody has been told. held: likewise, because of quiet hours or a snooze.
# told: the first destinations know. escalated: the second ones too. done: nothing more to send.
Notice = Literal["due", "held", "told", "escalated", "done"]
Step = Literal["wait", "hold", "tell", "escalate", "retract", "finish"]

ALWAYS_RINGING = [name for name, kind in KINDS.items() if kind.rings]


@dataclass(frozen=True)
class LoggedAlarm:
    id: int
    alarm: Alarm
    logged_ms: int
    withdrawn_ms: int | None
    withdrawn_reason: str | None
    acknowledged_ms: int | None
    snoozed_until_ms: int | None
    verdict: Judgement | None
    notice: Notice
    told_ms: int | None
    is_news: bool  # not history, and not a new version of an earlier alarm

    def state(self, now_ms: int) -> State:
        if self.withdrawn_ms is not None:
            return "withdrawn"
        if self.alarm.ended_ms is not None:
            return "closed"
        if (self.snoozed_until_ms or 0) > now_ms:
            return "snoozed"
        return "open" if self.acknowledged_ms is None else "acknowledged"


def next_step(logged: LoggedAlarm, notify: Notify, zone: tzinfo, now_ms: int) -> Step:
    """What to do now about telling people of this alarm."""
    state = logged.state(now_ms)
    untold = logged.notice in ("due", "held")
    quiet = is_quiet(logged.alarm.kind, notify, zone, now_ms)
    if state == "withdrawn":
        return "finish" if logged.told_ms is None else "wait" if quiet else "retract"
    # An alarm that closed while the host was down has still to arrive; a held one need not.
    if state == "closed" and logged.notice != "due":
        return "finish"
    if state == "acknowledged":
        return "wait"
    if state == "snoozed" or quiet:
        return "hold" if logged.notice == "due" else "wait"
    if untold:
        return "tell"
    unanswered_ms = now_ms - (logged.told_ms or now_ms)
    overdue = unanswered_ms >= notify.escalate_after_minutes * MINUTE_MS
    urgent = KINDS[logged.alarm.kind].urgent
    return "escalate" if logged.notice == "told" and urgent and overdue else "wait"


def is_quiet(kind: str, notify: Notify, zone: tzinfo, now_ms: int) -> bool:
    start, end = notify.quiet_start, notify.quiet_end
    if start is None or end is None or kind in (*ALWAYS_RINGING, *notify.ring_in_quiet_hours):
        return False
    clock = to_local(now_ms, zone).time()
    return start <= clock < end if start <= end else not end <= clock < start
