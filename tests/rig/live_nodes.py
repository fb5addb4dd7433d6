"""Simulated nodes that run in real time, on a serial port or over the fake BlueZ."""

import os
import sys
import threading
import time
import tty
from contextlib import suppress
from types import SimpleNamespace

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


class LiveNode:
    """Runs on a thread from `with` to its end. `lead_ms` is added to its clock."""

    def __init__(self, role="tag", **recording):
        self.node, self.enrolment, self.mg = recorded_node(role, **recording)
        self.id = self.node.id
        self.lead_ms = 0

    def __enter__(self):
        self._stopping = False
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()

    def is_done(self):
        return not self.node.recorder.waiting()

    def _run(self):
        while not self._stopping:
            self.node.run_until(wall_clock_ms() + self.lead_ms)
            self._turn()
            time.sleep(0.004)


class CableNode(LiveNode):
    """Plugged in at `port`, a link to a pty, for as long as `with` lasts."""

    def __init__(self, port, role="flap", **recording):
        super().__init__(role, **recording)
        self.port = port
        self.received = b""

    def __enter__(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.node.uplink.reset()
        self.port.symlink_to(os.ttyname(self._theirs))
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.port.unlink()
        os.close(self._ours)
        os.close(self._theirs)

    def _turn(self):
        with suppress(BlockingIOError):
            chunk = os.read(self._ours, 4096)
            self.received += chunk
            self.node.receive(chunk)
        uplink = self.node.uplink
        uplink.poll(self.node.ticks)
        with suppress(BlockingIOError):
            uplink.sent(os.write(self._ours, uplink.outgoing(256)))


class RadioNode(LiveNode):
    """The firmware's own Bluetooth code, on the air of rig.bluez."""

    def __init__(self, role="tag", **recording):
        super().__init__(role, **recording)
        sys.modules.update(bluetooth=bluetooth, micropython=SimpleNamespace(const=int))
        try:
            from byre_node.ble import BleLink
        finally:
            del sys.modules["bluetooth"], sys.modules["micropython"]
        node = self.node
        self.link = BleLink(node.uplink, node.recorder, bytes.fromhex(self.id), role != "tag")
        self._ble = bluetooth.BLE.last

    def __exit__(self, *_):
        super().__exit__()
        self.link.stop()

    def is_done(self):
        """If it is not, and is waiting to try again, it tries now."""
        if not super().is_done() and not self.link.awake:
            self.node.recorder.urgent = True
        return super().is_done()

    def _turn(self):
        self._ble.pump()
        self.link.poll(self.node.ticks)
