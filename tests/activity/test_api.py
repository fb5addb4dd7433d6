"""The Python API, as its page shows it and as people slip with it."""

import doctest
import io
import logging
import subprocess
import sys
from datetime import UTC, date, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from byre import api
from byre.errors import ByreError
from byre.files.writing import sample_columns
from rig.acting import acted, saved

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
SAMPLES = acted(["high_active", "lying_sternal"], 600)


def test_the_examples_give_what_the_page_shows(home):
    result = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


def test_importing_byre_loads_no_heavy_library():
    code = "import sys, byre; sys.exit(bool({'numpy', 'polars'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("work", ["classify", "bouts", "budget"])
def test_a_frame_a_path_and_the_command_give_the_same(byre, tmp_path, work):
    file = saved(tmp_path / "cow.csv", SAMPLES)
    found = getattr(api, work)(api.read(file))
    assert_frame_equal(found, getattr(api, work)(str(file)))
    printed = pl.read_csv(io.StringIO(byre(work, file).stdout), try_parse_dates=True)
    assert_frame_equal(printed, found, check_dtypes=False)


def test_a_frame_s_zone_decides_the_days(home):
    frame = pl.DataFrame(dict(sample_columns("cow", SAMPLES, UTC)))
    tokyo = frame.with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo"))
    assert api.budget(tokyo, every="1d")["start"][0].isoformat() == "2026-01-15T00:00:00+09:00"


def test_an_offset_given_to_read_decides_the_days(home, tmp_path):
    frame = api.read(saved(tmp_path / "cow.csv", SAMPLES), zone="+09:00")
    assert api.budget(frame, every="1d")["start"][0].isoformat() == "2026-01-15T00:00:00+09:00"


@pytest.mark.parametrize("zone", ["Asia/Tokyo", None])
def test_a_pandas_frame_reads_as_the_polars_one_does(home, zone):
    frame = pl.DataFrame(dict(sample_columns("cow", SAMPLES, UTC))).with_columns(
        pl.col("time").dt.replace_time_zone(zone),
        pl.when(pl.int_range(pl.len()) != 7).then("label"),
        pl.when(pl.int_range(pl.len()) != 9).then("x"),
    )
    theirs = pd.DataFrame(frame.to_dict(as_series=False)).astype({"animal": "category"})
    for each in theirs, theirs.convert_dtypes().set_index("time"), frame.lazy():
        assert_frame_equal(api.read(each), api.read(frame))


def test_each_of_two_frames_has_its_own_account(home, caplog):
    frame = pl.DataFrame(dict(sample_columns("cow", SAMPLES, UTC))).drop("label")
    times = {"start": frame["time"][0], "end": frame["time"][-1]}
    watched = pl.DataFrame({"animal": "cow", **times, "label": "up", "observer": "A"})
    with caplog.at_level(logging.INFO, "byre"):
        api.label(frame, watched)
    assert "used 'animal', 'time', 'x', 'y', 'z'" in caplog.text
    assert "not used: 'observer'" in caplog.text


def test_the_sows_may_be_a_frame(home, caplog):
    frame = pl.DataFrame(dict(sample_columns("101", SAMPLES, UTC)))
    api.replay(frame, pl.DataFrame({"animal": "101", "due": date(2026, 1, 17)}))
    assert "no due date" not in caplog.text
    api.replay(frame, pl.DataFrame({"animal": "102", "due": date(2026, 1, 17)}))
    assert "no due date: 101" in caplog.text


def test_options_are_followed_and_the_read_is_accounted_for(home, caplog):
    frame = pl.DataFrame(dict(sample_columns("cow", SAMPLES, UTC)))
    odd = frame.rename({"x": "sideways"}).with_columns(weather=pl.lit("fine"))
    with caplog.at_level(logging.INFO, "byre"):
        assert_frame_equal(api.read(odd, columns={"x": "sideways"}), frame)
    assert "not used: 'weather'" in caplog.text


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda file: api.read(file, unit="g"), "no option 'unit'"),
        (lambda file: api.read(file, units="G"), "units"),
        (lambda file: api.read(file, columns={"x": "AX"}), "AX"),
        (lambda file: api.read("absent.csv"), "absent.csv"),
        (lambda file: api.read({"x": [1]}), "data frame, not dict"),
        (lambda file: api.read(pl.DataFrame()), "table"),
        (lambda file: api.classify(api.read(file).drop("z")), "z"),
        (lambda file: api.classify(file, "absent.json"), "absent.json"),
        (lambda file: api.train(file, method="forest"), "combined or mpkf"),
        (lambda file: api.classify(file, api.read(file)), "model"),
        (lambda file: api.budget(file, every=timedelta(hours=6)), "such as 15min"),
        (lambda file: api.train(file, seed=-1), "seed"),
        (lambda file: api.train([]), "nothing to train on"),
        (lambda file: api.train(api.read(file).drop("label")), "label"),
        (lambda file: api.replay(file, "absent.csv"), "absent.csv"),
    ],
)
def test_a_slip_is_named(home, tmp_path, slip, cause):
    with pytest.raises(ByreError, match=cause):
        slip(saved(tmp_path / "cow.csv", SAMPLES))
