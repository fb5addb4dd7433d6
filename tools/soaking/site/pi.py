"""The host: the daemon's own start and duties, on a machine whose power and clock can fail."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from byre.clock import Reading
from byre.daemon import duties
from byre.daemon.watchman import MESSAGES
from byre.errors import ByreError
from byre.ingest.service import Ingest
from byre.settings.live import LiveSettings
from byre.sim.radio import visit
from byre.store import clock, links, raw
from byre.times import MINUTE_MS
from rig.phones import receive

BOOTING_MS = 30_000
# To save time, these run only in the step of the tags' visits.
VISIT_MS = 30 * MINUTE_MS
SLOW = "check storage", "upkeep", "check flaps", "check feeds", "activity model", "host alarms"


@dataclass(frozen=True)
class Heard:
    time_ms: int  # the true time
    text: str


class Pi:
    """Also a conversation as a link sees it, which stamps the site's time on all that passes."""

    def __init__(self, home: Path, true_ms: int):
        self.home, self.true_ms = home, true_ms
        self.wrong_ms: int | None = None  # None: synchronised
        self.disk_full = False
        self.heard: list[Heard] = []
        self.db = None
        self.power_on()

    def read_clock(self) -> Reading:
        steady_ms = self.true_ms - self._booted_ms
        return Reading(self.true_ms + (self.wrong_ms or 0), steady_ms, self.wrong_ms is None)

    def power_on(self):
        self.is_on, self._booted_ms = True, self.true_ms - BOOTING_MS

    def power_off(self):
        self.is_on = False
        self.stop()

    def stop(self):
        if self.db:
            with suppress(ByreError):
                raw.raw_database(self.db).close()
            self.db.close()
        self.db = None

    def start(self) -> bool:
        """As systemd would, again and again."""
        if self.is_on and not self.db:
            with suppress(ByreError):
                self.db = duties.open_to_run(self.home, self.read_clock, self._tell, durable=False)
                self._settings, self._ingest = LiveSettings(self.home), Ingest(self.db)
                self._duties = duties.duties(self.db, self._tell)
                self._limit_disk(None)
        return self.db is not None

    def now_ms(self) -> int:
        site_clock = clock.clock_of(self.db)
        return site_clock.now_ms() if site_clock else self.read_clock().system_ms

    def report_link(self, link: str, problem: str | None):
        with suppress(sqlite3.Error, ByreError):
            links.set_state(self.db, link, problem, self.now_ms())

    def visit(self, node, link: str) -> bool:
        self._talk = self._ingest.open(link)
        # A link that meets an error starts again, and the node has not been heard.
        with suppress(sqlite3.Error):
            return visit(node, self, self.true_ms, limit_ms=300)
        return False

    @property
    def refused(self):
        return self._talk.refused

    def poll(self, _now_ms):
        return self._talk.poll(self.now_ms())

    def feed(self, chunk, _now_ms):
        return self._talk.feed(chunk, self.now_ms())

    def work(self, *, everything: bool):
        settings = self._settings()
        self._limit_disk(self._limited)
        for duty in self._duties:
            if everything or duty.part.name not in SLOW:
                now_ms = self.now_ms()
                duties.attempt(self.db, duty.part, partial(duty.step, settings, now_ms), now_ms)
        duties.attempt(self.db, MESSAGES, partial(self._send, settings), self.now_ms())

    def _send(self, settings):
        for message in receive(self.db, settings, self.now_ms()):
            self.heard.append(Heard(self.true_ms, f"{message.title}\n{message.body}"))

    def _tell(self, settings, title, body):
        if settings.notify.destinations:
            self.heard.append(Heard(self.true_ms, f"{title}\n{body}"))
        return {destination.name: None for destination in settings.notify.destinations}

    def _limit_disk(self, was_full):
        self._limited = self.disk_full
        if was_full != self.disk_full:
            # SQLite takes 1 as "no more than now".
            self.db.execute(f"PRAGMA max_page_count = {1 if self.disk_full else 1 << 30}")
