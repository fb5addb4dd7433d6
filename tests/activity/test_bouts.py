"""Bouts, time budgets and dynamic body acceleration, each beside a plain count."""

from datetime import datetime
from itertools import groupby, pairwise, product
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.activity import dynamic
from byre.activity.bouts import cheapest_path, find_bouts
from byre.activity.budget import covering, interval_edges, time_in
from byre.records import Classified, Samples
from byre.times import DAY_MS, HOUR_MS, to_ms
from rig.acting import acted, rows_of, saved

NAMES = np.array(["a", "b", "unknown"])


def judged(chances_of_a):
    """Unbroken windows of 10 s. None is a window with too few samples."""
    chances = [(1, 1, 1) if a is None else (a, 1 - a, 0) for a in chances_of_a]
    starts_ms = np.arange(len(chances)) * 10_000
    return np.arange(len(chances) * 40) * 250, Classified(
        starts_ms, 10_000, NAMES, np.array(chances), np.not_equal(chances_of_a, None)
    )


def listed(bouts):
    return list(zip(bouts.start_ms // 1000, bouts.end_ms // 1000, bouts.label, strict=True))


@given(st.integers(0, 10**6))
def test_the_path_is_the_cheapest_of_all(seed):
    random = np.random.default_rng(seed)
    costs, opens = random.exponential(2, (6, 3)), random.random(6) < 0.25

    def total(path):
        changes = sum(
            a != b and not free for (a, b), free in zip(pairwise(path), opens[1:], strict=True)
        )
        return costs[range(6), path].sum() + 1.5 * changes

    assert tuple(cheapest_path(costs, opens, 1.5)) == min(product(range(3), repeat=6), key=total)


def test_one_doubtful_window_does_not_cut_a_bout_but_a_real_change_does():
    time_ms, found = judged([0.95, 0.9, 0.2, 0.9, None, 0.9, 0.05, 0.02, 0.05, 0.9, 0.95])
    assert listed(find_bouts(time_ms, found, 10)) == [(0, 60, "a"), (60, 90, "b"), (90, 110, "a")]
    assert len(find_bouts(time_ms, found, None).label) == 7


def test_a_long_run_of_windows_that_cannot_be_judged_is_unknown():
    time_ms, found = judged([0.99] * 3 + [None] * 30 + [0.99] * 3)
    assert listed(find_bouts(time_ms, found, 10))[1] == (30, 330, "unknown")


@given(st.integers(0, 10**6), st.sampled_from([None, 10]))
def test_bouts_and_budgets_cover_the_samples_and_no_gap(seed, bout_windows):
    random = np.random.default_rng(seed)
    steps = random.choice([1, 3, 9, 10, 200], 400, p=[0.94, 0.02, 0.01, 0.02, 0.01])
    time_ms = 250 * np.cumsum(steps)
    starts_ms = np.unique(time_ms // 10_000) * 10_000
    found = Classified(
        starts_ms,
        10_000,
        NAMES,
        random.dirichlet([0.3] * 3, len(starts_ms)),
        random.random(len(starts_ms)) < 0.9,
    )
    bouts = find_bouts(time_ms, found, bout_windows)

    ticks = {}
    for start_ms, end_ms, label in zip(bouts.start_ms, bouts.end_ms, bouts.label, strict=True):
        assert start_ms < end_ms and start_ms not in ticks
        ticks |= dict.fromkeys(range(start_ms, end_ms, 250), label)
    bridged = {tick for a, b in pairwise(time_ms) if b - a <= 2250 for tick in range(a, b, 250)}
    assert set(ticks) == bridged | set(time_ms)
    if bout_windows is None:
        label_of = dict(zip(starts_ms, found.label, strict=True))
        assert all(ticks[at] == label_of[at - at % 10_000] for at in time_ms)

    edges_ms = np.arange(0, time_ms[-1] + 14_000, 7000)
    for name in NAMES:
        hers = [tick for tick, label in ticks.items() if label == name]
        firsts = [tick for tick in hers if ticks.get(tick - 250) != name]
        spent_ms, count = time_in(bouts, name, edges_ms)
        assert spent_ms.tolist() == (250 * np.histogram(hers, edges_ms)[0]).tolist()
        assert count.tolist() == np.histogram(firsts, edges_ms)[0].tolist()


@pytest.mark.parametrize(
    ("every_ms", "hours"),
    [(DAY_MS, [24, 25, 24]), (12 * HOUR_MS, [12, 13, 12, 12]), (HOUR_MS, [1] * 49)],
)
def test_intervals_keep_to_the_local_clock(every_ms, hours):
    zone = ZoneInfo("Europe/Oslo")
    span_ms = [to_ms(datetime(2026, 10, day, 12, tzinfo=zone)) for day in (24, 26)]
    edges_ms = covering(interval_edges(*span_ms, every_ms, zone), *span_ms)
    assert (np.diff(edges_ms) / HOUR_MS).tolist() == hours


def test_dynamic_acceleration_is_the_sample_less_its_neighbours_mean(monkeypatch):
    monkeypatch.setattr(dynamic, "CHUNK_SAMPLES", 37)
    random = np.random.default_rng(4)
    time_ms = 250 * np.cumsum(random.choice([1, 2, 30], 200, p=[0.9, 0.05, 0.05]))
    mg = random.integers(-2000, 2000, (200, 3), np.int16)
    moving = mg - [mg[abs(time_ms - at) <= 1000].mean(axis=0) for at in time_ms]
    halves = np.split(moving / 1000, [100])
    odba, vedba = dynamic.mean_dba_g(Samples(time_ms, mg), np.r_[time_ms[[0, 100]], 10**9])
    assert np.allclose(odba[:2], [np.abs(half).sum(axis=1).mean() for half in halves])
    assert np.allclose(vedba[:2], [np.linalg.norm(half, axis=1).mean() for half in halves])
    assert np.isnan(odba[2])


@pytest.fixture
def gappy(tmp_path):
    """Ten minutes up, twenty down and ten up, with minutes 15 to 20 missing."""
    samples = acted(["high_active", "lying_sternal", "lying_sternal", "high_active"], 600)
    kept = np.r_[0:3600, 4800:9600]
    return saved(tmp_path / "cow.csv", Samples(samples.time_ms[kept], samples.mg[kept]))


def test_commands_give_the_acted_bouts_and_budget(byre, gappy, tmp_path):
    model, plot = tmp_path / "model.json", tmp_path / "days.png"
    taught = saved(tmp_path / "a.csv", acted(["high_active", "lying_sternal"] * 2, 60, seed=1))
    byre("train", taught, "--out", model, "--no-scores", "--method", "mpkf")

    for given_model in (), ("--model", model):
        rows = rows_of(byre("bouts", gappy, *given_model).stdout)
        assert list(rows[0]) == ["animal", "start", "end", "seconds", "label"]
        assert [(row["start"][11:16], float(row["seconds"]), row["label"]) for row in rows] == [
            ("09:00", 600, "high_active"),
            ("09:10", 300, "lying_sternal"),
            ("09:20", 600, "lying_sternal"),
            ("09:30", 600, "high_active"),
        ]

    result = byre("budget", gappy, "--model", model, "--every", "30min", "--plot", plot)
    names = "high_active_min", "lying_sternal_min", "no_data_min", "lying_sternal_bouts"
    found = [[float(row[name]) for name in names] for row in rows_of(result.stdout)]
    assert found == [[10, 15, 5, 2], [10, 0, 20, 0]]
    assert plot.stat().st_size > 5000

    windows = rows_of(byre("classify", gappy, "--model", model, "--dba").stdout)
    sizes = [
        [float(row["vedba_g"]) for row in run]
        for _, run in groupby(windows, lambda row: row["label"])
    ]
    assert min(sizes[0]) > 0.25 > 0.06 > np.median(sizes[1])


@pytest.mark.parametrize("every", ["1", "0h", "-1h", "1 week", "0.0001s", "99999d"])
def test_an_interval_that_is_not_one_is_refused(byre, gappy, every):
    assert "such as 15min" in byre("budget", gappy, f"--every={every}", fails=True).stderr


def test_a_plot_and_a_table_cannot_share_a_file(byre, gappy, tmp_path):
    both = tmp_path / "result.png"
    assert "its own name" in byre("bouts", gappy, "--out", both, "--plot", both, fails=True).stderr
