"""Each node's state as people see it, for `byre nodes` and the dashboard."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo

from byre.kinds import KINDS, kinds_about
from byre.monitors.battery import Battery, battery_of, battery_percent
from byre.monitors.nodes import LOW_PERCENT
from byre.monitors.updates import progress
from byre.settings.sections import Settings
from byre.store import alarms, nodes, tags
from byre.store.database import Database
from byre.times import SECOND_MS, iso, spoken_duration
from byre_shared import health

FAULT_WORDS = {
    health.SENSOR_ABSENT: KINDS["sensor_absent"].title,
    health.FLASH_FAILED: KINDS["memory_failed"].title,
    health.WATCHDOG_RESET: "Restarted by its watchdog",
    health.PANIC_RESET: "Restarted after a crash",
    health.BROWNOUT_RESET: "Restarted by a dip in its power",
    health.RADIO_RESET: "Restarted because its radio would not start",
    health.MODEL_REFUSED: "Cannot load the model",
}


@dataclass(frozen=True)
class NodeStatus:
    node: nodes.Node
    sow: str | None  # who wears it
    battery: Battery | None
    problems: tuple[str, ...]  # open alarms, and what the node itself reports
    update: str | None  # how far its update has come

    @property
    def use(self) -> str:
        return f"Sow {self.sow}" if self.sow else "Spare tag" if self.node.role == "tag" else "Flap"

    def matches(self, search: str) -> bool:
        """Every word of the search is somewhere in what the list shows of the node."""
        parts = self.node.id, self.node.name, self.use, self.update or "", *self.problems
        shown = " ".join(parts).casefold()
        return all(word in shown for word in search.casefold().split())


def node_statuses(
    db: Database, settings: Settings, now_ms: int, *, batteries: bool = True
) -> list[NodeStatus]:
    """Batteries take most of the time, so a caller that shows few nodes can leave them out."""
    worn, titles = tags.worn(db, now_ms), _alarm_titles(db)
    updates = progress(db, settings, now_ms)
    return [
        NodeStatus(
            node,
            worn[node.id].sow if node.id in worn else None,
            battery_of(db, node, settings, now_ms) if batteries else None,
            _problems(node, settings, titles[node.id]),
            updates.get(node.id),
        )
        for node in nodes.list_nodes(db)
    ]


def node_status(db: Database, settings: Settings, node: nodes.Node, now_ms: int) -> NodeStatus:
    sow, battery = tags.wearer(db, node.id, now_ms), battery_of(db, node, settings, now_ms)
    problems = _problems(node, settings, _alarm_titles(db)[node.id])
    return NodeStatus(node, sow, battery, problems, progress(db, settings, now_ms).get(node.id))


def status_json(status: NodeStatus, zone: tzinfo) -> dict[str, object]:
    node, battery = status.node, status.battery
    return {
        "id": node.id,
        "enrolled": True,
        "name": node.name,
        "role": node.role,
        "sow": status.sow,
        "firmware": node.firmware,
        "heard": to_the_second(node.heard_ms, zone),
        "link": node.link,
        "signal_dbm": node.signal_dbm,
        "battery_volts": battery and battery.volts,
        "battery_percent": battery and battery.percent,
        "battery_days_left": battery and battery.days_left and round(battery.days_left, 1),
        "backlog_bytes": node.backlog_bytes,
        "lost_bytes": node.lost_bytes,
        "problems": status.problems,
        "update": status.update,
    }


def stranger_json(stranger: nodes.Stranger, zone: tzinfo) -> dict[str, object]:
    return {
        "id": stranger.id,
        "enrolled": False,
        "heard": to_the_second(stranger.heard_ms, zone),
        "link": stranger.link,
        "signal_dbm": stranger.signal_dbm,
    }


def to_the_second(time_ms: int | None, zone: tzinfo) -> str | None:
    return None if time_ms is None else iso(time_ms - time_ms % SECOND_MS, zone)


def spoken_bytes(count: int) -> str:
    """For amounts that fit on a node."""
    return f"{count} B" if count < 10_000 else f"{count // 1000} kB"


def _alarm_titles(db: Database) -> defaultdict[str, list[str]]:
    titles = defaultdict(list)
    for logged in alarms.open_alarms(db, (*kinds_about("node"), "flap_fault")):
        titles[logged.alarm.subject].append(KINDS[logged.alarm.kind].title)
    return titles


def _problems(node: nodes.Node, settings: Settings, alarm_titles: list[str]) -> tuple[str, ...]:
    """A spare tag raises no alarm, but its faults should be seen before it is fitted."""
    words = [text for bit, text in FAULT_WORDS.items() if node.faults & bit]
    if node.outdated:
        words.append(KINDS["firmware_old"].title)
    if node.battery_mv and battery_percent(node.battery_mv, settings.nodes) <= LOW_PERCENT:
        words.append(KINDS["battery_low"].title)
    if node.missed_reed_ms and node.role != "tag":
        words.append(f"Reeds unwatched for {spoken_duration(node.missed_reed_ms)}")
    if node.bus_recoveries:
        words.append(f"Sensor bus restarts: {node.bus_recoveries}")
    return tuple(dict.fromkeys(alarm_titles + words))
