"""`byre boar`: which sows have begun to linger at the boar."""

from pathlib import Path

import click

from byre.cli.lean import run_lean
from byre.cli.reading import table_options
from byre.cli.site import INPUT_FILE, OUT, refuse_overwriting, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions

START = ("time", "start", "start time", "entry", "from", "timestamp", "datetime", "date")
END = ("end", "end time", "exit", "to")
SECONDS, MINUTES = ("seconds", "duration", "duration s"), ("minutes", "duration min")
DAY_S = 86_400


@click.command("boar")
@click.argument("file", type=INPUT_FILE)
@OUT
@table_options
def boar(file: Path, out: Path | None, options: ReadOptions) -> None:
    """Find heat in visits to the boar (experimental).

    FILE has a row for each visit: animal, time, and one of seconds, minutes or end. The result has
    a row for each lasting rise in a sow's time at the boar.
    """
    run_lean()
    from byre.files.reading import read_table
    from byre.files.tables import ANIMAL
    from byre.files.writing import Columns, time_column, write_table
    from byre.sow.boar import find_heats

    refuse_overwriting([file], out)
    table = read_table(file, options, expect=[ANIMAL, START])
    animals, start_ms = table.names(ANIMAL), table.times(START)
    if not len(table):
        raise ByreError(f"{file}: holds no visits")
    table.refuse(animals == "", ANIMAL, "names no animal")
    length = next(filter(table.has, (MINUTES, END)), SECONDS)
    if length == END:
        seconds = (table.times(END) - start_ms) / 1000
    else:
        in_minutes = "min" in table.header[table.position(length)].lower()
        seconds = table.numbers(length) * (60 if in_minutes else 1)
    table.refuse(~((seconds >= 0) & (seconds <= DAY_S)), length, "gives no visit of 0 to 24 hours")
    table.finish(whose=ANIMAL)

    try:
        heats = find_heats(animals, start_ms, seconds)
    except ByreError as error:
        raise ByreError(f"{file}: {error}") from None
    tell(
        f"{file}: {len(table):,} visits of {len(set(animals))} sows, times in {options.zone}; "
        f"{len(heats)} to check for heat. Experimental: tried on simulated visits only."
    )
    columns: Columns = {
        "animal": [heat.animal for heat in heats],
        "time": time_column([heat.time_ms for heat in heats], options.zone),
        "since": time_column([heat.since_ms for heat in heats], options.zone),
        "chance": [round(heat.chance, 2) for heat in heats],
        "usual_minutes_a_day": [round(heat.usual_s / 60, 1) for heat in heats],
        "minutes_a_day": [round(heat.now_s / 60, 1) for heat in heats],
    }
    write_table(out, columns)
