"""A flap on Wi-Fi: real firmware, MicroPython, sockets and daemon, with a simulated radio."""

import tempfile
import time
from pathlib import Path

from byre.flash.wifi import Wifi
from byre.settings.sections import Cat
from byre.store import nodes, passages
from byre.store.database import Database
from evaluation.firmware import TRACE
from rig.board import RigBoard
from rig.daemon import Running
from rig.wifi import NAME, ON_WIFI, PASSWORD, listen_on_loopback

OUTAGE_S = 8


def main(data: Path) -> None:
    digits = "".join(TRACE.read_text().split())
    with (
        tempfile.TemporaryDirectory() as folder,
        RigBoard(Path(folder, "board"), **ON_WIFI) as board,
    ):
        db = Database(home := Path(folder, "home"))
        node = board.install(home, "flap", wifi=Wifi(NAME, PASSWORD, "", listen_on_loopback(home)))
        with Running("run", "--no-web", home=home) as daemon:
            daemon.wait_for(lambda: nodes.get_node(db, node).heard_ms)
            board.play_reeds(digits)
            rest_s = time.monotonic() + len(digits) / 100
            daemon.wait_for(lambda: passages.presence(db, Cat()).state == "out")
            print(
                f"The real trace is an exit {time.monotonic() - rest_s:.1f} s after its last reed"
            )

            board.ask("router.switch(False)")
            time.sleep(OUTAGE_S)
            heard_ms, back_s = nodes.get_node(db, node).heard_ms, time.monotonic()
            board.ask("router.address = '127.0.9.77'; router.switch(True)")
            daemon.wait_for(lambda: nodes.get_node(db, node).heard_ms != heard_ms)
            print(f"Heard again {time.monotonic() - back_s:.1f} s after the router is back")
            print(f"Reeds unwatched meanwhile: {nodes.get_node(db, node).missed_reed_ms} ms")
