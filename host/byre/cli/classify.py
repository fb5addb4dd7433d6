"""`byre classify`, `bouts` and `budget`: what a recording's animals did."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUT, OUTPUT_FILE, refuse_overwriting, tell
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from byre.activity.model import ActivityModel
    from byre.api.reading import Loaded

FILE = click.argument("file", type=INPUT_FILE)
MODEL = click.option(
    "--model", type=INPUT_FILE, help="From `byre train`. [default: a sow's five types]"
)
SMOOTH = click.option(
    "--smooth/--no-smooth", default=True, help="Let a doubtful window take its neighbours' label."
)
ACTOGRAM = click.option("--plot", type=OUTPUT_FILE, help="Draw an actogram: .png, .svg or .pdf.")


@click.command("classify")
@FILE
@MODEL
@click.option("--dba", is_flag=True, help="Add each window's mean ODBA and VeDBA, in g.")
@OUT
@recording_options
def classify(
    file: Path, model: Path | None, dba: bool, out: Path | None, options: ReadOptions
) -> None:
    """Name the activity in each window of a recording.

    FILE holds samples (time, x, y, z) or is a manifest. The result is animal, start, label and
    probability. Without a model the labels are a sow's five types, for every two minutes.
    """
    from byre import api

    _write(out, api.classify(*_inputs(file, model, options, out), dba=dba))


@click.command("bouts")
@FILE
@MODEL
@SMOOTH
@ACTOGRAM
@OUT
@recording_options
def bouts(
    file: Path,
    model: Path | None,
    smooth: bool,
    plot: Path | None,
    out: Path | None,
    options: ReadOptions,
) -> None:
    """List the unbroken stretches of each activity.

    FILE is as for `byre classify`. The result is animal, start, end, seconds and label. No bout
    spans a gap in the samples.
    """
    from byre import api

    _write(out, api.bouts(*_inputs(file, model, options, out, plot), smooth=smooth, plot=plot))


@click.command("budget")
@FILE
@MODEL
@click.option(
    "--every", default="1h", metavar="LENGTH", show_default=True, help="Such as 15min, 6h or 1d."
)
@SMOOTH
@ACTOGRAM
@OUT
@recording_options
def budget(
    file: Path,
    model: Path | None,
    every: str,
    smooth: bool,
    plot: Path | None,
    out: Path | None,
    options: ReadOptions,
) -> None:
    """Sum up the time spent on each activity.

    FILE is as for `byre classify`. The result has a row for each animal and interval, with the
    minutes and bouts of each label, the minutes without data, and mean ODBA and VeDBA.
    """
    from byre import api
    from byre.times import interval_ms

    interval_ms(every)  # refused before a long read
    inputs = _inputs(file, model, options, out, plot)
    _write(out, api.budget(*inputs, every=every, smooth=smooth, plot=plot))


def _inputs(
    file: Path, model_file: Path | None, options: ReadOptions, *outputs: Path | None
) -> "tuple[Loaded, ActivityModel | None]":
    from byre import api
    from byre.api.reading import Loaded

    refuse_overwriting([file, model_file], *outputs)
    model = api.load_model(model_file) if model_file else None
    recording = read_and_tell(file, options, labels=False)
    if recording.samples and not model:
        tell("No --model, so these are the five types, which are unchecked on real sows.")
    return Loaded(recording, options.zone), model


def _write(out: Path | None, frame: "pl.DataFrame") -> None:
    from byre.files.writing import write_table

    write_table(out, frame.to_dict())
