from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.files import clocks, sources
from byre.files.opening import holds_reed_digits
from byre.files.options import ReadOptions
from byre.files.recordings import read_recording
from byre.sow.summarise import summarise
from byre.times import HOUR_MS, MINUTE_MS, parse_time, to_local

OPTIONS = ReadOptions(UTC)
OSLO = ZoneInfo("Europe/Oslo")
START_MS = parse_time("2027-03-14T06:00", UTC)
ISO = "%Y-%m-%dT%H:%M:%S.%f"


def noise(count):
    return np.random.default_rng(count).normal([0, 0, 1000], 100, (count, 3)).astype(np.int16)


def as_csv(time_ms, values, pattern=ISO, header="time,x,y,z\n", zone=UTC):
    rows = zip(np.asarray(time_ms).tolist(), values.tolist(), strict=True)
    return header + "".join(f"{to_local(t, zone):{pattern}},{x},{y},{z}\n" for t, (x, y, z) in rows)


def samples_of(path, **options):
    (samples,) = read_recording(path, replace(OPTIONS, **options)).samples.values()
    return samples


@pytest.mark.parametrize("per_mg", [0.001, 1, 0.00980665])
def test_a_4_hz_file_stays_as_it_is_in_any_unit(save, per_mg):
    time_ms = START_MS + 47 + np.delete(np.arange(300) * 251, np.s_[100:140])
    mg = noise(len(time_ms))
    samples = samples_of(save(as_csv(time_ms, mg * per_mg)))
    assert np.array_equal(samples.time_ms, time_ms) and np.array_equal(samples.mg, mg)


def test_a_4_hz_file_with_most_rows_missing_is_not_filled_in(save):
    time_ms = START_MS + 250 * np.flatnonzero(np.random.default_rng(0).random(900) < 0.4)
    assert np.array_equal(samples_of(save(as_csv(time_ms, noise(len(time_ms))))).time_ms, time_ms)


@pytest.mark.parametrize("rate_hz", [0.1, 1, 3, 4.92, 10, 30])
def test_other_rates_keep_movement_posture_and_gaps(save, rate_hz):
    span_ms = 20 * MINUTE_MS if rate_hz < 4 else 6 * MINUTE_MS
    offsets_ms = np.arange(0, span_ms, 1000 / rate_hz).round().astype(int)
    time_ms = START_MS + offsets_ms[offsets_ms // (2 * MINUTE_MS) != 1]
    samples = samples_of(save(as_csv(time_ms, mg := noise(len(time_ms)))))

    assert not (samples.time_ms % 250).any() and (np.diff(samples.time_ms) > 250).sum() == 1
    assert np.diff(samples.time_ms).max() >= 2 * MINUTE_MS - 250
    assert set(map(bytes, samples.mg)) <= set(map(bytes, mg))
    full = (summaries := summarise(samples))[summaries["count"] > 400]
    measured_mg = np.abs(np.diff(mg, axis=0)).sum(axis=1).mean()
    assert full["movement_mg"].mean() == pytest.approx(measured_mg, rel=0.08)
    assert full["z_mg"].mean() == pytest.approx(1000, abs=25)


def test_a_long_fast_file_gives_the_same_in_pieces(save, monkeypatch):
    path = save(as_csv(START_MS + 10 * np.arange(9000), noise(9000)))
    whole = read_recording(path, OPTIONS)
    monkeypatch.setattr(sources, "PIECE_CHARS", 100_003)
    pieces = read_recording(path, OPTIONS)
    assert np.array_equal(pieces.samples["table"].mg, noise(9000)[np.r_[0:9000:25, -1]])
    assert pieces.notes == whole.notes and "kept 361 and dropped 8,639" in whole.notes[0]
    assert (pieces.rows, pieces.start_ms, pieces.end_ms) == (9000, START_MS, START_MS + 89_990)


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"])
def test_times_that_a_spreadsheet_cut_short_are_spread_out_again(save, pattern):
    time_ms = START_MS + 250 * np.arange(3, 800)
    samples = samples_of(save(as_csv(time_ms, mg := noise(len(time_ms)), pattern)))
    assert np.array_equal(samples.time_ms, time_ms) and np.array_equal(samples.mg, mg)


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 10**7), min_size=1, max_size=8),
    st.integers(10**12, 2 * 10**12),
    st.sampled_from(
        [ISO, ISO + "%z", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d %b %Y %X.%f UTC"]
    ),
)
def test_long_and_short_columns_of_times_read_alike(offsets_ms, start_ms, pattern):
    time_ms = start_ms + np.array(offsets_ms)
    texts = [f"{to_local(t, UTC):{pattern}}".replace("/0", "/") for t in time_ms.tolist()]
    for copies in 1, clocks.FEW_ROWS + 1:
        cells = pl.Series([*texts, "soon", None]).gather(np.arange(len(texts) + 2).repeat(copies))
        read = clocks.read_clock(cells, lambda: "mdy" if "%p" in pattern else "dmy")
        assert read.ms[::copies].tolist() == [*time_ms, clocks.NO_TIME, clocks.NO_TIME]


