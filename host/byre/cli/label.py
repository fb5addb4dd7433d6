"""`byre label`: labelled intervals joined to samples, ready for `byre train`."""

from functools import partial
from pathlib import Path

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUT, OUTPUT_FILE, NumberRange, refuse_overwriting, tell
from byre.files.options import ReadOptions


@click.command("label")
@click.argument("samples_file", metavar="SAMPLES", type=INPUT_FILE)
@click.argument("labels_file", metavar="LABELS", type=INPUT_FILE)
@OUT
@click.option(
    "--offset",
    type=NumberRange(-1e9, 1e9),
    default=0,
    metavar="SECONDS",
    help="Added to the labels' times: how far the logger's clock is ahead of the observer's.",
)
@click.option("--video-start", metavar="TIME", help="By default BORIS's observation date.")
@click.option("--plot", type=OUTPUT_FILE, help="Draw the labels behind the movement (.png, .pdf).")
@recording_options
def label(
    samples_file: Path,
    labels_file: Path,
    out: Path | None,
    offset: float,
    video_start: str | None,
    plot: Path | None,
    options: ReadOptions,
) -> None:
    """Join labelled intervals to samples, for training.

    SAMPLES is a recording or a manifest. LABELS is a BORIS export of events, or a table of
    animal,start,end,label. Time without a label, or with two different ones, is left out.
    """
    from byre.api.labelling import run_labelling
    from byre.files.writing import sample_columns, write_pieces

    refuse_overwriting([samples_file, labels_file], out)
    read = partial(read_and_tell, labels=False)
    labelling = run_labelling(samples_file, labels_file, offset, video_start, plot, options, read)
    write_pieces(out, (sample_columns(*piece, options.zone) for piece in labelling.labelled()))
    for note in labelling.notes():
        tell(note)
