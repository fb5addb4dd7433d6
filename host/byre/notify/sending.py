"""Empties the outbox, with a thread for each recipient, so that a dead one delays no other."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from byre.errors import ByreError
from byre.notify.delivery import Parcel, due_letters, next_parcel, settle
from byre.notify.destinations import send
from byre.notify.ntfy_answers import answer_topic, listen
from byre.notify.outcomes import Outcome
from byre.notify.replies import TICKET_LASTS_MS
from byre.settings.sections import Destination, Settings
from byre.store import forecasts, outbox, recipients, tickets
from byre.store.database import Database
from byre.times import wall_clock_ms

log = logging.getLogger(__name__)

# Sows are judged one by one, and those of one round belong in one message.
GATHER_S, GATHER_STEP_S = 5.0, 0.05
STORE_AGAIN_S = 5.0


class Sender:
    def __init__(
        self, db: Database, settings: Callable[[], Settings], stopping: threading.Event
    ) -> None:
        self._db = db
        self._settings = settings
        self._stopping = stopping
        self._rounds: dict[tuple[str, str], threading.Thread] = {}
        self._listeners: dict[Destination, threading.Thread] = {}
        self._failures: list[Exception] = []

    def dispatch(self, now_ms: int) -> None:
        """Start a round for each recipient with letters due. Raises what stopped an earlier one."""
        db, settings, addressees = self._db, self._settings(), outbox.addressees(self._db)
        for recipient in recipients.listed(db) if addressees else ():
            key = recipient.key
            is_free = key in addressees and not _is_alive(self._rounds.get(key))
            if is_free and (letters := due_letters(db, settings, recipient, now_ms)):
                gathers = letters[0].subject.startswith("sow ")
                self._rounds[key] = self._start(partial(self._round, key, gathers, now_ms))
        self._keep_listening(settings, now_ms)
        if self._failures:
            raise self._failures.pop()

    def finish(self) -> None:
        """Let sends under way end, so that a clean stop repeats nothing."""
        for thread in self._rounds.values():
            thread.join()

    def _start(self, work: Callable[[], object]) -> threading.Thread:
        def run() -> None:
            with closing(self._db):
                try:
                    work()
                except Exception as error:
                    self._failures[:] = [error]

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _round(self, key: tuple[str, str], gathers: bool, start_ms: int) -> None:
        start_s = time.monotonic()

        def now_ms() -> int:
            return start_ms + round(1000 * (time.monotonic() - start_s))

        while gathers and self._judging(start_ms) and time.monotonic() - start_s < GATHER_S:
            time.sleep(GATHER_STEP_S)
        while not self._stopping.is_set():
            parcel = next_parcel(self._db, self._settings(), key, now_ms())
            if parcel is None:
                return
            outcome = parcel.send_by(send)
            if outcome.problem and outcome.problem != parcel.recipient.problem:
                log.warning("Cannot notify %s: %s.", key[0], outcome.problem)
            self._settle(parcel, outcome, now_ms())

    def _judging(self, now_ms: int) -> bool:
        with suppress(sqlite3.DatabaseError):
            return bool(forecasts.to_recheck(self._db, now_ms))
        return False

    def _settle(self, parcel: Parcel, outcome: Outcome, now_ms: int) -> None:
        """Giving up here, on a full disk for one, would send the message again and again."""
        while True:
            try:
                return settle(self._db, parcel, outcome, now_ms)
            except (ByreError, sqlite3.OperationalError) as error:
                self._failures[:] = [error]
                if self._stopping.wait(STORE_AGAIN_S):
                    return

    def _keep_listening(self, settings: Settings, now_ms: int) -> None:
        holders = tickets.holders(self._db, now_ms - TICKET_LASTS_MS)
        for destination in settings.notify.destinations:
            topic = destination.name in holders and answer_topic(destination.url)
            if topic and not _is_alive(self._listeners.get(destination)):
                is_wanted = partial(self._may_answer, destination)
                work = partial(listen, self._db, topic, is_wanted, self._stopping)
                self._listeners[destination] = self._start(work)

    def _may_answer(self, destination: Destination) -> bool:
        holders = tickets.holders(self._db, wall_clock_ms() - TICKET_LASTS_MS)
        return destination.name in holders and destination in self._settings().notify.destinations


def _is_alive(thread: threading.Thread | None) -> bool:
    return thread is not None and thread.is_alive()
