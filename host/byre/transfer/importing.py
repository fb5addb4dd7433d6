"""Putting recordings into the store. What is stored already stays as it is."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from byre.errors import ByreError, DiskFull, refuse_newer
from byre.files.manifest import is_covered, join_samples
from byre.files.opening import holds_reed_digits
from byre.files.options import Progress, ReadOptions, no_progress
from byre.files.recordings import Recording, read_recording
from byre.records import Samples, Shares, Summaries, Times
from byre.settings.sections import Settings
from byre.sow.summarise import summarise
from byre.store import activity, herd, raw
from byre.store.database import Database
from byre.times import DAY_MS, MINUTE_MS, iso
from byre.transfer.export import ABOUT_FILE, FORMAT_VERSION, SAMPLES_FOLDER
from byre.transfer.flap_tables import FLAP_TABLES
from byre_shared.summary import SAMPLE_MS, WINDOW_MS

PIECE_MS = 4 * DAY_MS
# Our choice: what a logger's clock may have gained on the host's.
MOST_AHEAD_MS = 15 * MINUTE_MS


@dataclass
class Outcome:
    """What became of one animal's rows."""

    animal: str
    unit: str
    new: int = 0
    known: int = 0  # whose time was stored already
    differing: int = 0  # those of the known that have other values than the stored ones
    no_room: int = 0  # samples of which only the summaries could be stored
    joins: bool = False  # the herd book

    def __str__(self) -> str:
        text = f"{self.animal}: {self.new:,} new {self.unit}, {self.known:,} already stored"
        if self.differing:
            text += f" ({self.differing:,} with other values, which stay until they are removed)"
        return text + (f", {self.no_room:,} NOT stored for lack of room" if self.no_room else "")


@dataclass(frozen=True)
class Exported:
    """What can be read back from a folder that `byre export` wrote."""

    herd_book: Path | None
    recordings: list[Path]
    flap_files: dict[str, Path]


class _About(msgspec.Struct):
    version: int


