"""`byre herd report`: how a batch went."""

import json
from datetime import datetime
from pathlib import Path

import click

from byre.cli.site import JSON_OBJECT, OUTPUT_FILE, open_site, print_table
from byre.times import wall_clock_ms

DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.option("--in-batch", "--batch", "batch", default="", metavar="BATCH")
@click.option("--in-room", "--room", "room", default="", metavar="ROOM")
@click.option("--from", "start", type=DAY, metavar="DATE", help="The first day of farrowing.")
@click.option("--to", "end", type=DAY, metavar="DATE", help="[default: the last farrowing]")
@click.option("--out", type=OUTPUT_FILE, help="Write a row for each litter: .csv or .xlsx.")
@JSON_OBJECT
def report(
    batch: str,
    room: str,
    start: datetime | None,
    end: datetime | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Piglets born, lost and weaned, days to service, and how the alarms did.

    Without dates, it is of the four weeks up to the last farrowing.
    """
    from byre.herd.report import COLUMNS, batch_report, report_json

    db, settings = open_site()
    days = (moment.date() if moment else None for moment in (start, end))
    found = batch_report(db, settings, wall_clock_ms(), batch, room, *days)
    rows = [line.cells(settings.zone) for line in found.lines]
    if out:
        from byre.files.writing import write_table

        write_table(out, {name: [row[name] for row in rows] for name in COLUMNS})
    if as_json:
        click.echo(json.dumps(report_json(found, settings.zone)))
        return
    click.echo(f"Litters from {found.first_day} to {found.last_day}: {len(rows):,}.")
    if not rows:
        return
    figures = (
        (
            each.title,
            None if each.mean is None else f"{each.mean:.1f}",
            each.total,
            None if each.share is None else f"{each.share:.1%}",
            each.litters,
        )
        for each in found.figures
    )
    click.echo()
    print_table(("", "a litter", "in all", "share", "litters known"), figures)
    alarms = found.alarms
    click.echo(
        f"\nAlarms, of {alarms.farrowings} watched: {alarms.on_time} in time, "
        f"{alarms.early} over a day early, {alarms.missed} missed."
    )
    if not out:
        click.echo()
        print_table(
            [name.replace("_", " ") for name in COLUMNS], [list(row.values()) for row in rows]
        )
