"""All of a file is used, named as unused, or refused."""

import csv
import io
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.files import sources
from byre.files.intervals import read_intervals
from byre.files.litters import read_farrowings
from byre.files.options import ReadOptions
from byre.files.passage_log import read_passage_log
from byre.files.recordings import read_recording
from byre.series.channels import read_channels
from byre.series.panels import Wanted, read_panel
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, parse_time
from byre.transfer.herd_table import read_herd_table

START_MS = parse_time("2026-06-15T08:00", UTC)
OPTIONS = ReadOptions(UTC)


def at(ms):
    return iso(START_MS + round(ms), UTC)


def samples(path, options):
    found = read_recording(path, options).samples.values()
    return [(each.time_ms.tolist(), each.mg.tolist()) for each in found]


def shares(path, options):
    found = read_recording(path, options).shares.values()
    return [(each.start_ms.tolist(), each.active.tolist()) for each in found]


def passages(path, options):
    read = read_passage_log(path, options)
    return read.log.time_ms.tolist(), read.log.is_out.tolist(), read.cats


def labels(path, options):
    read = read_intervals(path, options, None)
    return read.start_ms.tolist(), read.end_ms.tolist(), read.labels.tolist(), read.animals.tolist()


def herd(path, options):
    return read_herd_table(path, options, UTC, START_MS + 99 * DAY_MS, with_recording=False).rows


def litters(path, options):
    return [str(litter).rpartition(",")[0] for litter in read_farrowings(path, options)]


def panel(path, options):
    read = read_panel(path, Wanted(("kg",)), options)
    return read.when.tolist(), read.panel.values.tolist()


def channels(path, options):
    read = read_channels(path, options)
    return read.names, [(one.when.tolist(), one.values.tolist()) for one in read.series]