def test_the_date_order_may_show_only_late_in_a_file(save, monkeypatch):
    monkeypatch.setattr(sources, "PIECE_CHARS", 500)
    time_ms = np.r_[START_MS - 48 * HOUR_MS + 250 * np.arange(100), START_MS]
    path = save(as_csv(time_ms, noise(101), "%m/%d/%Y %X.%f"))
    assert np.array_equal(samples_of(path).time_ms, time_ms)
    with pytest.raises(ByreError, match="ambiguous: '03/12/2027'"):
        samples_of(save(as_csv(time_ms[:100], noise(100), "%m/%d/%Y %X.%f")))


@pytest.mark.parametrize("step_minutes", [15, 60])
@pytest.mark.parametrize("order", [list, sorted, lambda rows: rows[::-1]])
@pytest.mark.parametrize("night", ["2026-10-24T22:00", "2027-03-27T22:00"])
def test_local_times_survive_a_clock_change(save, night, order, step_minutes):
    time_ms = parse_time(night, OSLO) + np.arange(0, 8 * HOUR_MS, step_minutes * MINUTE_MS)
    rows = [f"{sow},{to_local(t, OSLO):%F %R},0.5\n" for t in time_ms.tolist() for sow in "ab"]
    recording = read_recording(
        save("animal,time,active\n" + "".join(order(rows))), ReadOptions(OSLO)
    )
    assert recording.skipped == 0
    for shares in recording.shares.values():
        assert np.array_equal(shares.start_ms, time_ms)
        assert shares.interval_ms == step_minutes * MINUTE_MS


@pytest.mark.parametrize(("night", "hours"), [("2027-03-27T22:00", 1), ("2027-10-30T22:00", 2)])
@pytest.mark.parametrize("step_minutes", [1, 15])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_clock_that_never_changes_keeps_its_offset(save, night, hours, step_minutes, order):
    time_ms = parse_time(night, OSLO) + np.arange(0, 8 * HOUR_MS, step_minutes * MINUTE_MS)
    steady = timezone(timedelta(hours=hours))
    rows = [f"a,{to_local(t, steady):%F %R},0.5\n" for t in time_ms.tolist()]
    path = save("animal,time,active\n" + "".join(order(rows)))
    recording = read_recording(path, ReadOptions(OSLO))
    assert np.array_equal(recording.shares["a"].start_ms, time_ms) and not recording.skipped
    assert f"--zone +0{hours}:00" in recording.notes[-1]


@pytest.mark.parametrize("night", ["2027-03-28T01:50", "2027-10-31T01:50"])
def test_rows_counted_by_their_rate_run_on_through_a_clock_change(save, night):
    time_ms = parse_time(night, OSLO) + np.arange(0, 3 * HOUR_MS, 5 * MINUTE_MS)
    path = save(as_csv(time_ms, noise(len(time_ms)), zone=OSLO))
    assert np.array_equal(samples_of(path, zone=OSLO, rate_hz=1 / 300).time_ms, time_ms)


@pytest.mark.parametrize(
    ("day", "times", "hours_apart"),
    [
        ("2027-03-28", ["01:30", "02:30", "03:30", "04:30"], [1, 1, 1]),
        ("2027-03-28", ["01:00", "02:00", "04:00", "05:00"], [1, 1, 1]),  # put forward late
        ("2027-10-31", ["01:00", "01:30", "02:00", "03:30", "03:45"], [0.5, 0.5, 2.5, 0.25]),
    ],
)
def test_a_clock_is_taken_to_change_unless_the_rows_deny_it(save, day, times, hours_apart):
    rows = "".join(f"a,{day} {time},0.5\n" for time in times)
    shares = read_recording(save("animal,time,active\n" + rows), ReadOptions(OSLO)).shares["a"]
    assert (np.diff(shares.start_ms) / HOUR_MS).tolist() == hours_apart


@pytest.mark.parametrize(("day", "zone"), [("2027-03-28", "+01:00"), ("2027-10-31", "+02:00")])
def test_the_next_file_of_a_clock_that_never_changes_needs_its_offset(save, day, zone):
    quarters = [f"{day} {n // 4:02}:{n % 4 * 15:02},0.5\n" for n in range(48)]
    save("time,active\n" + "".join(quarters[:24]), "night.csv")
    save("time,active\n" + "".join(quarters[24:]), "morning.csv")
    manifest = save("file,animal\nmorning.csv,a\nnight.csv,a\n")
    with pytest.raises(ByreError, match=f"'morning.csv' carries on .* --zone .{zone[1:]}"):
        read_recording(manifest, ReadOptions(OSLO))
    shares = read_recording(manifest, ReadOptions(datetime.strptime(zone, "%z").tzinfo)).shares["a"]
    assert np.diff(shares.start_ms).tolist() == [15 * MINUTE_MS] * 47


