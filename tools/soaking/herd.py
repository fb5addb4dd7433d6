"""Sets up the herd that the soak runs on, and reads back what was stored."""

from datetime import UTC
from pathlib import Path
from random import Random

import numpy as np

from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.files.recordings import read_recording
from byre.records import SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.node import Milligs, SimNode
from byre.sim.radio import Radio
from byre.store import activity, gaps, herd, nodes, raw
from byre.store import tags as fittings
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre_shared import codec
from byre_shared.summary import SAMPLE_MS, WINDOW_MS
from soaking.audit import Series, Tally, audit
from soaking.barn import Tag, looped

START_MS = 1_800_000_000_000
SWITCHED_ON_WITHIN_MS = 10 * MINUTE_MS
# Crystals for most tags; one in ten runs on an ESP32's sleep clock, reported 12 s an hour off.
CRYSTAL_PPM, SLEEP_CLOCK_PPM = 50, 3300


def source_rows(files: tuple[Path, ...], seed: int) -> Milligs:
    """The files' samples end to end, or else a day of a simulated sow; at the sensor's steps."""
    parts = []
    for file in files:
        recording = read_recording(file, ReadOptions(UTC), labels=False)
        if not recording.samples:
            raise ByreError(f"{file}: the source must hold samples: time, x, y, z")
        parts += [samples.mg for samples in recording.samples.values()]
    mg = np.concatenate(parts or [_sow(START_MS, 1, seed).samples().mg])
    steps = np.round(mg / codec.STEP_MG) * codec.STEP_MG
    return np.clip(steps, -codec.LIMIT_MG, codec.LIMIT_MG).astype(np.int16)


def make_tags(
    db: Database,
    count: int,
    hours: float,
    source: Milligs,
    adapters: int,
    radio: dict[str, float],
    random: Random,
) -> list[Tag]:
    """Enrol the tags, each on a sow that is due within a week."""
    save_settings(db.home, Settings(timezone="UTC", simulated=True))
    rows = max(round(hours * HOUR_MS / SAMPLE_MS), 1)
    tags = []
    with db.transaction():
        for i, number in enumerate(random.sample(range(1 << 32), count)):
            node_id, key = f"{number:08x}", random.randbytes(32)
            start_ms = START_MS + random.randrange(SWITCHED_ON_WITHIN_MS)
            first_row = random.randrange(len(source))
            drift_ppm = random.uniform(-1, 1) * (SLEEP_CLOCK_PPM if i % 10 == 9 else CRYSTAL_PPM)
            node = SimNode(node_id, key, start_ms, looped(source, first_row, rows), drift_ppm)
            end_ms = start_ms + round(rows * node.sample_ms)
            own_radio = Radio(int(radio["mtu"]), radio["loss"], radio["corruption"], number)
            tags.append(Tag(node, start_ms, end_ms, first_row, i % adapters, own_radio))

            nodes.enrol(db, nodes.Enrolment(node_id, key, "tag", "", start_ms))
            sow = herd.ensure_sow(db, f"sow{i}")
            herd.record_event(db, sow, SowEvent("due", START_MS + (1 + i % 7) * DAY_MS))
            fittings.fit(db, node_id, sow, start_ms)
    return tags


def add_history(db: Database, tags: list[Tag], days: int, seed: int) -> None:
    """Earlier summaries for every sow, since her monitors' work grows with what they look at."""
    since_ms = START_MS - days * DAY_MS
    summaries = _sow(since_ms, days, seed).summaries(since_ms, START_MS - WINDOW_MS)
    with db.transaction():
        for i, tag in enumerate(tags):
            fittings.undo_fitting(db, tag.node.id, tag.start_ms)
            fittings.fit(db, tag.node.id, f"sow{i}", since_ms)
            activity.add_summaries(db, tag.node.id, summaries)


def audit_tag(db: Database, tag: Tag, source: Milligs, tally: Tally) -> None:
    node = tag.node
    rows = np.concatenate([first + np.arange(count) for first, count in node.taken or [[0, 0]]])
    true_ms = tag.start_ms + np.round(rows * node.sample_ms).astype(np.int64)
    taken = Series.of(true_ms, source[(tag.first_row + rows) % len(source)])
    chunks = list(raw.read_samples(db, node.id))
    stored = Series.of(
        np.concatenate([true_ms[:0], *(chunk.time_ms for chunk in chunks)]),
        np.concatenate([source[:0], *(chunk.mg for chunk in chunks)]),
    )
    audit(taken, stored, gaps.read_gaps(db, node.id), tally)


def disk_bytes(db: Database) -> int:
    """Of both databases, once their logs are folded in."""
    databases = db, raw.raw_database(db)
    for database in databases:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return sum(database.path.stat().st_size for database in databases)


def _sow(start_ms: int, days: int, seed: int) -> SimulatedSow:
    return SimulatedSow("sow", start_ms, start_ms + days * DAY_MS, UTC, seed, Truth())
