"""The options of every command that reads a file, and the line that says what was taken."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from byre.cli.site import NumberRange, tell
from byre.files.options import (
    DateOrder,
    Decimal,
    Progress,
    ReadOptions,
    Units,
    no_progress,
    parse_pairs,
)

if TYPE_CHECKING:
    from byre.files.recordings import Recording

Command = Callable[..., None]

TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "--zone": {"help": "Zone of times without one, as Europe/Oslo or +01:00. [default: site's]"},
    "--date-order": {
        "type": click.Choice(get_args(DateOrder)),
        "help": "How to read a date such as 01/02/2027.",
    },
    "--decimal": {"type": click.Choice(get_args(Decimal)), "help": "How to read 1,234."},
    "--encoding": {"default": "utf-8", "help": "Of a text file, such as cp1252. [default: utf-8]"},
    "--sheet": {"help": "Of a workbook. [default: the first that fits]"},
    "--columns": {
        "multiple": True,
        "metavar": "NAME=HEADER,...",
        "help": "Which column is time, animal, x, sow, served and so on, or ignore.",
    },
    "--only": {"multiple": True, "metavar": "HEADER=VALUE", "help": "Take only such rows."},
    "--time-format": {"help": "Of times, as '%d. %b %y' or pig:1971-09-27; or a unit, as ms."},
}
RECORDING_OPTIONS: dict[str, dict[str, Any]] = {
    "--units": {"type": click.Choice(get_args(Units)), "help": "Of x, y and z."},
    "--counts-per-g": {"type": NumberRange(1e-6, 1e9), "metavar": "N", "help": "For raw counts."},
    "--zero-count": {"type": NumberRange(-1e9, 1e9), "metavar": "N", "help": "The count at 0 g."},
    "--rate": {
        "type": NumberRange(0.001, 10_000),
        "metavar": "HZ",
        "help": "Rows a second; replaces the file's own times after the first.",
    },
    "--start": {"metavar": "TIME", "help": "Time of the first row of samples."},
    "--animal": {"help": "Name for a file's one animal, or which of several to take."},
}
PROGRESS_STEPS = 200


def table_options(command: Command) -> Command:
    """Add the options for any table. The command receives them as `options: ReadOptions`."""
    return _with_options(command, TABLE_OPTIONS)


def recording_options(command: Command) -> Command:
    """As `table_options`, with those for recordings too."""
    return _with_options(command, TABLE_OPTIONS | RECORDING_OPTIONS)


def read_and_tell(
    path: Path, options: ReadOptions, *, labels: bool = True, need_gravity: bool = False
) -> "Recording":
    """Read samples, shares or a manifest, and say on standard error how they were taken."""
    from byre.files.recordings import read_recording

    with progress_bar(f"Reading {path.name}") as progress:
        recording = read_recording(
            path, options, labels=labels, need_gravity=need_gravity, progress=progress
        )
    tell_accounts(options)
    return recording


def tell_accounts(options: ReadOptions) -> None:
    """Say how each table so far was read. What is not told earlier is told as the command ends."""
    for account in (options.accounts or {}).values():
        for note in [] if account.told else account.notes():
            tell(note)
        account.told = True


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on a terminal. It appears with the first report of unfinished work."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    bar = click.progressbar(length=PROGRESS_STEPS, label=label, file=sys.stderr)

    def show(share: float) -> None:
        if bar.pos or share < 1:
            bar.update(max(round(share * PROGRESS_STEPS), 1) - bar.pos)

    try:
        yield show
    finally:
        if bar.pos:
            bar.render_finish()


def _with_options(command: Command, table: dict[str, dict[str, Any]]) -> Command:
    @functools.wraps(command)
    def run(*arguments: Any, **values: Any) -> None:
        names = [flag[2:].replace("-", "_") for flag in table]
        given = {name: value for name in names if (value := values.pop(name)) is not None}
        options = _read_options(given)
        command(*arguments, options=options, **values)
        tell_accounts(options)
        if options.columns or options.only:
            from byre.files.tables import refuse_unfollowed

            refuse_unfollowed(options, list((options.accounts or {}).values()))

    for flag, settings in reversed(table.items()):
        click.option(flag, **settings)(run)
    return run


def _read_options(given: dict[str, Any]) -> ReadOptions:
    from byre.transfer.read_options import read_options

    given |= {name: parse_pairs(f"--{name}", given[name]) for name in ("columns", "only")}
    return read_options(other_files=_input_parameters() > 1, **given)


def _input_parameters() -> int:
    """How many kinds of file the command was given to read."""
    context = click.get_current_context()
    inputs = [each for each in context.command.params if getattr(each.type, "exists", False)]
    return sum(bool(context.params.get(each.name or "")) for each in inputs)
