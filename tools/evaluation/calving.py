"""`byre monitor --events` on real cows before calving, with one column and with several."""

import io
import tempfile
from pathlib import Path

import polars as pl
from click.testing import CliRunner

from byre.cli.main import main as byre

BOUTS = "--column lyingbouts --side high"
OTHERS = "--column totalsteps --side high --column hourslying --side low"
RUMINATION = "--column rumination --side low"
RHYTHM = "--borrow --season 12 --harmonics 2"
SETTINGS = {
    "lying bouts, defaults": "--column lyingbouts",
    "lying bouts, high side": BOUTS,
    "lying bouts, high side, borrowed start": f"{BOUTS} --borrow",
    "rumination, with rhythm": f"{RUMINATION} {RHYTHM}",
    "lying bouts and rumination, with rhythm": f"{BOUTS} {RUMINATION} {RHYTHM}",
    "all four columns, with rhythm": f"{BOUTS} {OTHERS} {RUMINATION} {RHYTHM}",
}
OWN_LIMIT, FEW_FALSE = 5, 10  # the default limit's row of the scores; per 100 animal-days


def main(data: Path) -> None:
    folder = data / "calving"
    print(
        "Calvings with an alarm in the 24 h before, median lead, false alarms per 100 days (real)"
    )
    print(f"{'':42}{'at the default limit':30}at the best with up to {FEW_FALSE} false")
    for name, options in SETTINGS.items():
        _show(name, folder / "activity.csv", folder, options)
    # Every record ends at a calving, so a chart that merely builds up with time would score too.
    cows = pl.read_csv(folder / "activity.csv")
    shuffled = cows.with_columns(pl.col("lyingbouts").shuffle(seed=0).over("animal"))
    with tempfile.TemporaryDirectory() as scratch:
        shuffled.write_csv(path := Path(scratch, "shuffled.csv"))
        _show("control: each cow's lying bouts shuffled", path, folder, f"{BOUTS} --borrow")


def _show(name: str, table: Path, folder: Path, options: str) -> None:
    arguments = ["monitor", str(table), "--events", str(folder / "events.csv"), "--zone", "UTC"]
    done = CliRunner().invoke(byre, [*arguments, *options.split()], catch_exceptions=False)
    scores = pl.read_csv(io.StringIO(done.stdout))
    best = scores.filter(pl.col("false_per_100_days") <= FEW_FALSE).row(0, named=True)
    cells = (
        f"{row['found']:2} of {row['events']}, {row['median_lead_hours'] or 0:4.1f} h, "
        f"{row['false_per_100_days']:4.1f}"
        for row in (scores.row(OWN_LIMIT, named=True), best)
    )
    print(f"{name:42}" + "".join(f"{cell:30}" for cell in cells))