# The header, and row `n` of an animal whose clock is `lag` steps late.
KINDS = {
    samples: ("time x y z", lambda n, lag: (at((n + lag) * 250), n / 100, lag / 9, 0.98)),
    shares: ("time active", lambda n, lag: (at((n + lag) * HOUR_MS), n / 50 + lag / 9)),
    passages: ("time direction", lambda n, lag: (at((n + lag) * HOUR_MS), ("out", "in")[n % 2])),
    labels: (
        "start end label",
        lambda n, lag: (at((n + lag) * MINUTE_MS), at((n + lag + 1) * MINUTE_MS), "abc"[n % 3]),
    ),
    herd: ("sow served", lambda n, lag: (100 + n, at((n + 9 * lag) * DAY_MS)[:10])),
    litters: ("sow parity nba", lambda n, lag: (100 + n // 3, n % 3 + 1, 10 + n % 4 + bool(lag))),
    panel: ("time kg", lambda n, lag: (at((n + lag) * HOUR_MS), n + 0.5 + lag)),
    channels: ("time kg", lambda n, lag: (at((n + lag) * HOUR_MS), n + 0.5 + lag)),
}
ROWS = 24
COLUMNS = {
    "Remark": lambda n: ("", "checked, fine")[n % 5 == 0],
    "Weather": lambda n: ("dry", "wet")[n // 8 % 2],
    "Weekday": lambda n: "MTWtFSs"[n % 7],
    "Firmware": lambda n: "v1",
    "Battery": lambda n: f"{4 - n / 100} V",
}
FOOTERS = (
    ["Total", 24], ["Total sows: 24"], ["Page 1 of 1"], ["Printed", "2026-07-01"], ["24 rows"],
    ["Average", 3.5], ["Values are from the barn computer"], ["Side 2 af 2"], ["*** End ***"],
    ["Confidential"], ["Herdsoft 4.2"],
)  # fmt: skip


def write(path, rows, sheets=()):
    if sheets:
        with xlsxwriter.Workbook(path) as book:
            for name, content in ("First", rows), *((name, rows[:3]) for name in sheets):
                sheet = book.add_worksheet(name)
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
    else:
        csv.writer(text := io.StringIO()).writerows(rows)
        path.write_text(text.getvalue())
    return path


def clean(read, lag=0):
    header, row = KINDS[read]
    return [header.split(), *(list(row(n, lag)) for n in range(ROWS))]


@pytest.mark.parametrize("read", KINDS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    columns=st.dictionaries(st.sampled_from(sorted(COLUMNS)), st.integers(0, 4), max_size=3),
    footers=st.lists(st.sampled_from(FOOTERS), max_size=3),
    sheets=st.lists(st.sampled_from(["Room 2", "Old"]), unique=True),
)
@example(columns=dict.fromkeys(COLUMNS, 1), footers=FOOTERS[:3], sheets=[])
def test_what_is_added_changes_nothing_and_is_named(tmp_path, read, columns, footers, sheets):
    rows = clean(read)
    expected = read(write(tmp_path / "clean", rows), OPTIONS)
    for name, place in columns.items():
        for n, row in enumerate(rows):
            row.insert(place, COLUMNS[name](n) if n else name)
    path, options = (
        write(tmp_path / "more", [*rows, *footers], sheets),
        replace(OPTIONS, accounts={}),
    )
    assert read(path, options) == expected
    notes = "\n".join(options.accounts[path].notes())
    for name in *columns, *sheets, *(footer[0] for footer in footers):
        assert repr(name) in notes.partition("not used" if name in columns else "used")[2]


@pytest.mark.parametrize("read", KINDS)
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(["TagID", "goat_name", "Kuh", "Herd no"]),
    values=st.sampled_from([("a", "b"), (17, 23)]),
    lag=st.sampled_from([0.1, 0.3, 0.7, 2.25]),
    mixed=st.booleans(),
)
def test_a_second_animal_or_farm_is_refused_by_its_column(tmp_path, read, name, values, lag, mixed):
    name = "Herd no" if read in (herd, litters) else name
    if read is channels and name == "Kuh":
        values = "a", "b"  # numbers under an unknown name are a measurement
    if read is passages:
        lag %= 1  # cats that keep strict turns cannot be told from one
    (header, *first), second = clean(read), clean(read, lag)[1:]
    rows = [[*row, values[0]] for row in first] + [[*row, values[1]] for row in second]
    path = write(tmp_path / "two", [[*header, name], *(sorted(rows, key=str) if mixed else rows)])
    with pytest.raises(ByreError, match=f"'{name}' shows that the rows are of several"):
        read(path, OPTIONS)
    if read not in (channels, litters):
        chosen = read(path, replace(OPTIONS, only=((name, str(values[0])),)))
        assert chosen == read(write(tmp_path / "one", [header, *first]), OPTIONS)


def test_an_animal_that_begins_late_in_a_long_file_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PIECE_CHARS", 200_000)
    steps = np.arange(40_000) * 250 + START_MS
    rows = [(ms + lag, 0, 0, 1, who) for who, lag in (("a", 0), ("b", 90)) for ms in steps.tolist()]
    with pytest.raises(ByreError, match="'Kuh' shows"):
        samples(write(tmp_path / "long", [["time", *"xyz", "Kuh"], *rows]), OPTIONS)


def test_page_breaks_inside_a_report_are_passed_over(tmp_path):
    header, *rows = clean(herd)
    page = [["Sows due"], header]
    path = write(tmp_path / "report", [*page, *rows[:9], ["Page 1 of 2"], *page, *rows[9:]])
    assert herd(path, OPTIONS) == herd(write(tmp_path / "clean", [header, *rows]), OPTIONS)


def test_a_report_with_a_part_for_each_farm_is_refused(tmp_path):
    header, *rows = clean(herd)
    path = write(
        tmp_path / "report", [["Farm: Hill"], header, *rows[:9], ["Farm: Dale"], *rows[9:]]
    )
    with pytest.raises(ByreError, match="'Farm: Hill', 'Farm: Dale'"):
        herd(path, OPTIONS)


def test_a_sow_without_dates_is_no_remark(save):
    text = "sow,served\nBig Berta,2026-06-01\nLise,2026-06-01\nOld Rosa,\n17,\n"
    assert [row.sow for row in herd(save(text), OPTIONS)][2:] == ["Old Rosa", "17"]


@pytest.mark.parametrize("slip", ["animal=Kuhh", "anmal=Kuh", "ignore=Kuhh"])
def test_a_mistyped_column_stores_nothing(byre, save, slip):
    path = save("Kuh,time,active\nBerta,2026-01-01 00:00,0.5\n")
    assert (
        f"--columns {slip} names no column"
        in byre("import", path, "--columns", slip, fails=True).stderr
    )
    assert "Nothing is imported" in byre("unimport").stderr


def test_named_columns_are_remembered_by_header(byre, save):
    text = "Kuh,Zeit,Anteil\n{},2026-01-01 00:00,0.5\n"
    byre("import", save(text.format("Berta")), fails=True)
    byre("import", save(text.format("Berta")), "--columns", "animal=Kuh,time=Zeit,active=Anteil")
    result = byre("import", save(text.format("Rosa"), "next.csv"))
    assert "Rosa: 1 new" in result.stdout and "as named before" in result.stderr
    byre("import", save("Note," + text.format("x,Lise")), fails=True)


def test_columns_may_be_meant_for_either_of_two_files(byre, tmp_path):
    recording = write(tmp_path / "a.csv", clean(samples))
    spans = write(tmp_path / "b.csv", [["start", "end", "Was"], [at(0), at(1000), "lying"]])
    assert byre("label", recording, spans, "--columns", "label=Was").stdout.count("lying") == 4
    refusal = byre("label", recording, spans, "--columns", "label=Was,animal=Wer", fails=True)
    assert "animal=Wer names no column" in refusal.stderr


@pytest.mark.parametrize("read", [samples, shares, passages])
@pytest.mark.parametrize("values", [("Berta", "Rosa"), (17, 23)])
def test_an_animal_that_follows_another_after_a_break_is_refused(tmp_path, read, values):
    (header, *first), second = clean(read), clean(read, ROWS + 6)[1:]
    if read is shares:
        second = [[time, 0.5] for time, _ in second]
    rows = [[*row, values[0]] for row in first] + [[*row, values[1]] for row in second]
    with pytest.raises(ByreError, match="'Kuh' shows that the rows are of several"):
        read(write(tmp_path / "two", [[*header, "Kuh"], *rows]), OPTIONS)
    for harmless in "Day", "Behaviour", "Battery":
        read(write(tmp_path / harmless, [[*header, harmless], *rows]), OPTIONS)


@pytest.mark.parametrize("read", [samples, shares, passages, labels, panel, channels])
def test_a_column_that_changes_once_without_a_break_is_doubted(tmp_path, read):
    header, *rows = clean(read)
    rows = [[*row, "Rosa" if n > 11 else "Berta"] for n, row in enumerate(rows)]
    path, options = write(tmp_path / "a", [[*header, "Kuh"], *rows]), replace(OPTIONS, accounts={})
    read(path, options)
    assert "if 'Kuh' names animals" in "".join(options.accounts[path].warnings)
    with pytest.raises(ByreError, match="'Kuh-Nr' shows"):
        read(write(tmp_path / "b", [[*header, "Kuh-Nr"], *rows]), OPTIONS)


@pytest.mark.parametrize("pause_ms", [0, 5000])
def test_only_a_true_break_parts_a_long_file(tmp_path, pause_ms):
    steps = range(START_MS, START_MS + 250 * 9000, 250)
    rows = [(ms + pause_ms * (n > 7000), 0, 0, 1, "ab"[n > 7000]) for n, ms in enumerate(steps)]
    path = write(tmp_path / "long", [["time", *"xyz", "Kuh"], *rows])
    with pytest.raises(ByreError, match="'Kuh' shows") if pause_ms else nullcontext():
        assert len(samples(path, OPTIONS)[0][0]) == 9000


@pytest.mark.parametrize(
    "footer",
    ["N = 2", "1 of 1", "- 1 -", "p. 1", "04/01/2027", "Herd average,2.5", "Room 1 total,2"],
)
def test_a_footer_is_no_sow(save, footer):
    text = f"Sow,Parity,Served\n101,2,2026-06-11\n102,3,2026-06-12\n{footer}\n"
    assert [row.sow for row in herd(save(text), OPTIONS)] == ["101", "102"]


@pytest.mark.parametrize("sheets", [(), ("Other",)])
def test_a_date_that_lost_its_first_zero_is_no_day_number(tmp_path, sheets):
    path = write(tmp_path / "herd", [["Sow", "Served"], [1, 30626]], sheets)
    with pytest.raises(ByreError, match=r"'30626'.*--time-format %d%m%y"):
        herd(path, OPTIONS)
    for form, day in ("%d%m%y", "2026-06-03"), ("d", "1983-11-06"):
        assert str(herd(path, replace(OPTIONS, time_format=form))[0].events[0].day) == day


@pytest.mark.parametrize(
    ("head", "more", "utc"),
    [
        ("Time (UTC+5.5),direction", "", "02:30"),
        ("Time (+01),direction", "", "07:00"),
        ("Time (Etc/GMT+5),direction", "", "13:00"),
        ("Time (Zulu),direction", "", "08:00"),
        ("All times are UTC\ntime,direction", "", "08:00"),
        ("Timestamps in UTC\ntime,direction", "", "08:00"),
        ("# tz=UTC\ntime,direction", "", "08:00"),
        ("UTC offset: -05:00\ntime,direction", "", "13:00"),
        ("time,direction,utc_offset", ",-5", "13:00"),
        ("time,direction,utc_offset", ",-05:00\n2026-07-01 08:00,in,-04:00", "13:00"),
    ],
)
def test_a_stated_zone_is_believed(save, head, more, utc):
    path = save(f"{head}\n2026-06-15 08:00,out{more}\n")
    assert passages(path, ReadOptions(ZoneInfo("Asia/Tokyo")))[0][0] == parse_time(
        f"2026-06-15T{utc}", UTC
    )


def test_an_unknown_zone_or_unit_is_not_passed_over(save):
    with pytest.raises(ByreError, match="in SAST; give"):
        passages(save("time (SAST),direction\n2026-06-15 08:00,out\n"), OPTIONS)
    for unit in "ticks", "1/100 s":
        path = save(f"t ({unit}),x,y,z\n0,0,0,1\n1,0,0,1\n")
        with pytest.raises(ByreError, match="in which unit"):
            samples(path, replace(OPTIONS, start_ms=START_MS))
    with pytest.raises(ByreError, match="in which unit"):
        read_intervals(save("start (frame),end (frame),label\n0,50,lying\n"), OPTIONS, START_MS)


def test_animals_that_come_back_or_have_a_nameless_row_between_are_refused(tmp_path):
    header = clean(samples)[0]
    for turns in ["a", "b", "a", "b"], ["a", "", "b"]:
        rows = [[*row, who] for n, who in enumerate(turns) for row in clean(samples, 40 * n)[1:13]]
        with pytest.raises(ByreError, match="'Kuh' shows"):
            samples(write(tmp_path / "turns", [[*header, "Kuh"], *rows]), OPTIONS)


def test_litters_of_two_farms_under_an_unknown_header_are_refused(tmp_path):
    header, *rows = clean(litters)
    both = [[*row, farm] for farm in ("Hill", "Dale") for row in rows]
    with pytest.raises(ByreError, match="'Unit' shows"):
        litters(write(tmp_path / "two", [[*header, "Unit"], *both]), OPTIONS)


def test_statistics_beside_a_mean_are_no_sows(save):
    text = "sow,parity,nba\n101,1,12\nMax,1,14\n"
    assert len(litters(save(text), OPTIONS)) == 2
    text = "sow,parity,nba\n101,1,12\n102,1,14\nMean,1,13\nMin,1,12\nMax,1,14\nSD,0,1\n"
    assert len(litters(save(text), OPTIONS)) == 2