def import_file(
    db: Database,
    settings: Settings,
    path: Path,
    options: ReadOptions,
    now_ms: int,
    *,
    exported: bool = False,
    manifests: bool = True,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> tuple[Recording, list[Outcome]]:
    """Check the whole file, then store it. An import that is cut off can simply be run again.

    What byre `exported` was stored once, and so always loads.
    """
    if holds_reed_digits(path, options.encoding):
        raise ByreError(f"{path} holds reed digits, which have no times; use `byre replay`")
    recording = read_recording(
        path,
        options,
        labels=False,
        manifests=manifests,
        need_gravity=not exported,
        shelve_in=db.home,
        progress=lambda share: progress(share / 2),
    )
    warn, kept_days = recording.accounts[0].warn, settings.storage.keep_raw_days
    if recording.end_ms > now_ms + MOST_AHEAD_MS:
        late = f"its rows run until {iso(recording.end_ms, options.zone)}, which is in the future"
        if not (exported or recording.is_export):
            raise ByreError(
                f"{path}: {late}; correct the time, check --zone and --date-order, "
                "or give --start if the logger's clock was not set"
            )
        warn(f"{late}; is this computer's clock right?")
    has_samples = recording.shelf and recording.shelf.items
    if has_samples and kept_days and recording.start_ms < now_ms - kept_days * DAY_MS:
        warn(f"this site keeps raw samples for only {kept_days} days")
    return recording, _store(db, recording, dry_run, lambda share: progress((1 + share) / 2))


def _store(db: Database, recording: Recording, dry_run: bool, progress: Progress) -> list[Outcome]:
    """Each animal joins the herd book."""
    known = {animal: herd.find_sow(db, animal) for animal in recording.animals}
    names = {animal: sow.name if sow else animal for animal, sow in known.items()}
    try:
        with db.transaction():
            names |= {animal: herd.ensure_sow(db, animal) for animal in names if not dry_run}
    except ByreError as error:
        raise type(error)(f"{recording.path}: {error}") from None
    outcomes, span_ms = [], max(recording.end_ms - recording.start_ms, 1)
    for done, (animal, name) in enumerate(names.items()):
        outcome = Outcome(name, "samples")
        for samples in recording.take_samples(animal):
            cuts = np.flatnonzero(np.diff(samples.time_ms // PIECE_MS)) + 1
            for piece in map(Samples, np.split(samples.time_ms, cuts), np.split(samples.mg, cuts)):
                _add_samples(db, piece, outcome, dry_run)
                progress((done + (piece.time_ms[-1] - recording.start_ms) / span_ms) / len(names))
        own = [outcome] if outcome.new or outcome.known or outcome.no_room else []
        if animal in recording.shares:
            own.append(_add_shares(db, name, recording.shares[animal], dry_run))
        if animal in recording.summaries:
            own.append(_add_summaries(db, name, recording.summaries[animal], dry_run))
        own[0].joins = known[animal] is None
        outcomes += own
    return outcomes


def exported_files(folder: Path) -> Exported:
    try:
        about = msgspec.json.decode((folder / ABOUT_FILE).read_bytes(), type=_About)
    except (FileNotFoundError, msgspec.DecodeError):
        raise ByreError(
            f"{folder} is not a folder from `byre export`; name the files in it, or a manifest"
        ) from None
    refuse_newer(folder, about.version, FORMAT_VERSION)
    patterns = (f"{SAMPLES_FOLDER}/[!.]*", "summaries.*", "shares.*")
    recordings = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    flap_files = {name: file for name in FLAP_TABLES for file in folder.glob(f"{name}.*")}
    if len(flap_files.keys() & {"reeds", "passages"}) == 1:
        raise ByreError(f"{folder} needs both reeds and passages for a flap; export them together")
    return Exported(next(folder.glob("herd.*"), None), recordings, flap_files)


def _add_samples(db: Database, samples: Samples, outcome: Outcome, dry_run: bool) -> None:
    source = activity.file_source(outcome.animal)
    # Whole windows are summarised, since another file may hold the rest of the first and last.
    start_ms, end_ms = (samples.time_ms[[0, -1]] // WINDOW_MS + [0, 1]) * WINDOW_MS
    fresh = merged = samples
    if chunks := list(raw.read_samples(db, source, int(start_ms), int(end_ms))):
        stored = join_samples(chunks)
        known = is_covered(samples.time_ms, stored.time_ms, SAMPLE_MS)
        twins = np.searchsorted(stored.time_ms, samples.time_ms[known] - SAMPLE_MS // 2, "right")
        exact = np.searchsorted(stored.time_ms, samples.time_ms[known]).clip(max=len(stored.mg) - 1)
        twins = np.where(stored.time_ms[exact] == samples.time_ms[known], exact, twins)
        outcome.known += int(known.sum())
        outcome.differing += int((stored.mg[twins] != samples.mg[known]).any(axis=1).sum())
        fresh = Samples(samples.time_ms[~known], samples.mg[~known])
        merged = join_samples([stored, fresh]) if len(fresh.time_ms) else stored
    if dry_run:
        outcome.new += len(fresh.time_ms)
        return
    try:
        outcome.new += raw.add_samples(db, source, fresh)
    except DiskFull:
        outcome.no_room += len(fresh.time_ms)
    activity.add_summaries(db, source, summarise(merged))


def _add_shares(db: Database, animal: str, shares: Shares, dry_run: bool) -> Outcome:
    source = activity.file_source(animal)
    with db.transaction():
        stored = activity.read_shares(db, source, shares.start_ms[0].item()) or Shares(
            shares.start_ms[:0], shares.active[:0], 0
        )
        if not dry_run:
            activity.add_shares(db, source, shares)
    new, old = _common(shares.start_ms, stored.start_ms)
    differing = int((shares.active[new] != stored.active[old]).sum())
    return Outcome(animal, "shares", len(shares.active) - len(new), len(new), differing)


def _add_summaries(db: Database, animal: str, summaries: Summaries, dry_run: bool) -> Outcome:
    source = activity.file_source(animal)
    with db.transaction():
        stored = activity.read_summaries(db, source, summaries["start_ms"][0].item())
        if not dry_run:
            activity.add_summaries(db, source, summaries)
    known, _ = _common(summaries["start_ms"], stored["start_ms"])
    return Outcome(animal, "summaries", len(summaries) - len(known), len(known))


def _common(first_ms: Times, second_ms: Times) -> tuple[Times, Times]:
    """Where the times that both hold are, in each."""
    return np.intersect1d(first_ms, second_ms, assume_unique=True, return_indices=True)[1:]
