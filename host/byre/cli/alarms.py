"""`byre alarms`: the alarm log in a terminal."""

import json
from typing import Literal

import click

from byre.cli.site import open_site, print_table, tell
from byre.times import DAY_MS, iso, wall_clock_ms

ALARM_IDS = click.argument("ids", nargs=-1, required=True, type=int)
BY = click.option("--by", metavar="PERSON", help="Who answers, for the record.")


@click.group(invoke_without_command=True)
@click.option(
    "--days", type=click.IntRange(1, 36500), help="All of the last N days, not the open ones."
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.pass_context
def alarms(context: click.Context, days: int | None, as_json: bool) -> None:
    """List open alarms; acknowledge, snooze or judge them."""
    if context.invoked_subcommand:
        return
    from byre.alarms.wording import headline, logged_json
    from byre.store import alarms as log
    from byre.store.subjects import name_of

    db, settings = open_site()
    now_ms, zone = wall_clock_ms(), settings.zone
    listed = log.recent(db, now_ms - days * DAY_MS)[::-1] if days else log.open_alarms(db)
    if as_json:
        for logged in listed:
            click.echo(json.dumps(logged_json(logged, zone, now_ms)))
    elif listed:
        rows = [
            (
                logged.id,
                iso(logged.alarm.time_ms, zone),
                logged.state(now_ms) + f" ({logged.answered_by})" * bool(logged.answered_by),
                f"{headline(logged.alarm, name_of(db, settings, logged.alarm))}."
                f" {logged.alarm.reason}",
            )
            for logged in listed
        ]
        print_table(["id", "time", "state", "alarm"], rows)
    else:
        tell("No alarms. They are raised only while `byre run` is running.")


@alarms.command()
@ALARM_IDS
@BY
def acknowledge(ids: tuple[int, ...], by: str | None) -> None:
    """Say that you have seen them, so that nobody else is called."""
    from byre.monitors import answers

    answers.acknowledge(open_site()[0], ids, wall_clock_ms(), by)


@alarms.command()
@ALARM_IDS
@click.option("--hours", type=float, default=2, show_default=True)
@BY
def snooze(ids: tuple[int, ...], hours: float, by: str | None) -> None:
    """Silence them for a while; those still open are then sent again."""
    from byre.monitors import answers

    answers.snooze(open_site()[0], ids, hours, wall_clock_ms(), by)


@alarms.command()
@click.argument("verdict", type=click.Choice(["right", "wrong"]))
@ALARM_IDS
def mark(verdict: Literal["right", "wrong"], ids: tuple[int, ...]) -> None:
    """Record whether they turned out right or wrong."""
    from byre.monitors import answers

    answers.judge(open_site()[0], ids, verdict, wall_clock_ms())
