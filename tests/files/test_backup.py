import itertools
import json
import sqlite3
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from byre.daemon.lock import sole_use
from byre.ingest.service import Ingest
from byre.monitors.storage import check_storage
from byre.settings.file import load_settings, save_settings
from byre.settings.sections import Settings, Storage
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import alarms, gaps, herd, nodes, outbox, raw
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre.transfer.backup import make_backup
from byre.transfer.restore import restore_backup
from byre.transfer.upkeep import upkeep

START_MS = 20_000 * DAY_MS
NODE, KEY = "0a0b0c0d", bytes(range(32))


def sow_names(home):
    return [sow.name for sow in herd.list_sows(Database(home))]


def rewritten(path, changes):
    """A copy of a backup with some members changed."""
    copy = path.with_name("changed.zip")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name, bytes)(old.read(name)))
    return copy


@pytest.fixture
def backup(db, byre, tmp_path):
    herd.save_sow(db, "101")
    raw.raw_database(db)
    return Path(byre("backup", tmp_path / "usb").stdout.strip())


def test_after_a_week_old_backup_nodes_reconnect_and_the_week_is_a_gap(db, tmp_path):
    mg = np.random.default_rng(0).normal([0, 0, 1000], 50, (1000, 3)).astype(np.int16)
    node, ingest = SimNode(NODE, KEY, START_MS, itertools.repeat(mg)), Ingest(db)
    nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag", enrolled_ms=START_MS))
    made_ms = START_MS + 20 * MINUTE_MS
    assert visit(node, ingest.open("sim"), made_ms)
    make_backup(db, tmp_path / "backup.zip", made_ms)

    # The week goes to the old host. Samples are slow to simulate, so only its ends have them.
    lost_ms = made_ms + 7 * DAY_MS
    assert visit(node, ingest.open("sim"), made_ms + 20 * MINUTE_MS)
    node.sensor_works = False
    node.run_until(lost_ms - 20 * MINUTE_MS)
    node.sensor_works = True
    assert visit(node, ingest.open("sim"), lost_ms)

    (home := tmp_path / "new").mkdir()
    restore_backup(tmp_path / "backup.zip", home, lost_ms)
    restored, end_ms = Database(home, durable=False), lost_ms + 30 * MINUTE_MS
    assert visit(node, Ingest(restored).open("sim"), end_ms)

    (gap,) = [gap for gap in gaps.read_gaps(restored, NODE) if gap.reason != "uncertain"]
    assert gap.reason == "lost"
    assert gap.start_ms == pytest.approx(made_ms, abs=3 * MINUTE_MS)
    assert gap.end_ms == pytest.approx(lost_ms, abs=21 * MINUTE_MS)
    time_ms = np.concatenate([chunk.time_ms for chunk in raw.read_samples(restored, NODE)])
    expected_ms = np.r_[START_MS : gap.start_ms : 250, gap.end_ms : time_ms[-1] + 1 : 250]
    assert time_ms[-1] > end_ms - 3 * MINUTE_MS
    assert len(time_ms) == pytest.approx(len(expected_ms), abs=2)


def test_a_backup_is_private_and_brings_back_settings_models_and_keys(
    db, byre, tmp_path, monkeypatch
):
    nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag"))
    save_settings(db.home, Settings(site="Hill farm", timezone="UTC"))
    (db.home / "models").mkdir()
    (db.home / "models" / "a.json").write_text("{}")
    outbox.queue(db, ["phone"], outbox.Letter("text", title="Last week's news"))
    byre("backup", path := tmp_path / "site.zip")
    assert path.stat().st_mode & 0o077 == 0
    assert {file.name for file in tmp_path.iterdir()} == {"home", "site.zip"}

    monkeypatch.setenv("BYRE_HOME", str(home := tmp_path / "new"))
    assert "with 1 nodes" in byre("restore", path).stdout
    restored = Database(home)
    assert nodes.enrolment(restored, NODE).key == KEY and not outbox.backlogs(restored)
    assert load_settings(home).site == "Hill farm" and (home / "models" / "a.json").exists()
    assert all(file.stat().st_mode & 0o077 == 0 for file in [home, *home.glob("*.[dt]*")])


