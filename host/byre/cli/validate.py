"""`byre validate`: does the node's integer filter bank agree with the float one?"""

import json
from pathlib import Path

import click

from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, JSON_OBJECT, print_table
from byre.errors import ByreError
from byre.files.options import ReadOptions


@click.command("validate")
@click.argument("file", type=INPUT_FILE)
@click.option("--model", "model_path", type=INPUT_FILE, help="From `byre train`.")
@JSON_OBJECT
@recording_options
def validate(file: Path, model_path: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Check a node's integer filters against the float ones.

    Runs both on a recording of acceleration. Without --model, five models are first fitted to
    it, from its quietest windows to its liveliest. Exits with 1 if the check fails.
    """
    from byre.activity.model import load_model
    from byre.activity.validation import validate_recordings
    from byre.statespace import integer_check as limits

    model = load_model(model_path) if model_path else None
    samples = read_and_tell(file, options, labels=False).samples
    if not samples:
        raise ByreError(f"{file} holds activity shares; the filters need x, y and z")
    check = validate_recordings(list(samples.values()), model)
    if as_json:
        click.echo(json.dumps(vars(check) | {"passed": check.passed}))
    else:
        rows = [
            (
                "State error",
                f"{check.max_state_error_mg:.4f} milli-g",
                f"at most {limits.MAX_STATE_ERROR_MG}",
            ),
            (
                "Same class",
                f"{check.class_agreement:.2%} of {check.windows:,} windows",
                f"at least {limits.LEAST_AGREEMENT:.1%}",
            ),
            ("Largest integer", f"{check.max_abs_integer:,}", f"below {limits.SMALL_INT_LIMIT:,}"),
        ]
        print_table(("Passed" if check.passed else "Failed", "Found", "Needed"), rows)
    if not check.passed:
        raise ByreError(f"{file}: the integer bank strays from the float one; keep it off nodes")
