"""`byre herd`: the herd book."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.cli.reading import table_options
from byre.cli.site import INPUT_FILE, OUTPUT_FILE, open_site, print_table, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.times import iso, to_local, wall_clock_ms

if TYPE_CHECKING:
    from byre.store.database import Database

EVENTS = click.Choice(["served", "due", "moved-in", "farrowed", "weaned", "died", "culled"])
AT = click.option(
    "--at", default="", metavar="TIME", help="A date or time, such as 2027-03-14. [default: now]"
)


def chooses_sows(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--in-room", metavar="ROOM", help="Every sow in this room.")(command)
    command = click.option("--in-batch", metavar="BATCH", help="Every sow of this batch.")(command)
    return click.argument("sows", nargs=-1)(command)


@click.group(invoke_without_command=True)
@click.pass_context
def herd(context: click.Context) -> None:
    """The herd book: sows, their tags, dates and forecasts."""
    if context.invoked_subcommand:
        return
    from byre.herd.status import herd_statuses, spoken_chance
    from byre.store.subjects import node_name

    db, settings = open_site()
    rows = []
    for status in herd_statuses(db, settings, wall_clock_ms()):
        sow, due_ms, outlook = status.sow, status.stage.due_ms, status.outlook.replace("_", " ")
        if status.forecast:
            outlook = spoken_chance(status.forecast.chance_24h or 0)
        due = due_ms and to_local(due_ms, settings.zone).date()
        tag = status.tag and node_name(db, status.tag)
        rows.append((sow.name, sow.room, sow.pen, sow.batch, tag, due, outlook))
    if rows:
        print_table(["sow", "room", "pen", "batch", "tag", "due", "farrows in 24 h"], rows)
    else:
        tell("The herd book is empty: `byre herd add` or `byre herd import`.")


@herd.command()
@chooses_sows
@click.option("--room")
@click.option("--pen")
@click.option("--batch")
def add(sows: tuple[str, ...], in_room: str, in_batch: str, **place: str | None) -> None:
    """Add sows, or move them to another room, pen or batch."""
    from byre.herd.entries import place_sows

    db, _ = open_site()
    names = _chosen(db, sows, in_room, in_batch)
    place_sows(db, names, place["room"], place["pen"], place["batch"])


@herd.command()
@click.argument("sow")
def remove(sow: str) -> None:
    """Take a mistyped sow out of the book. One with a history is recorded as culled instead."""
    from byre.store.removal import remove_sow

    remove_sow(open_site()[0], sow)


@herd.command()
@click.argument("event", type=EVENTS)
@chooses_sows
@AT
@click.option("--parity", type=int, help="Of a farrowing: which litter of hers this is.")
@click.option("--born-alive", type=int)
@click.option("--stillborn", type=int)
def record(
    event: str, sows: tuple[str, ...], in_room: str, in_batch: str, at: str, **litter: int
) -> None:
    """Record an event, or correct it by recording it again.

    \b
    byre herd record due 101 102 --at 2027-03-14
    byre herd record farrowed 101 --at 2027-03-14T03:20 --born-alive 15
    byre herd record weaned --in-room 2
    """
    from byre.herd.entries import enter_event, may_be_weaned

    db, settings = open_site()
    kind: Any = event.replace("-", "_")
    names, now_ms = _chosen(db, sows, in_room, in_batch), wall_clock_ms()
    if kind == "weaned" and not sows:
        names = [name for name in names if may_be_weaned(db, settings, name, at, now_ms)]
        if not names:
            raise ByreError("by the book, none of those sows has a litter; name those to wean")
    time_ms = enter_event(db, settings, names, kind, at, now_ms, **litter)
    tell(f"Recorded {event} at {iso(time_ms, settings.zone)} for {', '.join(names)}.")


@herd.command()
@click.argument("event", type=click.Choice([*EVENTS.choices, "tag"]))
@chooses_sows
def undo(event: str, sows: tuple[str, ...], in_room: str, in_batch: str) -> None:
    """Remove each sow's latest entry of this kind."""
    from byre.herd.entries import undo_entry

    db, _ = open_site()
    with db.transaction():
        for name in _chosen(db, sows, in_room, in_batch):
            undo_entry(db, name, event.replace("-", "_"))


