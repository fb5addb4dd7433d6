"""A herd book on a clock that stands still, worked through the command and the API."""

import time
from datetime import UTC, date, timedelta

from starlette.testclient import TestClient

from byre.store import herd, nodes, tags
from byre.times import parse_time
from byre.web.app import create_app

TODAY = date(2027, 1, 4)
NOW_MS = parse_time("2027-01-04T17:00", UTC)


def day(offset):
    return str(TODAY + timedelta(offset))


def stop_clock(monkeypatch):
    """Returns a list whose one item is the time. Each reading is a millisecond later."""
    clock = [NOW_MS]

    def read():
        clock[0] += 1
        return clock[0] * 10**6

    monkeypatch.setattr(time, "time_ns", read)
    return clock


def client_of(db):
    return TestClient(create_app(db), "http://127.0.0.1:8420", client=("127.0.0.1", 1))


def enrol(db, *numbers):
    for number in numbers:
        nodes.enrol(db, nodes.Enrolment(f"{number:08x}", bytes(32), "tag", f"T{number}"))


def rows(db):
    """Every stored cell of the book, ids too."""
    tables = "sows", "sow_events", "fittings"
    return [sorted(db.execute(f"SELECT * FROM {table}"), key=repr) for table in tables]


def contents(db):
    """The book as people see it."""
    sows = herd.list_sows(db, departed=True)
    return [(sow, herd.events_of(db, sow.name), tags.of_sow(db, sow.name)) for sow in sows]


def lines(db, sow):
    return [(event.kind, str(event.day)) for event in herd.events_of(db, sow)]
