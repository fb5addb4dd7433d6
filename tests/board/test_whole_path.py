"""From the pins to the daemon's output: real firmware, MicroPython, mpremote and `byre run`."""

import numpy as np

from byre.store import nodes, passages
from evaluation.firmware import SAVED_AFTER_MS, TRACE, run_daemon, through_the_firmware
from rig.board import checksum
from rig.lockstep import count_stored, stored_samples

MINUTE_MS = 60_000


def wandering_mg(count):
    return np.random.default_rng(3).integers(-100, 100, (count, 3)) * 4 + (0, 0, 1000)


def verdicts(findings):
    return [each["verdict"] for each in findings if each["type"] == "flap"]


def test_the_real_trace_on_the_pins_is_exactly_one_exit(make_board, byre, home, db):
    board = make_board(blank=True)
    node = byre("flash", "--role", "flap", "--port", board.port).stdout.split()[0]
    with run_daemon(home, board) as daemon:
        daemon.wait_for(lambda: nodes.get_node(db, node).heard_ms)
        board.ask("clock.hurry(3)")  # any faster, and the host's keepalives would seem to stop
        board.play_reeds(TRACE.read_text())
        daemon.wait_for(lambda: daemon.findings, limit_s=90)
        daemon.stop()
        findings = daemon.findings
    assert [(each["type"], each.get("verdict")) for each in findings] == [("flap", "out")]
    assert [passage.verdict for passage in passages.read_passages(db)] == ["out"]


def test_every_sample_is_stored_and_the_capture_replays_alike(tmp_path):
    offsets_ms = np.arange(3000) * 203
    outcome = through_the_firmware(tmp_path, offsets_ms, wandering_mg(3000), passages_played=2)
    assert outcome.taken > 2400
    assert outcome.all_stored
    assert outcome.missed_ms == 0
    assert outcome.same_data
    assert verdicts(outcome.live) == ["out", "out"]
    assert outcome.replayed == outcome.live


def test_a_daemon_that_is_killed_loses_and_repeats_nothing(make_board, home, db):
    board = make_board(real_time=False)
    node = board.install(home, "both")
    board.play_samples(wandering_mg(9973))
    for _ in range(4):
        board.play_reeds(TRACE.read_text())
        board.run(6 * MINUTE_MS)
    taken, taken_checksum = board.ask("machine.sensor.readings, machine.sensor.checksum")
    board.run(SAVED_AFTER_MS)
    board.ask("clock.real_time = True")

    printed = []
    for _ in range(2):
        written = board.ask("usb.written")
        with run_daemon(home, board) as daemon:
            daemon.wait_for(lambda: board.ask("usb.written") > written + 7000)  # noqa: B023
            daemon.kill()
            printed += daemon.findings
        assert count_stored(db, node) < taken, "the kill came too late to test anything"
    with run_daemon(home, board) as daemon:
        daemon.wait_for(lambda: count_stored(db, node) >= taken)
        daemon.wait_for(lambda: len(verdicts(printed + daemon.findings)) >= 4)
        daemon.stop()
        printed += daemon.findings

    samples = stored_samples(db, node)
    assert checksum(samples.mg[:taken]) == taken_checksum
    # Each hello reads the clock anew, on a machine that may be busy.
    assert set(np.diff(samples.time_ms)) <= {249, 250, 251}
    assert verdicts(printed) == ["out"] * 4
    assert len(passages.read_passages(db)) == 4


def test_flashing_borrows_the_port_from_a_running_daemon(make_board, byre, home, db):
    board = make_board()
    node = board.install(home, "flap")
    with run_daemon(home, board) as daemon:
        booted_ms = daemon.wait_for(lambda: nodes.get_node(db, node).booted_ms)
        assert byre("flash", "--port", board.port).stdout.startswith(f"{node}  ok  updated")
        daemon.wait_for(lambda: nodes.get_node(db, node).booted_ms > booted_ms + 200)
        daemon.stop()
        assert daemon.findings == []
        assert "in use" not in daemon.stderr
