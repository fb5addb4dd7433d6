"""`byre train`: learn activity types from labelled samples, and say how well that went."""

import json
from collections import defaultdict
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.cli.reading import progress_bar, read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, OUTPUT_FILE, print_table, refuse_overwriting, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    from byre.activity.accuracy import LeftOut
    from byre.activity.model import ActivityModel, Method
    from byre.activity.train import Examples
    from byre.records import Samples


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
    help="A folder for the left-out predictions, confusion matrices, scores and settings.",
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
    import msgspec

    from byre.activity.accuracy import leave_out
    from byre.activity.model import LONGEST_WINDOW_S, SHORTEST_WINDOW_S
    from byre.activity.train import fit_model, gather
    from byre.files.writing import replacing

    if not SHORTEST_WINDOW_S <= window <= LONGEST_WINDOW_S or window * 4 % 1:
        raise ByreError(
            f"--window {window:g}: give {SHORTEST_WINDOW_S} to {LONGEST_WINDOW_S} seconds, "
            "in steps of 0.25"
        )
    if report and no_scores:
        raise click.UsageError("--report needs the scores that --no-scores leaves out")
    refuse_overwriting(files, out)

    window_ms = round(window * 1000)
    examples, others = gather(_read(files, options), window_ms)
    tell(
        f"{len(examples.label):,} windows of {window:g} s to learn from; {others:,} more were "
        "unlabelled, mixed or less than half there."
    )
    model = fit_model(examples, method, window_ms, seed)
    if method == "mpkf":
        model = _checked(model, examples)
    with replacing(out) as file:
        file.write(msgspec.json.encode(model))
    tell(f"Wrote {out}, with the labels {', '.join(model.labels)}.")
    if no_scores:
        return

    with progress_bar("Scoring on left-out animals") as progress:
        left_out = leave_out(examples, method, window_ms, seed, progress)
    if left_out is None:
        tell("No scores: whatever is left out, the rest has only one label.")
        return
    unit = "animal" if len(set(examples.animal)) > 1 else "stretch of time"
    if unit != "animal":
        tell("With one animal, stretches of time are left out. Expect less on other animals.")
    scores = _score_table(left_out, seed)
    _print_scores(scores, left_out, unit)
    if report:
        run = {"files": list(map(str, files)), "left_out": unit, "window_s": window}
        run |= {"method": method, "seed": seed, "byre_version": model.byre_version}
        _write_report(report, left_out, scores, run, options.zone)


def _read(files: tuple[Path, ...], options: ReadOptions) -> "dict[str, Samples]":
    from byre.files.manifest import join_samples

    parts: defaultdict[str, list[Samples]] = defaultdict(list)
    for path in files:
        recording = read_and_tell(path, options)
        if all(samples.labels is None for samples in recording.samples.values()):
            raise ByreError(
                f"{path}: training needs the columns x, y, z and label; `byre label` adds labels"
            )
        for animal, samples in recording.samples.items():
            parts[animal].append(samples)
    return {animal: join_samples(parts[animal]) for animal in sorted(parts)}


def _checked(model: "ActivityModel", examples: "Examples") -> "ActivityModel":
    from byre.activity.train import with_integer_check

    try:
        model = with_integer_check(model, examples)
    except ByreError as error:
        tell(f"This model is for the host only: {error}.")
    if check := model.integer_check:
        tell(
            f"In integers the bank is within {check.max_state_error_mg:.3f} milli-g and agrees on "
            f"{check.class_agreement:.1%} of the windows: "
            + ("fit for a node." if model.fit_for_node else "NOT fit for a node.")
        )
    return model


def _score_table(left_out: "LeftOut", seed: int) -> dict[str, list[Any]]:
    """A row for each animal, then one for all, which alone has intervals."""
    from byre.activity.accuracy import score_intervals, scores

    animals, _, confusions = left_out.confusions()
    matrices = [*confusions, confusions.sum(axis=0)]
    table: dict[str, list[Any]] = {
        "animal": [*animals, "(all)"],
        "windows": [int(matrix.sum()) for matrix in matrices],
    }
    intervals = score_intervals(confusions, seed).round(3).tolist()
    for column, name in enumerate(("accuracy", "macro_f1")):
        table[name] = [round(float(scores(matrix)[column]), 3) for matrix in matrices]
        for end, value in zip(("low95", "high95"), intervals[column], strict=True):
            table[f"{name}_{end}"] = [None] * len(animals) + [value if len(animals) > 1 else None]
    return table


def _print_scores(scores: dict[str, list[Any]], left_out: "LeftOut", unit: str) -> None:
    def shown(name: str, row: int) -> str:
        low, high = scores[f"{name}_low95"][row], scores[f"{name}_high95"][row]
        return f"{scores[name][row]:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")

    click.echo(f"With each {unit} left out of the training (95% interval over animals):")
    print_table(
        ("animal", "windows", "accuracy", "macro-F1"),
        (
            (animal, scores["windows"][row], shown("accuracy", row), shown("macro_f1", row))
            for row, animal in enumerate(scores["animal"])
        ),
    )
    _, labels, confusions = left_out.confusions()
    click.echo()
    rows = zip(labels, confusions.sum(axis=0).tolist(), strict=True)
    print_table(("true \\ predicted", *labels), ((label, *row) for label, row in rows if any(row)))


def _write_report(
    folder: Path,
    left_out: "LeftOut",
    scores: dict[str, list[Any]],
    run: dict[str, Any],
    zone: tzinfo,
) -> None:
    from itertools import product

    from byre.files.writing import Columns, time_column, write_table

    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "scores.csv", scores)
    predictions: Columns = {
        "animal": left_out.examples.animal,
        "start": time_column(left_out.examples.start_ms, zone),
        "true": left_out.examples.label,
        "predicted": left_out.predicted,
        "probability": left_out.probability.round(4),
    }
    write_table(folder / "predictions.csv", predictions)
    animals, labels, confusions = left_out.confusions()
    keys = zip(*product(animals, labels, labels), strict=True)
    cells = dict(zip(("animal", "true", "predicted"), map(list, keys), strict=True))
    write_table(folder / "confusion.csv", {**cells, "windows": confusions.ravel()})
    (folder / "run.json").write_text(json.dumps(run, indent=2) + "\n", "utf-8")
    tell(f"Wrote the report to {folder}.")
