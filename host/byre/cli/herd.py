"""`byre herd`: the herd book."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.cli.herd_report import report
from byre.cli.reading import table_options, tell_accounts
from byre.cli.site import INPUT_FILE, OUTPUT_FILE, open_site, print_table, tell
from byre.errors import ByreError
from byre.files.options import ReadOptions, parse_pairs
from byre.herd.words import LINES, details
from byre.times import iso, to_local, wall_clock_ms

if TYPE_CHECKING:
    from byre.herd.entries import Outcome
    from byre.store.database import Database

Command = Callable[..., None]

EVENTS = [kind.replace("_", "-") for kind in LINES]
AT = click.option(
    "--at", default="", metavar="TIME", help="A date or time, such as 2027-03-14. [default: now]"
)
YES = click.option("--yes", "confirm", is_flag=True, help="Also do what needs confirming.")
HOW_TO_CONFIRM = "If that is right, give the command again with --yes."


def event_contents(command: Command) -> Command:
    for option in (
        click.option("--note", default="", metavar="TEXT"),
        click.option("--piglets", type=int, help="How many were weaned, died or were fostered."),
        click.option("--stillborn", type=int),
        click.option("--born-alive", type=int),
        click.option("--parity", type=int, help="Of a farrowing: which litter of hers this is."),
    ):
        command = option(command)
    return command


def chooses_sows(command: Command) -> Command:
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
        sow, due_ms, outlook = status.sow, status.due_ms, status.outlook.replace("_", " ")
        if status.begun:
            outlook = "begun"
        elif status.forecast:
            outlook = spoken_chance(status.forecast.chance_24h or 0)
        due = due_ms and to_local(due_ms, settings.zone).date()
        tag = status.tag and node_name(db, status.tag)
        rows.append((sow.name, sow.room, sow.pen, sow.batch, tag, due, outlook))
    if rows:
        print_table(["sow", "room", "pen", "batch", "tag", "due", "farrows in 24 h"], rows)
    else:
        tell("The herd book is empty: `byre herd add` or `byre herd import`.")


herd.add_command(report)


@herd.command()
@chooses_sows
@click.option("--room")
@click.option("--pen")
@click.option("--batch")
@click.option("--due", default="", metavar="DATE")
@YES
def add(
    sows: tuple[str, ...], in_room: str, in_batch: str, due: str, confirm: bool, **place: str | None
) -> None:
    """Add sows, or move them to another room, pen or batch.

    The number of a sow who has died or been culled goes to a new sow.
    """
    from byre.herd.entries import add_sows

    db, settings = open_site()
    names, where = (
        _chosen(db, sows, in_room, in_batch),
        [place[k] for k in ("room", "pen", "batch")],
    )
    with _asking():
        _report(add_sows(db, settings, names, where, wall_clock_ms(), due, confirm))


@herd.command()
@click.argument("sow")
def remove(sow: str) -> None:
    """Take a mistyped sow out of the book. One with a history is recorded as culled instead."""
    from byre.herd.entries import remove_mistyped

    _report(remove_mistyped(*open_site(), sow, wall_clock_ms()))


@herd.command()
@click.argument("sow")
@click.argument("number")
def rename(sow: str, number: str) -> None:
    """Give a sow another ear number. Her entries, data and alarms stay hers."""
    from byre.herd.entries import renumber

    _report(renumber(*open_site(), sow, number, wall_clock_ms()))


@herd.command()
@click.argument("event", type=click.Choice(EVENTS))
@chooses_sows
@AT
@event_contents
@YES
def record(
    event: str, sows: tuple[str, ...], in_room: str, in_batch: str, at: str, **rest: Any
) -> None:
    """Record an event, or correct it by recording it again.

    An entry that does not fit her life cycle, ends her watch or replaces an old record needs --yes.

    \b
    byre herd record due 101 102 --at 2027-03-14
    byre herd record farrowed 101 --at 2027-03-14T03:20 --born-alive 15
    byre herd record piglets-died 101 --piglets 2 --note crushed
    byre herd record weaned --in-room 2
    """
    from byre.herd.entries import enter_event

    db, settings = open_site()
    kind: Any = event.replace("-", "_")
    names, group = _chosen(db, sows, in_room, in_batch), bool(in_room or in_batch)
    with _asking():
        _report(enter_event(db, settings, names, kind, at, wall_clock_ms(), group=group, **rest))


@herd.command()
@click.argument("entry", type=click.IntRange(1))
@click.option("--at", default="", metavar="TIME", help="Its right date or time.")
@event_contents
@click.option("--remove", is_flag=True, help="Take the entry out of the book.")
@YES
def edit(entry: int, at: str, remove: bool, **rest: Any) -> None:
    """Change one entry, by the id that `byre herd show` gives it."""
    from byre.herd.entries import edit_event
    from byre.herd.undoing import undo_entry

    with _asking():
        if remove:
            _report(undo_entry(*open_site(), entry, wall_clock_ms(), remove=True))
        else:
            _report(edit_event(*open_site(), entry, at, wall_clock_ms(), **rest))


@herd.command()
@click.argument("event", type=click.Choice([*EVENTS, "tag"]), required=False)
@chooses_sows
@click.option("--change", type=click.IntRange(1, 2**62), help="An id from `byre herd changes`.")
def undo(
    event: str | None, sows: tuple[str, ...], in_room: str, in_batch: str, change: int | None
) -> None:
    """Undo the last change: an entry, a batch or an import.

    With an EVENT and sows, take back the last entry of that kind for each.
    """
    from byre.herd.undoing import undo_change, undo_entries

    db, settings = open_site()
    if (event and change) or (not event and (in_room or in_batch)):
        raise ByreError("give either an event and its sows, or a change")
    if event:
        kind: Any = None if event == "tag" else event.replace("-", "_")
        names = _chosen(db, sows, in_room, in_batch)
        _report(undo_entries(db, settings, names, kind, wall_clock_ms()))
    else:
        _report(undo_change(db, settings, change, wall_clock_ms()))


@herd.command()
@click.option("--last", type=click.IntRange(1, 10**6), default=20, show_default=True)
def changes(last: int) -> None:
    """The changes that can be undone, newest first."""
    from byre.store.changes import recent

    db, settings = open_site()
    made = recent(db, last)
    rows = [(each.id, iso(each.time_ms // 1000 * 1000, settings.zone), each.title) for each in made]
    print_table(["change", "time", "what"], rows)


@herd.command()
@click.argument("pairs", nargs=-1, required=True, metavar="TAG SOW [TAG SOW]...")
@AT
@click.option("--instead", is_flag=True, help="The tag was entered for the wrong sow: it is hers.")
@YES
def assign(pairs: tuple[str, ...], at: str, **how: bool) -> None:
    """Put tags on sows. With --at in the past, the data since then becomes hers."""
    from byre.herd.tagging import assign_tags

    if len(pairs) % 2:
        raise ByreError("name a tag and then its sow, for each pair")
    chosen = list(zip(pairs[::2], pairs[1::2], strict=True))
    db, settings = open_site()
    with _asking():
        _report(assign_tags(db, settings, chosen, at, wall_clock_ms(), **how))


@herd.command()
@chooses_sows
@AT
@YES
def unassign(sows: tuple[str, ...], in_room: str, in_batch: str, at: str, confirm: bool) -> None:
    """Take the tags off these sows. Weaning, death and culling do so by themselves."""
    from byre.herd.tagging import take_tags_off

    db, settings = open_site()
    names, group = _chosen(db, sows, in_room, in_batch), bool(in_room or in_batch)
    with _asking():
        _report(
            take_tags_off(db, settings, names, at, wall_clock_ms(), confirm=confirm, group=group)
        )


@herd.command()
@click.argument("sow")
def show(sow: str) -> None:
    """One sow's events, tags and alarms."""
    from byre.kinds import KINDS
    from byre.store import alarms, tags
    from byre.store import herd as book
    from byre.store.subjects import node_name

    db, settings = open_site()
    book.follow_zone(db, settings.zone)
    her, zone = book.get_sow(db, sow), settings.zone
    lines = []
    for tag in tags.of_sow(db, her.name):
        lines.append((tag.start_ms, f"tag {node_name(db, tag.node)} on"))
        lines += [(tag.end_ms, f"tag {node_name(db, tag.node)} off")] if tag.end_ms else []
    for logged in alarms.of_subject(db, "sow", her.name):
        title, state = KINDS[logged.alarm.kind].title, logged.state(wall_clock_ms())
        lines.append((logged.alarm.time_ms, f"alarm: {title} ({state})"))
    rows = [(ms, iso(ms, zone), text, "") for ms, text in lines]
    for event in book.events_of(db, her.name):
        text = ", ".join([event.kind.replace("_", " "), *details(event)])
        rows.append(
            (event.time_ms, str(event.day or iso(event.time_ms, zone)), text, str(event.id))
        )
    print_table(["time", her.label, "entry"], [row[1:] for row in sorted(rows)])


