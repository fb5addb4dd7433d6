"""Follows the cat owner's page from a blank board to a message on the phone."""

import re
import shlex
from contextlib import closing
from pathlib import Path

from byre.flash import ports, remote
from byre.store import nodes
from rig.blank_boards import BlankEsp, Releases, esp_image
from rig.daemon import Running
from rig.ntfy import Ntfy
from rig.wifi import ON_WIFI, PASSWORD, listen_on_loopback

PAGE = Path(__file__).parents[2] / "docs" / "cat-owner.md"
HELD_OPEN_AND_LET_FALL = "1" * 20 + "0" * 130 + "1" * 5 + "0" * 2 + "2" * 6


def test_documented_commands_reach_the_phone(make_board, byre, home, db, monkeypatch, tmp_path):
    lines = re.search(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1].splitlines()
    assert len(lines) <= 5
    board = make_board(blank=True, **ON_WIFI | {"network": ("My network", PASSWORD)})
    listen_on_loopback(home)
    byre("settings", "web.port=0")
    with (
        closing(BlankEsp(tmp_path, board)) as esp,
        closing(Releases(monkeypatch, "ESP32-C3", esp_image("ESP32-C3"))),
        Ntfy(tmp_path) as ntfy,
    ):
        monkeypatch.setattr(ports, "usb_ports", lambda: [ports.Port(str(esp.port))])
        monkeypatch.setattr(ports, "DRIVES", ())
        monkeypatch.setattr(ports, "UNMOUNTED", ())
        monkeypatch.setattr(remote, "BREAK_IN_S", 0.5)
        local = [
            line.replace("ntfys://ntfy.sh/", f"ntfy://127.0.0.1:{ntfy.port}/") for line in lines
        ]
        assert "ntfy.sh" not in "".join(local)
        *commands, run = (shlex.split(line.removeprefix("byre ")) for line in local)
        for command in commands:
            byre(*command, input=f"{PASSWORD}\ny\n")
        with Running(*run) as daemon:
            daemon.wait_for(lambda: nodes.list_nodes(db)[0].heard_ms)
            board.play_reeds(HELD_OPEN_AND_LET_FALL)
            (message,) = daemon.wait_for(lambda: ntfy.messages("my-secret-topic"))
    assert message["title"] == "Mika: Went out"
