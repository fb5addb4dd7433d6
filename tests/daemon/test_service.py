import os
import sys


def test_unit_keeps_odd_text_as_one_word(byre, home):
    unit = byre("service", "install", "--print", "run", "--serial", "/dev/a b%$x").stdout
    assert f'ExecStart="{sys.executable}" "-m" "byre" "run" "--serial" "/dev/a b%%$$x"' in unit
    assert f'Environment="BYRE_HOME={home}"' in unit


def test_mistyped_option_is_found_before_installing(byre):
    assert (
        "--bluetooth"
        in byre("service", "install", "--print", "run", "--bluetooth", fails=True).stderr
    )


def test_install_writes_the_unit_and_starts_it(byre, tmp_path, monkeypatch):
    programs = {"sudo": 'exec "$@"', "systemctl": f'echo "$@" >> {tmp_path / "calls"}'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("SUDO_USER", raising=False)
    monkeypatch.setattr("byre.daemon.systemd.UNIT_PATH", str(tmp_path / "byre.service"))
    byre("service", "install")
    assert '"byre" "run"' in (tmp_path / "byre.service").read_text()
    assert (tmp_path / "calls").read_text() == "daemon-reload\nenable byre\nrestart byre\n"


def test_unit_waits_for_its_disk_and_watches_only_what_feeds_the_watchdog(byre, home):
    unit = byre("service", "install", "--print", "run", "--ble").stdout
    assert f'RequiresMountsFor="{home}"' in unit and "WatchdogSec=" in unit and "rfkill" in unit
    unit = byre("service", "install", "--print", "gateway", "--name", "a", "--serial", "b").stdout
    assert "WatchdogSec=" not in unit and "rfkill" not in unit
