"""The unchanged firmware in real MicroPython and `byre run`, over real sockets."""

import time
import zipfile
from random import Random

import pytest

from byre.flash import wifi
from byre.settings.keys import change_settings
from byre.settings.sections import Cat
from byre.store import flaps, nodes, passages
from evaluation.firmware import TRACE
from rig.daemon import Running
from rig.wifi import HOSTS, NAME, ON_WIFI, PASSWORD, listen_on_loopback

DASH_OUT = "1" * 8 + "0" * 120 + "1" * 5 + "0" * 2 + "2" * 6 + "0" * 1010
DASH_IN = DASH_OUT.translate(str.maketrans("12", "21"))


@pytest.fixture
def flash(byre, home):
    listen_on_loopback(home)

    def run(board, *arguments, password=PASSWORD, fails=False):
        boots = board.console.boots
        result = byre("flash", "--port", board.port, *arguments, input=password, fails=fails)
        board.wait_for_boot(boots)
        return result

    return run


def test_real_trace_is_one_exit_within_two_seconds_and_the_password_stays_on_the_board(
    make_board, flash, byre, home, db, tmp_path
):
    board, digits = make_board(**ON_WIFI), "".join(TRACE.read_text().split())
    printed = flash(board, "--role", "flap", "--wifi", NAME).output
    with Running("run", "--json", "--no-web", "--capture", tmp_path / "capture") as daemon:
        daemon.wait_for(lambda: nodes.list_nodes(db)[0].link == "wifi")
        board.play_reeds(digits)
        rest_s = time.monotonic() + len(digits) / 100
        daemon.wait_for(lambda: passages.presence(db, Cat()).state == "out")
        assert time.monotonic() - rest_s < 2
        board.ask("clock.hurry(4)")
        daemon.wait_for(lambda: daemon.findings)
        daemon.stop()
        assert [(each["type"], each["verdict"]) for each in daemon.findings] == [("flap", "out")]
        printed += daemon.stderr + byre("nodes", "export", "-").output
    assert "No node can reach" not in printed
    stored = [path.read_bytes() for path in [*home.rglob("*.*"), tmp_path / "capture"]]
    byre("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        stored += map(backup.read, backup.namelist())
    assert not any(b"s3cret" in content for content in [*stored, printed.encode()])


@pytest.mark.parametrize(("chip", "hosts"), [("esp32c3", HOSTS), ("pico-w", HOSTS[1:])])
def test_no_passage_is_lost_or_repeated_through_cuts_restarts_and_new_addresses(
    make_board, flash, home, db, chip, hosts
):
    board, random, played = make_board(chip, **ON_WIFI), Random(chip), []
    flash(board, "--role", "flap", "--wifi", NAME)
    board.ask("clock.hurry(5)")

    def passage():
        """Returns at any moment in it, so that the next trouble may come in mid-pattern."""
        while board.ask("clock.now_us - world.flap._start_us < world.flap._count * 10_000"):
            time.sleep(0.05)
        played.append("in" if len(played) % 2 else "out")
        board.play_reeds(DASH_IN if played[-1] == "in" else DASH_OUT)
        time.sleep(random.choice([0.1, 0.3, 2.2]) * random.uniform(0.9, 1.1))

    for host in hosts:
        change_settings(home, {"nodes.wifi_listen": host})
        started_ms = time.time() * 1000
        with Running("run", "--no-web") as daemon:
            daemon.wait_for(lambda: (nodes.list_nodes(db)[0].heard_ms or 0) > started_ms)  # noqa: B023
            passage()
            board.ask("router.switch(False)")
            passage()
            board.ask(f"router.address = '127.0.9.{random.randint(20, 99)}'; router.switch(True)")
            daemon.wait_for(lambda: len(passages.read_passages(db)) == len(played))
            passage()
            if host == hosts[-1]:
                daemon.wait_for(
                    lambda: sum(each.final for each in passages.read_passages(db)) == len(played)
                )
    # By their numbers: the board's clock has run fast, so their times are not to be trusted.
    assert [
        each.verdict for each in sorted(passages.read_passages(db), key=lambda p: p.id)
    ] == played
    assert not flaps.with_unjudged(db)


def test_every_20_ms_pulse_is_seen_while_the_node_keeps_joining(make_board, flash, db):
    board = make_board("pico-w", **ON_WIFI, real_time=False)
    flash(board, "--role", "flap", "--wifi", NAME)
    board.ask("import byre_node.recorder as r; seen = []; see = r.Recorder.see_reeds")
    board.ask("r.Recorder.see_reeds = lambda self, state, ticks: seen.append(ticks)")
    for is_up in True, False, True:
        board.ask(f"router.switch({is_up})")
        board.run(35_000)
        assert board.ask("max(seen[i + 1] - seen[i] for i in range(len(seen) - 1))") < 20
        board.ask("del seen[:-1]")
    assert board.ask("router.joins") >= 3


def test_network_is_kept_changed_and_forgotten(make_board, flash, db, monkeypatch):
    monkeypatch.setattr(wifi, "JOIN_S", 0.3)
    board = make_board(**ON_WIFI)
    said = flash(board, "--role", "flap", "--wifi", NAME, password="wrong one", fails=True).output
    assert "check the password" in said
    assert "wrong one" not in said
    assert "hears no network" in flash(board, "--wifi", "Cafe net", fails=True).output
    assert "hears no network" in flash(board, fails=True).output
    assert "empties a tag's battery" in flash(board, "--role", "tag", fails=True).output
    flash(board, "--no-wifi")
    assert nodes.wifi_keys(db) == {}
    assert "s3cret" not in board.ask("open('byre-node.json').read()")


@pytest.mark.parametrize(
    ("arguments", "password", "message"),
    [
        (["--wifi", "x" * 33], "", "1 to 32 bytes"),
        (["--wifi", "Home"], "short", "8 to 63 characters"),
        (["--wifi", "Home", "--wifi-host", "pi.local"], "", "takes an address"),
    ],
)
def test_bad_network_is_refused_before_any_board_is_touched(byre, arguments, password, message):
    assert message in byre("flash", "--port", "none", *arguments, input=password, fails=True).output
