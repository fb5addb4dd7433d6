"""The file on a board that says who it is and how it is wired."""

from typing import Annotated

import msgspec

from byre.errors import ByreError, refuse_newer
from byre.flash.remote import Remote
from byre.flash.wifi import Wifi
from byre.store.nodes import Role

NODE_FILE = "byre-node.json"
FORMAT = 2


class NodeFile(msgspec.Struct, frozen=True):
    format: int
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]
    key: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
    role: Role
    pins: dict[str, int]
    chosen_pins: dict[str, int]  # those that the user set, and which a later flash keeps
    always_awake: bool
    wifi: Wifi | None = None


class _Header(msgspec.Struct):
    format: int


def read_node_file(remote: Remote) -> NodeFile | None:
    if NODE_FILE not in remote.names():
        return None
    content = remote.read(NODE_FILE)
    try:
        header = msgspec.json.decode(content, type=_Header)
        refuse_newer(f"{remote.port}: {NODE_FILE} on the board", header.format, FORMAT)
        return msgspec.json.decode(content, type=NodeFile)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ByreError(
            f"{remote.port}: {NODE_FILE} on the board is damaged ({error}). To give the board a "
            f"new identity: mpremote connect {remote.port} rm :{NODE_FILE}"
        ) from None


def write_node_file(remote: Remote, node: NodeFile) -> None:
    remote.write(NODE_FILE, msgspec.json.encode(node))
