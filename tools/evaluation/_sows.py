"""What the evaluations of sows share: the real records, one run of the monitor, and the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

import numpy as np

from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.recordings import read_recording
from byre.records import SUMMARY_DTYPE, SowEvent, SowHistory
from byre.settings.sections import Herd
from byre.sim.barn import SimulatedSow
from byre.sow.activity_types import MEDIUM
from byre.sow.herd_model import HerdModel
from byre.sow.hours import data_span
from byre.sow.outcomes import Outcome, score
from byre.sow.watch import Observed, judge_room, observe

START_MS = 1_800_003_600_000  # 09:00 UTC
NO_SUMMARIES = np.empty(0, SUMMARY_DTYPE)
CUSUM = Herd(farrowing_method="cusum")
HEADER = f"{'':44} on time     early missed  lead  error window  2nd stage"


@dataclass(frozen=True)
class Case:
    """The onset stays beside the history, and so never reaches a detector."""

    history: SowHistory
    onset_ms: int
    batch: str = ""


def real_sows(data: Path, activity_file: str) -> list[Case]:
    folder, options = data / "farrowing", ReadOptions(UTC)
    shares = read_recording(folder / activity_file, options).shares
    truth, book = (read_table(folder / name, options) for name in ("onsets.csv", "sows.csv"))
    onsets_ms = dict(zip(truth.text("animal"), truth.times("onset").tolist(), strict=True))
    rows = zip(
        book.text("animal"), book.times("due", noon=True).tolist(), book.text("group"), strict=True
    )
    return [
        Case(
            SowHistory(sow, (SowEvent("due", due_ms),), NO_SUMMARIES, shares[sow]),
            onsets_ms[sow],
            batch,
        )
        for sow, due_ms, batch in rows
    ]


def rooms(
    cases: list[Case], models: dict[str, HerdModel], herd: Herd
) -> Iterator[tuple[list[Case], list[Observed]]]:
    """Each batch is a room, watched with its model or else the default. No batch means no mates."""
    names = [case.batch or case.history.name for case in cases]
    for name in dict.fromkeys(names):
        room = [case for case, hers in zip(cases, names, strict=True) if hers == name]
        model = models.get(name, HerdModel())
        yield room, [observe(c.history, model, herd, UTC, data_span(c.history)[1]) for c in room]


def watch(
    cases: list[Case], models: dict[str, HerdModel] | None = None, herd: Herd | None = None
) -> list[Outcome]:
    found = {
        case.history.name: findings.alarms
        for room, observed in rooms(cases, models or {}, herd or Herd())
        for case, findings in zip(room, judge_room(observed), strict=True)
    }
    return [Outcome(c.onset_ms, data_span(c.history)[0], found[c.history.name]) for c in cases]


def print_score(name: str, outcomes: list[Outcome]) -> None:
    found = score(outcomes)
    close = "" if found.close_lead_h is None else f"{found.close_lead_h:5.1f} h"
    print(
        f"{name:44}{found.on_time:3}/{found.farrowings:<3} {found.on_time / found.farrowings:4.0%}"
        f"{found.early:5} {found.missed:5} {found.median_lead_h:5.1f} h {found.mean_error_h:4.1f} h"
        f"{found.window_held:6.0%}  {close}"
    )


def out_of_reach(sow: SimulatedSow, share: float, seed: int) -> np.ndarray:
    """For each minute, whether she lies on her tag: whole lying bouts, `share` of all the time."""
    lying = sow.types > MEDIUM
    bout = (np.diff(sow.types, prepend=-1) != 0).cumsum()
    draws = np.random.default_rng(seed).random(bout[-1] + 1)
    return lying & (draws[bout] < share / lying.mean())