ACTIGRAPH = """\
------------ Data File Created By ActiGraph GT3X+ ActiLife v6.13.3 Firmware v2.5.0 \
date format M/d/yyyy at 40 Hz  Filter Normal -----------
Serial Number: X
Start Time 06:00:00
Start Date 3/4/2027
Epoch Period (hh:mm:ss) 00:00:00
Download Time 15:00:00
Download Date 3/5/2027
Current Memory Address: 0
Current Battery Voltage: 4.21     Mode = 12
--------------------------------------------------
"""
AXES = "Accelerometer X,Accelerometer Y,Accelerometer Z\n"
MSR = "MODUL\nMSR1\n\nCHANNEL\nTIME;ACC x;ACC y;ACC z;BAT\n\nUNIT\n;g;g;g;V\n\nDATA\n"
LOGGERS = {
    "ActiGraph": (ACTIGRAPH + "Timestamp," + AXES, "{when:%m/%d/%Y %X.%f},{x},{y},{z}", {}),
    "ActiGraph without times": (ACTIGRAPH + AXES, "{x},{y},{z}", {}),
    "ActiGraph without names": (ACTIGRAPH, "{x},{y},{z}", {}),
    "MSR": (MSR, "{when:%d.%m.%Y %X.%f};{x};{y};{z};", {}),
    "Axivity": ("", "{unix:.4f},{x},{y},{z}\r", {}),
    "Axivity, edited": ("Pen 4,,,\n\n", '"{unix:,.4f}",{x},{y},{z}', {}),
    "Axivity with a gyroscope": ("", "{when:%F %X.%f},{x},{y},{z},250.1,-30.5,7", {}),
    "Axivity without times": ("", "{x},{y},{z},250.1,-30.5,7", {"rate_hz": 40, "start_ms": True}),
    "seconds from the start": ("Time (s),ax,ay,az\n", "{s},{x},{y},{z}", {"start_ms": True}),
    "date and time apart": ("ID,Date,Time,X,Y,Z\n", "{s},{when:%F,%X.%f},{x},{y},{z}", {}),
    "a clock that was not set": (
        "t,x,y,z\n",
        "{when:2000-01-01 %X.%f},{x},{y},{z}",
        {"start_ms": 1},
    ),
}


@pytest.mark.parametrize("logger", LOGGERS)
def test_logger_files_are_read(save, logger):
    header, line, options = LOGGERS[logger]
    start_ms, mg = parse_time("2027-03-04T06:00", UTC), noise(121)
    rows = [
        line.format(when=to_local(t, UTC), unix=t / 1000, s=(t - start_ms) / 1000, x=x, y=y, z=z)
        for t, (x, y, z) in zip(range(start_ms, start_ms + 3001, 25), mg / 1000, strict=True)
    ]
    path = save(header + "\n".join(rows))
    options = options | ({"start_ms": start_ms} if "start_ms" in options else {})
    recording = read_recording(path, replace(OPTIONS, **options))
    assert (recording.rows, recording.skipped, recording.start_ms) == (121, 0, start_ms)
    assert np.array_equal(recording.samples["table"].mg, mg[::10])
    assert "40 Hz in g" in recording.notes[0] and "warning" not in str(recording.notes)


def test_parquet_times_keep_their_zone(tmp_path):
    time = [datetime(2027, 3, 14, 7, 0, 0, 250_000 * row, OSLO) for row in range(3)]
    frame = pl.DataFrame({"time": time, "x": 0.0, "y": 0, "z": 1.0, "animal": 7.0, "label": None})
    frame.write_parquet(path := tmp_path / "a.parquet")
    samples = read_recording(path, OPTIONS).samples["7"]
    assert samples.time_ms[0] == START_MS and samples.labels.tolist() == [""] * 3


def test_spoilt_and_repeated_rows_are_skipped_and_counted(save):
    lines = as_csv(START_MS + 250 * np.arange(20), noise(20)).splitlines(keepends=True)
    lines[5], lines[7] = "yesterday,0,0,1\n", lines[7].rpartition(",")[0] + "\n"
    recording = read_recording(save("".join(lines + lines[1:3])), OPTIONS)
    assert (recording.rows, recording.skipped) == (22, 4)
    assert len(recording.samples["table"].time_ms) == 18
    assert "line 8: z (empty) is not a number" in recording.notes[2]


