"""Every page and API call over HTTP on loopback, for a small, a large and a ten-times herd."""

import os
import statistics
import time

import httpx2

from benchmarks._big_site import WATCHED, WITH_GAP, build
from byre.config import Web
from byre.store.database import Database, scratch_database
from byre.times import wall_clock_ms
from byre.web.rendering import compile_templates
from byre.web.server import serving

# Sows, and each one's days of hourly history. A year of 10,000 sows would take 3 GB.
SIZES = ((100, 365), (1000, 365), (10_000, 36))
REPEATS = 5

READS = (
    "/",
    "/herd",
    f"/sow?name={WATCHED}",
    f"/sow?name={WATCHED}&days=14",
    f"/sow?name={WITH_GAP}",
    "/replacement",
    "/score",
    "/alarms",
    "/alarms?days=365",
    "/cat",
    "/habits",
    "/nodes",
    "/node?id=00000000",
    "/settings",
    "/setup",
    "/data",
    "/api/alarms",
    "/api/alarms?days=365",
    "/api/alarm?id=1",
    "/api/sows",
    f"/api/sow?name={WATCHED}",
    "/api/replacement",
    "/api/score",
    "/api/cat",
    "/api/passages",
    "/api/habits",
    "/api/nodes",
    "/api/settings",
    "/api/export?table=herd",
    "/api/export?table=alarms",
    f"/api/export?table=hours&animal={WATCHED}",
)
ROOM = [str(int(WATCHED) + number) for number in range(40, 80)]
WRITES = {
    "/api/alarms/acknowledge": {"id": 1},
    "/api/alarms/snooze": {"id": 1},
    "/api/alarms/mark": {"id": 1, "verdict": "right"},
    "/api/sows/add": {"sow": ROOM},
    "/api/sows/move": {"sow": ROOM, "room": "9"},
    "/api/sows/record": {"sow": ROOM, "event": "served"},
    "/api/tags/assign": {"sow": WITH_GAP, "tag": "T2"},
    "/api/nodes/name": {"node": "00000003", "name": "Spare"},
    "/api/cat/set": {"state": "in"},
    "/api/passages/correct": {"id": 1, "verdict": "peek"},
    "/api/settings": {"site": "Farm"},
    "/api/refit": {},
}


def cpu_s() -> float:
    """With that of the processes that make downloads."""
    return time.process_time() + sum(os.times()[2:4])


def time_calls(db: Database) -> dict[str, tuple[float, float]]:
    """Milliseconds of CPU, client included: the first call after a start, and the median after."""
    found = {}
    compile_templates()  # as the server does in its first moments
    with serving(db, Web(port=0)) as url, httpx2.Client(base_url=url, timeout=60) as client:
        for path, body in [*((path, None) for path in READS), *WRITES.items()]:
            method, took_ms = "GET" if body is None else "POST", []
            for _ in range(1 + REPEATS):
                start = cpu_s()
                client.request(method, path, json=body).raise_for_status()
                took_ms.append(1000 * (cpu_s() - start))
            found[f"{method} {path}"] = took_ms[0], statistics.median(took_ms[1:])
    return found


def main() -> None:
    columns = []
    for sows, history_days in SIZES:
        with scratch_database() as db:
            build(db, sows, history_days, wall_clock_ms())
            columns.append(time_calls(db))
    print(f"{'ms of CPU: first call, then median':46}", *(f"{n:>8,} sows" for n, _ in SIZES))
    for call in columns[0]:
        print(f"{call:46}", *("{:7.0f}{:6.0f}".format(*column[call]) for column in columns))
