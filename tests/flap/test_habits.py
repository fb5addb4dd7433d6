import json
from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from byre.flap.chance import chance_of_link, chance_of_rhythm
from byre.flap.diary import Diary, PassageLog
from byre.monitors.flaps import check_flaps
from byre.settings.sections import Settings
from byre.sim.flap_cat import cat_patterns
from byre.store import flaps, passages
from byre.times import DAY_MS, HOUR_MS, parse_time
from rig.flap_site import IN, OUT, PEEK_OUT, Site


@pytest.fixture
def habits_of(byre, tmp_path):
    def run(rows, *options, header="time,direction", fails=False):
        path = tmp_path / "log.csv"
        path.write_text("\n".join([header, *rows]))
        result = byre("habits", path, "--json", *options, fails=fails)
        return result.output if fails else json.loads(result.stdout)

    return run


def log_rows(outings_a_day):
    days = (date(2026, 1, 1) + timedelta(days=n) for n in range(len(outings_a_day)))
    return [
        f"{day} {6 + n:02}:{minute},{direction}"
        for day, outings in zip(days, outings_a_day, strict=True)
        for n in range(outings)
        for minute, direction in (("00", "out"), ("30", "in"))
    ]


def answers(habits):
    return {each["question"]: each["more_than_chance"] for each in habits["comparisons"]}


def test_repeats_count_once_in_any_order(habits_of):
    rows = ["2026-03-01 09:00,in", "2026-03-01 06:00,out", "2026-03-01 06:00,OUT"]
    rows += ["2026-03-01 23:10,in", "2026-03-01 23:10,out", "2026-03-01 23:30,peek"]
    habits = habits_of(rows)
    assert habits["passages"] == 4
    assert habits["by_hour"] == [{6: 1, 9: 1, 23: 2}.get(hour, 0) for hour in range(24)]
    assert (habits["outings"], habits["overall"]["hours_outside_per_day"]) == (2, 3)


def test_time_outside_is_unknown_in_a_log_of_exits(habits_of):
    habits = habits_of(["2026-03-01 06:00,out", "2026-03-01 09:00,out"])
    assert habits["overall"]["hours_outside_per_day"] is None


def test_one_cats_exit_and_anothers_entry_make_no_outing(habits_of):
    rows = ["2026-03-01 06:00,out,Mika", "2026-03-01 06:00,out,Isis", "2026-03-01 07:00,in,Isis"]
    habits = habits_of([*rows, rows[0]], header="time,direction,cat")
    assert (habits["passages"], habits["outings"]) == (3, None)


def test_one_cat_of_several_has_outings_of_its_own(habits_of, byre):
    rows = ["2026-03-01 06:00,out,Mika", "2026-03-01 06:30,out,Isis", "2026-03-01 07:00,in,Isis"]
    rows.append("2026-03-01 09:00,in,Mika")
    for cat, minutes in ("Mika", 180), ("isis", 30):
        habits = habits_of(rows, "--cat", cat, header="time,direction,cat")
        assert (habits["passages"], habits["median_outing_minutes"]) == (2, minutes)
    assert "Isis" in habits_of(rows, "--cat", "Tom", header="time,direction,cat", fails=True)
    assert "needs a log" in byre("habits", "--cat", "Mika", fails=True).output


def test_impossible_duration_is_refused(habits_of):
    said = habits_of(["2026-03-01 06:00,out,-3"], header="time,direction,open_s", fails=True)
    assert "line 2: open_s '-3'" in said


def test_hours_are_local(habits_of):
    habits = habits_of(["2026-07-01T22:30:00Z,out"], "--zone", "Europe/Berlin")
    assert habits["by_hour"][0] == 1


def test_days_without_data_are_unknown_and_no_outing_spans_them(habits_of):
    rows = log_rows([4] * 30 + [0] * 20 + [4] * 30)
    habits = habits_of([*rows, "2026-01-30 22:00,out", "2026-02-20 05:00,in"])
    assert (habits["days_with_data"], habits["days_unknown"], habits["outings"]) == (60, 20, 240)
    assert habits["overall"]["passages_per_day"] == pytest.approx(8, abs=0.05)
    assert habits["drift_alarms"] == []


def test_lasting_change_is_one_drift_alarm_and_an_odd_day_is_none(habits_of):
    (alarm,) = habits_of(log_rows([5, 6] * 15 + [17] + [5, 6] * 15 + [1] * 12))["drift_alarms"]
    assert "2026-03-03" < alarm["time"] < "2026-03-08"
    assert alarm["reason"].startswith("2.0 passages a day")


