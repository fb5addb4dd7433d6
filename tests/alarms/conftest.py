import threading

import pytest

from byre.notify.rounds import Messenger
from byre.records import Alarm
from byre.settings.live import LiveSettings
from byre.store import alarms
from byre.times import MINUTE_MS, wall_clock_ms
from rig.ntfy import Ntfy


class Office:
    """The daemon's messenger with its real threads and network, on a clock that can jump."""

    def __init__(self, db):
        self.db, self.settings = db, LiveSettings(db.home)
        self.now_ms = wall_clock_ms()
        self.stopping = threading.Event()
        self._messenger = Messenger(db, self.settings, self.stopping)

    def alarm(self, subject, kind="farrowing"):
        return alarms.add(self.db, Alarm(kind, subject, self.now_ms, "Its reason."), self.now_ms)

    def work(self, *minutes):
        """One turn after each of those waits, or one at once."""
        for wait in minutes or [0]:
            self.now_ms += wait * MINUTE_MS
            self._messenger.work(self.settings(), self.now_ms)
            self._messenger.sender.finish()


@pytest.fixture
def office(db, byre):
    byre("settings", "notify.evening=false")
    running = Office(db)
    yield running
    running.stopping.set()


@pytest.fixture(scope="module")
def ntfy(tmp_path_factory):
    with Ntfy(tmp_path_factory.mktemp("ntfy")) as server:
        yield server
