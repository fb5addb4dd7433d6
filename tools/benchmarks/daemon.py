"""The daemon's start-up and idle cost, and the time from an alarm to its destination."""

import queue
import threading
import time
from datetime import UTC
from http.server import BaseHTTPRequestHandler, HTTPServer

from benchmarks._timing import running_cost
from byre.monitors.sows import check_sows
from byre.records import Alarm
from byre.settings.file import save_settings
from byre.settings.sections import Destination, Notify, Settings
from byre.sim.barn import farrowing_batch
from byre.store import activity, alarms, herd, nodes, tags
from byre.store.database import Database, scratch_database
from byre.times import DAY_MS, wall_clock_ms
from rig.board import RigBoard
from rig.daemon import Running

# Sows, and days of history.
SIZES = ((100, 30), (1000, 30), (100, 300))
IDLE_S = 10


def fill(db: Database, sows: int, days: int) -> None:
    now_ms = wall_clock_ms()
    lives = farrowing_batch(min(sows, 10), now_ms - days * DAY_MS, days, UTC, seed=1)
    summaries = [life.summaries(0, now_ms) for life in lives]
    with db.transaction():
        for number in range(sows):
            sow, tag = herd.ensure_sow(db, f"sow{number}"), f"{number:08x}"
            nodes.enrol(db, nodes.Enrolment(tag, bytes(32), "tag", enrolled_ms=now_ms))
            tags.fit(db, tag, sow, now_ms - days * DAY_MS)
            activity.add_summaries(db, tag, summaries[number % 10])
    check_sows(db, Settings(timezone="UTC"), now_ms)
    for logged in alarms.to_tell(db):
        alarms.set_notice(db, logged.id, "told", now_ms)


def measure(db: Database, arrivals: queue.Queue[float], *links: object) -> str:
    start = time.perf_counter()
    with Running("run", "--port", 0, *links, home=db.home) as daemon:
        daemon.url()
        start_s = time.perf_counter() - start
        time.sleep(3)
        before_s, _ = running_cost(daemon.process.pid)
        time.sleep(IDLE_S)
        after_s, idle_mb = running_cost(daemon.process.pid)
        delays_s = []
        for number in range(10):
            start = time.perf_counter()
            alarms.add(
                db, Alarm("farrowing", f"sow{number}", wall_clock_ms(), "."), wall_clock_ms()
            )
            delays_s.append(arrivals.get(timeout=60) - start)
        _, sending_mb = running_cost(daemon.process.pid)
    return (
        f"start {start_s:.2f} s; idle {(after_s - before_s) / IDLE_S:.1%} of a core,"
        f" {idle_mb:.0f} MB ({sending_mb:.0f} after sending);"
        f" slowest of 10 alarms {max(delays_s):.2f} s"
    )


def main() -> None:
    arrivals: queue.Queue[float] = queue.Queue()

    class Phone(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            arrivals.put(time.perf_counter())
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Phone) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        notify = Notify((Destination("phone", f"json://127.0.0.1:{server.server_port}/"),))
        settings = Settings(timezone="UTC", notify=notify)
        with scratch_database() as db, RigBoard(db.home / "board") as board:
            save_settings(db.home, settings)
            board.install(db.home, "flap")
            print(f"one flap on USB: {measure(db, arrivals, '--serial', board.port)}")
        for sows, days in SIZES:
            with scratch_database() as db:
                save_settings(db.home, settings)
                fill(db, sows, days)
                print(f"{sows} sows, {days} days: {measure(db, arrivals)}")
        server.shutdown()
