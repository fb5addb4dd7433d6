"""`byre disk`: the space that is left, and how long raw samples are kept."""

import sys
from typing import TYPE_CHECKING

import click

from byre.cli.site import JSON_OBJECT, open_site, tell
from byre.errors import ByreError
from byre.times import DAY_MS, iso, spoken_duration, wall_clock_ms

if TYPE_CHECKING:
    from byre.settings.sections import Settings
    from byre.store.database import Database

ALL = "all"


@click.command("disk")
@click.option(
    "--keep-raw-days",
    metavar="DAYS|all",
    help="Delete raw samples older than this, now and from now on. Summaries and alarms stay.",
)
@JSON_OBJECT
def disk(keep_raw_days: str | None, as_json: bool) -> None:
    """Show the days of disk left; limit how long raw samples are kept."""
    import dataclasses
    import json

    from byre.store import backups
    from byre.store.space import disk_report, spoken_size

    db, settings = open_site()
    if keep_raw_days is not None:
        settings = _keep(db, settings, keep_raw_days)
    now_ms, days = wall_clock_ms(), settings.storage.keep_raw_days
    report, made_ms = disk_report(db, days, now_ms), backups.read_record(db).made_ms
    if as_json:
        made = None if made_ms is None else iso(made_ms, settings.zone)
        extra = {"keep_raw_days": days, "last_backup": made}
        click.echo(json.dumps(dataclasses.asdict(report) | extra))
        return
    left = "no tag is sending, so the disk is not filling"
    if not report.room_bytes:
        left = "0: raw samples no longer fit; summaries and alarms go on"
    elif report.days_left is not None:
        rate = f"{spoken_size(report.daily_bytes)} a day from {report.tags} tags"
        left = f"about {report.days_left:,.0f}, at {rate}"
    reserve = spoken_size(max(report.free_bytes - report.room_bytes, 0))
    lines = {
        "Home": db.home,
        "Raw samples": f"{spoken_size(report.raw_bytes)}, "
        + (f"kept for {days} days" if days else "kept for ever (see --keep-raw-days)"),
        "Other data": spoken_size(report.other_bytes),
        "Free": f"{spoken_size(report.free_bytes)}; {reserve} of it only for summaries and alarms",
        "Days left": left,
        "Last backup": f"{spoken_duration(now_ms - made_ms)} ago" if made_ms else "none",
    }
    click.echo("\n".join(f"{title:<13}{text}" for title, text in lines.items()))


def offer_retention(db: "Database", settings: "Settings") -> None:
    """When a site gets its first tag: say how long the disk lasts, and offer a limit."""
    from byre.store import raw
    from byre.store.space import RAW_BYTES_A_DAY

    tag_days = max(raw.room_bytes(db), 0) // RAW_BYTES_A_DAY
    tell(f"This disk holds raw samples for about {tag_days:,} days, divided by the number of tags.")
    if settings.storage.keep_raw_days is None and sys.stdin.isatty():
        question = "Days to keep them (alarms need only the summaries, which always stay)"
        while True:
            try:
                _keep(db, settings, click.prompt(question, default=ALL, err=True))
                return
            except ByreError as error:
                tell(str(error))
    tell("`byre disk --keep-raw-days DAYS` sets how long they are kept.")


def _keep(db: "Database", settings: "Settings", answer: str) -> "Settings":
    from msgspec.structs import replace

    from byre.settings.file import save_settings
    from byre.store import clock, raw

    if answer.lower() != ALL and not (answer.isdecimal() and 0 < int(answer) <= 36_500):
        raise ByreError(f"{answer!r} is neither a number of days from 1 to 36500 nor `{ALL}`")
    days = None if answer.lower() == ALL else int(answer)
    settings = replace(settings, storage=replace(settings.storage, keep_raw_days=days))
    # Deleting comes first: a full disk may have no room for the settings until then.
    if days and (doubt := clock.doubt(db)):
        tell(f"{doubt} Nothing is deleted until that is settled; see `byre doctor`.")
    elif days:
        raw.remove_before(db, wall_clock_ms() - days * DAY_MS)
    save_settings(db.home, settings)
    return settings
