"""A message to everybody at once, for when the database cannot be used."""

from concurrent.futures import ThreadPoolExecutor

from byre.errors import ByreError
from byre.notify.destinations import send
from byre.notify.planner import labelled
from byre.settings.sections import Destination, Settings
from byre.store.outbox import Message


def tell_everybody(settings: Settings, title: str, body: str) -> dict[str, str | None]:
    """Try each destination once, whatever the hour. Gives each name's problem, or None."""
    message = labelled(Message(title, body, urgent=True), settings)

    def problem(destination: Destination) -> str | None:
        try:
            send(destination, message)
        except ByreError as error:
            return str(error)
        return None

    destinations = settings.notify.destinations
    with ThreadPoolExecutor(len(destinations) or 1) as pool:
        problems = pool.map(problem, destinations)
        return {each.name: found for each, found in zip(destinations, problems, strict=True)}
