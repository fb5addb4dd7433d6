"""Reading, importing, exporting and backing up a simulated sow's samples."""

import shutil
import tempfile
import timeit
from datetime import UTC
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas
import polars

from benchmarks._timing import best_cpu_s, command_cost
from byre.files.options import ReadOptions
from byre.files.recordings import read_recording
from byre.files.writing import sample_columns, write_pieces
from byre.ingest.service import Ingest
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import nodes, raw
from byre.store.database import scratch_database
from byre.store.space import RAW_BYTES_A_DAY
from byre.times import DAY_MS, HOUR_MS, iso

START_MS = 20_000 * DAY_MS
SOW = SimulatedSow("sow1", START_MS, START_MS + 20 * DAY_MS, UTC, 8, Truth(START_MS + 19 * DAY_MS))


def write_recording(path: Path, hours: int) -> Path:
    starts_ms = range(START_MS, START_MS + hours * HOUR_MS, DAY_MS)
    days = (SOW.samples(start, min(start + DAY_MS, starts_ms.stop)) for start in starts_ms)
    write_pieces(path, (sample_columns(SOW.name, samples, UTC) for samples in days))
    return path


def write_labels(path: Path, hours: int) -> Path:
    edges = [iso(ms, UTC) for ms in range(START_MS, START_MS + hours * HOUR_MS + 1, 60_000)]
    rows = zip(edges, edges[1:], SOW.types, strict=False)
    path.write_text("start,end,label\n" + "".join(f"{a},{b},type{kind}\n" for a, b, kind in rows))
    return path


def time_commands(folder: Path, hours: int) -> None:
    recording, home = write_recording(folder / "sow.csv", hours), folder / "home"
    labels = write_labels(folder / "labels.csv", hours)
    print(f"{hours} hours: {hours * 14_400:,} rows, {recording.stat().st_size / 1e6:.0f} MB of CSV")
    commands = {
        "replay": ("replay", recording, "--json"),
        "import": ("import", recording),
        "import again": ("import", recording),
        "label": ("label", recording, labels, "--out", folder / "labelled.parquet"),
        "export CSV": ("export", "--out", folder / "csv"),
        "export Parquet": ("export", "--out", folder / "all.parquet"),
        "replay Parquet": ("replay", folder / "all.parquet", "--json"),
        "reanalyse": ("reanalyse",),
        "backup": ("backup", folder / "backup.zip"),
        "restore": ("restore", folder / "backup.zip", "--replace"),
        "disk": ("disk",),
    }
    for title, arguments in commands.items():
        print(f"  {title:15} {command_cost(*arguments, home=home)}", flush=True)


def time_peer(folder: Path) -> None:
    """pandas only parses; byre also checks, converts and sorts out animals."""
    labelled, bare = write_recording(folder / "sow.csv", 48), folder / "bare.csv"
    cells = polars.read_csv(labelled, infer_schema=False)
    cells.select(polars.col("time").str.head(23), "x", "y", "z").write_csv(bare)
    for title, path in ("with animal, zone and label", labelled), ("of time,x,y,z", bare):
        works = (
            partial(read_recording, path, ReadOptions(ZoneInfo("Europe/Oslo"))),
            partial(pandas.read_csv, path, parse_dates=["time"], date_format="ISO8601"),
        )
        own_s, peer_s = (min(timeit.repeat(work, number=1, repeat=7)) for work in works)
        own_cpu_s, peer_cpu_s = map(best_cpu_s, works)
        print(
            f"two days of CSV {title}: pandas.read_csv takes {peer_s / own_s:.1f} times as long "
            f"({peer_cpu_s / own_cpu_s:.1f} times the CPU)"
        )


def settled_size(db) -> int:
    raw.raw_database(db).execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return raw.size_bytes(db)


def measure_growth() -> None:
    node_id, key = nodes.new_identity()
    node = SimNode(node_id, key, START_MS, SOW.samples(START_MS, START_MS + DAY_MS).mg)
    with scratch_database() as db:
        nodes.enrol(db, nodes.Enrolment(node_id, key, "tag"))
        ingest, before = Ingest(db), settled_size(db)
        for now_ms in range(START_MS, START_MS + DAY_MS + 1, HOUR_MS // 2):
            visit(node, ingest.open("sim"), now_ms)
        grown = settled_size(db) - before
    print(f"a tag's day adds {grown / 1e6:.2f} MB; days left assume {RAW_BYTES_A_DAY / 1e6} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for hours in (1, 48, 480):
            (folder := Path(scratch, str(hours))).mkdir()
            time_commands(folder, hours)
            shutil.rmtree(folder)
        time_peer(Path(scratch))
    measure_growth()
