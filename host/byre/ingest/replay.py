"""Puts a capture through the intake that it went through when it was made."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import msgspec

from byre.errors import ByreError
from byre.ingest.intake import Intake
from byre.ingest.timeline import Timeline
from byre.links.capture import AnyEntry, DamagedCapture, HelloEntry, NodeEntry, read_capture
from byre.store import nodes
from byre.store.database import Database
from byre_shared.host_side import Data, Hello

LINK = "capture"


@dataclass
class Replayed:
    nodes: list[str] = field(default_factory=list)
    rows: int = 0  # samples, and runs of closed patterns
    start_ms: int | None = None
    end_ms: int | None = None
    damage: str | None = None  # what came before it has been stored


def replay_capture(path: Path, db: Database) -> Replayed:
    """Fill a scratch database as the live run filled its own."""
    replayed = Replayed()
    intakes: dict[str, Intake] = {}
    try:
        for number, entry in enumerate(read_capture(path), 1):
            try:
                _replay(entry, db, intakes, replayed)
            except (ValueError, LookupError, ArithmeticError, ByreError) as error:
                replayed.damage = f"{path}: entry {number} of the capture is malformed: {error}"
                break
    except DamagedCapture as damage:
        replayed.damage = str(damage)
    return replayed


def _replay(entry: AnyEntry, db: Database, intakes: dict[str, Intake], replayed: Replayed) -> None:
    if isinstance(entry, NodeEntry):
        role, key = cast(nodes.Role, entry.role), nodes.new_identity()[1]
        nodes.enrol(db, nodes.Enrolment(entry.node, key, role, entry.name, entry.enrolled_ms))
        if entry.node not in replayed.nodes:
            replayed.nodes.append(entry.node)
            if entry.timeline:
                msgspec.json.decode(entry.timeline, type=Timeline)  # or the intake takes the blame
                nodes.write_timeline(db, entry.node, entry.timeline)
    elif isinstance(entry, HelloEntry):
        node = nodes.enrolment(db, entry.node)
        if node is None:
            raise ValueError("its node was never introduced")
        intakes[entry.node] = Intake(db, node, Hello(entry.body))
        intakes[entry.node].take_hello(entry.challenged_ms, entry.now_ms, LINK)
    else:
        intake = intakes[entry.node]
        intake.take_data(Data(entry.body), entry.now_ms)
        replayed.rows += intake.rows
        for start_ms, end_ms, _ in intake.places:
            replayed.start_ms = min(replayed.start_ms or start_ms, start_ms)
            replayed.end_ms = max(replayed.end_ms or end_ms, end_ms)
