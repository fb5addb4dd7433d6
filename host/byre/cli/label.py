"""`byre label`: labelled intervals joined to samples, ready for `byre train`."""

from pathlib import Path

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUT, OUTPUT_FILE, NumberRange, refuse_overwriting, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.times import iso, parse_time, spoken_duration

# Our choice: another offset is suggested if it explains this many times more.
CLEARLY_BETTER = 1.05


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
    from byre.transfer.labelling import CONFLICTING, TRIED_MS, UNLABELLED, join_labels
    from byre_shared.summary import SAMPLE_MS

    refuse_overwriting([samples_file, labels_file], out)
    zone, offset_ms = options.zone, round(offset * 1000)
    video_start_ms = parse_time(video_start, zone) if video_start else None
    intervals = read_intervals(labels_file, options, video_start_ms)
    recording = read_and_tell(samples_file, options, labels=False)
    if not recording.samples:
        raise ByreError(f"{samples_file} holds no samples; it needs the columns time,x,y,z")
    labelling = join_labels(recording.samples, intervals, offset_ms)

    counts = labelling.counts()
    unlabelled, conflicting = counts.pop(UNLABELLED), counts.pop(CONFLICTING)
    if not any(counts.values()):
        first = int(intervals.start_ms.min()) + offset_ms
        last = int(intervals.end_ms.max()) + offset_ms
        cause = "every labelled sample has two labels" if conflicting else "no label meets a sample"
        raise ByreError(
            f"{labels_file}: {cause}; the labels run from {iso(first, zone)} to "
            f"{iso(last, zone)}; check --zone, --offset and --video-start"
        )
    agreement = labelling.agreement()
    if plot:
        from byre.transfer.label_plot import plot_alignment

        plot_alignment(plot, labelling, agreement, offset_ms, zone)
    write_pieces(out, (sample_columns(*piece, zone) for piece in labelling.labelled()))

    def amount(samples: int) -> str:
        return f"{samples:,} samples ({spoken_duration(samples * SAMPLE_MS)})"

    for name, count in zip(labelling.names, counts.values(), strict=True):
        tell(f"{name}: {amount(count)}")
    tell(f"Left out: {amount(unlabelled)} unlabelled, {amount(conflicting)} conflicting.")
    if intervals.points:
        tell(f"Left out: {intervals.points} point events.")
    if labelling.strangers:
        tell(f"warning: there are labels but no samples for {', '.join(labelling.strangers)}")
    if agreement.max() > max(CLEARLY_BETTER * agreement[len(agreement) // 2], 0.05):
        best_s = offset + TRIED_MS[agreement.argmax()] / 1000
        tell(f"warning: the labels fit the movement better with --offset {best_s:g}; see --plot")
