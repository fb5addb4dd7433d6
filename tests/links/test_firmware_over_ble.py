"""The installed firmware in MicroPython reaches `byre run --ble` through bleak's BlueZ backend."""

from pathlib import Path

import numpy as np

from byre.store import nodes
from byre.times import MINUTE_MS
from rig.board import RigBoard
from rig.daemon import Running
from rig.live_nodes import stored_mg

TRACE = Path(__file__).parents[1] / "data/flap-traces/real-huebner.txt"
RUN = "run", "--ble", "--json", "--no-web"


def radio_board(folder, bluez, chip):
    return RigBoard(folder, chip, plugins=["bluetooth"], env=bluez.environment, real_time=False)


def test_a_tag_sleeps_between_visits_and_every_sample_arrives(tmp_path, home, db, bluez):
    mg = np.random.default_rng(0).integers(-100, 100, (97, 3)) * 4
    with radio_board(tmp_path / "board", bluez, "esp32c3") as board, Running(*RUN) as daemon:
        node = board.install(home, "tag")
        board.play_samples(mg)
        while len(stored_mg(db, node)) < 4 * 15 * 60:
            assert board.ask("clock.now_ms()") < 90 * MINUTE_MS, daemon.stderr
            board.run(5 * MINUTE_MS)
        daemon.stop()
        assert board.ask("clock.light_sleeps") > 0
    assert bluez.seen["asleep"] == 0, "it slept with the radio on"
    assert bluez.seen["hang_up"] >= 2 and bluez.seen["longest"] == 244
    arrived = stored_mg(db, node)[10:]
    start = mg.tolist().index(arrived[0].tolist())
    np.testing.assert_array_equal(arrived, mg[(start + np.arange(len(arrived))) % len(mg)])
    assert nodes.get_node(db, node).link == "ble"


def test_a_flap_at_the_smallest_mtu_stays_connected_and_reports_one_exit(tmp_path, home, db, bluez):
    bluez.faults.mtu = 23
    with radio_board(tmp_path / "board", bluez, "pico-w") as board, Running(*RUN) as daemon:
        node = board.install(home, "flap")
        board.ask("clock.real_time = True")
        daemon.wait_for(lambda: nodes.get_node(db, node).link == "ble")
        board.ask("clock.hurry(5)")
        board.play_reeds(TRACE.read_text())
        passages = daemon.wait_for(lambda: [f for f in daemon.findings if f["type"] == "flap"], 120)
        assert bluez.connections == 1
        daemon.stop()
    assert [passage["verdict"] for passage in passages] == ["out"]
    assert bluez.seen["longest"] == 20
