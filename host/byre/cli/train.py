"""`byre train`: learn activity types from labelled samples, and say how well that went."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.cli.reading import progress_bar, read_and_tell, recording_options
from byre.cli.site import (
    INPUT_FILE,
    OUTPUT_FILE,
    print_table,
    refuse_overwriting,
    tell,
    telling_api_log,
)
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    from byre.activity.model import Method
    from byre.api import Report


@click.command("train")
@click.argument("files", type=INPUT_FILE, nargs=-1, required=True, metavar="FILE...")
@click.option("--out", type=OUTPUT_FILE, required=True, help="The model file to write.")
@click.option("--window", default=10.0, metavar="SECONDS", show_default=True, help="From 2 to 600.")
@click.option(
    "--method",
    type=click.Choice(["combined", "mpkf"]),
    default="combined",
    show_default=True,
    help="mpkf is the published filter bank alone, which a node can run.",
)
@click.option(
    "--report",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the scores, the confusion matrix, the predictions and the settings.",
)
@click.option("--no-scores", is_flag=True, help="Save the time of scoring on left-out animals.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@recording_options
def train(
    files: tuple[Path, ...],
    out: Path,
    window: float,
    method: "Method",
    report: Path | None,
    no_scores: bool,
    seed: int,
    options: ReadOptions,
) -> None:
    """Learn activity types from labelled samples.

    Each FILE holds time, x, y, z and label, and optionally animal, or is a manifest of such files.
    Prints the accuracy on each animal when it is left out of the training.
    """
    from byre import api
    from byre.api.reading import Loaded
    from byre.api.training import check_window

    check_window(window)
    if report and no_scores:
        raise click.UsageError("--report needs the scores that --no-scores leaves out")
    refuse_overwriting(files, out)

    recordings = [
        Loaded(read_and_tell(path, options, need_gravity=True), options.zone) for path in files
    ]
    with telling_api_log():
        model = api.train(recordings, window=window, method=method, seed=seed)
    api.save_model(model, out)
    tell(f"Wrote {out}, with the labels {', '.join(model.labels)}.")
    if no_scores:
        return

    with progress_bar("Scoring on left-out animals") as progress:
        found = api.score(recordings, window=window, method=method, seed=seed, progress=progress)
    if found is None:
        tell("No scores: whatever is left out, the rest has only one label.")
        return
    if found.run["left_out"] != "animal":
        tell("With one animal, stretches of time are left out. Expect less on other animals.")
    _print_scores(found)
    if report:
        found.run["files"] = list(map(str, files))
        found.save(report)
        tell(f"Wrote the report to {report}.")


def _print_scores(report: "Report") -> None:
    def shown(row: dict[str, Any], name: str) -> str:
        value, low, high = row[name], row.get(f"{name}_low95"), row.get(f"{name}_high95")
        interval = "" if low is None else f" ({low:.3f} to {high:.3f})"
        return "" if value is None else f"{value:.3f}{interval}"

    animals = report.scores.rows(named=True)
    has_intervals = animals[-1]["accuracy_low95"] is not None
    remark = "95% interval over animals" if has_intervals else "too few animals for an interval"
    click.echo(f"With each {report.run['left_out']} left out of the training ({remark}):")
    names = "accuracy", "macro_f1", "majority_accuracy"
    print_table(
        ("animal", "windows", "accuracy", "macro-F1", "always the commonest label"),
        ((row["animal"], row["windows"], *(shown(row, name) for name in names)) for row in animals),
    )
    click.echo()
    _, _, *names_by_label = report.labels.columns
    print_table(
        [name.replace("_", " ") for name in report.labels.columns],
        (
            (row["label"], row["windows"], *(shown(row, name) for name in names_by_label))
            for row in report.labels.rows(named=True)
        ),
    )
    click.echo()
    labels, confusion = report.matrix()
    rows = zip(labels, confusion.tolist(), strict=True)
    print_table(("true \\ predicted", *labels), ((label, *row) for label, row in rows if any(row)))
