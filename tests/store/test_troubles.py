"""Backups that meet trouble, a node whose rows are damaged, and a checkpoint only when needed."""

import zipfile
from functools import partial

import pytest

from byre.daemon.duties import attempt
from byre.daemon.watchman import WATCHMAN, Watchman
from byre.ingest.service import Ingest
from byre.monitors.host import host_alarms
from byre.settings.sections import Settings, Storage
from byre.sim.radio import visit
from byre.store import backups, failures, herd, nodes, raw, tags
from byre.store.database import Database
from byre.times import DAY_MS, MINUTE_MS
from byre.transfer import backup
from byre.transfer.upkeep import upkeep
from rig.live_nodes import recorded_node

NOW_MS = 20_900 * DAY_MS


def to(folder):
    return Settings(simulated=True, storage=Storage(backup_folder=str(folder), backups_kept=1))


@pytest.fixture
def usb(tmp_path):
    (tmp_path / "usb").mkdir()
    return tmp_path / "usb"


def test_a_corrected_folder_is_tried_at_once_and_cleared_of_killed_backups(db, usb):
    upkeep(db, to(usb / "typo"), NOW_MS)
    assert "does not exist" in backups.read_record(db).failure
    (usb / "byre-backup-20270101T000000Zabc.partial").mkdir()
    upkeep(db, to(usb), NOW_MS + MINUTE_MS)
    assert [file.suffix for file in usb.iterdir()] == [".zip"]
    assert not backups.read_record(db).failure


@pytest.mark.parametrize("known_by", ["its place", "the last backup"])
def test_a_disk_that_is_not_mounted_gets_no_backup(db, usb, monkeypatch, known_by):
    if known_by == "its place":
        monkeypatch.setattr(backup, "MOUNT_ROOTS", (usb.parent,))
    else:
        backups.amend_record(db, path=str(usb / "last.zip"), apart=True)
    upkeep(db, to(usb), NOW_MS)
    assert not list(usb.iterdir()) and "no disk is mounted" in backups.read_record(db).failure


def test_a_new_site_does_not_rotate_away_the_last_backup_of_the_old(db, usb, tmp_path):
    upkeep(db, to(usb), NOW_MS)
    (old,) = [file.read_bytes() for file in usb.iterdir()]
    new = Database(tmp_path / "new", durable=False)
    for day in 1, 2, 3:
        upkeep(new, to(usb), NOW_MS + day * DAY_MS)
    kept, _ = sorted(usb.iterdir())
    assert kept.read_bytes() == old


def test_damaged_raw_samples_are_left_out_of_a_backup(db, byre, usb):
    raw.raw_database(db).close()
    (db.home / "raw.db").write_text("not a database, though it has the name of one" * 20)
    result = byre("backup", usb)
    assert "left out" in result.stderr
    assert {"byre.db", "raw.db"} & {*zipfile.ZipFile(result.stdout.strip()).namelist()} == {
        "byre.db"
    }


def test_a_node_that_cannot_be_stored_keeps_its_data_and_becomes_an_alarm(db):
    (bad, enrolment, _), (good, other, _) = recorded_node(minutes=1), recorded_node(minutes=1)
    nodes.enrol(db, enrolment)
    nodes.enrol(db, other)
    herd.save_sow(db, "101")
    tags.fit(db, bad.id, "101", 0)
    nodes.write_timeline(db, bad.id, b"\0\0")
    ingest, now_ms = Ingest(db), bad.now_ms
    for minutes in 0, 3:
        assert not host_alarms(db, now_ms)
        assert not visit(bad, ingest.open("ble"), now_ms + minutes * MINUTE_MS, limit_ms=300)
    assert visit(good, ingest.open("ble"), now_ms) and bad.recorder.waiting()
    (alarm,) = host_alarms(db, now_ms + 3 * MINUTE_MS)
    assert alarm.kind == "watch_failing" and alarm.reason.startswith("Sow 101 cannot be watched")


def test_many_sows_that_fail_are_one_alarm_which_quotes_no_library(db):
    for number in range(30):
        for now_ms in NOW_MS, NOW_MS + 2 * MINUTE_MS:
            assert not failures.run_alone(db, "sow", str(number), now_ms, lambda: int("secret"))
    (alarm,) = host_alarms(db, now_ms)
    assert "30 sows" in alarm.reason and "secret" not in alarm.reason


def test_routine_upkeep_makes_no_checkpoint(db):
    settings, statements = Settings(storage=Storage(keep_raw_days=7)), []
    upkeep(db, settings, NOW_MS)
    for database in db, raw.raw_database(db):
        database.connection.set_trace_callback(statements.append)
    upkeep(db, settings, NOW_MS + MINUTE_MS)
    assert statements and not [sql for sql in statements if "checkpoint" in sql]


def test_a_damaged_alarm_log_is_told_of_before_an_alarm_needs_it(db):
    (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'alarms'").fetchone()
    (size,) = db.execute("PRAGMA page_size").fetchone()
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with db.path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    told, reopened = [], Database(db.home, durable=False)
    watchman = Watchman(reopened, lambda _, title, body: told.append(body) or {"phone": None})
    for now_ms in NOW_MS, NOW_MS + 4000, NOW_MS + 8000:
        attempt(reopened, WATCHMAN, partial(watchman.work, Settings(), now_ms), now_ms)
    assert len(told) == 1 and "the database is damaged" in told[0]
