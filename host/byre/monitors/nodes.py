"""Alarms about the equipment: links, silent nodes, batteries and sensors."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from byre.kinds import AlarmKind, kinds_about
from byre.links import names
from byre.monitors import outdated
from byre.monitors.battery import battery_of, battery_percent
from byre.monitors.reconcile import hold
from byre.monitors.stillness import JUDGED_MS, REASONS, is_thin, stillness
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import activity, alarms, documents, failures, gaps, links, nodes, tags
from byre.store.database import Database
from byre.store.nodes import Node
from byre.times import HOUR_MS, MINUTE_MS, spoken_duration
from byre_shared import health

KINDS: tuple[AlarmKind, ...] = (*kinds_about("node"), "link_down", "gateway_down")
DOCUMENT = "node_watch"

# Our choices. A link may be down for as long as a restart or a re-plugging takes.
LINK_DOWN_MS = 2 * MINUTE_MS
# A connected node is heard every two minutes. For tags, which sows lie on, it is a setting.
FLAP_SILENT_MS = 15 * MINUTE_MS
# When a crowd all miss a visit and the next try, their receiver is to blame, whatever it says. A
# few sows may all be lying on their tags, so then it is blamed only just before each tag would be.
CROWD_NODES = 6
FEW_NODES = 3
# A tag that misses its visit tries again within this.
RETRY_MS = 15 * MINUTE_MS
# A change of battery is one restart, and a bad day a few. The alarm ends well below its start.
RESTARTS_MS, MANY_RESTARTS, CALM_RESTARTS = 2 * HOUR_MS, 6, 2
# A longer pause between checks means that the host was down, or that its clock was set.
HOST_PAUSE_MS = 5 * MINUTE_MS
# Over four days of a tag's life. The alarm ends higher up, so that noise cannot repeat it.
LOW_PERCENT = 15
RECHARGED_PERCENT = 30

FAULTS: dict[int, tuple[AlarmKind, str]] = {
    health.SENSOR_ABSENT: ("sensor_absent", "Its accelerometer does not answer; check the wiring."),
    health.FLASH_FAILED: ("memory_failed", "Its flash memory fails, so data is lost; replace it."),
}
STILLNESS: tuple[AlarmKind, ...] = ("sensor_stuck", "tag_off")


@dataclass
class Watch:
    """What one check leaves for the next. Silence counts only while somebody was listening."""

    checked_ms: int = 0
    host_up_ms: int = 0
    link_down_ms: dict[str, int] = field(default_factory=dict)  # when each was last seen down


def check_nodes(db: Database, settings: Settings, now_ms: int) -> None:
    """Call it about once a minute."""
    check = _Check(db, settings, now_ms)
    found = [*check.link_alarms(), *check.node_alarms()]
    with db.transaction():
        hold(db, KINDS, found, now_ms)
        documents.save(db, DOCUMENT, Watch(now_ms, check.watch.host_up_ms, check.down_ms))


def silent_ms(node: Node, settings: Settings) -> int:
    """How long this node may go unheard."""
    return _tag_silent_ms(node, settings) if node.role == "tag" else FLAP_SILENT_MS


def _tag_silent_ms(node: Node, settings: Settings) -> int:
    return max(round(settings.nodes.tag_silent_hours * HOUR_MS), node.visit_ms + 2 * RETRY_MS)


class _Check:
    def __init__(self, db: Database, settings: Settings, now_ms: int) -> None:
        self._db = db
        self._settings = settings
        self._now_ms = now_ms
        self.watch = documents.load(db, DOCUMENT, Watch) or Watch()
        if not 0 <= now_ms - self.watch.checked_ms <= HOST_PAUSE_MS:
            self.watch = Watch(0, now_ms)
        self.down_ms = dict(self.watch.link_down_ms)
        self._open = {
            (logged.alarm.kind, logged.alarm.subject): logged.alarm
            for logged in alarms.open_alarms(db, KINDS)
        }
        self._failing = failures.failing(db)
        self._worn = tags.worn(db, now_ms)
        self._nodes = nodes.list_nodes(db)
        self._in_use = [node for node in self._nodes if node.role != "tag" or node.id in self._worn]

    def link_alarms(self) -> Iterator[Alarm]:
        """One for each failed link that is not behind another failed one."""
        failed = {link: state for link, state in links.states(self._db).items() if state.problem}
        for link, state in failed.items():
            # A short drop excuses nobody, or a shaky link would hide a dead tag for ever.
            if self._now_ms - state.since_ms >= LINK_DOWN_MS:
                self.down_ms[link] = self._now_ms
        for link, state in failed.items():
            upstream = names.upstream(link)
            gateway = names.gateway_of(link) if upstream == (names.BROKER,) else None
            kind: AlarmKind
            kind, subject = ("gateway_down", gateway) if gateway else ("link_down", link)
            since_ms = max(state.since_ms, self._listening_since_ms(upstream))
            lasts = self._now_ms - since_ms >= LINK_DOWN_MS and not failed.keys() & upstream
            if lasts or (kind, subject) in self._open:
                words = names.state_in_words(link, state.problem)
                yield self._alarm(kind, subject, f"{words[0].upper()}{words[1:]}.")
        yield from self._deaf_links(set(failed))

    def _deaf_links(self, failed: set[str]) -> Iterator[Alarm]:
        heard_ms: dict[str, int] = defaultdict(int)
        for node in self._nodes:
            heard_ms[node.link or ""] = max(heard_ms[node.link or ""], node.heard_ms or 0)
        users = defaultdict(list)
        for node in self._in_use:
            if not node.outdated:
                users[node.link or ""].append(node)
        for link, group in users.items():
            if len(group) < FEW_NODES or link in failed:
                continue
            since_ms = max(
                min(map(self._in_use_since_ms, group)),
                self._listening_since_ms((link, *names.upstream(link))),
            )
            limit_ms = min(node.visit_ms for node in group) + RETRY_MS
            if len(group) < CROWD_NODES:
                longest_ms = max(silent_ms(node, self._settings) for node in group)
                limit_ms = max(limit_ms, longest_ms - RETRY_MS)
            if self._is_silent("link_down", link, heard_ms[link], since_ms, limit_ms):
                self.down_ms[link] = self._now_ms
                reason = (
                    f"None of the {len(group)} nodes on {names.spoken(link)} is heard; check it."
                    if link
                    else f"{len(group)} nodes in use have never been heard; is Bluetooth on?"
                )
                yield self._alarm("link_down", link, reason)

    def node_alarms(self) -> Iterator[Alarm]:
        for node in self._in_use:
            yield from self._alone(node)

    def _alone(self, node: Node) -> list[Alarm]:
        """While a node cannot be judged, its alarms stand."""
        found: list[Alarm] = []
        if failures.run_alone(
            self._db, "sensor", node.id, self._now_ms, lambda: found.extend(self._of_node(node))
        ):
            return found
        return self._still_open(node, *kinds_about("node"))

    def _of_node(self, node: Node) -> Iterator[Alarm]:
        if node.outdated:
            yield self._alarm("firmware_old", node.id, outdated.REASON)
            return
        dropping = list(self._judge_data(node))
        yield from dropping
        # Whoever has been sent to this tag needs no second message.
        is_explained = any(alarm.kind == "node_restarting" for alarm in dropping)
        if abs(self._now_ms - (node.heard_ms or 0)) >= silent_ms(node, self._settings):
            yield from self._silence(node)
        elif node.id in self._worn and not (is_explained or any(node.faults & b for b in FAULTS)):
            yield from self._missing_data(node)
        yield from self._battery(node)
        for bit, (kind, reason) in FAULTS.items():
            if node.faults & bit:
                yield self._alarm(kind, node.id, reason)

    def _silence(self, node: Node) -> Iterator[Alarm]:
        since_ms, limit_ms = self._expected_since_ms(node), silent_ms(node, self._settings)
        if self._is_silent("node_silent", node.id, node.heard_ms or 0, since_ms, limit_ms):
            silence = (
                f"Not heard for {spoken_duration(max(self._now_ms - node.heard_ms, limit_ms))}"
                if node.heard_ms
                else "Never heard"
            )
            reason = f"{silence}, so no other alarm can come from it; check its power and range."
            yield self._alarm("node_silent", node.id, reason)

    def _missing_data(self, node: Node) -> Iterator[Alarm]:
        """A tag that keeps restarting, or is barely in range, says hello and delivers nothing."""
        if not self._has_visited(node) and ("node_silent", node.id) not in self._open:
            return
        limit_ms = _tag_silent_ms(node, self._settings) + RETRY_MS
        if len(activity.read_summaries(self._db, node.id, self._now_ms - limit_ms, self._now_ms)):
            return
        if self._is_silent("node_silent", node.id, 0, self._expected_since_ms(node), limit_ms):
            reason = (
                f"It is heard, but none of its data has arrived for {spoken_duration(limit_ms)}, "
                "so no other alarm can come from it; check its battery and range."
            )
            yield self._alarm("node_silent", node.id, reason)

    def _battery(self, node: Node) -> Iterator[Alarm]:
        if not node.battery_mv:
            return
        percent = battery_percent(node.battery_mv, self._settings.nodes)
        if old := self._open.get(("battery_low", node.id)):
            if percent < RECHARGED_PERCENT:
                yield old
        elif percent <= LOW_PERCENT and (
            battery := battery_of(self._db, node, self._settings, self._now_ms)
        ):
            yield self._alarm("battery_low", node.id, f"Its battery is at {battery}; charge it.")

    def _judge_data(self, node: Node) -> Iterator[Alarm]:
        fitting = self._worn.get(node.id)
        since_ms = fitting.start_ms if fitting else 0
        old = {
            alarm.kind: alarm
            for alarm in self._still_open(node, *STILLNESS, "node_restarting")
            if alarm.time_ms >= since_ms and (fitting or alarm.kind not in STILLNESS)
        }
        if not (node.heard_ms and self._has_visited(node)):
            yield from old.values()
            return
        if fitting:
            start_ms = max(since_ms, node.heard_ms - JUDGED_MS)
            summaries = activity.read_summaries(self._db, node.id, start_ms, self._now_ms)
            if kind := stillness(summaries, "tag_off" in old):
                # A sensor that has just come unstuck has hardly moved either.
                yield old.get("sensor_stuck") or self._alarm(kind, node.id, REASONS[kind])
        recent = gaps.read_gaps(self._db, node.id, max(since_ms, node.heard_ms - RESTARTS_MS))
        restarts = sum(gap.reason == "restart" for gap in recent if gap.start_ms <= self._now_ms)
        if restarts >= (CALM_RESTARTS if "node_restarting" in old else MANY_RESTARTS):
            reason = (
                f"It has restarted {restarts} times in {spoken_duration(RESTARTS_MS)}, and misses "
                "what happens meanwhile; check its battery and its power leads."
            )
            yield self._alarm("node_restarting", node.id, reason)
        elif fitting and recent and is_thin(summaries):
            yield self._alarm("node_restarting", node.id, REASONS["thin"])

    def _still_open(self, node: Node, *kinds: AlarmKind) -> list[Alarm]:
        return [self._open[kind, node.id] for kind in kinds if (kind, node.id) in self._open]

    def _has_visited(self, node: Node) -> bool:
        """Summaries are read only after a visit, which may have been going on at the last check."""
        is_owed = failures.Part("sensor", node.id) in self._failing
        return is_owed or (node.heard_ms or 0) >= self.watch.checked_ms - MINUTE_MS // 2

    def _is_silent(
        self, kind: AlarmKind, subject: str, heard_ms: int, since_ms: int, limit_ms: int
    ) -> bool:
        """An open alarm stays until something is heard, whatever host or link did meanwhile."""
        # Without sign, since the host's clock may have been set back.
        if abs(self._now_ms - heard_ms) < limit_ms:
            return False
        return (kind, subject) in self._open or self._now_ms - since_ms >= limit_ms

    def _expected_since_ms(self, node: Node) -> int:
        link = node.link or ""
        listening_ms = self._listening_since_ms((link, *names.upstream(link)))
        return max(self._in_use_since_ms(node), listening_ms)

    def _listening_since_ms(self, path: tuple[str, ...]) -> int:
        return max([self.watch.host_up_ms, *(self.down_ms.get(link, 0) for link in path)])

    def _in_use_since_ms(self, node: Node) -> int:
        fitting = self._worn.get(node.id)
        return max(node.enrolled_ms, fitting.start_ms if fitting else 0)

    def _alarm(self, kind: AlarmKind, subject: str, reason: str) -> Alarm:
        return Alarm(kind, subject, self._now_ms, reason)
