"""`byre cat`."""

import json
from typing import TYPE_CHECKING, Literal

import click

from byre.cli.site import JSON_LINES, open_site, print_table, tell
from byre.errors import ByreError
from byre.times import iso, spoken_duration, wall_clock_ms

if TYPE_CHECKING:
    from byre.flap.passages import Passage
    from byre.flap.presence import HandSetting
    from byre.records import Verdict
    from byre.settings.sections import Settings
    from byre.store.database import Database


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.pass_context
def cat(context: click.Context, as_json: bool) -> None:
    """Say where the cat is; list and correct its passages."""
    if context.invoked_subcommand is None:
        db, settings = open_site()
        _print_presence(db, settings, as_json)
        _tell_of_unknown_flaps(db, settings)


@cat.command("set")
@click.argument("state", metavar="in|out|unknown|COUNT")
def set_state(state: str) -> None:
    """Say where the cat is now. Its next passage takes over.

    With several cats, in and out mean all of them, and a COUNT is how many are home.
    """
    from byre.flap.presence import parse_place
    from byre.store.passages import set_presence

    place = parse_place(state)
    db, settings = open_site()
    set_presence(db, settings.cat, place, wall_clock_ms())
    _print_presence(db, settings)


@cat.command()
def undo() -> None:
    """Take back the latest `byre cat set`."""
    from byre.store.passages import undo_hand_setting

    db, settings = open_site()
    said = undo_hand_setting(db)
    click.echo(f"Taken back: {iso(said.time_ms, settings.zone)}  {said.headline}")
    _print_presence(db, settings)


@cat.command()
@click.option("--last", type=click.IntRange(1, 10**9), default=20, show_default=True, metavar="N")
@JSON_LINES
def passages(last: int, as_json: bool) -> None:
    """List the latest passages, peeks and faults; the table also has what was set by hand."""
    from byre.flap.passages import passage_json
    from byre.store.passages import latest_events, recent_passages

    db, settings = open_site()
    if as_json:
        for passage in reversed(recent_passages(db, last)):
            row = {"id": passage.id, **passage_json(passage, settings.zone), "final": passage.final}
            click.echo(json.dumps(row))
    elif events := latest_events(db, last):
        rows = [_row(db, settings, event) for event in reversed(events)]
        print_table(["Id", "Time", "Flap", "Verdict", "Confidence", "Reason"], rows)
    else:
        tell("No passages are stored yet.")


def _row(db: "Database", settings: "Settings", event: "Passage | HandSetting") -> list[object]:
    from byre.flap.passages import Passage, passage_json
    from byre.store.subjects import node_name

    time = iso(event.time_ms, settings.zone)
    if not isinstance(event, Passage):
        return ["", time, "", event.state, "", f"{event.headline} by hand."]
    confidence = passage_json(event, settings.zone)["confidence"]
    return [event.id, time, node_name(db, event.flap), event.verdict, confidence, event.reason]


@cat.command()
@click.argument("passage_id", metavar="ID", type=int)
@click.argument("verdict", type=click.Choice(["in", "out", "peek", "fault", "undo"], False))
def correct(passage_id: int, verdict: "Verdict | Literal['undo']") -> None:
    """Say what really happened in one passage, or undo that."""
    from byre.flap.passages import headline
    from byre.store import passages

    db, settings = open_site()
    passage = passages.correct(db, passage_id, None if verdict == "undo" else verdict)
    click.echo(f"{iso(passage.time_ms, settings.zone)}  {headline(passage)}")
    _print_presence(db, settings)


@cat.command()
def clusters() -> None:
    """Group each flap's patterns by k-means, to show the faulty ones."""
    from byre.flap.training import FEWEST_PATTERNS, describe_clusters
    from byre.store.flap_models import read_examples

    db, _ = open_site()
    for flap in _flaps(db):
        examples = read_examples(db, flap)
        if len(examples.time_ms) < FEWEST_PATTERNS:
            click.echo(f"{flap}: clusters need {FEWEST_PATTERNS} patterns.")
            continue
        found, groups = describe_clusters(examples)
        finding = "tighter than chance" if found.are_real else "no tighter than chance"
        click.echo(f"{flap}: the clusters are {finding} (p = {found.chance:.3f}).")
        print_table(
            ["Patterns", "Length s", "Tail s", "Longest zero s", "With a passage"],
            ([g.size, *(f"{s:.1f}" for s in g.lengths_s), f"{g.passing:.0%}"] for g in groups),
        )


@cat.command()
@click.option("--forget", is_flag=True, help="Drop what was learned. Your corrections stay.")
def retrain(forget: bool) -> None:
    """Learn from your corrections now, not at midnight."""
    from byre.monitors import flap_training
    from byre.store.flap_models import forget_model

    db, _ = open_site()
    for flap in _flaps(db):
        if forget:
            forget_model(db, flap)
            click.echo(f"{flap}: back to the default decoder.")
        elif trial := flap_training.retrain(db, flap):
            outcome = "the new model takes over" if trial.is_better else "nothing changes"
            click.echo(
                f"{flap}: {outcome}. In its trial the new model put {trial.put_right} of your "
                f"corrections right and {trial.put_wrong} wrong, settled {trial.settled} unsure "
                f"patterns, and changed {trial.overturned} other verdicts."
            )
        else:
            click.echo(f"{flap}: too few patterns to learn from yet.")


def _flaps(db: "Database") -> list[str]:
    from byre.store.flaps import list_flaps

    if flaps := list_flaps(db):
        return flaps
    raise ByreError("no flap has sent a pattern yet; start `byre run`")


def _tell_of_unknown_flaps(db: "Database", settings: "Settings") -> None:
    """A node's name or a mistyped id in the settings would otherwise just do nothing."""
    from byre.store.flaps import list_flaps

    flaps = list_flaps(db)
    for setting in ("swapped_reeds", "inner_flaps"):
        for name in getattr(settings.cat, setting):
            if flaps and name not in flaps:
                tell(f"cat.{setting}: {name!r} is not among the flaps' ids: {', '.join(flaps)}")


def _print_presence(db: "Database", settings: "Settings", as_json: bool = False) -> None:
    from byre.flap.presence import presence_json
    from byre.monitors.whereabouts import whereabouts
    from byre.store.subjects import cat_name

    now = whereabouts(db, settings, wall_clock_ms())
    if as_json:
        click.echo(json.dumps(presence_json(now, settings.zone)))
        return
    line = f"{cat_name(settings)}: {now.state}"
    if now.cats > 1:
        line = f"{cat_name(settings)}: {now.in_words('').lower()}"
        line += {"in": ",", "out": ", somebody out", "unknown": ","}[now.state] * bool(now.since_ms)
    if now.since_ms is not None:
        lasted = spoken_duration(max(wall_clock_ms() - now.since_ms, 0))
        line += f" since {iso(now.since_ms, settings.zone)} ({lasted})"
    click.echo(f"{line}. {now.reason} {now.doubt or ''}".rstrip())
    if now.warning:
        tell(now.warning)
