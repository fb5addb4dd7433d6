"""Windows, bouts and time budgets of a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

import numpy as np
import polars as pl

from byre.activity.bouts import Bouts, find_bouts
from byre.activity.budget import covering, interval_edges, time_in
from byre.activity.classify import Predictor
from byre.activity.dynamic import mean_dba_g
from byre.activity.model import USUAL_BOUT_WINDOWS, ActivityModel
from byre.api.frames import frame_of
from byre.api.reading import Data, samples_of
from byre.api.training import load_model
from byre.errors import ByreError
from byre.files.writing import Columns, repeated, time_column
from byre.records import Classified, Samples
from byre.sow.activity_types import TYPES, classify_types
from byre.times import MINUTE_MS, SECOND_MS, interval_ms

Model = ActivityModel | str | Path | None

NO_DATA = "no_data"


def classify(data: Data, model: Model = None, *, dba: bool = False) -> pl.DataFrame:
    """`animal, start, label, probability` for each window; with `dba` also `odba_g, vedba_g`.

    Without a model the labels are a sow's five types, for every two minutes.
    """
    run, pieces = _Run.of(data, model), []
    for animal, samples, found in run.classified():
        columns: Columns = {
            "animal": repeated(animal, len(found.start_ms)),
            "start": time_column(found.start_ms, run.zone),
            "label": found.label,
            "probability": found.probability.round(4),
        }
        pieces.append({**columns, **(_dba(samples, found.start_ms) if dba else {})})
    return frame_of(pieces)


def bouts(
    data: Data, model: Model = None, *, smooth: bool = True, plot: str | Path | None = None
) -> pl.DataFrame:
    """`animal, start, end, seconds, label`. No bout spans a gap. `plot` gets an actogram."""
    run = _Run.of(data, model)
    return frame_of(
        [
            {
                "animal": repeated(animal, len(found.label)),
                "start": time_column(found.start_ms, run.zone),
                "end": time_column(found.end_ms, run.zone),
                "seconds": (found.end_ms - found.start_ms) / SECOND_MS,
                "label": found.label,
            }
            for animal, (_, found) in run.bouts(smooth, plot).items()
        ]
    )


def budget(
    data: Data,
    model: Model = None,
    *,
    every: str = "1h",
    smooth: bool = True,
    plot: str | Path | None = None,
) -> pl.DataFrame:
    """A row for each animal and interval, from her first data to her last.

    The columns are `animal, start, end`, `LABEL_min` and `LABEL_bouts` for each label,
    `no_data_min`, `odba_g` and `vedba_g`. A bout counts in the interval in which it starts.
    """
    every_ms, run, pieces = interval_ms(str(every)), _Run.of(data, model), []
    if NO_DATA in run.names:
        raise ByreError(f"a budget cannot tell the label {NO_DATA!r} from time without data")
    first_ms = min(int(samples.time_ms[0]) for samples in run.samples.values())
    end_ms = max(int(samples.time_ms[-1]) for samples in run.samples.values()) + SECOND_MS
    all_edges_ms = interval_edges(first_ms, end_ms, every_ms, run.zone)
    for animal, (samples, found) in run.bouts(smooth, plot).items():
        edges_ms = covering(all_edges_ms, int(found.start_ms[0]), int(found.end_ms[-1]))
        spent = {name: time_in(found, name, edges_ms) for name in run.names}
        unseen_ms = np.diff(edges_ms) - sum(spent_ms for spent_ms, _ in spent.values())
        columns: Columns = {
            "animal": repeated(animal, len(unseen_ms)),
            "start": time_column(edges_ms[:-1], run.zone),
            "end": time_column(edges_ms[1:], run.zone),
            **{f"{name}_min": (ms / MINUTE_MS).round(3) for name, (ms, _) in spent.items()},
            f"{NO_DATA}_min": (unseen_ms / MINUTE_MS).round(3),
            **{f"{name}_bouts": count for name, (_, count) in spent.items()},
        }
        pieces.append({**columns, **_dba(samples, edges_ms[:-1])})
    return frame_of(pieces)


@dataclass(frozen=True)
class _Run:
    samples: dict[str, Samples]
    zone: tzinfo
    model: ActivityModel | None
    predictor: Predictor | None

    @classmethod
    def of(cls, data: Data, model: Model) -> "_Run":
        if isinstance(model, str | Path):
            model = load_model(model)
        if not isinstance(model, ActivityModel | None):
            raise ByreError(f"give a model from `train` or its path, not {type(model).__name__}")
        return cls(*samples_of(data, labels=False), model, Predictor(model) if model else None)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.predictor.names.tolist() if self.predictor else TYPES))

    def classified(self) -> Iterator[tuple[str, Samples, Classified]]:
        judge = self.predictor.classify if self.predictor else classify_types
        return ((animal, samples, judge(samples)) for animal, samples in self.samples.items())

    def bouts(self, smooth: bool, plot: str | Path | None) -> dict[str, tuple[Samples, Bouts]]:
        usual = self.model.bout_windows if self.model else USUAL_BOUT_WINDOWS
        animals = {
            animal: (samples, find_bouts(samples.time_ms, found, usual if smooth else None))
            for animal, samples, found in self.classified()
        }
        if plot:
            from byre.activity.plots import plot_actogram

            plot_actogram(Path(plot), animals, self.names, self.zone)
        return animals


def _dba(samples: Samples, starts_ms: np.ndarray) -> Columns:
    odba_g, vedba_g = mean_dba_g(samples, starts_ms)
    return {"odba_g": odba_g.round(4), "vedba_g": vedba_g.round(4)}
