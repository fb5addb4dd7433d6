"""`byre monitor` on herds: sides, several columns, intervals, a borrowed start, and events."""

import io

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from byre.series import memory, monitoring

START = np.datetime64("2026-03-01T00:00", "ms")
HOUR = np.timedelta64(1, "h")


@pytest.fixture
def monitor(byre, tmp_path):
    def run(table, options, events=None, fails=False):
        pl.DataFrame(table).write_csv(tmp_path / "in.csv")
        arguments = options.split()
        if events is not None:
            (tmp_path / "events.csv").write_text(events)
            arguments += ["--events", tmp_path / "events.csv"]
        result = byre("monitor", tmp_path / "in.csv", *arguments, fails=fails)
        run.said = result.stderr
        return None if fails else pl.read_csv(io.StringIO(result.stdout), infer_schema_length=None)

    return run


def herd(starts=0, **columns):
    """From arrays (animals, hours)."""
    animal, hour = np.indices(next(iter(columns.values())).shape)
    hour = hour + np.reshape(starts, (-1, 1))
    table = {"animal": [f"cow{n:03}" for n in animal.ravel()], "time": START + hour.ravel() * HOUR}
    return table | {name: values.ravel() for name, values in columns.items()}


@pytest.mark.parametrize("method", ["shewhart", "cusum", "v-mask"])
def test_one_side_keeps_the_false_alarm_rate_and_ignores_the_other(monitor, method):
    y = np.append(np.random.default_rng(0).normal(size=30_000), [9] * 20)
    options = f"--column y --method {method} --target 0 --sd 1 --false-alarm-every 100 --side low"
    alarms = monitor({"y": y}, options)["alarm"]
    assert set(alarms.drop_nulls()) == {"low"}
    assert alarms.count() == pytest.approx(300, rel=0.15)


@pytest.mark.parametrize("sides", ["", "--side high", "--side high --side low --side both"])
def test_correlated_columns_with_gaps_combine_to_a_standard_score(monitor, sides):
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=5000) + rng.normal(size=(3, 5000)) * [[0.3], [0.3], [2]]
    b[rng.random(5000) < 0.4] = np.nan
    table = {"a": a, "b": 100 * b, "c": c}
    found = monitor(table, f"--column a --column b --column c --method cusum {sides}")
    for rows in found.with_columns(pl.col("b").is_null()).partition_by("b"):
        assert (rows["score"].mean(), rows["score"].std()) == pytest.approx((0, 1), abs=0.07)


def test_columns_together_find_what_each_alone_finds_later(monitor, tmp_path):
    noise = np.random.default_rng(2).normal(size=(4, 40, 80))
    table = herd(**dict(zip("abcd", noise + 0.7 * (np.arange(80) >= 70), strict=True)))
    events = "animal,time\n" + "".join(f"cow{n:03},{START + 79 * HOUR}\n" for n in range(40))
    options = "--method cusum --side high --window 10h --column a"
    alone = monitor(table, options, events)
    plot = f"--plot {tmp_path / 'p.svg'} --show cow001"
    together = monitor(table, f"{options} --column b --column c --column d {plot}", events)
    assert alone["sensitivity"][5] < 0.5 < 0.8 < together["sensitivity"][5]
    assert together["false_per_100_days"][5] < 12
    assert "<!-- event -->" in (tmp_path / "p.svg").read_text()


def test_every_averages_by_the_local_day_and_across_a_clock_change(monitor):
    hours = np.r_[0:47, 71:95]
    table = {"time": [f"{START + (27 * 24 - 1 + n) * HOUR}Z" for n in hours], "y": hours}
    found = monitor(table, "--column y --every 1d --zone Europe/Oslo")
    assert found.select("time", "value").rows() == [
        ("2026-03-28T00:00:00+01:00", 11.5),
        ("2026-03-29T00:00:00+01:00", 35),
        ("2026-03-31T00:00:00+02:00", 82.5),
    ]
    assert "no row count as missing: 1." in monitor.said
    weeks = monitor({"day": range(1, 15), "y": range(14)}, "--column y --every 7")
    assert weeks.select("time", "value").rows() == [(1, 3), (8, 10)]


def test_a_borrowed_start_knows_the_rhythm_by_the_clock_and_is_honest(monitor):
    rng = np.random.default_rng(3)
    starts = rng.integers(0, 500, 150)
    clock = starts[:, None] + np.arange(48)
    y = 50 + rng.normal(size=(150, 1)) + 8 * np.sin(clock * np.pi / 12) + rng.normal(size=(150, 48))
    options = "--column y --by animal --season 24 --harmonics 1"
    assert monitor(herd(starts, y=y), options)["score"][:4].null_count() == 4
    found = monitor(herd(starts, y=y), f"{options} --borrow")
    first = found.group_by("series").head(3)
    assert (first["value"] - first["forecast"]).std() < 1.7
    assert 0.75 < first["score"].std() < 1.1
    # Nothing of its own reaches an animal's start.
    y[0] += 30
    again = monitor(herd(starts, y=y), f"{options} --borrow")
    assert again["forecast"][0] == pytest.approx(found["forecast"][0], abs=1e-3)


PLAIN = "--column y --method shewhart --target 0 --sd 1 --limit 3"


