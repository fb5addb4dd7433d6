import os
import threading
import time

import numpy as np
import pytest

from byre.errors import LinkUnavailable
from byre.links import port as ports
from byre.links import serial
from byre.links.port import borrowed, close_port, is_lent, open_port
from byre.settings.sections import Nodes
from byre.store import links, nodes
from byre_shared.frames import KEEPALIVE
from rig.live_nodes import CableNode, stored_mg
from rig.waiting import wait_until


@pytest.fixture
def board(tmp_path, db):
    node = CableNode(tmp_path / "ttyACM0")
    nodes.enrol(db, node.enrolment)
    return node


def on(board):
    return Nodes(serial=(str(board.port),))


def is_free(port):
    try:
        close_port(open_port(str(port)))
    except LinkUnavailable:
        return False
    return True


def test_a_missing_port_is_reported_once_and_used_when_it_comes_and_comes_back(db, host, board):
    missing = f"cannot open {board.port}: no such port; plug the board in"
    with host(nodes=on(board)) as told:
        wait_until(lambda: told)
        time.sleep(2 * serial.RETRY_S)
        assert len(told) == 1 and told[0].startswith(missing)
        with board:
            wait_until(board.is_done)
        wait_until(lambda: links.states(db)[f"serial:{board.port}"].problem)
        with board:
            wait_until(lambda: told.count(f"{board.port} is working") == 2)
    assert f"lost {board.port}; was the board unplugged?" in told
    np.testing.assert_array_equal(stored_mg(db, board.id), board.mg)


def test_an_idle_node_keeps_hearing_the_host_and_never_a_ctrl_c(host, board):
    with board, host(nodes=on(board)):
        wait_until(lambda: board.is_done() and board.received.endswith(3 * KEEPALIVE))
    assert b"\x03" not in board.received


def test_stopping_frees_the_port_and_leaves_no_thread(host, board):
    with board:
        with host(nodes=on(board)):
            wait_until(board.is_done)
            assert not is_free(board.port)
        assert is_free(board.port)
    assert not [thread for thread in threading.enumerate() if "ttyACM0" in thread.name]


def test_a_busy_port_is_named_and_taken_when_it_is_free(host, board):
    with board:
        other = open_port(str(board.port))
        with host(nodes=on(board)) as told:
            assert "it is in use; close the other program" in wait_until(lambda: told)[0]
            close_port(other)
            wait_until(board.is_done)


def test_the_daemon_lends_its_port_under_any_name_and_takes_it_back(home, host, board):
    with board, host(nodes=on(board)) as told:
        wait_until(board.is_done)
        with borrowed(home, os.path.realpath(board.port)):
            time.sleep(2 * serial.RETRY_S)
            assert is_free(board.port)
        replies = board.node.uplink.replies
        wait_until(lambda: board.node.uplink.replies > replies)
    assert told == [f"{board.port} is working"]


def test_the_loan_of_a_killed_borrower_runs_out(home, board):
    with board:
        with borrowed(home, str(board.port)):
            (loan,) = home.glob("*.lent")
        loan.touch()
        assert is_lent(home, str(board.port))
        os.utime(loan, (0, time.time() - ports.LOAN_EXPIRES_S))
        assert not is_lent(home, str(board.port))


def test_a_node_is_refused_until_it_is_enrolled(tmp_path, db, host):
    with CableNode(tmp_path / "tty") as board, host(nodes=on(board)) as told:
        assert f"node {board.id} is not enrolled here" in wait_until(lambda: told)[0]
        assert [stranger.id for stranger in nodes.strangers(db)] == [board.id]
        nodes.enrol(db, board.enrolment)
        wait_until(board.is_done)


def test_a_board_without_the_firmware_is_named(host, board, monkeypatch):
    monkeypatch.setattr(serial, "NO_ANSWER_S", 0.3)
    board.node.cut_power(back_after_ms=10**9)
    with board, host(nodes=on(board)) as told:
        assert "install the firmware with `byre flash`" in wait_until(lambda: told)[0]


@pytest.mark.parametrize("name", ["", "notes.txt"])
def test_what_is_no_port_is_named(tmp_path, name):
    (tmp_path / "notes.txt").write_text("straw")
    with pytest.raises(LinkUnavailable, match="it is not a serial port"):
        open_port(str(tmp_path / name))


def test_rts_is_cleared_before_dtr_or_an_esp32_would_reset():
    steps = []

    class Handle:
        def __setattr__(self, name, value):
            steps.append((name, value))

        def close(self):
            steps.append("close")

    close_port(Handle())
    assert steps == [("rts", False), ("dtr", False), "close"]
