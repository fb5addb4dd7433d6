"""Days left, retention, and a disk that fills up."""

import json
import threading
from datetime import UTC

import numpy as np
import pytest

from byre.errors import DiskFull
from byre.ingest.service import Ingest
from byre.monitors.sows import check_sows
from byre.monitors.storage import RAW_STOPPED, check_storage
from byre.notify.rounds import Messenger
from byre.records import Samples, SowEvent
from byre.settings.file import load_settings
from byre.settings.sections import Destination, Notify, Settings, Storage
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.sow.summarise import summarise
from byre.store import activity, alarms, backups, gaps, herd, nodes, raw, tags
from byre.store.database import Database
from byre.store.space import disk_report
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, wall_clock_ms
from byre.transfer.upkeep import upkeep
from rig.small_disk import small_disk
from rig.smtp import MailServer

START_MS = 20_000 * DAY_MS
MB = 1 << 20
NODE, KEY = "0a0b0c0d", bytes(32)


def noise(start_ms, count):
    mg = np.random.default_rng(1).normal([0, 0, 1000], 200, (count, 3)).astype(np.int16)
    return Samples(start_ms + 250 * np.arange(count), mg)


def open_subjects(db, kind):
    return [logged.alarm.subject for logged in alarms.open_alarms(db, [kind])]


