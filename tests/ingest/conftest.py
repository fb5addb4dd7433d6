import numpy as np
import pytest

from byre.ingest.service import Ingest
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import activity, gaps, nodes, raw
from byre.times import MINUTE_MS

KEY = bytes(range(32))


class Pen:
    """One enrolled node and a host. Times are minutes since the node was switched on."""

    start_ms = 1_800_000_033_100

    def __init__(self, db, role="tag", minutes=60, capture=None, **options):
        self.db = db
        self.id = "0a0b0c0d"
        steps = np.random.default_rng(1).normal([0, 0, 250], 15, (round(minutes * 240), 3))
        self.mg = 4 * steps.round().astype(np.int16)
        self.node = SimNode(self.id, KEY, self.start_ms, self.mg, **options)
        self.ingest = Ingest(db, capture)
        self.host_ahead_ms = 0
        nodes.enrol(db, nodes.Enrolment(self.id, KEY, role, "", self.start_ms))

    def at(self, minute):
        return self.start_ms + round(minute * MINUTE_MS)

    def visit(self, *minutes, radio=None):
        for minute in minutes:
            host = SetClock(self.ingest.open("test"), self.host_ahead_ms)
            drained = visit(self.node, host, max(self.at(minute), self.node.now_ms), radio)
        return drained

    def cut_power(self, minute, off_s=5):
        self.node.run_until(self.at(minute))
        self.node.cut_power(off_s * 1000)

    def drain(self, minute):
        self.node.run_until(self.at(minute))
        self.node.finish()
        assert self.visit(minute)

    def stored(self):
        (samples,) = raw.read_samples(self.db, self.id)
        return samples

    def summaries(self):
        return activity.read_summaries(self.db, self.id)

    def gaps(self):
        """(reason, start, end), to a tenth of a minute."""
        return [
            (gap.reason, *(round((ms - self.start_ms) / MINUTE_MS, 1) for ms in span))
            for gap in gaps.read_gaps(self.db, self.id)
            for span in [(gap.start_ms, gap.end_ms)]
        ]

    def time_errors_ms(self, first_row=0):
        """Of samples that were stored without a break from that row on."""
        time_ms = self.stored().time_ms
        rows = first_row + np.arange(len(time_ms))
        return time_ms - (self.start_ms + rows * self.node.sample_ms)


class SetClock:
    """A conversation whose host has the wrong time."""

    refused = None

    def __init__(self, talk, ahead_ms):
        self._talk = talk
        self._ahead_ms = ahead_ms

    def poll(self, now_ms):
        return self._talk.poll(now_ms + self._ahead_ms)

    def feed(self, chunk, now_ms):
        return self._talk.feed(chunk, now_ms + self._ahead_ms)


@pytest.fixture
def make_pen(db):
    return lambda *arguments, **options: Pen(db, *arguments, **options)