@herd.command("import")
@click.argument("file", type=INPUT_FILE)
@table_options
@click.option("--dry-run", is_flag=True, help="Say what would change, and store nothing.")
@click.option("--events", multiple=True, metavar="EVENT=WORD,...", help="What a list calls them.")
@YES
def import_(file: Path, options: ReadOptions, events: tuple[str, ...], **how: Any) -> None:
    """Enter a CSV or Excel table: a row for each sow and cycle, or for each event."""
    from byre.transfer.herd_book import import_herd
    from byre.transfer.mappings import remembered_columns

    db, words = open_site()[0], parse_pairs("--events", events)
    with _asking(), remembered_columns(db, options, dry_run=how["dry_run"]) as own:
        imported = import_herd(db, file, own, wall_clock_ms(), event_words=words, **how)
    tell_accounts(options)
    tell("\n".join(imported.lines() + [HOW_TO_CONFIRM] * bool(imported.held)))


@herd.command()
@click.argument("file", type=OUTPUT_FILE, required=False)
def export(file: Path | None) -> None:
    """Write the book to a .csv or .xlsx file, or to standard output."""
    from byre.files.writing import write_table
    from byre.transfer.herd_export import herd_columns

    db, settings = open_site()
    write_table(file, herd_columns(db, settings.zone))


@contextmanager
def _asking() -> Iterator[None]:
    from byre.herd.entries import Unconfirmed

    try:
        yield
    except Unconfirmed as error:
        raise ByreError(f"{error}\n{HOW_TO_CONFIRM}") from None


def _report(outcome: "Outcome") -> None:
    how = ["If that is right, name those sows and add --yes."] * bool(outcome.held)
    tell("\n".join([outcome.message, *outcome.warnings, *how]))


def _chosen(
    db: "Database", sows: tuple[str, ...], room: str | None, batch: str | None
) -> list[str]:
    from byre.herd.identity import typed_names
    from byre.store import herd as book

    names = [(book.find_sow(db, name) or book.Sow(name)).name for name in typed_names(db, sows)]
    if room or batch:
        herd = book.list_sows(db)
        names += [s.name for s in herd if room in (None, s.room) and batch in (None, s.batch)]
    if not names:
        raise ByreError("no sow is chosen; name some, or a room or batch that holds some")
    return list(dict.fromkeys(names))
