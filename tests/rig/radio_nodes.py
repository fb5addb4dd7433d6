"""Simulated nodes with the firmware's own Bluetooth code, on the fake BlueZ's air, in real time."""

import sys
import threading
import time

import numpy as np

from byre.sim.node import SimNode
from byre.store import nodes, raw
from byre.times import MINUTE_MS, wall_clock_ms
from byre_shared.summary import SAMPLE_MS
from rig.device import bluetooth


def recorded_node(role="tag", minutes=6, seed=0):
    """A SimNode that has sampled for some minutes and stopped, its enrolment, and its samples."""
    node_id, key = nodes.new_identity()
    start_ms = wall_clock_ms() - minutes * MINUTE_MS
    count = minutes * MINUTE_MS // SAMPLE_MS
    mg = np.random.default_rng(seed).integers(-40, 40, (count, 3)) * 4 + [0, 0, 1000]
    node = SimNode(node_id, key, start_ms, mg)
    node.run_until(start_ms + minutes * MINUTE_MS)
    node.finish()
    return node, nodes.Enrolment(node_id, key, role, "", start_ms), mg


def stored_mg(db, node_id):
    chunks = [samples.mg for samples in raw.read_samples(db, node_id, 0, 2**62)]
    return np.concatenate([np.zeros((0, 3), int), *chunks])


class RadioNode:
    """Runs on a thread from `with` to its end. `lead_ms` is added to its clock."""

    def __init__(self, role="tag", **recording):
        sys.modules["bluetooth"] = bluetooth
        sys.modules["micropython"] = type(sys)("micropython")
        sys.modules["micropython"].const = int
        try:
            from byre_node.ble import BleLink
        finally:
            del sys.modules["bluetooth"], sys.modules["micropython"]

        self.node, self.enrolment, self.mg = recorded_node(role, **recording)
        self.id = self.node.id
        self.link = BleLink(
            self.node.uplink, self.node.recorder, bytes.fromhex(self.id), role != "tag"
        )
        self.ble = bluetooth.BLE.last
        self.lead_ms = 0
        self._stopping = False
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        self.link.stop()

    def is_done(self):
        """Whether it has delivered everything. If it is waiting to try again, it tries now."""
        if not self.node.recorder.waiting():
            return True
        if not self.link.awake:
            self.node.recorder.urgent = True
        return False

    def _run(self):
        while not self._stopping:
            self.node.run_until(wall_clock_ms() + self.lead_ms)
            self.ble.pump()
            self.link.poll(self.node.ticks)
            time.sleep(0.004)
