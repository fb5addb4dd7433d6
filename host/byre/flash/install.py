"""Puts the firmware on a board, gives it an identity and enrols it.

The order makes an interruption harmless. main.py goes first and comes back last, so that half
of one version never runs with half of another; the spool is never touched.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from byre.errors import ByreError
from byre.flash.boards import INSTALL_STEPS, OLDEST_MICROPYTHON, Board, NoMicroPython, board_for
from byre.flash.bundle import PACKAGES, firmware_version, image_for, loader_for
from byre.flash.node_file import FORMAT, NODE_FILE, NodeFile, read_node_file, write_node_file
from byre.flash.remote import Remote, digest, held
from byre.flash.selftest import ATTACH, Reading, radio_fault, readings
from byre.flash.wifi import Wifi, chosen_wifi, wifi_fault
from byre.store import nodes, updates
from byre.store.database import Database
from byre.store.nodes import Role
from byre.times import wall_clock_ms

MAIN = "main.py"
MAIN_HEADER = b"# Written by byre flash, which will replace it.\n"
MAIN_CODE = MAIN_HEADER + (
    b"import gc\n"
    b"gc.threshold(1024)  # or the imports' garbage breaks up a small heap\n"
    b"import byre_loader\n"
    b"byre_loader.start('%s')\n" % NODE_FILE.encode()
)
IMAGES = "firmware"
LOADERS = ("byre_loader.py", "byre_loader.mpy")


@dataclass(frozen=True)
class Choices:
    """What is None or left out stays as it is on the board."""

    role: Role | None = None
    name: str | None = None
    pins: dict[str, int] = field(default_factory=dict)
    always_awake: bool | None = None
    may_change_role: bool = True
    wifi: Wifi | Literal[False] | None = None


@dataclass(frozen=True)
class Flashed:
    node_id: str
    role: Role
    board: Board
    is_new: bool
    has_radio: bool
    sleeps: bool
    reading: Reading
    fault: str | None
    on_wifi: bool


def flash_board(
    home: Path, port: str, choices: Choices, tell: Callable[[str], None] = lambda message: None
) -> Flashed:
    with closing(Database(home)) as db, held(home, port) as remote:
        board, mpy = identify(remote)
        before = read_node_file(remote)
        node = _node_file(remote, board, before, choices)
        files = dict([(f"{IMAGES}/good", image_for(mpy)), loader_for(mpy)])
        _need_room(remote, files)
        if choices.name is not None:
            nodes.rename(db, node.id, choices.name)  # refuses a name that is taken
        _set_aside_main(remote, tell)
        write_node_file(remote, node)
        key, name = bytes.fromhex(node.key), choices.name or ""
        on_wifi = node.wifi is not None
        nodes.enrol(db, nodes.Enrolment(node.id, key, node.role, name, wall_clock_ms(), on_wifi))
        _copy(remote, files, tell)
        remote.run(f"{ATTACH}; import byre_node.app")
        has_radio = remote.succeeds("import bluetooth")
        reading = next(readings(remote, node.pins))
        remote.write(MAIN, MAIN_CODE)
        nodes.note_flashed(db, node.id, firmware_version(), mpy)
        updates.remove(db, node.id)
        fault = reading.fault(node.role, node.pins)
        if node.wifi:
            fault = fault or wifi_fault(remote, node.wifi, NODE_FILE)
        elif has_radio:
            fault = fault or radio_fault(remote)
    sleeps = node.role == "tag" and has_radio and not node.always_awake
    return Flashed(
        node.id, node.role, board, before is None, has_radio, sleeps, reading, fault, on_wifi
    )


def installed_version(remote: Remote) -> str | None:
    """None on a board with release 0.1.0, or with no firmware."""
    if not remote.succeeds(f"with open('{IMAGES}/good', 'rb') as file: header = file.readline()"):
        return None
    return str(remote.value("header").split()[2].decode())


def identify(remote: Remote) -> tuple[Board, int]:
    """The board, and the format of compiled files that it loads."""
    name, release, description, mpy = remote.value(
        "[getattr(sys.implementation, key, 0) for key in ('name', 'version', '_machine', '_mpy')]"
    )
    if name != "micropython" or release[:2] < OLDEST_MICROPYTHON:
        raise NoMicroPython(
            f"{remote.port}: the board runs {name} {release[0]}.{release[1]}, and byre needs "
            f"MicroPython {'.'.join(map(str, OLDEST_MICROPYTHON))} or later.\n{INSTALL_STEPS}"
        )
    return board_for(description), mpy


def _node_file(remote: Remote, board: Board, before: NodeFile | None, choices: Choices) -> NodeFile:
    role = choices.role or (before and before.role)
    if not role:
        raise ByreError(f"{remote.port}: this board is new; give --role tag, flap or both")
    if before and before.role != role and not choices.may_change_role:
        raise ByreError(
            f"{remote.port}: this is {before.id}, whose role is {before.role}; "
            "to change that, flash it without --batch"
        )
    chosen_pins = (before.chosen_pins if before else {}) | choices.pins
    pins = board.pins(chosen_pins)
    _need_pins(remote, board, pins)
    node_id, key = (before.id, bytes.fromhex(before.key)) if before else nodes.new_identity()
    always_awake = choices.always_awake
    if always_awake is None:
        always_awake = before is not None and before.always_awake
    had = before.wifi if before else None
    wifi = chosen_wifi(remote, choices.wifi, had, role != "tag" or always_awake)
    return NodeFile(FORMAT, node_id, key.hex(), role, pins, chosen_pins, always_awake, wifi)


def _need_pins(remote: Remote, board: Board, pins: dict[str, int]) -> None:
    """A pin that is only an input can neither drive I2C nor pull a reed up."""
    for wire, pin in pins.items():
        trial = f"ADC(Pin({pin}))" if wire == "battery" else f"Pin({pin}, Pin.OPEN_DRAIN, value=1)"
        if not remote.succeeds(f"from machine import ADC, Pin; {trial}"):
            raise ByreError(
                f"{remote.port}: the {board.title} has no GPIO {pin} that can serve for {wire}; "
                f"choose another with --pin {wire}=NUMBER"
            )


def _need_room(remote: Remote, files: dict[str, bytes]) -> None:
    """Refuse before touching the old firmware: only it can send the data that is in the way."""
    _, block_bytes, _, _, free_blocks, *_ = remote.value("os.statvfs(os.getcwd())")

    def blocks(sizes: Iterable[int]) -> int:
        return sum(math.ceil(size / block_bytes) for size in sizes)

    # A folder takes two blocks, and littlefs needs two to work in.
    if blocks(map(len, files.values())) + 4 > free_blocks + blocks(_installed(remote).values()):
        raise ByreError(
            f"{remote.port}: the board's flash is full; let `byre run` collect its data, "
            "or remove other files from it with mpremote"
        )


def _set_aside_main(remote: Remote, tell: Callable[[str], None]) -> None:
    if MAIN not in remote.names():
        return
    content = remote.read(MAIN)
    if content.startswith(MAIN_HEADER):
        return remote.remove(MAIN)
    kept = f"main-{digest(content)[:6]}.py"
    remote.rename(MAIN, kept)
    tell(f"The board's own {MAIN} is kept on it as {kept}.")


def _installed(remote: Remote) -> dict[str, int]:
    """The firmware's files with their sizes. Release 0.1.0 kept its packages as folders."""
    top = remote.names()
    return {name: top[name] for name in LOADERS if name in top} | {
        f"{folder}/{name}": size
        for folder in top.keys() & {IMAGES, *PACKAGES}
        for name, size in remote.names(folder).items()
    }


def _copy(remote: Remote, files: dict[str, bytes], tell: Callable[[str], None]) -> None:
    on_board = remote.digests(list(files))
    changed = [path for path, content in files.items() if on_board[path] != digest(content)]
    for path in _installed(remote):
        if path in changed or path not in files:
            remote.remove(path)
    for folder in remote.names().keys() & PACKAGES:
        remote.run(f"os.rmdir({folder!r})")
    if IMAGES not in remote.names():
        remote.run(f"os.mkdir({IMAGES!r})")
    if changed:
        tell(f"Copying the firmware to {remote.port} ...")
    for path in changed:
        remote.write(path, files[path])
