"""The real ingest on a board's serial port, both on the board's simulated time."""

import time

import numpy as np

from byre.ingest.service import Ingest
from byre.links.port import close_port, open_port
from byre.records import Samples
from byre.store.raw import read_samples
from byre.times import DAY_MS, wall_clock_ms
from byre_shared.frames import KEEPALIVE

# After any enrolment, and on the edge of a window so that runs are repeatable.
START_MS = (wall_clock_ms() // DAY_MS + 2) * DAY_MS
# The board's simulated time starts afresh at each boot, so the host's leaps ahead.
BETWEEN_BOOTS_MS = 3_600_000


class LockstepHost:
    """Host and board take turns. The board must not follow the wall clock."""

    def __init__(self, board, db):
        self._board = board
        self._ingest = Ingest(db)
        self._booted_ms = START_MS + board.console.boots * BETWEEN_BOOTS_MS
        self.now_ms = self._booted_ms + board.ask("clock.now_ms()")

    def __enter__(self):
        self._ingest.__enter__()
        self._port = open_port(self._board.port)
        self._port.timeout = 30
        self._received = self._board.ask("usb.written")
        self.talk = self._ingest.open("serial:rig", None)
        self._reply = b""
        return self

    def __exit__(self, *exception):
        close_port(self._port)
        self._ingest.__exit__(*exception)

    def noise(self, data):
        """Send this too in the next step."""
        self._reply += data

    def step(self, ms=50):
        board = self._board
        message = self._reply + self.talk.poll(self.now_ms) or KEEPALIVE
        delivered = board.console.delivered + len(message)
        self._port.write(message)
        while board.console.delivered < delivered:
            time.sleep(0.0001)
        board.run(ms)
        board_ms, written = board.ask("clock.now_ms(), usb.written")
        self.now_ms = self._booted_ms + board_ms
        chunk = self._port.read(written - self._received)
        self._received = written
        self._reply = self.talk.feed(chunk, self.now_ms) if chunk else b""

    def run(self, ms, step_ms=50):
        end_ms = self.now_ms + ms
        while self.now_ms < end_ms:
            self.step(step_ms)

    def drain(self, limit_ms=600_000):
        """Until the host has all that the board has saved."""
        end_ms = self.now_ms + limit_ms
        while not self.talk.drained:
            assert self.now_ms < end_ms, f"not drained: {bytes(self._board.console.transcript)}"
            self.step(200 if self.talk.node else 20)
        self.step()


def stored_samples(db, node):
    chunks = list(read_samples(db, node))
    return Samples(np.concatenate([c.time_ms for c in chunks]), np.vstack([c.mg for c in chunks]))


def count_stored(db, node):
    return sum(len(chunk.mg) for chunk in read_samples(db, node))
