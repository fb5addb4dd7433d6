"""`byre notify`: where alarms go."""

import click

from byre.cli.site import open_site, print_table, site_settings, tell
from byre.errors import ByreError

NOBODY = "Alarms reach nobody. Add a destination with `byre notify add NAME`."


@click.group(invoke_without_command=True)
@click.pass_context
def notify(context: click.Context) -> None:
    """List, add and test the places that alarms are sent to."""
    if context.invoked_subcommand:
        return
    from byre.notify.destinations import server_of
    from byre.store import outbox

    db, settings = open_site()
    if not settings.notify.destinations:
        tell(NOBODY)
        return
    backlogs = outbox.backlogs(db)
    rows = []
    for destination in settings.notify.destinations:
        backlog = backlogs.get(destination.name)
        told = "if nobody acknowledges" if destination.escalation else "at once"
        waiting = (backlog.waiting, backlog.error) if backlog else (0, None)
        rows.append((destination.name, server_of(destination.url), told, *waiting))
    print_table(["name", "server", "told", "waiting", "problem"], rows)


@notify.command()
@click.argument("name")
@click.argument("url", required=False)
@click.option("--escalation", is_flag=True, help="Tell this one only when nobody acknowledges.")
def add(name: str, url: str | None, escalation: bool) -> None:
    """Add a destination by its Apprise URL.

    Leave the URL out to be asked for it, which keeps it out of the shell's history.
    """
    from byre.notify.address_book import add_destination
    from byre.settings.sections import Destination

    url = url or str(click.prompt("Apprise URL", hide_input=True, err=True))
    server = add_destination(open_site()[0], Destination(name, url.strip(), escalation))
    tell(f"Alarms for {name} will go to {server}. Try it with `byre notify test`.")


@notify.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a destination, and the messages that wait for it."""
    from byre.notify.address_book import remove_destination

    remove_destination(open_site()[0], name)


@notify.command()
@click.argument("names", nargs=-1)
def test(names: tuple[str, ...]) -> None:
    """Send a test message now, to all destinations or to those named."""
    from byre.notify.address_book import find_destination
    from byre.notify.destinations import TEST_MESSAGE, send

    settings = site_settings()
    chosen = [find_destination(settings, name) for name in names] or settings.notify.destinations
    if not chosen:
        raise ByreError(NOBODY)
    failures = []
    for destination in chosen:
        try:
            send(destination, TEST_MESSAGE)
            click.echo(f"{destination.name}: sent")
        except ByreError as error:
            failures.append(f"{destination.name}: {error}")
    if failures:
        raise ByreError("\n".join(failures))
