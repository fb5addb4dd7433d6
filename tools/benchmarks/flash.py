"""`byre flash` and `byre doctor` on the simulated board, whose USB and flash take no time."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks._timing import command_cost
from byre.times import HOUR_MS
from rig.bluez import FakeBluez
from rig.board import RigBoard


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        RigBoard(Path(name, "board")) as board,
        FakeBluez(Path(name)) as bluez,
        patch.dict(os.environ, bluez.environment),
    ):

        def measure(title: str, *arguments: object) -> None:
            boots = board.console.boots
            cost = command_cost(*arguments, "--port", board.port, home=Path(name, "home"))
            print(f"{title:34} {cost}")
            board.wait_for_boot(boots)

        measure("flash, a new board", "flash", "--role", "tag")
        measure("flash again", "flash")
        board.run(10 * HOUR_MS)
        measure("flash again, 10 h of unsent data", "flash")
        measure("doctor, no live readings", "doctor", "--seconds", 0)
