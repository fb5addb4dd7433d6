"""Tables of series as they are kept: by the calendar, through clock changes, with totals."""

from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter

OSLO = ("--zone", "Europe/Oslo")


def column(result, at=0):
    return [line.split(",")[at] for line in result.stdout.splitlines()[1:]]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (("2026-11-01", "2026-12-01", "2027-01-01"), ["2027-02-01T00", "2027-03-01T00"]),
        (("2026-10-31", "2026-11-30", "2026-12-31"), ["2027-01-31T00", "2027-02-28T00"]),
        (("2022-01-01", "2023-01-01", "2024-01-01"), ["2025-01-01T00", "2026-01-01T00"]),
        (("2026-10-22", "2026-10-23", "2026-10-24"), ["2026-10-25T00", "2026-10-26T00"]),
        (("2027-03-13 06:00", "2027-03-20 06:00"), ["2027-03-27T06", "2027-04-03T06"]),
    ],
)
def test_forecast_follows_the_calendar(byre, save, dates, expected):
    path = save("date,kg\n" + "".join(f"{day},{kg}\n" for kg, day in enumerate(dates)))
    assert [time[:13] for time in column(byre("forecast", path, "--steps", 2, *OSLO))] == expected


def test_a_clock_that_never_changes_loses_no_row_in_spring(byre, save):
    hours = [datetime(2027, 3, 28) + timedelta(hours=hour) for hour in range(6)]
    path = save("time,kg\n" + "".join(f"{hour},{hour.hour}\n" for hour in hours))
    assert column(byre("monitor", path, "--column", "kg", *OSLO), 1) == [
        f"{kg}.0" for kg in range(6)
    ]
    assert column(byre("forecast", path, "--steps", 1, *OSLO)) == ["2027-03-28T07:00:00+02:00"]


def test_each_animal_has_her_own_repeated_hour_in_autumn(byre, save):
    rows = [f"{sow},2026-10-25 0{hour}:00,{kg}\n" for kg, hour in enumerate("1223") for sow in "AB"]
    path = save("animal,time,kg\n" + "".join(rows))
    watched = byre("monitor", path, "--column", "kg", "--by", "animal", *OSLO)
    assert column(watched, 2) == ["0.0", "1.0", "2.0", "3.0"] * 2
    ahead = byre("forecast", path, "--steps", 1, *OSLO)
    assert column(ahead, 1) == ["2026-10-25T04:00:00+01:00"] * 2


def test_totals_and_a_last_separator_are_no_measurements(byre, save, tmp_path):
    clean = "day,kg\n1,10\n2,11\n3,\n"
    saved = save(clean.replace("\n", ",\n") + "Total,21,\n", "saved.csv")
    assert byre("forecast", saved).stdout == byre("forecast", save(clean)).stdout
    byre("fill", saved, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().endswith("3,11,\nTotal,21,\n")


def test_small_changes_of_a_large_number_survive_compression(byre, save, tmp_path):
    latitude = 59.91 + 1e-5 * np.sin(np.arange(100) / 5)
    path = save("latitude\n" + "\n".join(map(str, latitude)))
    byre("compress", path, "--ratio", 1, "--out", tmp_path / "small")
    back = np.array(column(byre("decompress", tmp_path / "small")), float)
    assert back == pytest.approx(latitude, abs=1e-6)


def test_workbook_with_notes_first_and_numbers_as_text_is_filled(byre, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["About", "Weighed by the door"])
        sheet = book.add_worksheet("Data")
        for row, cells in enumerate([("day", "gain"), (1, "-0,5"), (2, None), (3, "1,5")]):
            sheet.write_row(row, 0, cells)
    byre("fill", tmp_path / "book.xlsx", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "day,gain\n1,-0.5\n2,0.5\n3,1.5\n"