def test_day_of_a_clock_change_has_25_hours():
    zone = ZoneInfo("Pacific/Auckland")
    times = np.array([parse_time(text, zone) for text in ("2024-04-06T23:00", "2024-04-08T01:00")])
    unknown = np.full(2, np.nan)
    log = PassageLog(times, np.array([True, False]), unknown, unknown)
    diary = Diary(log, zone, watched=[date(2024, 4, 7)])
    assert diary.hours_outside(diary.outside()).sum(axis=1).tolist() == [1, 25, 1]


def test_temperature_is_tied_to_passages_only_where_it_drives_them(habits_of, tmp_path):
    rng = np.random.default_rng(0)
    degrees = rng.integers(0, 20, 90)
    path = tmp_path / "weather.csv"
    days = np.arange("2026-01-01", "2026-04-01", dtype="datetime64[D]")
    path.write_text("date,temperature\n" + "\n".join(map("{},{}".format, days, degrees)))
    for outings, is_tied in ((1 + degrees // 4, True), (rng.integers(1, 6, 90), False)):
        habits = habits_of(log_rows(outings), "--temperature", path)
        assert answers(habits)["Does the number of passages follow the temperature?"] == is_tied
    assert sum(band["days"] for band in habits["temperatures"]) == 90


def test_chances_are_even_where_nothing_is_there():
    rng = np.random.default_rng(0)
    weeks = np.arange(42) // 7
    rhythms = [chance_of_rhythm(rng.poisson(1, (42, 8)) * 1.0) for _ in range(100)]
    # Both series rise from week to week, which is no tie between them.
    rising = weeks[:, None] + rng.normal(size=(100, 2, 42, 1))
    links = [chance_of_link(values, inputs, weeks) for values, inputs in rising]
    for chances in (rhythms, links):
        assert 0.1 < np.mean(np.array(chances) < 0.2) < 0.32


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["2026-03-01 09:00,in", "2026-03-01 10:00,1"], "line 3: direction '1' is neither"),
        (["2026-03-01,in"], "no time of day"),
        (["2026-03-01 09:00,peek"], "holds no passages"),
        ([*log_rows([2]), "2126-03-01 09:00,in"], "years from the other rows"),
    ],
)
def test_bad_log_is_refused(habits_of, rows, message):
    assert message in habits_of(rows, fails=True)


def test_simulated_cats_habits_are_found_in_the_store(db, byre, tmp_path):
    assert "no passages" in byre("habits", fails=True).output
    now_ms = parse_time("2026-09-01", UTC)
    patterns = cat_patterns(now_ms - 240 * DAY_MS, now_ms, UTC)
    assert cat_patterns(patterns[9].start_ms, patterns[40].start_ms, UTC) == patterns[9:40]
    with db.transaction():
        for pattern in patterns:
            flaps.put_pattern(db, "door", pattern)
    check_flaps(db, Settings(timezone="UTC"), now_ms)
    habits = json.loads(byre("habits", "--json", "--plot", tmp_path / "habits.svg").stdout)
    assert habits["outings"] == habits["passages"] / 2
    found = answers(habits)
    assert found["Does hesitation vary with the hour?"]
    assert found["Does the timing of passages differ at weekends?"]
    assert found["Does the time outside change with the season?"]
    assert not found["Does the number of passages differ at weekends?"]
    assert "Hesitation and speed" in (tmp_path / "habits.svg").read_text()
    assert "Weekends" in byre("habits").stdout


def test_export_follows_corrections_and_gives_the_habits_of_the_store(db, byre, tmp_path):
    site = Site(db, start="2026-01-10T12:00")
    for runs in (OUT, PEEK_OUT, IN, OUT):
        site.play(runs)
        site.wait(HOUR_MS)
    _, missed, invented, _ = passages.read_passages(db)
    byre("cat", "correct", missed.id, "in")
    byre("cat", "correct", invented.id, "peek")
    byre("export", "passages", "--out", path := tmp_path / "passages.csv")
    exported = json.loads(byre("habits", path, "--json").stdout)
    assert (exported["in_by_hour"][13], exported["in_by_hour"][14]) == (1, 0)
    assert exported == json.loads(byre("habits", "--json").stdout)
    assert [pattern.runs for pattern in flaps.read_patterns(db, "door")] == [OUT, PEEK_OUT, IN, OUT]


def test_speed_is_drawn_against_temperature(byre, tmp_path):
    rows = "".join(f"2027-01-{day:02} 06:00,out,1.5,{day}\n" for day in range(1, 15))
    (tmp_path / "log.csv").write_text("time,direction,open_s,temperature\n" + rows)
    byre("habits", tmp_path / "log.csv", "--plot", tmp_path / "plot.svg")
    assert "speed by temperature" in (tmp_path / "plot.svg").read_text()
