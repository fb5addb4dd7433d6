"""Node alarms and `byre nodes`, with a week of battery readings and a day of summaries a tag."""

from datetime import UTC

from benchmarks._timing import best_cpu_s, command_cost
from byre.monitors.nodes import check_nodes
from byre.settings.sections import Settings
from byre.sim.barn import SimulatedSow
from byre.store import activity, herd, nodes, tags
from byre.store.database import Database, scratch_database
from byre.times import DAY_MS, MINUTE_MS, wall_clock_ms
from byre_shared import health, host_side, messages

ROUND_MINUTES = 14


def fill(db: Database, count: int, now_ms: int) -> None:
    summaries = SimulatedSow("", now_ms - DAY_MS, now_ms, UTC, count).summaries(0, now_ms)
    report = health.Health()
    with db.transaction():
        for number in range(count):
            node, key = nodes.new_identity()
            nodes.enrol(db, nodes.Enrolment(node, key, "tag", "", now_ms - 7 * DAY_MS))
            herd.save_sow(db, f"sow{number}")
            tags.fit(db, node, f"sow{number}", now_ms - 7 * DAY_MS)
            activity.add_summaries(db, node, summaries)
            for step in range(28):
                report.battery_mv = 4150 - 10 * step
                hello = messages.pack_hello(bytes.fromhex(node), bytes(6), 1, 0, 0, report, "1")
                time_ms = now_ms - (27 - step) * nodes.BATTERY_READING_EVERY_MS
                nodes.note_hello(db, host_side.Hello(hello), "ble", time_ms)
            nodes.note_heard(db, node, -70, now_ms - ROUND_MINUTES * MINUTE_MS * number // count)


def time_site(count: int) -> None:
    now_ms = wall_clock_ms()
    with scratch_database() as db, scratch_database() as other:
        fill(db, count, now_ms)
        check_nodes(db, Settings(), now_ms - MINUTE_MS)
        check_s = best_cpu_s(lambda: check_nodes(db, Settings(), now_ms), repeats=1)
        file = db.home / "nodes.json"
        print(f"{count} tags")
        print(f"  one minute's check {1000 * check_s:6.1f} ms CPU")
        print(f"  nodes        {command_cost('nodes', home=db.home)}")
        print(f"  nodes export {command_cost('nodes', 'export', file, home=db.home)}")
        print(f"  nodes import {command_cost('nodes', 'import', file, home=other.home)}")


def main() -> None:
    for count in 10, 100, 1000, 10_000:
        time_site(count)
