"""A real recording through the I2C driver of the installed firmware, into `byre run`."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from byre.ingest.replay import replay_capture
from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.store import activity, gaps, passages
from byre.store.database import Database, scratch_database
from byre.times import HOUR_MS, MINUTE_MS
from environment import ROOT
from evaluation._cow_leg import read_cow_leg
from rig.board import RigBoard, checksum
from rig.daemon import Running
from rig.lockstep import count_stored, stored_samples

TRACE = ROOT / "tests/data/flap-traces/real-huebner.txt"
# By then everything sampled earlier has left the node's RAM.
SAVED_AFTER_MS = 5 * MINUTE_MS
# What a LIS3DH can give: 12 bits of 4 mg.
STEP_MG = 4
STEPS = (-2048, 2047)


@dataclass(frozen=True)
class Outcome:
    taken: int  # read from the sensor while the recording played
    all_stored: bool  # these, in order and unchanged
    missed_ms: int
    summaries: int
    same_data: bool  # samples, times and summaries, from the capture as from the live run
    live: list[dict[str, object]]
    replayed: list[dict[str, object]]


def run_daemon(home: Path, board: RigBoard, *arguments) -> Running:
    return Running("run", "--json", "--no-web", "--serial", board.port, *arguments, home=home)


def through_the_firmware(folder: Path, offsets_ms, mg, passages_played: int) -> Outcome:
    """The node records alone on simulated time; then the daemon collects in real time.

    The reeds play the real flap trace now and then, so that there are findings to compare.
    """
    home, capture = folder / "home", folder / "run.capture"
    save_settings(home, Settings(timezone="UTC"))
    with RigBoard(folder / "board", real_time=False) as board, closing(Database(home)) as db:
        node = board.install(home, "both")
        board.play_samples(np.round(mg / STEP_MG).clip(*STEPS) * STEP_MG, offsets_ms=offsets_ms)
        for _ in range(passages_played):
            board.play_reeds(TRACE.read_text())
            board.run(int(offsets_ms[-1]) // passages_played + 1, timeout_s=1000)
        taken, taken_checksum = board.ask("machine.sensor.readings, machine.sensor.checksum")
        board.run(SAVED_AFTER_MS)
        board.ask("clock.real_time = True")

        with run_daemon(home, board, "--capture", capture) as daemon:

            def collected():
                final = [each for each in passages.read_passages(db) if each.final]
                return len(final) >= passages_played and count_stored(db, node) >= taken

            daemon.wait_for(collected, limit_s=60 + taken / 200)
            daemon.stop()
            live = daemon.findings

        samples, summaries = stored_samples(db, node), activity.read_summaries(db, node)
        missed = [gap for gap in gaps.read_gaps(db, node) if gap.reason == "missed"]
        with scratch_database() as again:
            replay_capture(capture, again)
            samples_again = stored_samples(again, node)
            same_data = (
                np.array_equal(samples.mg, samples_again.mg)
                and np.array_equal(samples.time_ms, samples_again.time_ms)
                and np.array_equal(summaries, activity.read_summaries(again, node))
            )
    return Outcome(
        taken,
        checksum(samples.mg[:taken]) == taken_checksum,
        sum(gap.end_ms - gap.start_ms for gap in missed if gap.start_ms > samples.time_ms[0]),
        len(summaries),
        same_data,
        live,
        _replay(capture, home),
    )


def _replay(capture: Path, home: Path) -> list[dict[str, object]]:
    printed = subprocess.check_output(
        [sys.executable, "-m", "byre", "replay", "--json", capture],
        env=os.environ | {"BYRE_HOME": str(home)},
    )
    objects = [json.loads(line) for line in printed.splitlines()]
    return [
        {key: value for key, value in each.items() if key != "source"}
        for each in objects
        if each["type"] != "summary"
    ]


def main(data: Path) -> None:
    offsets_ms, mg = read_cow_leg(data)
    with tempfile.TemporaryDirectory() as folder:
        outcome = through_the_firmware(Path(folder), offsets_ms, mg, passages_played=10)
    print(f"recording: {len(mg):,} rows, {offsets_ms[-1] / HOUR_MS:.1f} h")
    print(f"samples taken: {outcome.taken:,}; all stored, unchanged: {outcome.all_stored}")
    print(f"missed by the firmware: {outcome.missed_ms} ms")
    print(f"replay gives the same samples and {outcome.summaries} summaries: {outcome.same_data}")
    kinds = [each.get("verdict") or each["kind"] for each in outcome.live]
    print(f"live findings: {' '.join(map(str, kinds))}")
    print(f"replay gives the same findings: {outcome.live == outcome.replayed}")
