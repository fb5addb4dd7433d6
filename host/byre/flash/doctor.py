"""The checks of `byre doctor`. Each yields findings as it goes, so that they show at once."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from byre.clock import REMEDY, read_machine
from byre.errors import ByreError, Damaged
from byre.flash.bundle import firmware_version
from byre.flash.install import MAIN, identify, installed_version
from byre.flash.node_file import NodeFile, read_node_file
from byre.flash.ports import NO_PORT, Port
from byre.flash.remote import Remote, held
from byre.flash.selftest import READINGS_PER_S, REED_BITS, readings
from byre.links import ble, names
from byre.settings.file import settings_trouble
from byre.store import backups, clock, links, nodes, raw
from byre.store.database import Database, how_to_restore

LISTEN_S = 2
STABLE_NAMES = Path("/dev/serial/by-id")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "problem", "live"]
    text: str


def check_site(home: Path, trust_clock: bool) -> Iterator[Finding]:
    """The stored files and the clock. Nothing is created."""
    if trouble := settings_trouble(home):
        yield Finding("problem", trouble)
    doubt = None
    if any(home.glob("*.db")):
        try:
            with closing(Database(home)) as db:
                if trust_clock:
                    clock.trust_system(db)
                clock.follow(db)
                doubt = clock.doubt(db)
                yield from _check_database(db)
        except (ByreError, sqlite3.Error) as error:
            yield Finding("problem", str(error))
    if doubt:
        yield Finding("problem", f"{doubt} {REMEDY}")
    elif read_machine().synchronised:
        yield Finding("ok", "the clock is synchronised")
    else:
        now = time.strftime("%Y-%m-%d %H:%M")
        yield Finding("note", f"the clock is not synchronised to a network; it says {now}")


def _check_database(db: Database) -> Iterator[Finding]:
    try:
        backups.check_intact(db.path, str(db.path))
        yield Finding("ok", f"{db.path} is whole")
    except Damaged as error:
        yield Finding("problem", f"{error}. {how_to_restore(db.home)}")
    if on_wifi := nodes.wifi_keys(db):
        state = links.states(db).get(names.WIFI)
        yield Finding("note", f"nodes on Wi-Fi: {len(on_wifi)}; `byre run` listens for them")
        if state and state.problem:
            yield Finding("problem", state.problem)
    for file in raw.damaged_files(db):
        yield Finding("note", f"{file} holds raw samples that were damaged and set aside")


def uses_wifi(home: Path) -> bool:
    """`check_site` reports a database that cannot say."""
    if any(home.glob("*.db")):
        with suppress(ByreError, sqlite3.Error), closing(Database(home)) as db:
            return bool(nodes.wifi_keys(db))
    return False


def check_ports(ports: list[Port], needed: bool) -> Iterator[Finding]:
    if not ports:
        yield Finding("problem", NO_PORT) if needed else Finding("note", "no board is plugged in")
    for port in ports:
        yield Finding("ok", f"{port.device} {port.description}".strip())
        if os.path.exists(port.device) and not os.access(port.device, os.R_OK | os.W_OK):
            yield Finding(
                "problem",
                f"you may not use {port.device}; run `sudo usermod -aG {Path(port.device).group()} "
                "$USER` and log in again",
            )
        for link in STABLE_NAMES.glob("*"):
            if link.resolve() == Path(port.device):
                yield Finding("note", f"give `byre run` the name that survives replugging: {link}")


def check_adapter(needed: bool) -> Iterator[Finding]:
    warnings: list[str] = []
    try:
        adverts = asyncio.run(ble.listen(LISTEN_S, warnings.append))
    except ByreError as error:
        unless = "" if needed else " (nodes on USB need no Bluetooth)"
        yield Finding("problem" if needed else "note", f"{error}{unless}")
        return
    yield from (Finding("note", warning) for warning in warnings)
    yield Finding("ok", f"the adapter scans; nodes heard in {LISTEN_S} s: {len(adverts)}")
    for advert in adverts:
        yield Finding("ok", f"{advert.node} at {advert.signal_dbm} dBm")
    if not adverts:
        yield Finding("note", "a tag calls only every few minutes, and at once after a reset")


def check_board(home: Path, port: str, seconds: int) -> Iterator[Finding]:
    """The node records nothing meanwhile, and is restarted afterwards."""
    try:
        with held(home, port) as remote:
            yield Finding("ok", f"{identify(remote)[0].title} with MicroPython")
            node = read_node_file(remote)
            if node is None or MAIN not in remote.names():
                yield Finding("problem", "byre is not installed, or not wholly; run `byre flash`")
                return
            if (version := installed_version(remote)) is None:
                yield Finding("problem", "its firmware is from an earlier byre; run `byre flash`")
                return
            yield from _check_identity(home, node, version)
            yield from _check_wiring(remote, node, seconds)
    except ByreError as error:
        yield Finding("problem", str(error))


def _check_identity(home: Path, node: NodeFile, version: str) -> Iterator[Finding]:
    yield Finding("ok", f"node {node.id}, role {node.role}, firmware {version}")
    if version != firmware_version():
        yield Finding("note", f"`byre flash` would install firmware {firmware_version()}")
    with closing(Database(home)) as db:
        known = nodes.enrolment(db, node.id)
    if known is None or known.key.hex() != node.key:
        yield Finding("problem", "this host does not hold its key; `byre flash` enrols it")


def _check_wiring(remote: Remote, node: NodeFile, seconds: int) -> Iterator[Finding]:
    live = readings(remote, node.pins)
    first = next(live)
    fault = first.fault(node.role, node.pins)
    yield Finding("problem", fault) if fault else Finding("ok", first.describe(node.role))
    if not seconds:
        return
    moves = {"tag": "turn the board over", "flap": "push the flap outwards, then inwards"}
    yield Finding("note", f"now {moves.get(node.role, ', and '.join(moves.values()))}")

    closed: list[str] = []
    shown = first.describe(node.role)
    for reading in islice(live, seconds * READINGS_PER_S):
        closed += [reed for reed in reading.closed_reeds if reed not in closed]
        if shown != (shown := reading.describe(node.role)):
            yield Finding("live", shown)
    if node.role != "tag":
        yield _judge_reeds(closed, node.pins)


def _judge_reeds(closed: list[str], pins: dict[str, int]) -> Finding:
    """`closed` names the reeds in the order in which each first closed."""
    if not closed:
        return Finding("note", "no reed closed; if the flap did move, check the magnet and wires")
    for reed in REED_BITS:
        if reed not in closed:
            return Finding(
                "problem",
                f"the {reed} reed never closed; bring it nearer to the magnet's path, and check "
                f"its wires to GPIO {pins[reed]} and GND",
            )
    if closed[0] == "in":
        return Finding(
            "problem",
            "the in reed closed first; if you pushed outwards first, swap the reeds: "
            f"byre flash --pin out={pins['in']} --pin in={pins['out']}",
        )
    return Finding("ok", "both reeds work, and are the right way round")
