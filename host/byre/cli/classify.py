"""`byre classify`: the activity in each window of a recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUT, refuse_overwriting, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    from byre.files.writing import Columns


@click.command("classify")
@click.argument("file", type=INPUT_FILE)
@click.option("--model", "model_file", type=INPUT_FILE, help="From `byre train`.")
@OUT
@recording_options
def classify(file: Path, model_file: Path | None, out: Path | None, options: ReadOptions) -> None:
    """Name the activity in each window of a recording.

    FILE holds samples (time, x, y, z) or is a manifest. The result is animal, start, label and
    probability. Without a model the labels are a sow's five types, for every two minutes.
    """
    from byre.activity.classify import classify_samples
    from byre.activity.model import load_model
    from byre.files.writing import repeated, time_column, write_pieces
    from byre.sow.activity_types import classify_types

    refuse_overwriting([file, model_file], out)
    model = load_model(model_file) if model_file else None
    recording = read_and_tell(file, options, labels=False)
    if not recording.samples:
        raise ByreError(f"{file}: holds no samples; classifying needs the columns x, y and z")
    if not model:
        tell("No --model, so these are the five types, which are unchecked on real sows.")

    def pieces() -> "Iterator[Columns]":
        for animal, samples in recording.samples.items():
            found = classify_samples(samples, model) if model else classify_types(samples)
            yield {
                "animal": repeated(animal, len(found.label)),
                "start": time_column(found.start_ms, options.zone),
                "label": found.label,
                "probability": found.probability.round(4),
            }

    write_pieces(out, pieces())
