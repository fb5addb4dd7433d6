"""The nodes that belong to this site, their keys, and what each last reported."""

import re
import secrets
from dataclasses import dataclass, field, fields
from typing import Literal, get_args

from byre.errors import ByreError
from byre.store.database import Database
from byre.times import HOUR_MS
from byre_shared import frames
from byre_shared.auth import KEY_BYTES
from byre_shared.host_side import Hello
from byre_shared.messages import ID_BYTES

Role = Literal["tag", "flap", "both"]

BATTERY_READING_EVERY_MS = 6 * HOUR_MS
# Anyone in range can make up ids, so only the most recent are kept.
MOST_STRANGERS = 200
MAX_NAME_LETTERS = 60


@dataclass(frozen=True)
class Enrolment:
    id: str
    key: bytes = field(repr=False)
    role: Role
    name: str = ""
    enrolled_ms: int = 0  # when it was flashed: none of its data is older
    wifi: bool = False


@dataclass(frozen=True)
class Node:
    """What is None has not been reported yet. Counters run from `booted_ms`."""

    id: str
    name: str
    role: Role
    enrolled_ms: int
    firmware: str | None
    heard_ms: int | None
    link: str | None
    signal_dbm: int | None
    battery_mv: int | None
    backlog_bytes: int
    faults: int  # bits of byre_shared.health
    lost_bytes: int
    missed_reed_ms: int
    bus_recoveries: int
    booted_ms: int | None
    shaken_ms: int | None
    wire: int | None  # the version of the wire format that it speaks
    mpy: int | None  # which compiled code its board runs, as `sys.implementation._mpy`
    visit_ms: int  # how far apart a tag's visits are

    @property
    def outdated(self) -> bool:
        """It cannot be heard until it is flashed again."""
        return self.wire is not None and self.wire < frames.VERSION

    @property
    def label(self) -> str:
        return self.name or self.id


@dataclass(frozen=True)
class Stranger:
    id: str
    link: str
    signal_dbm: int | None
    heard_ms: int


_NODES = f"SELECT {', '.join(column.name for column in fields(Node))} FROM nodes"
_ENROLMENTS = "SELECT id, key, role, name, enrolled_ms, wifi FROM nodes"


def new_identity() -> tuple[str, bytes]:
    """An id and a key."""
    return secrets.token_hex(ID_BYTES), secrets.token_bytes(KEY_BYTES)


def enrol(db: Database, node: Enrolment) -> None:
    """Enrolling again updates key and role, and the name if one is given."""
    if not re.fullmatch(f"[0-9a-f]{{{2 * ID_BYTES}}}", node.id):
        raise ByreError(f"{node.id!r} is not a node id, which has {2 * ID_BYTES} hex digits")
    if len(node.key) != KEY_BYTES or node.role not in get_args(Role):
        raise ByreError(f"the key or role of node {node.id} is damaged")
    _check_name(node.name)
    with db.transaction():
        db.execute(
            "INSERT INTO nodes (id, key, role, name, enrolled_ms, wifi) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET key = excluded.key, role = excluded.role,"
            " wifi = excluded.wifi, name = coalesce(nullif(excluded.name, ''), name)",
            node.id,
            node.key,
            node.role,
            node.name,
            node.enrolled_ms,
            node.wifi,
        )
        db.execute("DELETE FROM strangers WHERE id = ?", node.id)


def enrolment(db: Database, node_id: str) -> Enrolment | None:
    row = db.execute(f"{_ENROLMENTS} WHERE id = ?", node_id).fetchone()
    return _enrolment(*row) if row else None


def enrolments(db: Database) -> list[Enrolment]:
    return [_enrolment(*row) for row in db.execute(f"{_ENROLMENTS} ORDER BY id")]


def _enrolment(id: str, key: bytes, role: Role, name: str, at_ms: int, wifi: int) -> Enrolment:
    return Enrolment(id, key, role, name, at_ms, bool(wifi))


def enrolled_ids(db: Database) -> frozenset[str]:
    return frozenset(node_id for (node_id,) in db.execute("SELECT id FROM nodes"))


def wifi_keys(db: Database) -> dict[str, bytes]:
    return dict(db.execute("SELECT id, key FROM nodes WHERE wifi"))


def rename(db: Database, node_id: str, name: str) -> None:
    _check_name(name)
    with db.transaction():
        other = find_node(db, name) if name else None
        if other and other.id != node_id:
            raise ByreError(f"{name!r} already names node {other.id}")
        db.execute("UPDATE nodes SET name = ? WHERE id = ?", name, node_id)


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LETTERS or not name.isprintable() or name != name.strip():
        raise ByreError(
            f"{name[:80]!r} cannot name a node: use at most {MAX_NAME_LETTERS} printable letters,"
            " with no space at either end"
        )


def forget(db: Database, node_id: str) -> None:
    """Drop the node and its key. Its data stays."""
    with db.transaction():
        db.execute("DELETE FROM nodes WHERE id = ?", node_id)
        db.execute("DELETE FROM battery_readings WHERE node = ?", node_id)


