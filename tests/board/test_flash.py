"""`byre flash` and the real mpremote, against MicroPython behind a pty."""

import json
import os
import threading

import numpy as np
import pytest

from byre.flash import ports, remote
from byre.flash.install import Choices, flash_board
from byre.flash.ports import Arrivals, Port
from byre.links.port import open_port
from byre.store import nodes
from rig.board import CHIPS
from rig.lockstep import LockstepHost, stored_samples
from rig.release import RELEASE
from rig.waiting import wait_until


@pytest.fixture
def flash(byre):
    def run(board, *arguments, fails=False):
        boots = board.console.boots
        result = byre("flash", "--port", board.port, *arguments, fails=fails)
        wait_until(lambda: board.console.boots > boots)
        return result

    return run


def node_file(board):
    return json.loads(board.ask("open('byre-node.json').read()"))


def endings(board):
    """Of the files in its image."""
    index = board.ask("open('firmware/good', 'rb').read(4000).split(b'\\n')[1].decode()")
    return {path.split(".")[1] for path in index.split()[::3]}


def test_a_new_board_gets_compiled_code_a_key_and_an_enrolment(make_board, flash, db):
    board = make_board(blank=True)
    line = flash(board, "--role", "tag", "--name", "Rosa's").stdout
    (enrolled,) = nodes.enrolments(db)
    assert line == (
        f"{enrolled.id}  ok  new tag, ESP32-C3: LIS3DH x +0.00 y +0.00 z +1.00 g, battery 3.90 V\n"
    )
    assert (enrolled.role, enrolled.name) == ("tag", "Rosa's")
    assert node_file(board)["key"] == enrolled.key.hex()
    assert endings(board) == {"mpy"}


@pytest.mark.parametrize("chip", CHIPS)
def test_each_board_is_recognised_and_finds_its_wires(make_board, flash, chip):
    board = make_board(chip, battery_mv=4100)
    line = flash(board, "--role", "both").stdout
    assert "untried" not in line
    assert "z +1.00 g, out reed open, in reed open, battery 4.10 V" in line
    assert node_file(board)["pins"] == board.spec["pins"]


def test_a_board_of_another_format_gets_source_and_runs_it(make_board, flash):
    board = make_board(mpy_version=7, description="Newcomer with RP9", chip="pico-w")
    assert "untried board (Newcomer with RP9)" in flash(board, "--role", "flap").stdout
    assert endings(board) == {"py"}


def test_flashing_again_keeps_identity_name_and_choices(make_board, flash, db):
    board = make_board(wiring={"sda": 8})
    flash(board, "--role", "tag", "--pin", "sda=8", "--always-awake", "--name", "A")
    before = node_file(board), nodes.enrolments(db)
    again = flash(board)
    assert (node_file(board), nodes.enrolments(db)) == before
    assert "updated tag" in again.stdout
    assert "Copying" not in again.stderr


def test_a_board_of_the_release_keeps_its_identity_and_spool(make_board, flash, db):
    board = make_board(blank=True, wiring={"sda": 4, "out": 8}, real_time=False)
    board.mpremote("cp", "-r", RELEASE / "spool", RELEASE / "byre-node.json", ":")
    board.mpremote("mkdir", "byre_node", "+", "touch", "byre_node/app.mpy")
    assert flash(board, "--pin", "out=8").stdout.startswith("0a0b0c0d  ok  updated tag")
    assert "byre_node" not in board.ask("__import__('os').listdir()")
    with LockstepHost(board, db) as host:
        host.drain()
    wanted = np.loadtxt(RELEASE / "expected" / "spool-samples.csv.gz", int, delimiter=",")
    assert np.abs(stored_samples(db, "0a0b0c0d").mg[: len(wanted)] - wanted).max() <= 2


def test_the_owner_of_a_tag_is_told_that_it_will_sleep(make_board, flash):
    board = make_board(plugins=["empty_air"])
    assert "press reset" in flash(board, "--role", "tag").stderr
    assert "press reset" not in flash(board, "--always-awake").stderr


def test_a_radio_that_does_not_start_fails_the_self_test_and_stops_no_sampling(make_board, flash):
    board = make_board(plugins=["empty_air"], radio_starts=False, real_time=False)
    assert "Bluetooth does not start" in flash(board, "--role", "tag", fails=True).stderr
    board.run(30_000)
    assert board.ask("machine.sensor.readings") > 110


def test_another_main_is_kept(make_board, flash, tmp_path):
    board = make_board()
    (tmp_path / "main.py").write_text("print('mine')\n")
    board.mpremote("cp", tmp_path / "main.py", ":main.py")
    kept = flash(board, "--role", "tag").stderr.split(" as ")[1].split(".\n")[0]
    assert board.ask(f"open({kept!r}).read()") == "print('mine')\n"


def test_a_power_cut_in_mid_copy_is_mended_by_flashing_again(
    make_board, flash, byre, db, monkeypatch
):
    board = make_board(blank=True)
    board.console.cut_after_bytes = 20_000
    with monkeypatch.context() as patch:
        patch.setattr(remote, "ANSWER_S", 2)
        cut = byre("flash", "--port", board.port, "--role", "flap", fails=True)
    assert "repeat the command" in cut.stderr
    (enrolled,) = nodes.enrolments(db)
    assert "main.py" not in board.mpremote("ls")
    assert flash(board).stdout.startswith(f"{enrolled.id}  ok  updated flap")


