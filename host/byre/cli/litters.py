"""`byre litters`: litter size from the herd's own records, and which sows to replace."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.lean import run_lean
from byre.cli.reading import table_options
from byre.cli.site import (
    INPUT_FILE,
    JSON_OBJECT,
    OUT,
    OUTPUT_FILE,
    open_site,
    print_table,
    refuse_overwriting,
    site_settings,
    tell,
)
from byre.errors import ByreError
from byre.files.options import ReadOptions

if TYPE_CHECKING:
    from byre.litters.history import Litters
    from byre.litters.model import LitterModel

# Our choice: with fewer litters the defaults weigh about as much as the records.
FEW_LITTERS = 200

RECORDS = click.argument("file", type=INPUT_FILE, required=False)
MODEL = click.option(
    "--model", "saved", type=INPUT_FILE, help="From `fit --out`. [default: fit to these records]"
)


@click.group("litters")
def litters_group() -> None:
    """Predict litter sizes, and rank sows for keeping or culling.

    Each command reads FILE, with one row a litter and the columns sow, parity and born alive
    (farm and date farrowed are used if there). Without FILE it reads the herd book.
    """
    run_lean()


@litters_group.command()
@RECORDS
@click.option("--out", type=OUTPUT_FILE, help="Save the model as JSON, for --model.")
@JSON_OBJECT
@table_options
def fit(file: Path | None, out: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Show the parity curve, the variances and the farm effects."""
    import msgspec

    from byre.files.writing import replacing
    from byre.litters.reports import fit_tables

    refuse_overwriting([file], out)
    _, model = _load(file, None, options)
    if out:
        with replacing(out) as saved:
            saved.write(msgspec.json.encode(model))
    if as_json:
        click.echo(msgspec.json.encode(model))
        return
    for index, table in enumerate(fit_tables(model)):
        click.echo("\n" if index else "", nl=False)
        print_table(*table)


@litters_group.command()
@RECORDS
@click.option("--memory", type=click.IntRange(0), metavar="M", help="Use only her last M litters.")
@MODEL
@OUT
@table_options
def predict(
    file: Path | None,
    memory: int | None,
    saved: Path | None,
    out: Path | None,
    options: ReadOptions,
) -> None:
    """CSV of each sow's next litter: sow,parity,expected,sd.

    A farm column follows if two farms use the same name for a sow.
    """
    from byre.files.writing import write_table
    from byre.litters.reports import prediction_columns

    refuse_overwriting([file, saved], out)
    write_table(out, prediction_columns(*_load(file, saved, options), memory))


@litters_group.command()
@RECORDS
@click.option("--plot", type=OUTPUT_FILE, help="Draw the variances to a .png, .svg or .pdf.")
@MODEL
@JSON_OBJECT
@table_options
def check(
    file: Path | None, plot: Path | None, saved: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """How much history helps, and which states are Markov."""
    import msgspec

    from byre.litters.markov import check_states
    from byre.litters.reports import CHECK_LEGEND, check_table

    checks = check_states(*_load(file, saved, options))
    if plot:
        from byre.litters.chart import plot_variances

        plot_variances(plot, [check.variance for check in checks if check.memory is not None])
    if as_json:
        click.echo(msgspec.json.encode({"states": checks}))
    else:
        print_table(*check_table(checks))
        click.echo(f"\n{CHECK_LEGEND}")


@litters_group.command()
@RECORDS
@click.option("--piglet", type=float, metavar="PRICE", help="Of one more weaned piglet.")
@click.option("--gilt", type=float, metavar="PRICE", help="Of a gilt, ready to serve.")
@click.option("--cull-sow", type=float, metavar="PRICE", help="What a culled sow fetches.")
@click.option("--cycle-cost", type=float, metavar="PRICE", help="Of a sow, weaning to weaning.")
@click.option("--interest", type=float, metavar="SHARE", help="A year, as 0.05.")
@click.option(
    "--memory",
    type=click.IntRange(0),
    metavar="M",
    help="Decide on her last M litters, 0 to 3. [default: her effect, filtered from all]",
)
@click.option("--all", "everyone", is_flag=True, help="List sows that seem to have left, too.")
@MODEL
@OUT
@table_options
def replace(
    file: Path | None,
    memory: int | None,
    everyone: bool,
    saved: Path | None,
    out: Path | None,
    options: ReadOptions,
    **given: float | None,
) -> None:
    """CSV of sows by value over a gilt, first to cull first.

    Prices that are not given come from [prices] in the settings.
    """
    import msgspec

    from byre.files.writing import write_table
    from byre.litters.ranking import rank
    from byre.litters.replacement import solve
    from byre.litters.reports import describe_policy, describe_prices, ranking_columns
    from byre.settings.sections import Prices

    refuse_overwriting([file, saved], out)
    changes = {name: value for name, value in given.items() if value is not None}
    try:
        prices = msgspec.convert(msgspec.to_builtins(site_settings().prices) | changes, Prices)
    except msgspec.ValidationError as error:
        raise ByreError(f"a price is out of range: {error}") from None
    litters, model = _load(file, saved, options)
    policies = {farm: solve(model, farm, prices, memory) for farm in litters.farms}
    tell(describe_prices(prices))
    for farm, policy in policies.items():
        tell(describe_policy(farm, policy))
    if not everyone and (absent := int((~litters.gone & ~litters.present).sum())):
        tell(f"Left out {absent:,} sows that are long overdue and seem to have left; see --all.")
    ranked = rank(litters, model, policies, ~litters.gone if everyone else litters.present)
    write_table(out, ranking_columns(ranked, with_farm=len(litters.farms) > 1))


def _load(
    file: Path | None, saved: Path | None, options: ReadOptions
) -> "tuple[Litters, LitterModel]":
    from byre.litters.fit import fit
    from byre.litters.model import decode_model

    litters = _read(file, options)
    if saved:
        model = decode_model(saved.read_bytes(), str(saved))
        if unknown := [farm or "(unnamed)" for farm in litters.farms if farm not in model.farms]:
            tell(f"The model has not seen farm {', '.join(unknown)}: taken as a typical farm.")
        return litters, model
    if litters.count < FEW_LITTERS:
        tell("With so few litters, the model leans on defaults for a prolific herd.")
    return litters, fit(litters)


def _read(file: Path | None, options: ReadOptions) -> "Litters":
    from byre.litters.book import from_herd_book
    from byre.litters.history import collect
    from byre.litters.reports import describe_doubts

    if file:
        from byre.files.litters import read_farrowings

        litters, doubts = collect(read_farrowings(file, options))
    else:
        from byre.store.herd import all_events

        litters, doubts = from_herd_book(all_events(open_site()[0]))
    source = str(file or "The herd book")
    notes = describe_doubts(doubts)
    if not litters.count:
        remedy = "" if file else "; enter farrowings with `byre herd`, or give a FILE"
        causes = "".join(f"; {note}" for note in notes)
        raise ByreError(
            f"{source} has no litter with a parity and a number born alive{causes}{remedy}"
        )
    farms = f" on {len(litters.farms)} farms" if len(litters.farms) > 1 else ""
    tell(f"{source}: {litters.count:,} litters of {len(litters.sows):,} sows{farms}.")
    for note in notes:
        tell(f"{source}: {note}.")
    return litters
