"""Empties the outbox, with a thread for each destination, so that a dead one delays no other."""

import logging
import threading
from collections.abc import Callable

from byre.errors import ByreError
from byre.notify.destinations import send, server_of
from byre.settings.sections import Destination, Settings
from byre.store import outbox
from byre.store.database import Database

log = logging.getLogger(__name__)

FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 60.0


class Sender:
    def __init__(
        self, db: Database, settings: Callable[[], Settings], stopping: threading.Event
    ) -> None:
        self._db = db
        self._settings = settings
        self._stopping = stopping
        self._checked: set[Destination] = set()
        self._rounds: dict[str, threading.Thread] = {}

    def dispatch(self) -> None:
        """Start a round for each destination that has mail waiting and none under way."""
        for destination in self._settings().notify.destinations:
            name = destination.name
            self._check(destination)
            under_way = name in self._rounds and self._rounds[name].is_alive()
            if not under_way and outbox.first(self._db, name):
                self._rounds[name] = threading.Thread(target=self._round, args=[name], daemon=True)
                self._rounds[name].start()

    def finish(self) -> None:
        """Let sends under way end, so that a clean stop repeats nothing."""
        for thread in self._rounds.values():
            thread.join()

    def _check(self, destination: Destination) -> None:
        """Report a bad URL before an alarm needs it. This also loads Apprise, which is slow."""
        if destination not in self._checked:
            self._checked.add(destination)
            try:
                server_of(destination.url)
            except ByreError as error:
                log.warning("Destination %s: %s", destination.name, error)

    def _round(self, name: str) -> None:
        retry_s, last_error = FIRST_RETRY_S, ""
        while not self._stopping.is_set():
            destination, waiting = self._destination(name), outbox.first(self._db, name)
            if destination is None or waiting is None:
                break
            message_id, message = waiting
            try:
                send(destination, message)
            except ByreError as error:
                outbox.failed(self._db, message_id, str(error))
                if str(error) != last_error:
                    log.warning("Cannot notify %s: %s. Retrying until it works.", name, error)
                self._stopping.wait(retry_s)
                retry_s, last_error = min(2 * retry_s, LONGEST_RETRY_S), str(error)
            else:
                outbox.delivered(self._db, message_id)
                retry_s, last_error = FIRST_RETRY_S, ""
        self._db.close()

    def _destination(self, name: str) -> Destination | None:
        destinations = self._settings().notify.destinations
        return next((each for each in destinations if each.name == name), None)
