"""Moving nodes and their keys from the machine that flashed them to the host; removing them."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from byre.errors import ByreError, refuse_newer
from byre.store import flaps, nodes, tags
from byre.store.database import Database

FORMAT = "byre nodes"
VERSION = 1
MAX_BYTES = 4_000_000  # about 20,000 nodes
LATEST_MS = 2**42  # the year 2109


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Entry(msgspec.Struct):
    id: str
    key: bytes
    role: nodes.Role
    name: str
    enrolled_ms: Annotated[int, msgspec.Meta(ge=0, le=LATEST_MS)]
    wifi: bool = False


class _NodesFile(_Heading):
    nodes: list[_Entry]


@dataclass(frozen=True)
class Imported:
    new: int
    known: int


def export_nodes(enrolments: list[nodes.Enrolment]) -> bytes:
    """JSON that holds the keys, so whoever has it can pose as these nodes."""
    entries = [_Entry(**vars(enrolment)) for enrolment in enrolments]
    return msgspec.json.format(msgspec.json.encode(_NodesFile(FORMAT, VERSION, entries))) + b"\n"


def import_nodes(db: Database, content: bytes, source: str) -> Imported:
    """Enrol all the nodes or none. A name given on this host stays. `source` is for errors."""
    new = 0
    try:
        entries = _read(content)
        with db.transaction():
            for entry in entries:
                known = nodes.enrolment(db, entry.id)
                if known and known.key != entry.key:
                    raise ByreError(
                        f"node {entry.id} is enrolled here with another key; if the file is right, "
                        f"run `byre nodes remove {entry.id}` first"
                    )
                enrolment = nodes.Enrolment(
                    entry.id, entry.key, entry.role, "", entry.enrolled_ms, entry.wifi
                )
                nodes.enrol(db, enrolment)
                if entry.name and not (known and known.name):
                    nodes.rename(db, entry.id, entry.name)
                new += known is None
    except ByreError as error:
        raise ByreError(f"{source}: {error}. Nothing was imported.") from None
    return Imported(new, len(entries) - new)


def is_nodes_file(content: bytes) -> bool:
    try:
        _read(content)
    except ByreError:
        return False
    return True


def remove_node(db: Database, node_id: str, now_ms: int) -> None:
    """Take it off its sow and forget its key. The data that it gave stays."""
    with db.transaction():
        if tags.wearer(db, node_id, now_ms):
            tags.fit(db, node_id, None, now_ms)
        flaps.retire(db, node_id)
        nodes.forget(db, node_id)


def _read(content: bytes) -> list[_Entry]:
    if len(content) > MAX_BYTES:
        raise ByreError(f"it is over the limit of {MAX_BYTES // 1_000_000} MB for a list of nodes")
    try:
        text = content.decode("utf-8-sig")
        heading = msgspec.json.decode(text, type=_Heading)
        if heading.format != FORMAT:
            raise ByreError("it was not written by `byre nodes export`")
        refuse_newer("it", heading.version, VERSION)
        return msgspec.json.decode(text, type=_NodesFile).nodes
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ByreError(f"it is not as `byre nodes export` writes it ({error})") from None