def test_animals_under_an_unknown_heading_are_not_taken_for_one(save):
    times_ms = np.tile(START_MS + 250 * np.arange(20), 2)
    with pytest.raises(ByreError, match=r"20 rows differ .* several animals"):
        read_recording(save(as_csv(times_ms, noise(40))), OPTIONS)
    assert read_recording(save(as_csv(times_ms, np.tile(noise(20), (2, 1)))), OPTIONS).skipped == 20
    rows = (f"{pig},2027-03-14T0{hour}:00,0.{pig}\n" for pig in (1, 2) for hour in range(9))
    with pytest.raises(ByreError, match="several animals"):
        read_recording(save("gris,time,active\n" + "".join(rows)), OPTIONS)


def test_implausible_values_only_warn(save):
    recording = read_recording(
        save(as_csv(START_MS + 250 * np.arange(9), noise(9))), replace(OPTIONS, units="g")
    )
    assert "check --units" in recording.notes[2] and "beyond 16 g" in recording.notes[3]
    assert recording.samples["table"].mg.max() == 16_000


def test_animals_and_labels_may_be_interleaved(save):
    rows = [f"{sow},{START_MS + 250 * row},0,0,1,{label}\n" for row, label in enumerate("aA a")
            for sow in ("007", "7")]  # fmt: skip
    path = save("animal,time,x,y,z,label\n" + "".join(rows))
    recording = read_recording(path, OPTIONS)
    assert list(recording.samples) == ["007", "7"]
    assert recording.samples["007"].labels.tolist() == ["a", "a", "", "a"]
    assert list(read_recording(path, replace(OPTIONS, animal="7")).samples) == ["7"]


@pytest.mark.parametrize("cells", [("0.25", "1"), ("25", "100"), ("25%", "100 %")])
def test_shares_may_be_in_per_cent(save, cells):
    text = "animal,time,active\na,2027-01-01 00:00,{}\na,2027-01-01 00:10,{}\n".format(*cells)
    assert read_recording(save(text), OPTIONS).shares["a"].active.tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sow,due\n1,2027-01-01\n", "not a recording.*its columns are sow, due"),
        ("Dear Sir,\nthe sows are well.\n", "not a recording"),
        ("time,x,y,z\n", "no data rows"),
        ("time,x,y\n2027-01-01 00:00,0,1\n", "no column 'z'"),
        ("x,y,z\n0,0,1\n", "--rate and --start"),
        ("time,x,y,z\n0,0,0,1\n0.25,0,0,1\n", "give --start"),
        ("time,x,y,z\n" + "2027-01-01,0,0,1\n" * 2, "line 2: time '2027-01-01' has no time of day"),
        ("time,x,y,z\n" + "47:20.3,0,0,1\n" * 2, "line 2: time '47:20.3' is not a date or time"),
        (ACTIGRAPH.replace(" 00:00:00", " 00:01:00") + "12,0,40\n", "counts by epoch"),
        ("file,animal\nlost.csv,a\n", "line 2: file 'lost.csv' was not found"),
        ("file,animal\ntable.csv,a\n", "is a manifest"),
    ],
    ids=lambda value: value[:25],
)
def test_what_is_no_recording_is_refused_with_the_cause(save, text, cause):
    with pytest.raises(ByreError, match=f"table.csv.*{cause}"):
        read_recording(save(text), OPTIONS)


def test_reed_digits_are_told_from_tables(save):
    assert holds_reed_digits(save("0001110\n22200x0")) and not holds_reed_digits(save(""))
    assert not holds_reed_digits(save("0,0,1\n" * 9))


def test_a_manifest_joins_files_and_shares_a_logger_out(save):
    time_ms, mg = START_MS + 250 * np.arange(160), noise(160)
    save(as_csv(time_ms[:100], mg[:100]), "day/1.csv")
    save("".join(f"{x},{y},{z}\n" for x, y, z in mg[80:]), "day/2.csv")
    manifest = save(
        "File;Animal;Start;End\n"
        "day\\1.csv;a;;14.03.2027 06:00:10\n"
        "day/1.csv;b;14.03.2027 06:00:10;14.03.2027\n"
        "day/2.csv;b;14.03.2027 06:00:20;\n"
    )
    recording = read_recording(manifest, replace(OPTIONS, rate_hz=4))
    assert recording.rows == 180 and np.array_equal(recording.samples["a"].mg, mg[:40])
    assert np.array_equal(recording.samples["b"].mg, mg[40:])
    assert np.array_equal(recording.samples["b"].time_ms, time_ms[40:])
    with pytest.raises(ByreError, match="is a manifest"):
        read_recording(manifest, OPTIONS, manifests=False)
    with pytest.raises(ByreError, match=r"line 2: .* no row between start and end; it runs from"):
        read_recording(save("file,animal,start\nday/1.csv,a,2028-01-01\n"), OPTIONS)
