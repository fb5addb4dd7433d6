"""`byre nodes`: list, name, remove, export, import and update nodes."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.site import INPUT_FILE, JSON_LINES, open_site, print_table, tell
from byre.errors import ByreError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from byre.monitors.node_status import NodeStatus

COLUMNS = "id name role sow firmware heard link signal battery backlog lost problems"


@click.group(invoke_without_command=True)
@JSON_LINES
@click.pass_context
def nodes(context: click.Context, as_json: bool) -> None:
    """List the tags and flaps, or enrol, name and remove them."""
    if context.invoked_subcommand is None:
        context.invoke(list_nodes, as_json=as_json)


@nodes.command("list")
@JSON_LINES
def list_nodes(as_json: bool) -> None:
    """Enrolled nodes, then those that are heard but not enrolled."""
    import json

    from byre.monitors.node_status import node_statuses, status_json, stranger_json, to_the_second
    from byre.store.nodes import strangers
    from byre.times import wall_clock_ms

    db, settings = open_site()
    zone = settings.zone
    statuses, others = node_statuses(db, settings, wall_clock_ms()), strangers(db)
    if as_json:
        for status in statuses:
            click.echo(json.dumps(status_json(status, zone)))
        for other in others:
            click.echo(json.dumps(stranger_json(other, zone)))
        return
    if statuses:
        print_table(COLUMNS.split(), [_row(status, zone) for status in statuses])
    else:
        tell("No node is enrolled. Add one with `byre flash` or `byre nodes import`.")
    if others:
        click.echo("\nHeard, not enrolled:")
        rows = [
            (other.id, to_the_second(other.heard_ms, zone), other.link, _signal(other.signal_dbm))
            for other in others
        ]
        print_table(["id", "heard", "link", "signal"], rows)


@nodes.command()
def links() -> None:
    """The ports, adapters and gateways, as `byre run` last saw them."""
    from byre.monitors.node_status import to_the_second
    from byre.store.links import states

    db, settings = open_site()
    rows = [
        (link, to_the_second(state.since_ms, settings.zone), state.problem or "working")
        for link, state in sorted(states(db).items())
    ]
    print_table(["link", "since", "state"], rows)


@nodes.command()
@click.argument("node")
@click.argument("name")
def name(node: str, name: str) -> None:
    """Give NODE a NAME; an empty one removes it."""
    from byre.store.nodes import get_node, rename

    db, _ = open_site()
    rename(db, get_node(db, node).id, name.strip())


@nodes.command()
@click.argument("node")
@click.option("--yes", is_flag=True, help="Do not ask.")
def remove(node: str, yes: bool) -> None:
    """Forget NODE and its key. Its data stays.

    `gateway:NAME` forgets a gateway that is no longer used, which ends its alarm.
    """
    from byre.links import names
    from byre.store import links as link_states
    from byre.store.nodes import get_node
    from byre.store.tags import wearer
    from byre.times import wall_clock_ms
    from byre.transfer.enrolments import remove_node

    db, _ = open_site()
    if gateway := names.gateway_of(node):
        if node not in link_states.states(db):
            raise ByreError(f"there is no {node}; `byre nodes links` lists the gateways")
        link_states.forget(db, lambda link: names.gateway_of(link) == gateway)
        return
    found = get_node(db, node)
    if not yes:
        question = f"Forget {found.label}? It is refused until it is imported or flashed again."
        if sow := wearer(db, found.id, wall_clock_ms()):
            question = f"Sow {sow} wears it, and will not be watched without it. {question}"
        click.confirm(question, abort=True, err=True)
    remove_node(db, found.id, wall_clock_ms())


@nodes.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.argument("chosen", nargs=-1, metavar="[NODE]...")
def export(file: Path, chosen: tuple[str, ...]) -> None:
    """Write all nodes, or some, with their keys. Only you can read FILE; `-` prints it."""
    from byre.settings.file import write_private
    from byre.store.nodes import enrolments, get_node
    from byre.transfer.enrolments import MAX_BYTES, export_nodes, is_nodes_file

    db, _ = open_site()
    ids = {get_node(db, node).id for node in chosen}
    wanted = [node for node in enrolments(db) if node.id in ids or not chosen]
    if not wanted:
        raise ByreError("no node is enrolled; add one with `byre flash`")
    if str(file) == "-":
        click.echo(export_nodes(wanted), nl=False)
        return
    if file.exists() and not (
        file.is_file() and file.stat().st_size <= MAX_BYTES and is_nodes_file(file.read_bytes())
    ):
        raise ByreError(f"{file} exists and is not a list of nodes; choose another name")
    write_private(file, export_nodes(wanted))
    tell(f"Nodes written to {file}: {len(wanted)}. It holds their keys, so keep it private.")


@nodes.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
def import_(file: str) -> None:
    """Enrol the nodes of an exported FILE. A running daemon takes them up by itself."""
    from byre.transfer.enrolments import MAX_BYTES, import_nodes

    db, _ = open_site()
    with click.open_file(file, "rb") as stream:
        done = import_nodes(db, stream.read(MAX_BYTES + 1), "the input" if file == "-" else file)
    tell(f"Enrolled: {done.new} new, {done.known} known already.")


@nodes.command()
@click.argument("chosen", nargs=-1, metavar="[NODE]...")
@click.option("--status", is_flag=True, help="Only show how far each has come.")
@click.option("--cancel", is_flag=True, help="Stop the updates that are not yet done.")
def update(chosen: tuple[str, ...], status: bool, cancel: bool) -> None:
    """Send this byre's firmware to all nodes, or some, over their links.

    `byre run` does it as they call, one node first. A low battery and a sow near farrowing wait.
    A node goes back by itself if the new version does not work.
    """
    from byre.flash.updates import ask_for_updates, cancel_updates
    from byre.monitors.updates import progress
    from byre.store import nodes as store
    from byre.times import wall_clock_ms

    if status and cancel:
        raise click.UsageError("give --status or --cancel, not both")
    db, settings = open_site()
    wanted = [store.get_node(db, node) for node in chosen] or store.list_nodes(db)
    if not wanted:
        raise ByreError("no node is enrolled; add one with `byre flash`")
    if cancel:
        return tell(f"Updates cancelled: {cancel_updates(db, wanted)}.")
    left_out = {} if status else ask_for_updates(db, wanted)
    words = progress(db, settings, wall_clock_ms()) | left_out
    rows = [(node.id, node.name, node.firmware, words.get(node.id)) for node in wanted]
    print_table(["id", "name", "firmware", "update"], rows)
    if not status and any(node.id not in left_out for node in wanted):
        tell("`byre run` sends it as each node calls; follow it with `byre nodes update --status`.")


@nodes.command()
@click.argument("file", type=INPUT_FILE, required=False)
@click.option("--off", is_flag=True, help="Let the tags run no model.")
def model(file: Path | None, off: bool) -> None:
    """Let the tags classify activity themselves, with a FILE from `byre train --method mpkf`."""
    from byre.monitors.battery import modelled_days
    from byre.store import node_model

    if file and off:
        raise ByreError("give a model or --off, not both")
    db, _ = open_site()
    if file:
        from byre.transfer.node_model import send_model

        send_model(db, file)
    elif off:
        node_model.choose(db, node_model.NodeModel())
    labels = node_model.current(db).labels
    words = f"a model of {', '.join(labels)}" if labels else "no model"
    click.echo(f"From its next visit, each tag runs {words}.")
    if labels:
        without, left = round(modelled_days(0)), round(modelled_days(len(labels)))
        tell(
            f"That costs {without - left} days of battery: an ESP32-C3 on 500 mAh is modelled to "
            f"last {left} days in place of {without}. `--off` ends it."
        )


@nodes.command()
@click.argument("node")
def classes(node: str) -> None:
    """CSV of the activity that NODE itself found in each two minutes."""
    from byre.files.writing import time_column, write_table
    from byre.store.node_model import read_classes
    from byre.store.nodes import get_node

    db, settings = open_site()
    found = get_node(db, node)
    rows = read_classes(db, found.id)
    if not rows:
        raise ByreError(f"{found.label} has classified nothing; see `byre nodes model`")
    starts_ms, labels = zip(*rows, strict=True)
    write_table(None, {"start": time_column(starts_ms, settings.zone), "label": list(labels)})


def _row(status: "NodeStatus", zone: "ZoneInfo") -> list[object]:
    from byre.monitors.node_status import spoken_bytes, to_the_second

    node = status.node
    return [
        node.id,
        node.name,
        node.role,
        status.sow or ("spare" if node.role == "tag" else None),
        node.firmware,
        to_the_second(node.heard_ms, zone) or "never",
        node.link,
        _signal(node.signal_dbm),
        status.battery,
        spoken_bytes(node.backlog_bytes) if node.heard_ms else None,
        spoken_bytes(node.lost_bytes) if node.heard_ms else None,
        "; ".join(status.problems),
    ]


def _signal(dbm: int | None) -> str | None:
    return None if dbm is None else f"{dbm} dBm"
