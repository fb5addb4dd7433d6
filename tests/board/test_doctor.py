"""`byre doctor`, with a fake BlueZ on a private bus and only the test's own ports."""

import pytest

from byre.flash import ports
from byre.settings.file import save_settings
from byre.settings.sections import Nodes, Settings
from byre.store import nodes
from rig.bluez import FakeBluez

OUT_THEN_IN = ("1" * 40 + "0" * 10 + "2" * 40 + "0" * 10).rjust(140, "0")


@pytest.fixture(autouse=True)
def plugged(monkeypatch, tmp_path):
    devices = []
    monkeypatch.setattr(ports, "usb_ports", lambda: [ports.Port(device) for device in devices])
    monkeypatch.setattr("byre.flash.doctor.STABLE_NAMES", tmp_path / "by-id")
    monkeypatch.setattr("byre.flash.doctor.LISTEN_S", 0.1)
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    return devices


def problems(result):
    return [line.split(None, 1)[1] for line in result.stdout.splitlines() if "PROBLEM" in line]


def test_a_sound_tag_has_no_problem_and_runs_again_afterwards(
    make_board, byre, home, plugged, tmp_path, monkeypatch
):
    board = make_board()
    node = board.install(home, "tag")
    plugged.append(board.port)
    (tmp_path / "by-id").mkdir()
    (tmp_path / "by-id" / "usb-board").symlink_to(board.port)
    boots = board.console.boots
    with FakeBluez(tmp_path) as bluez:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bluez.environment["DBUS_SYSTEM_BUS_ADDRESS"])
        report = byre("doctor", "--seconds", 0).stdout
    for words in "by-id/usb-board", "the adapter scans", node, "z +1.00 g", "No problem found":
        assert words in report
    board.wait_for_boot(boots)
    assert board.ask("machine.WDT.timeout_ms") == 8000


@pytest.mark.parametrize(
    ("digits", "found"),
    [
        (OUT_THEN_IN, []),
        (OUT_THEN_IN.replace("2", "0"), ["the in reed never closed"]),
        (OUT_THEN_IN.translate({49: 50, 50: 49}), ["byre flash --pin out=5 --pin in=4"]),
        ("1" * 30 + OUT_THEN_IN, ["the out reed on GPIO 4 is closed"]),
    ],
    ids=["sound", "one dead", "swapped", "closed at rest"],
)
def test_pushing_the_flap_shows_how_the_reeds_are_wired(make_board, byre, home, digits, found):
    board = make_board()
    board.install(home, "flap")
    (board.folder / "reeds").write_text(digits)
    board.spec["reed_digits_at_boot"] = len(digits)
    result = byre("doctor", "--port", board.port, "--seconds", 2, fails=bool(found))
    assert "out reed closed" in result.stdout
    assert len(problems(result)) == len(found)
    assert all(words in problem for words, problem in zip(found, problems(result), strict=True))


def test_an_absent_sensor_and_an_unknown_key_are_problems(make_board, byre, home, db):
    board = make_board(sensor=None)
    nodes.forget(db, board.install(home, "tag"))
    key, sensor = problems(byre("doctor", "--port", board.port, "--seconds", 0, fails=True))
    assert "does not hold its key" in key
    assert "no accelerometer answers" in sensor


def test_a_board_without_byre_is_sent_to_flash(make_board, byre):
    (problem,) = problems(byre("doctor", "--port", make_board(blank=True).port, fails=True))
    assert "run `byre flash`" in problem


def test_only_the_links_that_the_site_uses_can_be_a_problem(byre, home):
    (on_usb,) = problems(byre("doctor", fails=True))
    save_settings(home, Settings(nodes=Nodes(ble=True)))
    (on_radio,) = problems(byre("doctor", fails=True))
    assert "no board is plugged in" in on_usb
    assert "Bluetooth" in on_radio


def test_a_port_that_may_not_be_used_names_its_group(byre, plugged, tmp_path, monkeypatch):
    for name in "ttyA", "ttyB":
        (tmp_path / name).touch()
        plugged.append(str(tmp_path / name))
    monkeypatch.setattr("os.access", lambda path, mode: not str(path).endswith("ttyB"))
    result = byre("doctor", fails=True)
    (problem,) = problems(result)
    assert f"usermod -aG {(tmp_path / 'ttyB').group()} " in problem
    assert "name it with --port" in result.stdout


def test_site_on_wifi_needs_no_board_plugged_in(byre, db):
    nodes.enrol(db, nodes.Enrolment("0a0b0c0d", bytes(32), "flap", wifi=True))
    assert "No problem found" in byre("doctor").stdout
