"""Prints the instructions a sample of whichever byre is first on the path, be it the release.

It uses only what the two have in common. With `--model` the tag classifies too.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from byre.ingest.service import Ingest
from byre.statespace.bank import Bank
from byre.store import node_model, raw
from byre.store.database import Database
from byre.times import DAY_MS, MINUTE_MS, wall_clock_ms
from rig.board import RigBoard
from rig.levels import sow_like_models

BOARD = Path(__file__).with_name("_tag_board.py")
VISIT_MS = 14 * MINUTE_MS
# Both runs go through the start. The longer adds whole rounds of sampling, saving and sending.
START_MS = 5 * MINUTE_MS
NOISE_MG = 72  # which takes three bytes a sample to send, as a real collar does


def instructions(folder: Path, *arguments, ingest=None) -> tuple[int, np.ndarray]:
    """And the numbers that the board printed."""
    (board_in, host_out), (host_in, board_out) = os.pipe(), os.pipe()
    valgrind = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null"
    # About a Pico W's heap.
    command = [*valgrind.split(), "micropython", "-X", "heapsize=192K", BOARD, *map(str, arguments)]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"HOST_PIPES": f"{board_in} {board_out}"},
        pass_fds=(board_in, board_out),
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as board:
        os.close(board_in)
        os.close(board_out)
        with open(host_in, "rb") as hear, open(host_out, "wb", 0) as say:
            serve(ingest, hear, say)
        printed, report = board.stdout.read(), board.stderr.read()
    assert board.returncode == 0, printed + report
    count = int(re.search(r"I\s+refs:\s+([\d,]+)", report)[1].replace(",", ""))
    return count, np.array(printed.split(), int)


def serve(ingest, hear, say) -> None:
    booted_ms = (wall_clock_ms() // DAY_MS + 2) * DAY_MS
    while line := hear.readline():
        board_ms, connected, length = map(int, line.split())
        if not connected:
            talk = ingest.open("ble", lambda node, now_ms: VISIT_MS)
        now_ms = booted_ms + board_ms
        answer = talk.feed(hear.read(length), now_ms) + talk.poll(now_ms)
        say.write(b"%d\n" % len(answer) + answer)


def run(installed: Path, length_ms: int, with_model: bool) -> tuple[int, np.ndarray]:
    folder = installed.with_name(str(length_ms))
    shutil.copytree(installed, folder)
    db = Database(folder / "home", durable=False)
    if with_model:
        bank = Bank(list("abcde"), *(each.tolist() for each in sow_like_models()))
        node_model.choose(db, node_model.NodeModel(tuple(bank.labels), bank.tables()))
    count, calls = instructions(folder, "run", length_ms, ingest=Ingest(db))
    stored = sum(len(part.mg) for node in raw.sources(db) for part in raw.read_samples(db, node))
    assert stored >= calls[-1] - (START_MS + 2 * MINUTE_MS) // 250, "the samples did not arrive"
    return count, calls


def main(with_model: bool) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "installed")
        with RigBoard(folder, real_time=False) as board:
            board.install(folder / "home", "tag")
        steps = np.random.default_rng(0).normal([0, 0, 250], NOISE_MG / 4, (20_000, 3))
        (folder / "samples").write_bytes((steps.round().astype("<i2") << 4).tobytes())
        length_ms = START_MS + (VISIT_MS if with_model else 2 * VISIT_MS)
        short, short_calls = run(folder, START_MS, with_model)
        long, long_calls = run(folder, length_ms, with_model)
        *calls, samples = long_calls - short_calls
        rig = instructions(folder, "rig", *calls)[0] - instructions(folder, "null", *calls)[0]
    return (long - short - rig) / samples


if __name__ == "__main__":
    print(round(main("--model" in sys.argv)))
