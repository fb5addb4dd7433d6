"""`byre habits`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.reading import table_options
from byre.cli.site import (
    INPUT_FILE,
    JSON_OBJECT,
    PLOT,
    open_site,
    print_table,
    site_settings,
    tell,
)
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.times import wall_clock_ms

if TYPE_CHECKING:
    from byre.flap.habits import Habits

BAR_WIDTH = 30


@click.command()
@click.argument("file", type=INPUT_FILE, required=False)
@JSON_OBJECT
@PLOT
@click.option("--temperature", type=INPUT_FILE, help="A table with columns time and temperature.")
@click.option("--cat", metavar="NAME", help="One cat of a log that names them.")
@table_options
def habits(
    file: Path | None,
    as_json: bool,
    plot: Path | None,
    temperature: Path | None,
    cat: str | None,
    options: ReadOptions,
) -> None:
    """Show when the cat comes and goes, and what is more than chance.

    FILE is a passage log with the columns time and direction (in or out). Without it the
    site's own passages are used.
    """
    import msgspec

    if cat is not None and not file:
        raise ByreError("two reeds cannot tell cats apart, so --cat needs a log that names them")
    found = _of_file(file, cat, temperature, options) if file else _of_site(temperature, options)
    if temperature and not found.temperatures:
        raise ByreError(f"{temperature} has no temperature for any day with passages")
    if plot:
        from byre.flap.habit_plots import plot_habits

        source = file.name if file else "Simulated cat" if site_settings().simulated else "Habits"
        plot_habits(found, plot, f"{cat or source}: {_extent(found)}")
        tell(f"Wrote {plot}")
    if as_json:
        click.echo(msgspec.json.encode(found))
    else:
        _print_habits(found)


def _of_file(
    file: Path, cat: str | None, temperature: Path | None, options: ReadOptions
) -> "Habits":
    from byre.files.passage_log import read_passage_log, read_temperatures
    from byre.flap.diary import Diary
    from byre.flap.habits import describe_habits

    read = read_passage_log(file, options, cat)
    tell(f"{file.name}: {read.rows} rows, {read.repeats} repeats; hours are in {options.zone}")
    if read.cats > 1:
        tell(f"Counted together: {', '.join(read.names)}. For one's outings, give --cat NAME.")
    diary = Diary(read.log, options.zone)
    return describe_habits(
        diary,
        int(read.log.time_ms[-1]),
        diary.outside() if read.cats == 1 else None,
        read_temperatures(temperature, options) if temperature else read.temperatures,
    )


def _of_site(temperature: Path | None, options: ReadOptions) -> "Habits":
    from byre.monitors.habits import site_habits

    temperatures = None
    if temperature:
        from byre.files.passage_log import read_temperatures

        temperatures = read_temperatures(temperature, options)
    found = site_habits(*open_site(), wall_clock_ms(), None, temperatures)
    if found is None:
        raise ByreError("no passages are stored yet; start `byre run`, or name a passage log")
    return found


def _extent(found: "Habits") -> str:
    return f"{found.passages} passages from {found.first[:10]} to {found.last[:10]}"


def _print_habits(found: "Habits") -> None:
    click.echo(
        f"{_extent(found)}: {found.days_with_data} days with data, {found.days_unknown} without."
    )
    if part_days := sum(not day.whole for day in found.daily):
        click.echo(f"Averages leave out the days that were watched only in part: {part_days}.")
    if found.outings:
        click.echo(
            f"{found.outings} outings; the median lasts {found.median_outing_minutes:.0f} min."
        )
    periods = [found.overall, found.weekdays, found.weekends, *found.seasons, *found.temperatures]
    _print_columns(
        {
            "Period": [period.name for period in periods],
            "Days": [period.days for period in periods],
            "Passages a day": [period.passages_per_day for period in periods],
            "Hours outside": [period.hours_outside_per_day for period in periods],
            "Hesitation s": [period.hesitation_s for period in periods],
            "Open s": [period.open_s for period in periods],
        }
    )
    _print_columns(
        {
            "Hour": [f"{hour:02}" for hour in range(24)],
            "Out": list(found.out_by_hour),
            "In": list(found.in_by_hour),
            "Hesitation s": list(found.hesitation_s_by_hour),
            "Open s": list(found.open_s_by_hour),
            "": ["#" * round(BAR_WIDTH * count / max(found.by_hour)) for count in found.by_hour],
        }
    )
    _print_columns(
        {
            "Question": [each.question for each in found.comparisons],
            "Answer": [each.answer for each in found.comparisons],
            "p": [each.p and f"{each.p:.3f}" for each in found.comparisons],
        }
    )
    click.echo(f"\nDrift alarms: {len(found.drift_alarms)}")
    for alarm in found.drift_alarms:
        click.echo(f"{alarm['time']}  {alarm['reason']}")


def _print_columns(columns: dict[str, list[object]]) -> None:
    """Columns that hold nothing are left out."""
    shown = {
        name: [f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells]
        for name, cells in columns.items()
        if any(cell is not None for cell in cells)
    }
    click.echo()
    print_table(list(shown), zip(*shown.values(), strict=True))
