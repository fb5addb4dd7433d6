"""`byre compress` and `byre decompress`: a table of series as a model and a few of its states."""

from pathlib import Path

import click

from byre.cli.fill import BY, read_and_describe
from byre.cli.lean import run_lean
from byre.cli.reading import table_options
from byre.cli.site import (
    INPUT_FILE,
    OUT,
    OUTPUT_FILE,
    PLOT,
    NumberRange,
    print_table,
    refuse_overwriting,
    tell,
)
from byre.errors import ByreError
from byre.files.options import ReadOptions

PLOTTED_SHARES = (0.25, 0.5, 1, 2, 4)  # of the number of states that are stored


@click.command("compress")
@click.argument("file", type=INPUT_FILE)
@click.option("--out", required=True, type=OUTPUT_FILE, help="Write the compressed file here.")
@click.option(
    "--ratio",
    type=NumberRange(1, 1e6),
    default=10,
    show_default=True,
    help="The table's numbers for each one that is stored.",
)
@click.option(
    "--method",
    type=click.Choice(["hop", "threshold", "optimal"]),
    default="optimal",
    show_default=True,
    help="Store states at even steps, when the error passes a limit, or where they help most.",
)
@click.option("--compare", is_flag=True, help="Print error against size for all three methods.")
@PLOT
@BY
@table_options
def compress(
    file: Path,
    out: Path,
    ratio: float,
    method: str,
    compare: bool,
    plot: Path | None,
    by: str | None,
    options: ReadOptions,
) -> None:
    """Shrink a table of series, with some loss.

    Prints the size and the error. Times and names are kept exactly.
    """
    refuse_overwriting([file], out)
    run_lean()
    from byre.series.compressed import save_compressed
    from byre.statespace.dynammo.compression import BYTES, METHODS, Compressor

    channels = read_and_describe(file, options, by, kept=150)
    sizes = [BYTES * len(one.rows) * len(channels.columns) / ratio for one in channels.series]
    try:
        compressor = Compressor([series.values for series in channels.series], sizes)
    except ByreError as error:
        raise ByreError(f"{file}: {error}") from None
    chosen = compressor.summarise(method)
    written = save_compressed(out, channels, chosen)
    curves = {method: [compressor.measure(chosen)]}
    if compare or plot:
        curves = {name: compressor.curve(name, PLOTTED_SHARES) for name in METHODS}
    rows = [
        (name, size, f"{ratio * sum(sizes) / size:.1f}", f"{rmse:.4g}")
        for name, points in curves.items()
        for size, rmse in points
    ]
    print_table(("method", "bytes", "ratio", "rmse"), rows)
    if sum(each.size for each in chosen) > sum(sizes):
        tell(f"The table is too small for a ratio of {ratio:g}: the model alone takes more room.")
    tell(f"Wrote {written:,} bytes, from {file.stat().st_size:,}: {out}")
    if plot:
        from byre.series.fill_plots import plot_errors

        plot_errors(plot, curves)


@click.command("decompress")
@click.argument("file", type=INPUT_FILE)
@OUT
def decompress(file: Path, out: Path | None) -> None:
    """Turn a compressed file back into a table.

    Cells that were empty come back with the model's value.
    """
    from byre.files.writing import write_table
    from byre.series.compressed import load_compressed
    from byre.series.fill_report import significant

    refuse_overwriting([file], out)
    header, kept, values = load_compressed(file)
    numbers = iter(significant(values, 6).T)
    write_table(out, {name: kept[name] if name in kept else next(numbers) for name in header})