def test_a_backup_made_during_writes_holds_whole_transactions(db, tmp_path):
    stop, begun = threading.Event(), threading.Event()

    def write_pairs():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            with db.transaction():
                herd.save_sow(db, f"{number}a")
                herd.save_sow(db, f"{number}b")
            begun.set()
            stop.wait(0.001)

    (writer := threading.Thread(target=write_pairs)).start()
    try:
        assert begun.wait(60)
        make_backup(db, tmp_path / "backup.zip", START_MS)
    finally:
        stop.set()
        writer.join()
    (home := tmp_path / "new").mkdir()
    restore_backup(tmp_path / "backup.zip", home, START_MS)
    assert len(sow_names(home)) >= 2 and len(sow_names(home)) % 2 == 0


def test_restoring_over_a_site_must_be_asked_for_and_loses_nothing(db, byre, backup):
    herd.save_sow(db, "102")
    assert "--replace" in byre("restore", backup, fails=True).stderr
    with sole_use(db.home):
        assert "stop it first" in byre("restore", backup, "--replace", fails=True).stderr
    byre("restore", backup, "--replace")
    (aside,) = db.home.glob("before-restore-*")
    assert sow_names(db.home) == ["101"] and sow_names(aside) == ["101", "102"]


def newer_format(content):
    return json.dumps(json.loads(content) | {"version": 99})


def newer_database(content):
    return content[:60] + (99).to_bytes(4, "big") + content[64:]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"backup.json": newer_format}, "newer byre"),
        ({"byre.db": newer_database}, "byre.db was written by a newer byre"),
        ({"raw.db": newer_database}, "raw.db was written by a newer byre"),
        ({"byre.db": lambda content: content[:5000]}, "byre.db is damaged"),
        ({"settings.toml": lambda _: "colour = 1"}, "colour"),
        ({"backup.json": lambda _: "[]"}, "not a byre backup"),
    ],
)
def test_a_bad_backup_is_refused_and_the_site_stays(db, byre, backup, changes, cause):
    herd.save_sow(db, "102")
    message = byre("restore", rewritten(backup, changes), "--replace", fails=True).stderr
    assert cause in message and "changed.zip" in message
    assert sow_names(db.home) == ["101", "102"] and not list(db.home.glob("*restore*"))


def test_a_backup_that_was_cut_short_is_refused(byre, backup):
    backup.write_bytes(backup.read_bytes()[:-100])
    assert "damaged" in byre("restore", backup, "--replace", fails=True).stderr


def test_a_damaged_database_is_not_backed_up_as_good(db, byre, tmp_path):
    herd.save_sow(db, "101")
    with sqlite3.connect(db.path) as connection:
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute("DELETE FROM sqlite_schema WHERE name = 'shares'")
    assert "is damaged" in byre("backup", tmp_path / "usb", fails=True).stderr
    assert not list((tmp_path / "usb").iterdir())


def test_scheduled_backups_rotate_and_a_stale_one_raises_an_alarm(db, byre, tmp_path):
    byre("backup", usb := tmp_path / "usb", "--every", 24)
    assert load_settings(db.home).storage == Storage(backup_folder=str(usb))
    settings = Settings(simulated=True, storage=Storage(backup_folder=str(usb)))

    def run_days(first, end):
        for now_ms in range(START_MS + first * DAY_MS, START_MS + end * DAY_MS, 6 * HOUR_MS):
            check_storage(db, settings, now_ms)
            upkeep(db, settings, now_ms)
        return [logged.alarm.reason for logged in alarms.open_alarms(db, ["backup_stale"])]

    assert not run_days(0, 5)
    assert len(list(usb.glob("byre-scheduled-*"))) == 3 and len(list(usb.iterdir())) == 4
    # A host that was switched off catches up without an alarm.
    assert not run_days(12, 13) and not alarms.recent(db)

    usb.rename(tmp_path / "unplugged")
    assert not run_days(13, 14)
    (reason,) = run_days(14, 15)
    assert "2 days old" in reason and "mounted" in reason and not usb.exists()
    (tmp_path / "unplugged").rename(usb)
    assert not run_days(15, 16)

    byre("backup", "--every", 0)
    assert not load_settings(db.home).storage.backup_folder


def test_without_a_schedule_only_a_month_old_backup_is_stale(db, tmp_path):
    check_storage(db, Settings(), START_MS)
    make_backup(db, tmp_path / "backup.zip", START_MS)
    check_storage(db, Settings(), START_MS + 29 * DAY_MS)
    assert not alarms.open_alarms(db, ["backup_stale"])
    check_storage(db, Settings(), START_MS + 31 * DAY_MS)
    assert alarms.open_alarms(db, ["backup_stale"])
