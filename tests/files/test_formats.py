"""Files of known programs, and what a file says of itself: zones, units, scales and gaps."""

import struct
import zipfile
from dataclasses import replace
from datetime import UTC
from functools import reduce
from operator import xor
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from byre.errors import ByreError
from byre.files.intervals import read_intervals
from byre.files.litters import read_farrowings
from byre.files.options import ReadOptions
from byre.files.passage_log import read_passage_log
from byre.files.reading import read_table
from byre.files.recordings import read_recording
from byre.times import HOUR_MS, MINUTE_MS, parse_time, to_local

OPTIONS = ReadOptions(ZoneInfo("Europe/Copenhagen"))
EIGHT_MS = parse_time("2026-06-15T08:00", UTC)
MG = np.random.default_rng(1).normal([100, -300, 930], 30, (12, 3)).round()


def rows(line, per_mg=0.001, zero=0):
    """Twelve samples at 4 Hz, from 08:00 by the file's clock."""
    values = (MG * per_mg + zero).round(5).tolist()
    return "".join(
        line.format(n=n, t=to_local(EIGHT_MS + 250 * n, UTC), s=n / 4, ms=n * 250, x=x, y=y, z=z)
        + "\n"
        for n, (x, y, z) in enumerate(values)
    )


def read(path, **options):
    return read_recording(path, replace(OPTIONS, **options), need_gravity=True)


