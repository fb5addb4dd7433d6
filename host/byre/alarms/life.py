"""An alarm's life after it is logged, and when people hear of it."""

from dataclasses import dataclass
from datetime import time, tzinfo
from typing import Literal

from byre.kinds import KINDS
from byre.records import Alarm
from byre.settings.sections import Notify
from byre.times import to_local

State = Literal["open", "acknowledged", "snoozed", "closed", "withdrawn"]
Judgement = Literal["right", "wrong"]

# due: nobody has been told. held: likewise since a snooze. told: the first people know.
# escalated: later ones too. done: nothing more to send.
Notice = Literal["due", "held", "told", "escalated", "done"]
Step = Literal["wait", "tell", "escalate", "retract", "finish"]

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
    answered_by: str | None = None  # who last gave Seen or Snooze, if that is known
    replaced_by: int | None = None
    escalated_ms: int | None = None

    def state(self, now_ms: int) -> State:
        if self.withdrawn_ms is not None:
            return "withdrawn"
        if self.alarm.ended_ms is not None:
            return "closed"
        if (self.snoozed_until_ms or 0) > now_ms:
            return "snoozed"
        return "open" if self.acknowledged_ms is None else "acknowledged"


def next_step(logged: LoggedAlarm, now_ms: int) -> Step:
    """What its state calls for. Whether the time has come, and for whom, is the planner's."""
    state = logged.state(now_ms)
    if state == "withdrawn":
        return "finish" if logged.told_ms is None else "retract"
    if state == "closed":
        return "finish"
    if state != "open":
        return "wait"
    return "tell" if logged.notice in ("due", "held") else "escalate"


def is_quiet(kind: str, notify: Notify, zone: tzinfo, now_ms: int) -> bool:
    start, end = notify.quiet_start, notify.quiet_end
    if start is None or end is None or kind in (*ALWAYS_RINGING, *notify.ring_in_quiet_hours):
        return False
    return is_within(to_local(now_ms, zone).time(), start, end)


def is_within(clock: time, start: time, end: time) -> bool:
    """The period may cross midnight."""
    return start <= clock < end if start <= end else not end <= clock < start
