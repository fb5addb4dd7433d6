"""Every kind of alarm, with its title and what it is about."""

from dataclasses import dataclass
from typing import Literal

from byre.errors import ByreError

# The type of an alarm's subject. Names are unique only within one: gateway 2 is not sow 2.
About = Literal["sow", "cat", "node", "host"]

AlarmKind = Literal[
    "farrowing_started",
    "check_due",
    "farrowing_close",
    "farrowing",
    "overdue",
    "low_activity",
    "activity_silent",
    "oestrus",
    "activity_change",
    "cat_out_long",
    "cat_curfew",
    "flap_fault",
    "flap_drift",
    "link_down",
    "gateway_down",
    "node_silent",
    "firmware_old",
    "node_restarting",
    "tag_off",
    "sensor_stuck",
    "sensor_absent",
    "memory_failed",
    "battery_low",
    "disk_low",
    "backup_stale",
    "destination_dead",
    "watch_failing",
    "job_failing",
    "settings_damaged",
    "data_damaged",
    "clock_in_doubt",
    "outage",
    "outage_farrowing",
]


@dataclass(frozen=True)
class Kind:
    about: About
    title: str
    urgent: bool = False  # sent first, and escalated when nobody acknowledges
    rings: bool = False  # through quiet hours, whatever the site's own list says


KINDS: dict[AlarmKind, Kind] = {
    "farrowing_started": Kind("sow", "Farrowing has probably begun", urgent=True, rings=True),
    "check_due": Kind("sow", "Check the farrowing", urgent=True, rings=True),
    "farrowing_close": Kind("sow", "Farrowing is close", urgent=True),
    "farrowing": Kind("sow", "Farrowing expected", urgent=True),
    "overdue": Kind("sow", "Overdue"),
    "low_activity": Kind("sow", "Far less active than usual", urgent=True),
    "activity_silent": Kind("sow", "Her activity is not arriving", urgent=True),
    "oestrus": Kind("sow", "Check for heat (experimental)"),
    "activity_change": Kind("sow", "Activity has changed"),
    "cat_out_long": Kind("cat", "Out too long", urgent=True),
    "cat_curfew": Kind("cat", "Out past curfew"),
    "flap_fault": Kind("cat", "Flap fault"),
    "flap_drift": Kind("cat", "Flap use has changed"),
    "link_down": Kind("host", "Receiver is down", urgent=True),
    "gateway_down": Kind("host", "Gateway is down", urgent=True),
    "node_silent": Kind("node", "Node is silent", urgent=True),
    "node_restarting": Kind("node", "Node keeps restarting or dropping out"),
    "firmware_old": Kind("node", "Node needs new firmware", urgent=True),
    "tag_off": Kind("node", "Tag may have come off"),
    "sensor_stuck": Kind("node", "Sensor is stuck"),
    "sensor_absent": Kind("node", "Sensor not found"),
    "memory_failed": Kind("node", "Node cannot save its data"),
    "battery_low": Kind("node", "Battery is low"),
    "disk_low": Kind("host", "Disk is nearly full"),
    "backup_stale": Kind("host", "Backup is out of date"),
    "destination_dead": Kind("host", "Messages are not arriving"),
    "watch_failing": Kind("host", "byre cannot keep watch", urgent=True, rings=True),
    "job_failing": Kind("host", "A part of byre is not working"),
    "settings_damaged": Kind("host", "The settings file is damaged"),
    "data_damaged": Kind("host", "Raw samples were damaged", rings=True),
    "clock_in_doubt": Kind("host", "The clock may be wrong", rings=True),
    "outage": Kind("host", "byre was off"),
    "outage_farrowing": Kind("host", "Farrowing while byre was off", urgent=True, rings=True),
}


def kinds_about(about: About) -> tuple[AlarmKind, ...]:
    return tuple(name for name, kind in KINDS.items() if kind.about == about)


def check_kinds(names: str) -> None:
    """Of names as typed, perhaps with commas between. A misspelt one would match no alarm."""
    for name in filter(None, map(str.strip, names.split(","))):
        if name not in KINDS:
            raise ByreError(f"{name!r} is no kind of alarm; the kinds are {', '.join(KINDS)}")
