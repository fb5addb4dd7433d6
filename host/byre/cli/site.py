"""What the commands share: parameters, the site that they work on, and how they print."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.errors import ByreError

if TYPE_CHECKING:
    from byre.settings.sections import Settings
    from byre.store.database import Database

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

OUT = click.option(
    "--out", type=OUTPUT_FILE, help="A .csv, .xlsx or .parquet file. [default: print CSV]"
)
PLOT = click.option("--plot", type=OUTPUT_FILE, help="Draw it here: .png, .svg or .pdf.")
JSON_OBJECT = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
JSON_LINES = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


class NumberRange(click.FloatRange):
    """click's own lets `nan` through any bounds."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not an ordinary number.", param, ctx)
        return number


def refuse_overwriting(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    read = list(filter(None, inputs))
    written = [path.resolve() for path in outputs if path]
    for path in filter(None, outputs):
        if written.count(path.resolve()) > 1:
            raise ByreError(f"{path}: two results would go to this file; give each its own name")
        if path.exists() and any(map(path.samefile, read)):
            raise ByreError(f"{path}: the result would replace the input; give another name")


def site_settings() -> "Settings":
    """The settings alone; nothing is created."""
    from byre.settings.file import find_home, load_settings

    return load_settings(find_home())


def open_site() -> "tuple[Database, Settings]":
    from byre.settings.file import find_home
    from byre.store import clock
    from byre.store.database import Database

    db = Database(find_home())
    if warning := clock.follow(db):
        tell(f"{warning} See `byre doctor`.")
    return db, site_settings()


def tell(message: str) -> None:
    """Progress and warnings go to standard error, so that data can be piped."""
    click.echo(message, err=True)


def log_to_stderr() -> None:
    """Show byre's own log. Other libraries' stays hidden, since it may quote a secret."""
    import logging

    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("byre").addHandler(logging.StreamHandler())
    logging.getLogger("byre").setLevel(logging.INFO)


@contextmanager
def telling_api_log() -> Iterator[None]:
    """What the Python API logs is what its commands tell."""
    import logging

    log, handler = logging.getLogger("byre.api"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns of plain text. None prints as an empty cell."""
    lines = [list(header), *([("" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