@herd.command()
@click.argument("pairs", nargs=-1, required=True, metavar="TAG SOW [TAG SOW]...")
@AT
def assign(pairs: tuple[str, ...], at: str) -> None:
    """Put tags on sows. With --at in the past, the data since then becomes hers."""
    from byre.herd.entries import entry_time
    from byre.herd.tagging import assign_tag

    if len(pairs) % 2:
        raise ByreError("name a tag and then its sow, for each pair")
    db, settings = open_site()
    time_ms, _ = entry_time(settings, at, wall_clock_ms())
    with db.transaction():
        warnings = [
            warning
            for tag, sow in zip(pairs[::2], pairs[1::2], strict=True)
            for warning in assign_tag(db, settings, tag, sow, time_ms, wall_clock_ms())
        ]
    for warning in warnings:
        tell(warning)


@herd.command()
@chooses_sows
@AT
def unassign(sows: tuple[str, ...], in_room: str, in_batch: str, at: str) -> None:
    """Take the tags off these sows. Weaning, death and culling do so by themselves."""
    from byre.herd.entries import take_tags_off

    db, settings = open_site()
    take_tags_off(db, settings, _chosen(db, sows, in_room, in_batch), at, wall_clock_ms())


@herd.command()
@click.argument("sow")
def show(sow: str) -> None:
    """One sow's events, tags and alarms."""
    from byre.herd.entries import litter_words
    from byre.kinds import KINDS
    from byre.store import alarms, tags
    from byre.store import herd as book
    from byre.store.subjects import node_name

    db, settings = open_site()
    her = book.get_sow(db, sow)
    lines = []
    for event in book.events_of(db, her.name):
        words = [event.kind.replace("_", " "), *litter_words(event)]
        lines.append((event.time_ms, ", ".join(words)))
    for tag in tags.of_sow(db, her.name):
        lines.append((tag.start_ms, f"tag {node_name(db, tag.node)} on"))
        lines += [(tag.end_ms, f"tag {node_name(db, tag.node)} off")] if tag.end_ms else []
    for logged in alarms.of_subject(db, "sow", her.name):
        title, state = KINDS[logged.alarm.kind].title, logged.state(wall_clock_ms())
        lines.append((logged.alarm.time_ms, f"alarm: {title} ({state})"))
    print_table(["time", her.label], [(iso(ms, settings.zone), text) for ms, text in sorted(lines)])


@herd.command("import")
@click.argument("file", type=INPUT_FILE)
@table_options
def import_(file: Path, options: ReadOptions) -> None:
    """Enter a CSV or Excel table; `byre herd export` shows the columns."""
    from byre.transfer.herd_book import import_herd

    imported = import_herd(open_site()[0], file, options, wall_clock_ms())
    tell(f"Read {imported}, with times in {options.zone}.")


@herd.command()
@click.argument("file", type=OUTPUT_FILE, required=False)
def export(file: Path | None) -> None:
    """Write the book to a .csv or .xlsx file, or to standard output."""
    from byre.files.writing import write_table
    from byre.transfer.herd_book import herd_columns

    db, settings = open_site()
    write_table(file, herd_columns(db, settings.zone))


def _chosen(
    db: "Database", sows: tuple[str, ...], room: str | None, batch: str | None
) -> list[str]:
    from byre.store import herd as book

    names = [(book.find_sow(db, name) or book.Sow(name)).name for name in sows]
    if room or batch:
        herd = book.list_sows(db)
        names += [s.name for s in herd if room in (None, s.room) and batch in (None, s.batch)]
    if not names:
        raise ByreError("no sow is chosen; name some, or a room or batch that holds some")
    return list(dict.fromkeys(names))
