import csv
import io

import numpy as np

from byre.records import Shares
from byre.sow.filling import fillable
from byre.store import activity, herd
from byre.store.filled_hours import filled_hours
from byre.times import HOUR_MS

FIRST, HOURS = 500_016, 144
FED = np.arange(HOURS) % 24 == 7
GAP, COMMOTION = slice(76, 90), 85


def add_sow(db, name, batch, missing=slice(0)):
    """She stands at feeding, and once when the whole batch is disturbed."""
    active = np.where(FED, 0.8, 0.1)
    active[COMMOTION] = 0.9
    kept = np.delete(np.arange(HOURS), missing)
    herd.save_sow(db, name, batch=batch)
    shares = Shares((FIRST + kept) * HOUR_MS, active[kept], HOUR_MS)
    activity.add_shares(db, activity.file_source(name), shares)


def test_missing_hours_follow_her_usual_day_and_her_own_batch(db):
    for number in range(8):
        add_sow(db, f"mate{number}", "a")
    add_sow(db, "in batch", "a", GAP)
    add_sow(db, "alone", "b", GAP)
    helped, alone = (filled_hours(db, sow, FIRST, FIRST + HOURS) for sow in ("in batch", "alone"))
    assert np.flatnonzero(~np.isnan(helped)).tolist() == list(range(GAP.start, GAP.stop))
    assert helped[79] > 0.6 and alone[79] > 0.6 and helped[82] < 0.2
    assert helped[COMMOTION] > 0.45 and alone[COMMOTION] < 0.2


def test_a_silence_that_lasts_or_is_long_is_not_filled():
    active = np.full(200, 0.2)
    active[:5] = active[20:23] = active[50:110] = active[190:] = np.nan
    assert np.flatnonzero(fillable(active)).tolist() == [20, 21, 22]


def test_the_export_keeps_filled_hours_apart_from_measured_ones(db, byre, tmp_path):
    add_sow(db, "sow1", "a", GAP)
    byre("export", "hours", "--out", out := tmp_path / "hours.csv")
    rows = list(csv.DictReader(io.StringIO(out.read_text())))
    assert [at for at, row in enumerate(rows) if row["active_filled"]] == list(range(76, 90))
    assert all(bool(row["active"]) != bool(row["active_filled"]) for row in rows)
