"""The real daemon on damaged files, a full disk and a busy port, with a real mail server."""

import os
import resource
import socket
import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import UTC
from urllib.request import urlopen

import pytest

from byre.records import Alarm, SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Destination, Notify, Settings, Storage
from byre.sim.barn import SimulatedSow
from byre.store import activity, alarms, forecasts, herd, nodes, raw, tags
from byre.store.database import Database
from byre.times import DAY_MS, wall_clock_ms
from rig.daemon import Running
from rig.live_nodes import CableNode
from rig.small_disk import small_disk
from rig.smtp import MailServer


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


def set_up(home, mail, **sections):
    notify = Notify((Destination("mail", mail.url()),))
    save_settings(home, Settings(timezone="UTC", notify=notify, **sections))
    return closing(Database(home))


def told(mail):
    """All that has come, with the line breaks of mail taken out."""
    words = " ".join(f"{each['Subject']} {each.get_body().get_content()}" for each in mail.mails)
    return " ".join(words.split())


def add_sow(db, name):
    now_ms, (node, key) = wall_clock_ms(), nodes.new_identity()
    life = SimulatedSow(name, now_ms - 4 * DAY_MS, now_ms, UTC, int(name))
    nodes.enrol(db, nodes.Enrolment(node, key, "tag", "", life.start_ms))
    herd.save_sow(db, name)
    herd.record_event(db, name, SowEvent("due", now_ms + DAY_MS))
    tags.fit(db, node, name, life.start_ms)
    activity.add_summaries(db, node, life.summaries(0, now_ms))
    return life.summaries()


def raise_alarm(home, sow):
    with closing(Database(home)) as db:
        alarms.add(db, Alarm("farrowing", sow, wall_clock_ms(), "Restless."), wall_clock_ms())


def test_a_bad_page_a_damaged_raw_file_and_emptied_settings_cost_only_one_sow(home, mail):
    tag = CableNode(home / "tty", role="tag")
    with set_up(home, mail) as db:
        hour = add_sow(db, "100")[1200:1210].tobytes()
        add_sow(db, "101")
        nodes.enrol(db, tag.enrolment)
        raw.raw_database(db).close()
    with open(home / "byre.db", "r+b") as file:
        file.seek(file.read().index(hour) // 4096 * 4096)
        file.write(bytes(4096))
    with open(home / "raw.db", "r+b") as file:
        file.seek(-16384, os.SEEK_END)
        file.write(bytes(16384))
    (home / "settings.toml").write_text("")

    with tag, Running("run", "--no-web", "--serial", home / "tty") as daemon:
        daemon.wait_for(tag.is_done)
        for words in "Sow 100 cannot be watched", "samples were damaged", "settings file":
            daemon.wait_for(lambda: words in told(mail))  # noqa: B023
    with closing(Database(home)) as db:
        assert forecasts.of_sow(db, "101").state == "watching"
        assert activity.read_summaries(db, tag.id)["count"].sum() == len(tag.mg)
        assert raw.sources(db) == [tag.id] and len(raw.damaged_files(db)) == 1


def test_an_emptied_database_is_told_once_with_the_backup_that_brings_it_back(
    home, mail, byre, tmp_path
):
    with set_up(home, mail, storage=Storage(backup_folder=str(tmp_path / "usb"))) as db:
        herd.save_sow(db, "101")
    backup = byre("backup", tmp_path / "usb").stdout.strip()
    os.truncate(home / "byre.db", 0)
    with Running("run", "--no-web") as daemon:
        assert daemon.process.wait(60) == 1 and "Traceback" not in daemon.stderr
    assert "byre.db: it is empty" in byre("run", "--no-web", fails=True).stderr
    assert len(mail.mails) == 1 and f"byre restore --replace {backup}" in told(mail)
    byre("restore", "--replace", backup)
    assert "101" in byre("herd", "show", "101").stdout


def is_raised(home, sow):
    """The full log can start again only at a moment when nobody reads it."""
    with suppress(sqlite3.OperationalError):
        raise_alarm(home, sow)
        return True


def holds_space(home):
    files = home / "byre.db", home / "byre.db-wal"
    if not all(file.exists() and file.stat().st_size > 1_000_000 for file in files):
        return False
    with closing(Database(home)) as db:
        _, written, copied = db.execute("PRAGMA wal_checkpoint").fetchone()
        return written == copied >= 0 and db.execute("PRAGMA freelist_count").fetchone()[0] > 200


def test_after_a_clean_stop_it_starts_on_a_disk_that_has_filled_up(tmp_path, mail):
    with small_disk(tmp_path / "disk", 32 << 20) as disk:
        home = disk.folder / "home"
        with set_up(home, mail):
            pass
        for sow in "101", "102":
            with Running("run", "--no-web", home=home) as daemon:
                daemon.wait_for(lambda: holds_space(home))
                disk.fill()
                daemon.wait_for(lambda: is_raised(home, sow))  # noqa: B023
                daemon.wait_for(lambda: sow in told(mail))  # noqa: B023
                daemon.stop()
            disk.fill()


def test_a_busy_port_and_idle_connections_hold_up_no_alarm(home, mail, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "n"))
    with ExitStack() as stack:
        stack.enter_context(set_up(home, mail))
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(str(tmp_path / "n"))
        systemd.settimeout(60)
        squatter = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = squatter.getsockname()
        daemon = stack.enter_context(Running("run", "--port", address[1]))
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (512, 512))
        assert systemd.recv(99) == b"WATCHDOG=1"
        raise_alarm(home, "101")
        daemon.wait_for(lambda: "101" in told(mail) and "is in use" in daemon.stderr)

        squatter.close()
        url = daemon.url()
        for _ in range(530):
            stack.enter_context(socket.create_connection(address))
        assert urlopen(url, timeout=60).status == 200
        raise_alarm(home, "102")
        daemon.wait_for(lambda: "102" in told(mail))
        daemon.stop()