HOBO_AXES = ",".join(f'"{axis} Accel, g (LGR S/N: 1, SEN S/N: 1)"' for axis in "XYZ")
GCDC = ";Title, maker, {}\n;Start_time, 2026-06-15, 08:00:00.000\n{};Deadband, 0, counts\n{}\n"
STAMPED, ELAPSED = "{t:%F %X.%f},{x},{y},{z}", "{s},{x},{y},{z}"
# The text, how many hours its clock is ahead of UTC, and any options.
FILES = {
    "HOBOware": (
        f'"Plot Title: 4"\n"#","Date Time, GMT-05:00",{HOBO_AXES},"Stopped (LGR S/N: 1)"\n'
        + rows("{n},{t:%m/%d/%y %I:%M:%S.%f %p},{x},{y},{z},")
        + "13,06/15/26 08:00:04 AM,,,,Logged\n",
        -5,
    ),
    "HOBOware, date apart": (
        f'"#","Date","Time, GMT+05:30",{HOBO_AXES}\n' + rows("{n},{t:%m/%d/%y,%X.%f},{x},{y},{z}"),
        5.5,
    ),
    "GCDC X16": (GCDC.format("X16-mini", "", ";Time, Ax, Ay, Az") + rows(ELAPSED, 2.048), 2),
    "GCDC X2": (
        GCDC.format("x2-2", ";Gain, high\n", ";Headers, time,Ax,Ay,Az")
        + rows(ELAPSED, 13.108)
        + "; 21 stopping logging: switched off\n",
        2,
    ),
    "GCDC with its scale": (
        GCDC.format("IMU", ";Accel, 225, 4096, 8, g\n", ";Time, Ax, Ay, Az") + rows(ELAPSED, 4.096),
        2,
    ),
    "GENEActiv": (
        "Device Type,GENEActiv\nTime Zone,GMT -01\n" + "Units,g\n\n" * 49
        + rows("{t:%F %X}:{t:%f},{x},{y},{z},0,0,21.5"),
        -1,
    ),
    "Movebank": (
        "timestamp,acceleration-x,acceleration-y,acceleration-z,individual-local-identifier\n"
        + rows(STAMPED + ",table"),
        0,
    ),
    **{
        name: (f'"{name}",x,y,z\n' + rows(STAMPED), hours)
        for name, hours in {
            "Time (UTC)": 0, "time_utc": 0, "DateTimeUTC": 0, "GMT time": 0, "Time [UTC+3]": 3,
            "Time (+01:00)": 1, "Time (America/New_York)": -4, "Time (CET)": 2, "Date/Time": 2,
        }.items()
    },
    "a zone among the units": ("time,x,y,z\nUTC,g,g,g\n" + rows(STAMPED), 0),
    "a zone in a column": ("time,x,y,z,timezone\n" + rows(STAMPED + ",-02:00"), -2),
    "a zone in a title": ("Time zone: UTC-3\ntime,x,y,z\n" + rows(STAMPED), -3),
    "a zone by its short name": (
        "Time (EDT),x,y,z\n" + rows(STAMPED), -4, {"zone": ZoneInfo("America/Toronto")}
    ),
    "milliseconds": ("millis,x,y,z\n" + rows("{ms},{x},{y},{z}"), 0, {"start_ms": EIGHT_MS}),
    "microseconds": (
        "Time (µs),x,y,z\n" + rows("1{ms:06}000,{x},{y},{z}"), 0, {"start_ms": EIGHT_MS}
    ),
    "a unit that is given": (
        "Time,x,y,z\n" + rows("{ms},{x},{y},{z}"), 0, {"start_ms": EIGHT_MS, "time_format": "ms"}
    ),
    "counts": (
        "time,x,y,z\n" + rows(STAMPED, 0.064, 127), 2, {"counts_per_g": 64, "zero_count": 127}
    ),
    "named columns": (
        "Zeit,C,B,A\n" + rows("{t:%d%m%y-%H%M%S.%f},{z},{y},{x}"),
        2,
        {"columns": (("time", "zeit"), ("x", "A"), ("y", "3"), ("z", "C")),
         "time_format": "%d%m%y-%H%M%S.%f"},
    ),
    "day number and time": ("date,time,x,y,z\n" + rows("46188,{t:%X.%f},{x},{y},{z}"), 2),
    "unreadable times": (
        "time,x,y,z\n" + rows("####,{x},{y},{z}"), 0, {"start_ms": EIGHT_MS, "rate_hz": 4}
    ),
    "ambiguous times": (
        "animal,time,x,y,z\n" + rows("table,01/02/03 04:05,{x},{y},{z}"),
        0,
        {"start_ms": EIGHT_MS, "rate_hz": 4},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_believed(save, name):
    text, hours, *options = FILES[name]
    samples = read(save(text), **dict(*options)).samples["table"]
    assert (samples.time_ms - EIGHT_MS + hours * HOUR_MS).tolist() == list(range(0, 3000, 250))
    assert np.array_equal(samples.mg, MG)


SHAKEN = np.random.default_rng(0).normal(0, 0.65, (40, 3)).round(3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILES["counts"][0], "raw counts.*--counts-per-g.*--zero-count"),
        ("time,x,y,z\n" + rows(STAMPED, 0.1, 512), "raw counts"),
        ("time,x,y,z\n" + rows(STAMPED, 0.256), r"--counts-per-g \(about 25\d\)"),
        ("time,x (g),y,z\n" + rows(STAMPED, 0.00981), "9.6.* g; check --units"),
        (
            "time,x,y,z\n"
            + "".join(f"{EIGHT_MS + 250 * n},{x},{y},{z}\n" for n, (x, y, z) in enumerate(SHAKEN)),
            "gravity was taken out",
        ),
        (FILES["a unit that is given"][0], "in which unit.*--time-format"),
        (FILES["a zone by its short name"][0], "in EDT; give that zone"),
        ("time,x,y,z\n" + rows(STAMPED, 0), "only rows of 0,0,0"),
        (b"MD\xfc\x03" + b"\xff" * 1020, "damaged or unknown Axivity file"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_what_cannot_be_true_or_could_be_two_things_is_refused(save, text, cause):
    with pytest.raises(ByreError, match=cause):
        read(save(text))


def test_rows_of_zeros_are_a_gap_and_still_take_their_time(save):
    values = rows("{x},{y},{z}")
    recording = read(save("x,y,z\n" + "0,0,0\n" * 4 + values), start_ms=EIGHT_MS, rate_hz=4)
    assert recording.samples["table"].time_ms.tolist() == [EIGHT_MS + 250 * n for n in range(4, 16)]
    assert "passed over 4 rows of 0,0,0" in str(recording.notes)


def test_a_data_frame_goes_through_the_same_checks(save):
    frame = pl.read_csv(save("Time (UTC),x,y,z\n" + rows(STAMPED)), try_parse_dates=True)
    samples = read(frame).samples["table"]
    assert samples.time_ms[0] == EIGHT_MS and np.array_equal(samples.mg, MG)
    with pytest.raises(ByreError, match="'collar' shows"):
        read(frame.with_columns(collar=pl.int_range(12) // 6))


def write_cwa(path):
    """Axivity's layout: a header of two sectors, then one of 80 unpacked samples at 100 Hz."""
    head = b"MD" + struct.pack("<H", 1020) + bytes(32) + b"\x4a"
    stamp = (26 << 26) | (6 << 22) | (15 << 17) | (8 << 12)
    data = b"AX" + struct.pack("<HHIIIHHBBBBhH", 508, 0, 0, 0, stamp, 0, 0, 0, 0, 0x4A, 0x32, 0, 80)
    data += struct.pack("<3h", 64, -128, 208) * 80
    check = struct.pack("<H", -sum(struct.unpack("<255H", data)) & 0xFFFF)
    path.write_bytes(head.ljust(1024, b"\0") + data + check)


def write_gt3x(path):
    """ActiGraph's layout: a record of parameters, and one with a second of samples at 30 Hz."""

    def record(kind, payload):
        whole = struct.pack("<BBIH", 0x1E, kind, EIGHT_MS // 1000, len(payload)) + payload
        return whole + bytes([~reduce(xor, whole) & 0xFF])

    parameters = struct.pack("<HHIHHI", 0, 55, 0x9400000, 1, 10, 30)  # 256 counts to 1 g
    samples = bytes.fromhex("f800400d0" * 30)  # y, x and z in 12 bits each
    ticks = (EIGHT_MS + 62_135_596_800_000) * 10_000
    info = f"Sample Rate: 30\nTimeZone: -05:00:00\nStart Date: {ticks}\n"
    info += f"Last Sample Time: {ticks + 10**7}"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("info.txt", info)
        archive.writestr("log.bin", record(21, parameters) + record(0, samples))


def write_bin(path):
    """GENEActiv's layout: 59 lines, then pages of 10 lines that end in 300 samples."""
    head = ["Device Identity", "Device Unique Serial Code:1", "Configuration Info"]
    head += ["Time Zone:GMT +03:00", "Calibration Data", "Volts:1", "Lux:1"]
    head += [line for axis in "xyz" for line in (f"{axis} gain:25600", f"{axis} offset:0")]
    head += ["Memory Status", "Number of Pages:1"]
    page = ["Recorded Data", "Device Unique Serial Code:1", "Sequence Number:0"]
    page += [
        "Page Time:2026-06-15 08:00:00:000",
        "Unassigned:",
        "Temperature:20",
        "Battery voltage:4",
    ]
    page += ["Device Status:Recording", "Measurement Frequency:100.0", "040F800D0000" * 300]
    path.write_bytes("\r\n".join([*head, *[""] * (59 - len(head)), *page, ""]).encode())


@pytest.mark.parametrize(("write", "hours"), [(write_cwa, 2), (write_gt3x, -5), (write_bin, 3)])
def test_loggers_own_files_are_read(tmp_path, write, hours):
    write(path := tmp_path / "leg")
    samples = read(path).samples["leg"]
    assert samples.time_ms[0] == EIGHT_MS - hours * HOUR_MS
    assert len(samples.mg) > 3 and (samples.mg == [250, -500, 812]).all()


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("18. Mai 26;20. Okt 26", {}),
        ("18 mei 2026;20 okt. 2026", {}),
        ("18 de mayo de 2026;20 de octubre de 2026", {"time_format": "%d de %B de %Y"}),
        ("180526;201026", {"time_format": "%d%m%y"}),
        ("18 mai 2026;20 octobre 2026", {}),
        ("26-05-18;26-10-20", {"date_order": "ymd"}),
        ("18-05-26;20-10-26", {}),
    ],
)
def test_dates_in_other_spellings(save, cells, options):
    table = read_table(save(f"sow;served;due\n1;{cells}\n"), replace(OPTIONS, **options))
    assert [str(table.dates(name)[0]) for name in ("served", "due")] == ["2026-05-18", "2026-10-20"]


@pytest.mark.parametrize(
    ("cells", "cause"), [("26-05-18;26-10-20", "dmy or ymd"), ("031026;050227", "--time-format")]
)
def test_dates_that_could_be_others_are_refused(save, cells, cause):
    with pytest.raises(ByreError, match=cause):
        read_table(save(f"sow;served;due\n1;{cells}\n"), OPTIONS).dates("served")


def test_an_estimate_is_no_zone(save):
    table = read_table(save("SOW,EST FARROW DATE\n1,2026-06-15 08:00\n"), OPTIONS)
    assert not table.has("farrow date") and table.times(1)[0] == EIGHT_MS - 2 * HOUR_MS


def test_litters_do_not_lose_their_dates_in_silence(save):
    text = "sow,parity,born alive,farrowed\n" + "1,1,12,2026-01-01\n" * 3
    with pytest.raises(ByreError, match=r"'19-250' is not a date.*--time-format"):
        read_farrowings(save(text + "2,1,12,19-250\n" * 2), OPTIONS)
    options = replace(OPTIONS, accounts={})
    read_farrowings(path := save(text + "2,1,12,soon\n"), options)
    assert "1 dates could not be read" in str(options.accounts[path].notes())


BORIS = "Observation date,Time offset (s),Subject,Behavior,Modifier #1,Behavior type,Time\n"


@pytest.mark.parametrize(
    "text",
    [
        BORIS + "2026-06-15 10:00,36000,a,lying,,START,36000\n"
        "2026-06-15 10:00,36000,a,lying,,STOP,36060",
        BORIS + "2026-06-15,36000,a,lying,,START,36000\n2026-06-15,36000,a,lying,,STOP,36060",
        BORIS + "".join(
            f"2026-06-15 10:00,0,a,lying,{event}\n"
            for event in ("left,START,0", "alert,START,20", "alert,STOP,40", "left,STOP,60")
        ),
        "Observation date,2026-06-15 10:00,\nTime offset (s),5,\n\nTime,Behavior,Status\n"
        "5,lying,START\n65,lying,STOP\n",
        "Observation date,start (min),end (min),label\n2026-06-15 10:00,0,1,lying\n",
    ],
    ids=["offset", "offset as the time of day", "modifiers", "offset above", "minutes"],
)  # fmt: skip
def test_labels_fall_where_the_observer_put_them(save, text):
    intervals = read_intervals(save(text), OPTIONS, None)
    assert (intervals.start_ms.min(), intervals.end_ms.max()) == (EIGHT_MS, EIGHT_MS + MINUTE_MS)


@pytest.mark.parametrize(
    "text",
    [
        "date,exit_time,entry_time\n2026-06-15,10:00,11:00\n2026-06-15,23:00,01:00\n",
        "out,in\n2026-06-15 10:00,2026-06-15 11:00\n2026-06-15 23:00,\n,2026-06-16 01:00\n",
        "time,direction\n2026-06-15 10:00,Left\n2026-06-15 10:30,Looked through\n"
        "2026-06-15 11:00,Entered\n2026-06-15 23:00,Left\n2026-06-16 01:00,Entered\n",
        "entity_id,state,last_changed\n" + "".join(
            f"binary_sensor.tom,{state},2026-06-15T{hour:02}:00:00.000Z\n"
            for hour, state in {8: "off", 9: "on", 10: "unavailable", 11: "on", 21: "off", 23: "on"}
            .items()
        ),
    ],
    ids=["outings", "outings with halves", "peeks", "Home Assistant"],
)  # fmt: skip
def test_passage_logs_of_other_makes(save, text):
    log = read_passage_log(save(text), OPTIONS).log
    assert ((log.time_ms - EIGHT_MS) / HOUR_MS).tolist() == [0, 1, 13, 15]
    assert log.is_out.tolist() == [True, False, True, False]


def test_each_entity_of_home_assistant_is_filled_by_itself(byre, save, tmp_path):
    lines = [
        f"sensor.{name},{'unavailable' if minute == 5 else level + minute % 2 / 10},"
        f"2026-06-15T08:{minute:02}:00Z"
        for name, level in (("barn", 19), ("yard", 7))
        for minute in range(12)
    ]
    byre(
        "fill",
        save("\n".join(["entity_id,state,last_changed", *lines])),
        "--out",
        tmp_path / "o.csv",
    )
    assert pl.read_csv(tmp_path / "o.csv")["state"][[5, 17]].to_list() == pytest.approx(
        [19, 7], abs=0.3
    )


def test_a_series_from_hoboware_keeps_its_names_times_and_gaps(byre, save):
    head = '"Plot Title: 2"\n"#","Date Time, GMT-05:00","Temp, °C (LGR S/N: 1, SEN S/N: 1)"\n'
    path = save(head + "".join(f"{h},06/15/26 {h:02}:00:00,18.{h}\n" for h in (1, 2, 3, 4, 8, 9)))
    result = byre("forecast", path, "--steps", 1)
    assert result.stdout.splitlines()[1].startswith("2026-06-15T15:00:00+00:00,18.")
    assert "missing: 3" in result.stderr and "not used: '#'" in result.stderr
    assert "T06:00:00+00:00,18.1," in byre("monitor", path, "--column", "temp").stdout


def test_a_series_may_have_day_numbers_and_a_row_of_units(byre, save):
    path = save(
        "time,milk,cost\n,kg,$\n" + "".join(f"{46094 + n / 4},3{n},4.2\n" for n in range(8))
    )
    assert "\n2026-03-15T00:00:00+00:00," in byre("forecast", path, "--steps", 1).stdout


def test_lively_animals_whose_rows_take_turns_still_show_gravity():
    down = np.tile([[0, 0, 1], [0, 0, -1]], (200, 1))
    values = down + np.random.default_rng(0).normal(0, 0.5, down.shape)
    frame = pl.DataFrame(values, ["x", "y", "z"]).with_columns(
        animal=pl.int_range(400) % 2, time=EIGHT_MS + pl.int_range(400) // 2 * 250
    )
    assert list(read(frame).samples) == ["0", "1"]


def test_a_manifest_does_not_settle_the_date_order_of_its_files(save):
    save("time,x,y,z\n03/04/2026 08:00,0,0,1\n", "a.csv")
    with pytest.raises(ByreError, match=r"a\.csv: the date order is ambiguous"):
        read(save("file,animal,start\na.csv,a,14/01/2026\n"))
