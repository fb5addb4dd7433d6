"""`byre reanalyse`: a new model over stored data."""

from collections.abc import Iterable
from pathlib import Path

import click

from byre.cli.export import select, selection_options
from byre.cli.reading import progress_bar
from byre.cli.site import INPUT_FILE, OUT, open_site, refuse_overwriting, tell
from byre.errors import ByreError


@click.command("reanalyse")
@click.option("--model", "model_file", type=INPUT_FILE, help="From `byre train`.")
@click.option("--alarms", is_flag=True, help="List the sow alarms that today's settings give.")
@OUT
@selection_options
def reanalyse(
    model_file: Path | None,
    alarms: bool,
    out: Path | None,
    animals: tuple[str, ...],
    start: str | None,
    end: str | None,
) -> None:
    """Classify stored samples again, with a new model.

    Writes animal,start,label,probability,model with times in UTC. Without --model the labels are
    the five built-in types. Stored data and the alarm log stay as they are.
    """
    from byre.activity.model import load_model
    from byre.files.writing import Columns, write_pieces
    from byre.monitors.sows import herd_model
    from byre.store.model_copies import keep_model
    from byre.transfer import reanalysis
    from byre.transfer.export import with_rows
    from byre.transfer.exported_tables import Source

    if alarms and model_file:
        raise ByreError("alarms do not depend on an activity model; give --alarms or --model")
    refuse_overwriting([model_file], out)
    pieces: Iterable[Columns] | None
    db, settings = open_site()
    with progress_bar("Reanalysing") as progress:
        source = Source(db, select(animals, start, end, settings.zone), progress)
        if alarms:
            pieces = list(reanalysis.find_alarms_again(source, herd_model(db), settings)) or None
        elif model_file:
            model = load_model(model_file)
            pieces = with_rows(reanalysis.classify_stored(source, model))
            keep_model(db.home, model, model_file.read_bytes())
        else:
            pieces = with_rows(reanalysis.stored_activity_types(source))
        if pieces is None:
            wanted = "raw samples" if model_file else "data" if alarms else "summaries"
            raise ByreError(f"no {wanted} stored for those animals and times; see `byre import`")
        rows = write_pieces(out, pieces)
    tell(f"Wrote {rows:,} rows{f' to {out}' if out else ''}; times are UTC.")
