"""`byre fill` and `byre forecast`: the missing and the coming values of any table."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.lean import run_lean
from byre.cli.reading import progress_bar, table_options
from byre.cli.site import INPUT_FILE, OUT, OUTPUT_FILE, PLOT, NumberRange, refuse_overwriting, tell
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    from byre.series.channels import Channels
    from byre.statespace.dynammo.smoothing import Estimate

BY = click.option(
    "--by", metavar="NAME", help="Treat each animal of this column on its own. [default: animal]"
)
SHOW = click.option("--show", multiple=True, metavar="NAME", help="Columns to draw.")


def read_and_describe(
    file: Path, options: ReadOptions, by: str | None, kept: int = 0
) -> "Channels":
    from byre.series.channels import read_channels

    channels = read_channels(file, options, by, kept)
    for note in channels.notes:
        tell(note)
    return channels


@click.command("fill")
@click.argument("file", type=INPUT_FILE)
@click.option("--out", required=True, type=OUTPUT_FILE, help="Write the filled table here.")
@click.option("--sd", type=OUTPUT_FILE, help="Write each filled cell's standard deviation here.")
@PLOT
@SHOW
@BY
@table_options
def fill(
    file: Path,
    out: Path,
    sd: Path | None,
    plot: Path | None,
    show: tuple[str, ...],
    by: str | None,
    options: ReadOptions,
) -> None:
    """Fill the empty cells of a table of series.

    Each column of numbers is filled from the others and from its own course, even where whole
    rows are empty. Observed cells, times, names and the header stay as they are.
    """
    if sd and sd.resolve() in (file.resolve(), out.resolve()):
        raise click.UsageError("--sd needs a file of its own")
    run_lean()
    from byre.series import fill_report
    from byre.statespace.dynammo import filling

    channels = read_and_describe(file, options, by)
    shown = fill_report.chosen_channels(channels, show)
    found: list[Estimate] = []
    with progress_bar("Filling") as progress:

        def report(share: float) -> None:
            progress((len(found) + share) / len(channels.series))

        for series in channels.series:
            found.append(filling.fill(series.values, report))
    fill_report.write_fill(channels, found, out, sd, tell)
    if plot:
        from byre.series.fill_plots import plot_estimates

        plot_estimates(plot, channels, found, shown)


@click.command("forecast")
@click.argument("file", type=INPUT_FILE)
@click.option("--steps", type=click.IntRange(1), default=24, show_default=True, help="Rows ahead.")
@click.option(
    "--season",
    type=click.IntRange(0, 3000),
    metavar="STEPS",
    help="A rhythm to keep, or 0. [default: a day; for longer steps a week or a year]",
)
@click.option(
    "--interval",
    type=NumberRange(0.5, 0.999),
    default=0.9,
    show_default=True,
    help="The chance of a value between low and high.",
)
@OUT
@PLOT
@SHOW
@BY
@table_options
def forecast(
    file: Path,
    steps: int,
    season: int | None,
    interval: float,
    out: Path | None,
    plot: Path | None,
    show: tuple[str, ...],
    by: str | None,
    options: ReadOptions,
) -> None:
    """Forecast every column of a table of series.

    Prints a row for each step ahead, with NAME, NAME_low and NAME_high for each column.
    """
    refuse_overwriting([file], out)
    run_lean()
    from statistics import NormalDist

    from byre.series import fill_report
    from byre.statespace.dynammo import filling

    channels = read_and_describe(file, options, by)
    shown = fill_report.chosen_channels(channels, show)
    found = [
        filling.forecast(one.values, steps, channels.period(one) if season is None else season)
        for one in channels.series
    ]
    reach = NormalDist().inv_cdf(0.5 + interval / 2)
    fill_report.write_forecast(channels, found, reach, out, tell)
    if plot:
        from byre.series.fill_plots import plot_forecast

        plot_forecast(plot, channels, found, shown, interval, reach)
