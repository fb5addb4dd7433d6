"""A node's backlog through `byre gateway` and a real broker, beside the same on the host's USB."""

import time
from contextlib import ExitStack

from msgspec.structs import replace

from benchmarks._timing import running_cost
from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.store import nodes
from byre.store.database import scratch_database
from rig.daemon import Running
from rig.live_nodes import CableNode, stored_mg
from rig.mosquitto import Mosquitto

BACKLOGS_MINUTES = (6, 60, 600)


def drain(minutes: int, *, relayed: bool) -> str:
    with scratch_database() as db, ExitStack() as stack:
        node = stack.enter_context(CableNode(db.home / "tty", "tag", minutes=minutes))
        nodes.enrol(db, node.enrolment)
        home, command = db.home, ("run", "--port", 0)
        if relayed:
            broker = stack.enter_context(Mosquitto(db.home / "broker", login=True, tls=True))
            save_settings(home, Settings(mqtt=replace(broker.settings, gateways=True)))
            stack.enter_context(Running(*command, home=home)).url()
            home, command = db.home / "room", ("gateway", "--name", "room")
            save_settings(home, Settings(mqtt=broker.settings))
        start = time.perf_counter()
        reader = stack.enter_context(Running(*command, "--serial", node.port, home=home))
        reader.wait_for(node.is_done)
        wall_s = time.perf_counter() - start
        cpu_s, resident_mb = running_cost(reader.process.pid)
        stored = len(stored_mg(db, node.id))
    return (
        f"{wall_s:5.2f} s wall {cpu_s:5.2f} s CPU {resident_mb:3.0f} MB, {stored:,} samples stored"
    )


def main() -> None:
    print("From the command's start to the last acknowledgement")
    for minutes in BACKLOGS_MINUTES:
        print(f"  {minutes:3} minutes, gateway {drain(minutes, relayed=True)}", flush=True)
        print(f"  {minutes:3} minutes, run     {drain(minutes, relayed=False)}", flush=True)
