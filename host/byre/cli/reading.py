"""The options of every command that reads a file, and the line that says what was taken."""

import codecs
import functools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from byre.cli.site import NumberRange, site_settings, tell
from byre.errors import ByreError
from byre.files.options import DateOrder, Decimal, Progress, ReadOptions, Units, no_progress
from byre.times import parse_time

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
}
RECORDING_OPTIONS: dict[str, dict[str, Any]] = {
    "--units": {"type": click.Choice(get_args(Units)), "help": "Of x, y and z."},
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


def read_and_tell(path: Path, options: ReadOptions, *, labels: bool = True) -> "Recording":
    """Read samples, shares or a manifest, and say on standard error how they were taken."""
    from byre.files.recordings import read_recording

    with progress_bar(f"Reading {path.name}") as progress:
        recording = read_recording(path, options, labels=labels, progress=progress)
    for note in recording.notes:
        tell(note)
    return recording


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
        given = {flag[2:]: values.pop(flag[2:].replace("-", "_")) for flag in table}
        command(*arguments, options=_read_options(given), **values)

    for flag, settings in reversed(table.items()):
        click.option(flag, **settings)(run)
    return run


def _read_options(given: dict[str, Any]) -> ReadOptions:
    zone = _zone(given["zone"]) if given["zone"] else site_settings().zone
    try:
        codecs.encode("", given["encoding"]).decode(given["encoding"])
    except (LookupError, TypeError, AttributeError):
        raise ByreError(f"unknown encoding {given['encoding']!r}; try cp1252 or utf-16") from None
    return ReadOptions(
        zone=zone,
        date_order=given["date-order"],
        decimal=given["decimal"],
        encoding=given["encoding"],
        sheet=given["sheet"],
        units=given.get("units"),
        rate_hz=given.get("rate"),
        start_ms=parse_time(given["start"], zone) if given.get("start") else None,
        animal=given.get("animal"),
    )


def _zone(name: str) -> tzinfo:
    from byre.settings.sections import find_zone

    offset = re.fullmatch(r"[-+][01]\d:?[0-5]\d", name)
    return (offset and datetime.strptime(name, "%z").tzinfo) or find_zone(name)