def list_nodes(db: Database) -> list[Node]:
    return [Node(*row) for row in db.execute(f"{_NODES} ORDER BY name = '', name, id")]


def find_node(db: Database, id_or_name: str) -> Node | None:
    row = (
        db.execute(f"{_NODES} WHERE id = lower(?)", id_or_name).fetchone()
        or db.execute(f"{_NODES} WHERE name = nullif(?, '') COLLATE NOCASE", id_or_name).fetchone()
    )
    return Node(*row) if row else None


def get_node(db: Database, id_or_name: str) -> Node:
    node = find_node(db, id_or_name)
    if node is None:
        raise ByreError(f"no node {id_or_name!r} is enrolled; `byre nodes` lists them")
    return node


def note_hello(db: Database, hello: Hello, link: str, now_ms: int) -> None:
    health, booted_ms = hello.health, now_ms - hello.uptime_ms
    node_id = hello.node_id.hex()
    db.execute(
        "UPDATE nodes SET firmware = ?, link = ?, battery_mv = ?, backlog_bytes = ?, faults = ?,"
        " lost_bytes = ?, missed_reed_ms = ?, bus_recoveries = ?, booted_ms = ?,"
        " shaken_ms = coalesce(?, shaken_ms), wire = ? WHERE id = ?",
        hello.firmware,
        link,
        health.battery_mv or None,
        health.backlog_bytes,
        health.faults,
        health.lost_bytes,
        health.missed_reed_ms,
        health.bus_recoveries,
        booted_ms,
        booted_ms + health.shaken_at_ms if health.shaken_at_ms else None,
        frames.VERSION,
        node_id,
    )
    if health.battery_mv:
        db.execute(
            "INSERT INTO battery_readings SELECT ?1, ?2, ?3 WHERE NOT EXISTS (SELECT 1 FROM"
            " battery_readings WHERE node = ?1 AND time_ms > ?2 - ?4 AND time_ms <= ?2)",
            node_id,
            now_ms,
            health.battery_mv,
            BATTERY_READING_EVERY_MS,
        )


def note_flashed(db: Database, node_id: str, firmware: str, mpy: int) -> None:
    sql = "UPDATE nodes SET firmware = ?, wire = ?, mpy = ? WHERE id = ?"
    db.execute(sql, firmware, frames.VERSION, mpy, node_id)


def note_old_frames(db: Database, wire: int) -> None:
    """Such frames name no node, so they are put down to those that have never been understood."""
    db.execute("UPDATE nodes SET wire = ? WHERE wire IS NULL", wire)


def note_session(db: Database, node_id: str, mpy: int, visit_ms: int) -> None:
    """`mpy` is 0 from a node that takes no updates."""
    db.execute(
        "UPDATE nodes SET mpy = nullif(?1, 0), visit_ms = ?2"
        " WHERE id = ?3 AND (coalesce(mpy, 0), visit_ms) != (?1, ?2)",
        mpy,
        visit_ms,
        node_id,
    )


def visit_spacing_ms(db: Database, node_id: str) -> int:
    return int(db.execute("SELECT visit_ms FROM nodes WHERE id = ?", node_id).fetchone()[0])


def note_heard(
    db: Database, node_id: str, signal_dbm: int | None, now_ms: int, drained_bytes: int = 0
) -> None:
    db.execute(
        "UPDATE nodes SET heard_ms = ?, signal_dbm = ?, backlog_bytes = max(backlog_bytes - ?, 0)"
        " WHERE id = ?",
        now_ms,
        signal_dbm,
        drained_bytes,
        node_id,
    )


def battery_history(db: Database, node_id: str, since_ms: int) -> list[tuple[int, int]]:
    """(time_ms, battery_mv), oldest first."""
    return db.execute(
        "SELECT time_ms, battery_mv FROM battery_readings WHERE node = ? AND time_ms >= ?"
        " ORDER BY time_ms",
        node_id,
        since_ms,
    ).fetchall()


def note_stranger(
    db: Database, node_id: str, link: str, signal_dbm: int | None, now_ms: int
) -> None:
    with db.transaction():
        db.execute("REPLACE INTO strangers VALUES (?, ?, ?, ?)", node_id, link, signal_dbm, now_ms)
        db.execute(
            "DELETE FROM strangers WHERE id IN"
            " (SELECT id FROM strangers ORDER BY heard_ms DESC LIMIT -1 OFFSET ?)",
            MOST_STRANGERS,
        )


def strangers(db: Database) -> list[Stranger]:
    """Most recently heard first."""
    return [Stranger(*row) for row in db.execute("SELECT * FROM strangers ORDER BY heard_ms DESC")]


def read_timeline(db: Database, node_id: str) -> bytes | None:
    row = db.execute("SELECT json FROM timelines WHERE node = ?", node_id).fetchone()
    return row[0] if row else None


def write_timeline(db: Database, node_id: str, json: bytes) -> None:
    db.execute(
        "INSERT INTO timelines VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json",
        node_id,
        json,
    )