def test_ctrl_c_on_the_host_leaves_no_mixed_versions_running(make_board, flash, home):
    board = make_board(mpy_version=7)
    node = board.install(home, "flap")
    board.spec["mpy_version"] = None

    def interrupt(message):
        raise KeyboardInterrupt

    boots = board.console.boots
    with pytest.raises(KeyboardInterrupt):
        flash_board(home, board.port, Choices(), interrupt)
    wait_until(lambda: board.console.boots > boots)
    assert "main.py" not in board.mpremote("ls")
    assert flash(board).stdout.startswith(f"{node}  ok")


def test_an_absent_sensor_is_one_message_that_names_the_pins(make_board, flash):
    error = flash(make_board(sensor=None), "--role", "tag", fails=True).stderr
    assert error.count("\n") == 1
    assert "no accelerometer answers" in error
    assert "SDA on GPIO 6 and SCL on GPIO 7" in error


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ({}, [], "this board is new; give --role"),
        ({}, ["--role", "tag", "--pin", "sda=7"], "GPIO 7 cannot be both sda and scl"),
        ({}, ["--role", "tag", "--pin", "sda=40"], "ESP32-C3 has no GPIO 40"),
        ({}, ["--role", "tag", "--pin", "battery=9"], "no GPIO 9 that can serve for battery"),
        ({"chip": "esp32"}, ["--role", "flap", "--pin", "in=34"], "--pin in=NUMBER"),
        ({"version": (1, 28, 0, "")}, ["--role", "tag"], "runs micropython 1.28"),
    ],
)
def test_a_refusal_changes_nothing(make_board, flash, db, spec, arguments, message):
    board = make_board(**spec)
    assert message in flash(board, *arguments, fails=True).stderr
    assert "byre-node.json" not in board.mpremote("ls")
    assert nodes.enrolments(db) == []


@pytest.mark.parametrize(
    ("content", "message"), [(json.dumps({"format": 3}), "a newer byre"), ("{", "is damaged")]
)
def test_an_unreadable_identity_is_not_overwritten(make_board, flash, content, message):
    board = make_board()
    board.mpremote("exec", f"with open('byre-node.json', 'w') as f: f.write({content!r})")
    assert message in flash(board, "--role", "tag", fails=True).stderr
    assert board.mpremote("cat", "byre-node.json") == content


def test_an_update_that_does_not_fit_leaves_the_old_firmware_running(make_board, flash, home):
    board = make_board()
    board.install(home, "tag")
    fill = "import os\nwith open('data', 'wb') as f:\n for _ in range(os.statvfs('/')[4] - 4): "
    board.mpremote("exec", fill + "f.write(bytes(4088))")
    board.spec["mpy_version"] = 7
    assert "flash is full" in flash(board, fails=True).stderr
    assert board.ask("machine.WDT.timeout_ms") == 8000
    board.spec["mpy_version"] = None
    assert " ok " in flash(board).stdout


def test_a_blank_board_gets_the_steps_to_install_micropython(byre, monkeypatch):
    monkeypatch.setattr(remote, "BREAK_IN_S", 0.2)
    silent, port = os.openpty()
    error = byre("flash", "--role", "tag", "--port", os.ttyname(port), fails=True).stderr
    assert "no MicroPython answers" in error
    assert "BOOTSEL" in error
    assert "hold BOOT while" in error
    os.close(silent)
    os.close(port)


def test_a_missing_or_busy_port_is_one_message(byre, make_board, tmp_path, monkeypatch):
    monkeypatch.setattr("byre.links.port.HANDOVER_S", 0.1)
    missing = byre("flash", "--role", "tag", "--port", tmp_path / "ttyACM9", fails=True).stderr
    board = make_board()
    with open_port(board.port):
        busy = byre("flash", "--role", "tag", "--port", board.port, fails=True).stderr
    assert "no such port" in missing
    assert "in use" in busy
    assert missing.count("\n") == busy.count("\n") == 1


@pytest.mark.parametrize(("count", "message"), [(0, "no board is plugged in"), (2, "COM0, COM1")])
def test_without_a_port_there_must_be_exactly_one(byre, monkeypatch, count, message):
    monkeypatch.setattr(ports, "usb_ports", lambda: [Port(f"COM{n}") for n in range(count)])
    assert message in byre("flash", "--role", "tag", fails=True).stderr


def test_a_batch_labels_each_board_and_goes_on_after_a_bad_one(
    make_board, byre, home, db, monkeypatch
):
    good, dead, flap, late = make_board(), make_board(sensor=None), make_board(), make_board()
    flap.install(home, "flap")
    plugged = [Port(board.port) for board in (good, dead, flap)]
    monkeypatch.setattr("byre.flash.batch.usb_ports", lambda: plugged)
    monkeypatch.setattr("byre.flash.batch.SETTLE_S", 0)
    threading.Timer(0.5, plugged.append, [Port(late.port)]).start()
    result = byre("flash", "--role", "tag", "--batch", "--count", 4, fails=True)
    ids, verdicts = zip(*(line.split()[:2] for line in result.stdout.splitlines()), strict=True)
    assert verdicts == ("ok", "FAILED", "ok")
    assert {node.id for node in nodes.enrolments(db) if node.role == "tag"} == set(ids)
    assert "whose role is flap" in result.stderr
    assert "2 passed, 2 failed" in result.stderr


def test_a_board_that_restarts_is_not_a_new_arrival():
    arrivals, first, second = Arrivals(), Port("COM3", "", "a"), Port("COM3", "", "b")
    assert arrivals.among([first], 0) == [first]
    seen = [arrivals.among(ports, 30 + t) for t, ports in enumerate([[], [], [first], [second]])]
    assert seen == [[], [], [], [second]]
    for now_s in range(40, 50):
        arrivals.among([], now_s)
    assert arrivals.among([second], 50) == [second]
