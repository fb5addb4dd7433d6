import csv
import io
from datetime import UTC

import numpy as np
import pytest

from byre.files.writing import time_column, write_table
from byre.sow.boar import find_heats
from byre.times import DAY_MS, HOUR_MS
from rig.boar_visits import HEAT_MS, START_MS, boar_visits


def test_a_lasting_rise_is_heat_and_one_long_visit_is_not():
    start_ms = np.tile(START_MS + np.arange(60) * 6 * HOUR_MS, 20)
    animal = np.repeat([f"sow{number}" for number in range(20)], 60)
    seconds = np.random.default_rng(1).uniform(5, 60, 1200)
    seconds[40:48], seconds[60 + 40] = 900, 3000
    (heat,) = find_heats(animal, start_ms, seconds)
    assert (heat.animal, heat.since_ms) == ("sow0", START_MS + 10 * DAY_MS)
    assert heat.time_ms - heat.since_ms <= 18 * HOUR_MS and heat.now_s == 3600


@pytest.mark.parametrize("length", ["seconds", "Duration (min)", "end"])
def test_the_command_finds_most_simulated_heats(byre, tmp_path, length):
    animal, start_ms, seconds, heats_ms = boar_visits(30, 14, seed=2)
    ends = time_column(start_ms + (1000 * seconds).astype(int), UTC)
    lengths = {"seconds": seconds, "Duration (min)": seconds / 60, "end": ends}[length]
    visits = {"Sow": animal, "Start": time_column(start_ms, UTC), length: lengths}
    write_table(tmp_path / "visits.csv", visits)
    result = byre("boar", tmp_path / "visits.csv")
    assert "Experimental" in result.stderr
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    delays_ms = [
        np.datetime64(row["time"][:19], "ms").astype(int) - heats_ms.get(row["animal"], 0)
        for row in rows
    ]
    right = sum(0 < delay_ms < HEAT_MS for delay_ms in delays_ms)
    assert right >= 10 and len(rows) - right <= 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("animal,time,seconds\na,2026-03-01 10:00,-5\n", "line 2"),
        ("animal,time,seconds\n", "no visits"),
        ("animal,time\na,2026-03-01 10:00\n", "seconds"),
    ],
)
def test_bad_visits_get_one_message(byre, tmp_path, text, cause):
    (path := tmp_path / "visits.csv").write_text(text)
    assert cause in byre("boar", path, fails=True).stderr


def test_one_visit_gives_an_empty_table(byre, tmp_path):
    (path := tmp_path / "visits.csv").write_text("animal,time,seconds\na,2026-03-01 10:00,5\n")
    assert byre("boar", path).stdout.count("\n") == 1


@pytest.mark.parametrize("command", ["boar", "classify", "train"])
def test_the_result_never_replaces_the_input(byre, tmp_path, command):
    path, text = tmp_path / "a.csv", "animal,time,seconds,x,y,z\n7,2026-03-01T10:00,30,0,0,1\n"
    path.write_text(text)
    assert "replace the input" in byre(command, path, "--out", path, fails=True).stderr
    assert path.read_text() == text
