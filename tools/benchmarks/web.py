"""Every page and API call over HTTP on loopback, for a small, a large and a ten-times herd."""

import os
import statistics
import time
from datetime import date, timedelta
from typing import Any

import httpx2

from benchmarks._big_site import WATCHED, WITH_GAP, build
from byre.notify.replies import token_of
from byre.settings.sections import Web
from byre.store import tickets
from byre.store.database import Database, scratch_database
from byre.store.nodes import Enrolment
from byre.times import wall_clock_ms
from byre.transfer.enrolments import export_nodes
from byre.web.rendering import compile_templates
from byre.web.server import serving
from rig.smtp import MailServer

# Sows, and each one's days of hourly history. A year of 10,000 sows would take 3 GB.
SIZES = ((100, 365), (1000, 365), (10_000, 36))
REPEATS = 3

READS = (
    "/",
    "/herd",
    f"/sow?name={WATCHED}",
    f"/sow?name={WATCHED}&days=14",
    f"/sow?name={WITH_GAP}",
    "/cards?room=1",
    "/report",
    "/api/report",
    "/replacement",
    "/score",
    "/alarms",
    "/alarms?days=365",
    "/cat",
    "/habits",
    "/flap",
    "/nodes",
    "/node?id=00000000",
    "/settings",
    "/setup",
    "/data",
    "/login",
    "/answer?t=TOKEN",
    "/api/alarms",
    "/api/alarms?days=365",
    "/api/alarm?id=1",
    "/api/sows",
    "/api/changes",
    f"/api/sow?name={WATCHED}",
    "/api/farrowings",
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
PASSWORD = "straw bed 12"


def writes(
    mail_url: str, turn: int, token: str = "", backups: str = ""
) -> dict[str, dict[str, Any]]:
    """In an order that can be repeated: what one call adds, a later one takes away."""
    node = f"fffffff{turn}"
    day = date.today() - timedelta(2)
    at = f"{day}T06:00"
    book = "sow,due\n" + "".join(f"{sow},{day + timedelta(9)}\n" for sow in ROOM)
    shares = "animal,time,active\n" + "".join(f"Logged,{day}T{h:02}:00,0.2\n" for h in range(24))
    return {
        "/api/alarms/acknowledge": {"id": 1},
        "/api/alarms/snooze": {"id": 1},
        "/api/alarms/mark": {"id": 1, "verdict": "right"},
        "/api/answer": {"t": token},
        "/api/sows/add": {"sow": [*ROOM, "Mistyped"]},
        "/api/sows/rename": {"sow": "Mistyped", "name": "Retyped"},
        "/api/sows/remove": {"sow": "Retyped"},
        "/api/sows/move": {"sow": ROOM, "room": "9"},
        "/api/sows/place": {"sow": ROOM[0], "room": "9", "pen": "1", "batch": ""},
        "/api/sows/record": {"sow": ROOM, "event": "moved_in", "at": at, "confirm": True},
        "/api/entries/edit": {"id": 1 + turn, "note": "Lame."},
        "/api/changes/undo": {},
        "/api/entries/undo": {"id": 1 + turn},
        "/api/sows/undo": {"sow": ROOM[0], "event": "moved_in", "time": at},
        "/api/nodes/import": {"file": export_nodes([Enrolment(node, bytes(32), "tag")])},
        "/api/nodes/name": {"node": node, "name": "Spare"},
        "/api/tags/assign": {"sow": ROOM[0], "tag": "Spare", "at": at},
        "/api/tags/unassign": {"sow": ROOM[0]},
        "/api/tags/undo": {"sow": ROOM[0], "time": at},
        "/api/nodes/remove": {"node": "Spare"},
        "/api/import/herd": {"file": book.encode(), "confirm": (None, "true")},
        "/api/import/recording": {"file": shares.encode()},
        "/api/import/remove": {"animal": "Logged"},
        "/api/sows/check": {"sow": ROOM[1], "piglets": turn},
        "/api/activity": {"animal": "Filmed", "time": f"{day}T{turn:02}:00", "active": 0.2},
        "/api/cat/set": {"state": "in"},
        "/api/cat/undo": {},
        "/api/flap/push": {"way": "again"},
        "/api/passages/correct": {"id": 1, "verdict": "peek"},
        "/api/refit": {},
        "/api/settings": {"site": "Farm", "storage.backup_folder": backups},
        "/api/backup": {},
        "/api/destinations/add": {"name": "me", "url": mail_url},
        "/api/destinations/test": {"name": "me"},
        "/api/destinations/ntfy": {"name": "phone", "server": "127.0.0.1:9", "topic": "barn"},
        "/api/destinations/mail": {
            "name": "phone",
            "edit": "phone",
            "server": "localhost",
            "to": "me@example.org",
        },
        "/api/people/change": {"name": "phone", "call": 2},
        "/api/people/remove": {"name": "phone"},
        "/api/destinations/remove": {"name": "me"},
        "/api/password": {"password": PASSWORD, "current": PASSWORD},
        "/api/logout": {},
        "/api/login": {"password": PASSWORD},
    }


def cpu_s() -> float:
    """With that of the processes that import and export."""
    return time.process_time() + sum(os.times()[2:4])


def time_calls(db: Database) -> dict[str, tuple[float, float]]:
    """Milliseconds of CPU, client included: the first call after a start, and the median after."""
    took_ms: dict[str, list[float]] = {}
    compile_templates()  # as the server does in its first moments
    with (
        MailServer() as mail,
        serving(db, Web(port=0)) as url,
        httpx2.Client(base_url=url, timeout=120, follow_redirects=True) as client,
    ):
        for turn in range(1 + REPEATS):
            token = token_of(tickets.issue(db, "me", "me", [1], wall_clock_ms()), "seen")
            calls = [("GET", path, {}) for path in READS] + [
                ("POST", path, {"files" if "file" in fields else "json": fields})
                for path, fields in writes(mail.url(), turn, token, str(db.home)).items()
            ]
            for method, path, body in calls:
                start = cpu_s()
                client.request(method, path.replace("TOKEN", token), **body).raise_for_status()
                took_ms.setdefault(f"{method} {path}", []).append(1000 * (cpu_s() - start))
    return {call: (first, statistics.median(rest)) for call, (first, *rest) in took_ms.items()}


def main() -> None:
    columns = []
    for sows, history_days in SIZES:
        with scratch_database() as db:
            build(db, sows, history_days, wall_clock_ms())
            columns.append(time_calls(db))
    print(f"{'ms of CPU: first call, then median':46}", *(f"{n:>8,} sows" for n, _ in SIZES))
    for call in columns[0]:
        print(f"{call:46}", *("{:7.0f}{:6.0f}".format(*column[call]) for column in columns))
