"""`byre segment`: where a table of series changes its behaviour."""

from pathlib import Path
from typing import Any

import click

from byre.cli.fill import BY, PLOT, SHOW, read_and_describe
from byre.cli.reading import table_options
from byre.cli.site import INPUT_FILE, OUTPUT_FILE
from byre.files.options import ReadOptions


@click.command("segment")
@click.argument("file", type=INPUT_FILE)
@click.option("--cuts", type=click.IntRange(0), help="How many. [default: all that are clear]")
@click.option("--out", type=OUTPUT_FILE, help="Write the table here. [default: print it]")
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
    import numpy as np

    from byre.cli.fill_report import chosen_channels
    from byre.files.writing import repeated, write_pieces
    from byre.statespace.dynammo.segments import find_segments

    channels = read_and_describe(file, options, by)
    shown = chosen_channels(channels, show)
    found = [find_segments(series.values, cuts) for series in channels.series]
    timed = all(series.when is not None for series in channels.series)
    pieces = []
    for series, each in zip(channels.series, found, strict=True):
        firsts = np.searchsorted(series.ticks, np.append(0, each.cuts))
        lasts = np.append(firsts[1:], len(series.rows)) - 1
        piece: dict[str, Any] = {}
        if channels.by is not None:
            piece[channels.name_of(channels.by)] = repeated(series.name, len(firsts))
        piece["segment"] = np.arange(len(firsts)) + 1
        piece |= {"first_row": series.rows[firsts] + 1, "last_row": series.rows[lasts] + 1}
        if timed and series.when is not None:
            piece["start"] = channels.clock_cells(series.when[firsts])
            piece["end"] = channels.clock_cells(series.when[lasts])
        pieces.append(piece | {"strength": np.append(np.nan, each.strengths).round(1)})
    write_pieces(out, pieces)
    if plot:
        from byre.cli.fill_plots import plot_segments

        plot_segments(plot, channels, found, shown)
