"""`byre segment`: where a table of series changes its behaviour."""

from pathlib import Path

import click

from byre.cli.fill import BY, SHOW, read_and_describe
from byre.cli.lean import run_lean
from byre.cli.reading import table_options
from byre.cli.site import INPUT_FILE, OUT, PLOT, refuse_overwriting
from byre.files.options import ReadOptions


@click.command("segment")
@click.argument("file", type=INPUT_FILE)
@click.option("--cuts", type=click.IntRange(0), help="How many. [default: all that are clear]")
@OUT
@PLOT
@SHOW
@BY
@table_options
def segment(
    file: Path,
    cuts: int | None,
    out: Path | None,
    plot: Path | None,
    show: tuple[str, ...],
    by: str | None,
    options: ReadOptions,
) -> None:
    """Cut a table of series where its behaviour changes.

    Prints each segment's first and last row, counted from 1 below the header, and their times.
    `strength` is the evidence for the cut at its start: 1 is just enough.
    """
    refuse_overwriting([file], out)
    run_lean()
    from byre.series import fill_report
    from byre.statespace.dynammo.segments import find_segments

    channels = read_and_describe(file, options, by, kept=220)
    shown = fill_report.chosen_channels(channels, show)
    found = [find_segments(series.values, cuts) for series in channels.series]
    fill_report.write_segments(channels, found, out)
    if plot:
        from byre.series.fill_plots import plot_segments

        plot_segments(plot, channels, found, shown)
