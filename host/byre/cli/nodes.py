"""`byre nodes`: list, name, remove, export and import nodes."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from byre.cli.site import open_site, print_table, tell
from byre.errors import ByreError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from byre.monitor.node_status import NodeStatus

COLUMNS = "id name role sow firmware heard link signal battery backlog lost problems"


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.pass_context
def nodes(context: click.Context, as_json: bool) -> None:
    """List the tags and flaps, or enrol, name and remove them."""
    if context.invoked_subcommand is None:
        context.invoke(list_nodes, as_json=as_json)


@nodes.command("list")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def list_nodes(as_json: bool) -> None:
    """Enrolled nodes, then those that are heard but not enrolled."""
    import json

    from byre.monitor.node_status import node_statuses
    from byre.store.nodes import strangers
    from byre.times import wall_clock_ms

    db, settings = open_site()
    zone = settings.zone
    statuses = node_statuses(db, settings, wall_clock_ms())
    others = [
        {"id": other.id, "enrolled": False, "heard": _time(other.heard_ms, zone)}
        | {"link": other.link, "signal_dbm": other.signal_dbm}
        for other in strangers(db)
    ]
    if as_json:
        for fields in [_fields(status, zone) for status in statuses] + others:
            click.echo(json.dumps(fields))
        return
    if statuses:
        print_table(COLUMNS.split(), [_row(status, zone) for status in statuses])
    else:
        tell("No node is enrolled. Add one with `byre flash` or `byre nodes import`.")
    if others:
        click.echo("\nHeard, not enrolled:")
        rows = [(o["id"], o["heard"], o["link"], _signal(o["signal_dbm"])) for o in others]
        print_table(["id", "heard", "link", "signal"], rows)


@nodes.command()
def links() -> None:
    """The ports, adapters and gateways, as `byre run` last saw them."""
    from byre.store.links import states

    db, settings = open_site()
    rows = [
        (link, _time(state.since_ms, settings.zone), state.problem or "working")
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
    from byre.times import wall_clock_ms
    from byre.transfer.nodes import remove_node

    db, _ = open_site()
    if gateway := names.gateway_of(node):
        if node not in link_states.states(db):
            raise ByreError(f"there is no {node}; `byre nodes links` lists the gateways")
        link_states.forget(db, lambda link: names.gateway_of(link) == gateway)
        return
    found = get_node(db, node)
    if not yes:
        question = f"Forget {found.label}? It is refused until it is imported or flashed again."
        click.confirm(question, abort=True, err=True)
    remove_node(db, found.id, wall_clock_ms())


@nodes.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.argument("chosen", nargs=-1, metavar="[NODE]...")
def export(file: Path, chosen: tuple[str, ...]) -> None:
    """Write all nodes, or some, with their keys. Only you can read FILE; `-` prints it."""
    from byre.config import write_private
    from byre.store.nodes import enrolments, get_node
    from byre.transfer.nodes import MAX_BYTES, export_nodes, is_nodes_file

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
@click.argument("file", type=click.File("rb"))
def import_(file: BinaryIO) -> None:
    """Enrol the nodes of an exported FILE. A running daemon takes them up by itself."""
    from byre.transfer.nodes import MAX_BYTES, import_nodes

    db, _ = open_site()
    done = import_nodes(db, file.read(MAX_BYTES + 1), file.name)
    tell(f"Enrolled: {done.new} new, {done.known} known already.")


def _fields(status: "NodeStatus", zone: "ZoneInfo") -> dict[str, object]:
    node, battery = status.node, status.battery
    return {
        "id": node.id,
        "enrolled": True,
        "name": node.name,
        "role": node.role,
        "sow": status.sow,
        "firmware": node.firmware,
        "heard": _time(node.heard_ms, zone),
        "link": node.link,
        "signal_dbm": node.signal_dbm,
        "battery_volts": battery and battery.volts,
        "battery_percent": battery and battery.percent,
        "battery_days_left": battery and battery.days_left and round(battery.days_left, 1),
        "backlog_bytes": node.backlog_bytes,
        "lost_bytes": node.lost_bytes,
        "problems": status.problems,
    }


def _row(status: "NodeStatus", zone: "ZoneInfo") -> list[object]:
    node = status.node
    return [
        node.id,
        node.name,
        node.role,
        status.sow or ("spare" if node.role == "tag" else None),
        node.firmware,
        _time(node.heard_ms, zone) or "never",
        node.link,
        _signal(node.signal_dbm),
        status.battery,
        _size(node.backlog_bytes) if node.heard_ms else None,
        _size(node.lost_bytes) if node.heard_ms else None,
        "; ".join(status.problems),
    ]


def _time(time_ms: int | None, zone: "ZoneInfo") -> str | None:
    from byre.times import iso

    return None if time_ms is None else iso(time_ms - time_ms % 1000, zone)


def _signal(dbm: object) -> str | None:
    return None if dbm is None else f"{dbm} dBm"


def _size(count: int) -> str:
    return f"{count} B" if count < 10_000 else f"{count // 1000} kB"