def test_events_are_scored_as_by_hand(monitor, tmp_path):
    y = np.zeros((3, 240))
    y[0, [80, 95, 110]] = 5  # 20 and 5 hours before her event, and after it
    y[1, [10, 11, 30, 76]] = [4, 4, 4, 9]  # one false alarm; another a whole day before her event
    y[2, 200] = -3.5
    events = (
        "Cow;Date\nCOW000;2026-03-05 04:00\ncow001;2026-03-05 04:00\ncow001;2026-03-05 04:00\n"
        "cow002;2026-07-01 00:00\nbull;2026-03-02 00:00\n"
    )
    scores = monitor(herd(y=y), f"{PLAIN} --out {tmp_path / 'rows.csv'}", events)
    days = (720 - 2 * 48) / 24
    assert scores.row(5) == (3, 2, 1, 0.5, 20, 3, days, round(300 / days, 2))
    assert scores.row(8) == (6, 2, 0, 0, None, 1, days, round(100 / days, 2))
    for words in "no values: bull", "repeat an earlier event", "no value in the window":
        assert words in monitor.said
    assert len(pl.read_csv(tmp_path / "rows.csv")) == 720


def test_lead_time_counts_from_when_an_alarm_could_be_known(monitor):
    y = np.zeros((1, 240))
    y[0, 96:108] = 9
    event = f"time\n{START + 110 * HOUR}\n"
    table = herd(y=y)
    del table["animal"]
    assert monitor(table, f"{PLAIN} --every 12h", event)["median_lead_hours"][5] == 3
    table["y"] = np.random.default_rng(4).normal(size=240) + 12 * (np.arange(240) >= 100)
    scores = monitor(table, "--column y --method mpkf --sd 1 --drift 0.01", event)
    assert scores.filter(limit=0.9)["median_lead_hours"].item() == 9


def test_events_may_be_numbered_days(monitor):
    table = {"cow": "a", "day": range(30), "y": 9 * (np.arange(30) == 18)}
    assert monitor(table, PLAIN, "cow,day\na,20\n").row(5)[:5] == (3, 1, 1, 1, 48)


@pytest.mark.parametrize("method", ["--season 7 --input x", "--method mpkf --sd 1 --drift 0.1"])
def test_a_series_in_pieces_gives_what_it_gives_whole(monitor, monkeypatch, method):
    y, x = np.random.default_rng(5).normal(size=(2, 401))
    table = {"y": y + 9 * (np.arange(401) >= 198), "x": x}
    whole = monitor(table, f"--column y {method}")
    monkeypatch.setattr(monitoring, "PIECE_NUMBERS", 1)
    pieces = monitor(table, f"--column y {method}")
    assert pieces["alarm"].equals(whole["alarm"])
    assert_allclose(pieces.drop("alarm").to_numpy(), whole.drop("alarm").to_numpy(), atol=1e-3)


TWO = herd(y=np.arange(20.0).reshape(2, 10) ** 2, z=np.ones((2, 10)))


@pytest.mark.parametrize(
    ("table", "options", "events", "words"),
    [
        (TWO, "--column Y --by animal", None, "same column twice"),
        (TWO, "--column z --method mpkf", None, "takes one --column"),
        (TWO, "--column z --method cusum --target 1", None, "one --target for each"),
        (TWO, "--side high --side low", None, "one --side for each"),
        (TWO, "--by animal --side low --false-alarm-every 15", None, "20 or more"),
        (TWO, "--borrow", None, "needs 4 series"),
        (TWO, "--by animal --every 10min", None, "shorter than the time between"),
        (TWO, "--by animal --every daily", None, "such as 15min"),
        (TWO, "--window 2d", None, "--window needs --events"),
        (TWO, "", "animal,time\n", "has no events"),
        (TWO, "", "animal,time\n7,2026-03-01\n", "names 7, but the table has only cow000"),
        (TWO, "", "animal,time\ncow000,2025-03-01\n", "no event has a value"),
        (TWO, "", "animal,time\ncow000,soon\n", "line 2"),
        (TWO, "", "animal,time\ncow000,5\n", "must be a date or time"),
        (TWO, "", "time\n2026-03-01\n", "no column 'animal'"),
        ({"y": [1, 2, 3]}, "", "time\n2\n", "needs times in the table"),
        ({"y": [1, 2, 3]}, "--every 1d", None, "give a count"),
        ({"y": [1, 2, 3], "score": [3, 1, 2]}, "--column score", None, "two columns called"),
    ],
)
def test_slips_get_one_clear_message(monitor, table, options, events, words):
    monitor(table, f"--column y {options}", events, fails=True)
    assert words in monitor.said


def test_a_table_beyond_the_memory_is_refused_before_any_work(monitor, monkeypatch, byre, tmp_path):
    assert 0 < memory.free_bytes() < np.inf
    monkeypatch.setattr(memory, "free_bytes", lambda: 20 * memory.MB)
    monitor({"y": np.arange(100)}, "--column y")
    monitor({"y": np.arange(50_000)}, "--column y", fails=True)
    assert "about 50,000 rows" in monitor.said
    filled = byre("fill", tmp_path / "in.csv", "--out", tmp_path / "out.csv", fails=True)
    assert "20 MB are free" in filled.stderr
