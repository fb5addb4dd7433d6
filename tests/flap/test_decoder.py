import csv
import gzip
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.files.reeds import read_reeds
from byre.flap.decoder import decode
from byre.flap.runs import length_ms, swapped
from byre.flap.talk import anatomy
from byre.sim.flap import KINDS, simulate
from rig.flap_site import OUT, TRACES, runs_of
from rig.flap_year import passages_in

EXPECTED = dict(list(csv.reader((TRACES / "expected.csv").read_text().splitlines()))[1:])
ANY_RUNS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 500) | st.integers(0, 100_000)), max_size=40
).map(tuple)


def verdicts(runs):
    return [reading.verdict for reading in decode(runs).readings]


@pytest.mark.parametrize("name", EXPECTED)
def test_given_trace_has_its_passages(name):
    (pattern,), _ = read_reeds(TRACES / name, 0)
    assert list(passages_in(pattern.runs)) == EXPECTED[name].split()


@pytest.mark.parametrize("kind", KINDS)
def test_nine_in_ten_simulated_traces_of_a_kind_are_right(kind):
    rng = Random(3)
    traces = [simulate(kind, rng) for _ in range(40)]
    assert sum(passages_in(trace.runs) == trace.passages for trace in traces) >= 36


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:200", ["peek"]),
        ("1:2 0:50 1:2", ["out"]),
        ("2:3 0:80 1:1 0:30 1:2 0:1 2:3 0:25 2:5 0:4 1:30", ["in"]),  # the fall past 2 was unseen
        ("1:3 0:1 2:3 0:28 2:5 0:3 1:30", ["out"]),  # only the fall was seen
        ("1:9 0:150 1:4 3:1 2:4 0:20 2:7", ["out"]),  # the reeds' ranges overlap
        # It slides off the tail, and swings ever more slowly through the centre.
        ("2:19 0:279 2:59 0:9 1:29 0:12 2:24 0:15 1:23 0:20 2:14 0:25 1:11", ["in"]),
        # The nose wavers at the reed's edge first.
        ("2:172 0:16 2:20 0:18 2:4 0:7 2:52 0:114 2:4 0:4 1:8 0:13 1:14 0:8 2:26", ["in"]),
        ("3:500", ["fault"]),
        ("1:3000 0:3 2:8 0:15 2:10 0:4 1:30", ["peek"]),  # half a minute ajar
        ("1:9000 0:3 2:8 0:15 2:10 0:4 1:30", ["fault"]),  # a jam comes free and swings
        ("2:9 0:200 2:3 0:1 1:9000", ["in", "fault"]),  # it jams behind the cat
        ("1:7000 0:100 1:3 0:200 1:7000", ["fault", "fault"]),  # a failing reed
        (
            "1:9 0:150 1:4 0:1 2:4 0:20 2:7 0:3 1:9000 0:200 2:8 0:99 2:3 0:1 1:30",
            ["out", "fault", "in"],
        ),
    ],
)
def test_written_trace(text, expected):
    assert verdicts(runs_of(text)) == expected


def test_pause_longer_than_the_opening_misleads_only_the_talk():
    runs = tuple((0, 900) if run == (0, 5540) else run for run in OUT)
    assert anatomy(runs).criteria == ("in", "out", None)
    assert verdicts(runs) == ["out"]


def test_talk_measures_its_own_trace():
    assert anatomy(OUT).lengths_ms == (12_720, 800, 5540)
    assert anatomy(OUT).criteria == ("out", "out", "out")


@given(ANY_RUNS)
def test_any_runs_give_ordered_readings_that_mirror_with_the_reeds(runs):
    readings = decode(runs).readings
    assert bool(readings) == any(state and duration_ms for state, duration_ms in runs)
    assert all(0 <= r.start_ms <= r.end_ms <= length_ms(runs) for r in readings)
    assert all(0 < r.confidence < 1 for r in readings)
    mirror = {"in": "out", "out": "in"}
    assert verdicts(swapped(runs)) == [mirror.get(verdict, verdict) for verdict in verdicts(runs)]


def test_file_is_split_at_long_silences_whatever_its_lines(tmp_path):
    digits = "0" * 50 + "11" + "0" * 1000 + "2" + "0" * 1001 + "222"
    path = tmp_path / "reeds.txt"
    path.write_text("\r\n".join(digits[at : at + 98] for at in range(0, len(digits), 98)))
    patterns, count = read_reeds(path, 7000)
    assert count == len(digits)
    assert [(pattern.start_ms, pattern.runs) for pattern in patterns] == [
        (7500, runs_of("1:2 0:1000 2:1")),
        (27_540, runs_of("2:3")),
    ]


def test_digits_may_be_zipped_or_in_a_named_encoding(byre, tmp_path):
    digits = (TRACES / "real-huebner.txt").read_text()
    (tmp_path / "reeds.gz").write_bytes(gzip.compress(digits.encode("utf-16")))
    assert "Went out" in byre("replay", tmp_path / "reeds.gz", "--encoding", "utf-16").stdout


def test_file_of_silence_has_no_pattern(tmp_path):
    (tmp_path / "quiet").write_text("000")
    assert read_reeds(tmp_path / "quiet", 0) == ([], 3)


def test_stray_character_is_placed(tmp_path):
    (tmp_path / "bad").write_text("0011\n0171")
    with pytest.raises(ByreError, match="line 2, column 3: '7'"):
        read_reeds(tmp_path / "bad", 0)