@pytest.mark.parametrize("filled_by", ["raw samples", "another program"])
def test_a_farrowing_alarm_arrives_from_a_disk_that_fills_up(tmp_path, filled_by):
    onset_ms = START_MS + 5 * DAY_MS + 6 * HOUR_MS
    live_ms, end_ms = onset_ms - 10 * HOUR_MS, onset_ms - 2 * HOUR_MS
    sow = SimulatedSow("101", START_MS, end_ms, UTC, 3, Truth(onset_ms=onset_ms))
    taken = sow.samples(live_ms, end_ms)
    node = SimNode(NODE, KEY, live_ms, taken.mg)

    with small_disk(tmp_path / "disk", 16 * MB) as disk, MailServer() as server:
        db = Database(disk.folder / "home", durable=False)
        settings = Settings(timezone="UTC", notify=Notify((Destination("mail", server.url()),)))
        nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag", enrolled_ms=live_ms))
        herd.save_sow(db, "101")
        herd.record_event(db, "101", SowEvent("due", onset_ms))
        tags.fit(db, NODE, "101", START_MS)
        activity.add_summaries(db, NODE, sow.summaries(START_MS, live_ms))
        ingest, office = Ingest(db), Messenger(db, lambda: settings, threading.Event())

        for now_ms in range(live_ms, end_ms + 1, 20 * MINUTE_MS):
            if now_ms == live_ms + HOUR_MS:
                disk.fill(leaving=disk.size // 10 + MB // 8 if filled_by == "raw samples" else 0)
            assert visit(node, ingest.open("sim"), now_ms)
            upkeep(db, settings, now_ms)
            check_sows(db, settings, now_ms)
            check_storage(db, settings, now_ms)
            office.work(settings, now_ms)
            office.sender.finish()
            assert disk.used() <= disk.size

        subjects = [mail["Subject"] for mail in server.mails]
        assert any("Disk" in subject for subject in subjects)
        assert any("101" in subject for subject in subjects), subjects
        assert open_subjects(db, "farrowing") == ["101"]
        assert open_subjects(db, "disk_low") == [RAW_STOPPED]

        # Each acknowledged sample is stored, or lies in a gap that says that it is not.
        summaries = activity.read_summaries(db, NODE, live_ms)
        acknowledged = taken.time_ms[: summaries["count"].sum()]
        stored_ms = np.concatenate([chunk.time_ms for chunk in raw.read_samples(db, NODE)])
        refused = np.zeros(len(acknowledged), bool)
        for gap in gaps.read_gaps(db, NODE):
            if gap.reason == "summary_only":
                refused |= (gap.start_ms <= acknowledged) & (acknowledged < gap.end_ms)
        assert 0.2 < refused.mean() < 1 and acknowledged[-1] > end_ms - 5 * MINUTE_MS
        assert np.array_equal(stored_ms, acknowledged[~refused])
        for database in db, raw.raw_database(db):
            backups.check_intact(database.path, "the database")

        disk.free_up()
        assert disk_report(db, None, end_ms).room_bytes > MB
        raw.raw_database(db).close()
        db.close()


def test_nothing_is_acknowledged_while_even_summaries_do_not_fit(db):
    taken = noise(START_MS, 30 * 240)
    node, ingest = SimNode(NODE, KEY, START_MS, taken.mg), Ingest(db)
    nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag", enrolled_ms=START_MS))
    assert visit(node, ingest.open("sim"), START_MS)
    db.execute("PRAGMA max_page_count = 1")  # SQLite takes this as "no more than now"
    with pytest.raises(DiskFull):
        for hour in range(1, 1000):
            activity.add_summaries(db, "other", summarise(noise(START_MS + hour * HOUR_MS, 9)))

    assert not visit(node, ingest.open("sim"), START_MS + 31 * MINUTE_MS, limit_ms=5000)
    db.execute("PRAGMA max_page_count = 1000000")
    assert visit(node, ingest.open("sim"), START_MS + 35 * MINUTE_MS)
    assert np.array_equal(activity.read_summaries(db, NODE)["count"], [480] * 15)
    stored_ms = np.concatenate([chunk.time_ms for chunk in raw.read_samples(db, NODE)])
    assert np.array_equal(stored_ms, taken.time_ms)


def test_an_import_without_room_says_so_and_can_be_finished_later(tmp_path, byre, monkeypatch):
    samples, path = noise(START_MS, 2000), tmp_path / "sow.csv"
    rows = (f"{t},{x},{y},{z}\n" for t, (x, y, z) in zip(samples.time_ms, samples.mg, strict=True))
    path.write_text("time,x,y,z\n" + "".join(rows))
    with small_disk(tmp_path / "disk", 16 * MB) as disk:
        monkeypatch.setenv("BYRE_HOME", str(disk.folder))
        db = Database(disk.folder)
        raw.raw_database(db)
        disk.fill(leaving=MB)
        result = byre("import", path, fails=True)
        assert "2,000 NOT stored" in result.stdout and "no room" in result.stderr
        assert np.array_equal(activity.read_summaries(db, "file:sow"), summarise(samples))
        assert "has room for 0.0 MB" in byre("backup", disk.folder, fails=True).stderr
        disk.free_up()
        assert "2,000 new samples" in byre("import", path).stdout


def test_the_warning_comes_a_month_ahead_and_retention_ends_it(tmp_path):
    with small_disk(tmp_path / "disk", 64 * MB) as disk:
        db = Database(disk.folder, durable=False)
        nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag"))
        assert disk_report(db, None, START_MS).days_left is None
        nodes.note_heard(db, NODE, None, START_MS)
        check_storage(db, Settings(), START_MS)
        assert disk_report(db, None, START_MS).days_left > 40
        assert not open_subjects(db, "disk_low")

        disk.fill(leaving=32 * MB)
        check_storage(db, Settings(), START_MS)
        (warning,) = alarms.open_alarms(db)
        days_left = disk_report(db, None, START_MS).days_left
        assert 15 < days_left < 30 and f"about {days_left:.0f} days" in warning.alarm.reason

        check_storage(db, Settings(storage=Storage(keep_raw_days=7)), START_MS)
        assert not open_subjects(db, "disk_low")


def test_retention_deletes_only_old_raw_samples_and_only_when_asked(db, byre):
    now_ms = wall_clock_ms()
    for days_ago in 40, 20, 1:
        samples = noise(now_ms - days_ago * DAY_MS, 1000)
        raw.add_samples(db, NODE, samples)
        activity.add_summaries(db, NODE, summarise(samples))

    def stored():
        return sum(len(chunk.time_ms) for chunk in raw.read_samples(db, NODE))

    upkeep(db, Settings(simulated=True), now_ms)
    assert "kept for ever" in byre("disk").stdout and stored() == 3000
    assert "'0' is neither" in byre("disk", "--keep-raw-days", "0", fails=True).stderr
    assert json.loads(byre("disk", "--keep-raw-days", 30, "--json").stdout)["keep_raw_days"] == 30
    assert stored() == 2000
    upkeep(db, load_settings(db.home), now_ms + 11 * DAY_MS)
    assert stored() == 1000
    assert activity.read_summaries(db, NODE)["count"].sum() == 3000
    byre("disk", "--keep-raw-days", "all")
    assert load_settings(db.home).storage.keep_raw_days is None
