"""`byre notify`: where alarms go, and who is called."""

import sys
from collections.abc import Callable
from typing import Any

import click

from byre.cli.site import open_site, print_table, tell
from byre.errors import ByreError
from byre.times import wall_clock_ms

NOBODY = "Alarms reach nobody. Add a phone with `byre notify ntfy NAME`."
PERSON = click.option("--person", help="Whose it is. [default: a person of its own name]")


def destination_options(command: Callable[..., None]) -> Callable[..., None]:
    escalation = click.option(
        "--escalation", is_flag=True, help="Tell this one only when nobody acknowledges."
    )
    replace = click.option("--replace", is_flag=True, help="Change the one that has this name.")
    return click.argument("name")(PERSON(escalation(replace(command))))


@click.group(invoke_without_command=True)
@click.pass_context
def notify(context: click.Context) -> None:
    """List, add and test the places that alarms are sent to."""
    if context.invoked_subcommand:
        return
    from byre.notify.address_book import standings

    listed = standings(*open_site())
    if not listed:
        tell(NOBODY)
        return
    told = {True: "if nobody acknowledges", False: "at once"}
    rows = [
        (each.name, each.server, told[each.escalation], each.waiting, each.person, each.problem)
        for each in listed
    ]
    print_table(["name", "server", "told", "waiting", "person", "problem"], rows)


@notify.command()
@destination_options
@click.argument("url", required=False)
def add(url: str | None, **destination: Any) -> None:
    """Add a destination by its Apprise URL.

    Leave the URL out to be asked for it, which keeps it out of the shell's history.
    """
    _keep(url or str(click.prompt("Apprise URL", hide_input=True, err=True)), **destination)


@notify.command()
@destination_options
@click.option("--server", default="https://ntfy.sh", show_default=True)
@click.option("--topic", help="[default: a long random one]")
@click.option("--user", default="", help="If the server needs a login. The password is asked for.")
def ntfy(server: str, topic: str | None, user: str, **destination: Any) -> None:
    """Add a phone that has the ntfy app."""
    from byre.notify.urls import Ntfy, new_topic

    form = Ntfy(server, topic or new_topic(), user, _password(user))
    _keep(form.url(), **destination)
    if not topic:
        click.echo(f"In the ntfy app, subscribe to the topic {form.topic}")


@notify.command()
@destination_options
@click.option("--server", required=True, help="Such as smtp.example.org.")
@click.option("--to", required=True, help="Mail addresses, with commas between.")
@click.option("--user", default="", help="If the server needs a login. The password is asked for.")
@click.option("--from", "sender", default="", help="[default: the user, or the first recipient]")
@click.option(
    "--security",
    type=click.Choice(["starttls", "ssl", "none"]),
    default="starttls",
    show_default=True,
)
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 587, 465 or 25]")
def mail(
    server: str,
    to: str,
    user: str,
    sender: str,
    security: Any,
    port: int | None,
    **destination: Any,
) -> None:
    """Add a mail address."""
    from byre.notify.urls import Mail

    _keep(Mail(server, to, user, _password(user), sender, security, port).url(), **destination)


@notify.command()
@click.argument("name")
@click.option("--name", "new_name", help="Its new name.")
@PERSON
def edit(name: str, new_name: str | None, person: str | None) -> None:
    """Rename a destination, or give it to a person. To change its address, use --replace."""
    from byre.notify.address_book import edit_destination

    edit_destination(open_site()[0], name, **_given(name=new_name, person=person))


@notify.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a destination. Open alarms that wait for it go to the next that is added."""
    from byre.notify.address_book import remove_destination

    remove_destination(open_site()[0], name)


@notify.command()
@click.argument("names", nargs=-1)
def test(names: tuple[str, ...]) -> None:
    """Send a test message now, to all destinations or to those named."""
    from byre.notify.address_book import find_destination, send_test

    db, settings = open_site()
    chosen = [find_destination(settings, name) for name in names] or settings.notify.destinations
    if not chosen:
        raise ByreError(NOBODY)
    failures = []
    for destination in chosen:
        try:
            warning = send_test(db, settings, destination.name, wall_clock_ms())
        except ByreError as error:
            failures.append(f"{destination.name}: {error}")
        else:
            click.echo(f"{destination.name}: sent")
            if warning:
                tell(warning)
    if failures:
        raise ByreError("\n".join(failures))


@notify.command()
def people() -> None:
    """List who is called, in their order."""
    from byre.notify.people import contacts, duties_in_words

    rows = [
        (
            each.person.name,
            each.person.call,
            ", ".join(each.reachable_at),
            duties_in_words(each.person),
        )
        for each in contacts(open_site()[1].notify)
    ]
    print_table(["person", "call", "destinations", "takes"], rows)


@notify.command()
@click.argument("name")
@click.option("--call", type=click.IntRange(1, 9), help="2 is called when 1 does not answer.")
@click.option("--rooms", help="With commas between; empty for all.")
@click.option("--kinds", help="Kinds of alarm, with commas between; empty for all.")
@click.option("--duty", metavar="FROM-TO", help="Such as 22:00-06:00; empty for always.")
@click.option(
    "--wake-late/--wake-early",
    default=None,
    help="Late: at night, only when her window opens, or farrowing is close or begun.",
)
@click.option("--remove", is_flag=True, help="Remove the person, with their destinations.")
def person(
    name: str,
    call: int | None,
    rooms: str | None,
    kinds: str | None,
    duty: str | None,
    wake_late: bool | None,
    remove: bool,
) -> None:
    """Set which alarms a person takes, and when."""
    from byre.notify.address_book import change_person, remove_person
    from byre.notify.people import WAKE_LATE_RISK
    from byre.settings.typed_values import listed, time_of_day

    if remove:
        remove_person(open_site()[0], name)
        return
    changes = _given(call=call, wake_late=wake_late)
    changes |= {key: listed(text) for key, text in _given(rooms=rooms, kinds=kinds).items()}
    if duty is not None:
        start, _, end = duty.partition("-")
        changes |= {
            "duty_start": time_of_day("--duty", start),
            "duty_end": time_of_day("--duty", end),
        }
    if warning := change_person(open_site()[0], name, **changes):
        tell(warning)
    if wake_late:
        tell(WAKE_LATE_RISK)


def _keep(url: str, name: str, person: str | None, escalation: bool, replace: bool) -> None:
    from byre.notify.address_book import add_destination, edit_destination
    from byre.settings.sections import Destination

    db = open_site()[0]
    if replace:
        changes = _given(url=url, person=person, escalation=escalation or None)
        server = edit_destination(db, name, **changes)
    else:
        server = add_destination(db, Destination(name, url, escalation, person or ""))
    tell(f"Alarms for {name} will go to {server}. Try it with `byre notify test`.")


def _password(user: str) -> str:
    if user and sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, err=True))
    return sys.stdin.readline().rstrip("\r\n") if user else ""


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
