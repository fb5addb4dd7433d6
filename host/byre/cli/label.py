"""`byre label`: labelled intervals joined to samples, ready for `byre train`."""

from pathlib import Path

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUT, OUTPUT_FILE, NumberRange, refuse_overwriting, tell
from byre.files.options import ReadOptions
from byre.times import parse_time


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
    from byre.files.intervals import read_intervals
    from byre.files.writing import sample_columns, write_pieces
    from byre.transfer.labelling import join_labels

    refuse_overwriting([samples_file, labels_file], out)
    zone = options.zone
    video_start_ms = parse_time(video_start, zone) if video_start else None
    intervals = read_intervals(labels_file, options, video_start_ms)
    recording = read_and_tell(samples_file, options, labels=False)
    labelling = join_labels(recording, intervals, round(offset * 1000), zone)
    if plot:
        from byre.transfer.label_plot import plot_alignment

        plot_alignment(plot, labelling, zone)
    write_pieces(out, (sample_columns(*piece, zone) for piece in labelling.labelled()))
    for note in labelling.notes():
        tell(note)
