"""The installed firmware takes an image from `byre run --ble`, at the smallest MTU."""

from dataclasses import replace

import numpy as np

from byre.flash import bundle
from byre.store import updates
from rig.board import RigBoard
from rig.daemon import Running
from rig.native import own_mpy


def test_an_image_comes_over_bluetooth_and_a_bad_one_is_survived(tmp_path, home, db, bluez):
    bluez.faults.mtu = 23
    image = bundle.pack_image(own_mpy(), "2.0", {"noise": np.random.default_rng(0).bytes(3000)})
    options = {"plugins": ["bluetooth"], "env": bluez.environment}
    with RigBoard(tmp_path / "board", **options) as board:
        node = board.install(home, "tag")
        boots = board.console.boots
        updates.add_image(db, "2.0", own_mpy(), image)
        wanted = updates.Update(node, "2.0", own_mpy(), "tag", True, setbacks=1)
        updates.save(db, replace(wanted, replaces=bundle.firmware_version()))
        board.spec["real_time"] = False
        with Running("run", "--ble", "--no-web") as daemon:
            daemon.wait_for(lambda: board.console.boots > boots)
            assert updates.of_node(db, node).percent == 100
            board.spec["real_time"] = True
            board.send("clock.run(10_000)")
            daemon.wait_for(lambda: updates.of_node(db, node).state == "failed")
            daemon.stop()
