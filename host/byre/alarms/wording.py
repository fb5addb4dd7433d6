"""Alarms as JSON for scripts, and as words for people."""

from datetime import tzinfo
from typing import Any

from byre.alarms.life import LoggedAlarm
from byre.kinds import KINDS
from byre.records import Alarm
from byre.times import iso, to_local


def alarm_json(alarm: Alarm, zone: tzinfo) -> dict[str, Any]:
    """The object of `byre replay --json`. `animal` is null unless the alarm is about a sow."""
    times = {
        "time": alarm.time_ms,
        "expected": alarm.expected_ms,
        "earliest": alarm.earliest_ms,
        "latest": alarm.latest_ms,
        "ended": alarm.ended_ms,
    }
    return {
        "type": "alarm",
        "kind": alarm.kind,
        "animal": alarm.subject if KINDS[alarm.kind].about == "sow" else None,
        **{key: None if time_ms is None else iso(time_ms, zone) for key, time_ms in times.items()},
        "subject": alarm.subject,
        "reason": alarm.reason,
    }


def logged_json(logged: LoggedAlarm, zone: tzinfo, now_ms: int) -> dict[str, Any]:
    """The object of `GET /api/alarms`: the finding, and where it stands."""
    return alarm_json(logged.alarm, zone) | {
        "id": logged.id,
        "state": logged.state(now_ms),
        "verdict": logged.verdict,
        "withdrawn_reason": logged.withdrawn_reason,
        "answered_by": logged.answered_by,
        "answered": logged.acknowledged_ms and iso(logged.acknowledged_ms, zone),
    }


def headline(alarm: Alarm, who: str) -> str:
    title = KINDS[alarm.kind].title
    return f"{who}: {title}" if who else title


def alarm_line(alarm: Alarm, who: str, zone: tzinfo) -> str:
    """One line for a terminal."""
    line = f"{iso(alarm.time_ms, zone)}  ALARM  {headline(alarm, who)}. {alarm.reason}"
    if alarm.expected_ms is not None:
        line += f" Expected {iso(alarm.expected_ms, zone)}"
    if alarm.earliest_ms is not None and alarm.latest_ms is not None:
        line += f" (80%: {iso(alarm.earliest_ms, zone)} to {iso(alarm.latest_ms, zone)})"
    return line


def message_body(alarm: Alarm, zone: tzinfo) -> str:
    """The text for a phone. It carries the alarm's own time, since a message may come late."""
    lines = [alarm.reason]
    if alarm.expected_ms is not None:
        lines.append(f"Expected around {clock_words(alarm.expected_ms, zone)}.")
    if alarm.earliest_ms is not None and alarm.latest_ms is not None:
        earliest, latest = clock_words(alarm.earliest_ms, zone), clock_words(alarm.latest_ms, zone)
        lines.append(f"Four times in five it is between {earliest} and {latest}.")
    return "\n".join([*lines, f"Raised {date_words(alarm.time_ms, zone)}."])


def clock_words(time_ms: int, zone: tzinfo) -> str:
    return f"{to_local(time_ms, zone):%a %H:%M}"


def date_words(time_ms: int, zone: tzinfo) -> str:
    then = to_local(time_ms, zone)
    return f"{then:%a} {then.day} {then:%b %H:%M}"
