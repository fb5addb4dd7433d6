"""A radio that will not start, and restarts that nobody asked for."""

import pytest

from byre.store import nodes
from byre.times import MINUTE_MS
from byre_shared.health import BROWNOUT_RESET, PANIC_RESET, RADIO_RESET
from rig.board import Restarted
from rig.lockstep import LockstepHost, stored_samples

POWER_ON, HARD_RESET = 1, 2


def faults(board, db, node):
    with LockstepHost(board, db) as host:
        host.drain()
    return nodes.get_node(db, node).faults


def test_a_dead_radio_restarts_the_node_with_its_data_and_then_only_hourly(make_board, home, db):
    board = make_board(real_time=False, plugins=["empty_air"])
    node = board.install(home, "tag")
    board.spec["radio_starts"] = False
    board.ask("empty_air.works = False")
    board.run(50_000)  # in which it fails twice
    with pytest.raises(Restarted):
        board.run(3 * MINUTE_MS)
    board.run(59 * MINUTE_MS)
    with pytest.raises(Restarted):
        board.run(2 * MINUTE_MS)
    assert faults(board, db, node) == RADIO_RESET
    assert len(stored_samples(db, node).mg) > 61 * 240


@pytest.mark.parametrize(
    ("cause", "fault"), [(POWER_ON, BROWNOUT_RESET), (HARD_RESET, PANIC_RESET)]
)
def test_a_brown_out_or_a_panic_is_told_from_a_new_battery_or_a_flash(
    make_board, home, db, cause, fault
):
    board = make_board(real_time=False)
    node = board.install(home, "tag")
    boots = board.console.boots
    board.send(f"machine.reset({cause})")
    board.wait_for_boot(boots)
    assert faults(board, db, node) == fault
    board.cut_power()
    assert faults(board, db, node) == 0
    board.install(home)
    assert faults(board, db, node) == 0
