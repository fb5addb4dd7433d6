"""How the connection fares that carries alarms to Home Assistant."""

import hashlib

import msgspec

from byre.settings.sections import Broker
from byre.store import documents
from byre.store.database import Database

DOCUMENT = "home assistant"


class Connection(msgspec.Struct, frozen=True):
    problem: str | None  # None: the broker has let byre in
    since_ms: int  # when it began to work, or to fail
    settings_digest: str


def note(db: Database, broker: Broker, problem: str | None, now_ms: int) -> None:
    before = connection(db, broker)
    goes_on = before is not None and (before.problem is None) == (problem is None)
    after = Connection(problem, before.since_ms if before and goes_on else now_ms, _digest(broker))
    if after != before:
        documents.save(db, DOCUMENT, after)


def forget(db: Database) -> None:
    documents.remove(db, DOCUMENT)


def connection(db: Database, broker: Broker) -> Connection | None:
    """None until these very settings have been tried."""
    try:
        found = documents.load(db, DOCUMENT, Connection)
    except msgspec.DecodeError:
        return None  # the bridge writes it anew
    return found if found and found.settings_digest == _digest(broker) else None


def is_connected(db: Database, broker: Broker) -> bool:
    found = connection(db, broker)
    return found is not None and found.problem is None


def _digest(broker: Broker) -> str:
    return hashlib.sha256(msgspec.json.encode(broker)).hexdigest()[:16]
