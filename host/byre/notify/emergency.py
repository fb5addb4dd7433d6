"""A message to everybody at once, for when the database cannot be used."""

from concurrent.futures import ThreadPoolExecutor

from byre.notify.composing import fitted, labelled
from byre.notify.destinations import room_in, send
from byre.settings.sections import Destination, Settings
from byre.store.outbox import Message


def tell_everybody(settings: Settings, title: str, body: str) -> dict[str, str | None]:
    """Try each destination once, whatever the hour. Gives each name's problem, or None."""
    message = labelled(Message(title, body, urgent=True), settings)

    def problem(destination: Destination) -> str | None:
        outcome = send(destination.url, "", fitted(message, room_in(destination.url)))
        return None if outcome.fate == "sent" else outcome.problem

    destinations = settings.notify.destinations
    with ThreadPoolExecutor(len(destinations) or 1) as pool:
        problems = pool.map(problem, destinations)
        return {each.name: found for each, found in zip(destinations, problems, strict=True)}
