"""Each way of saving a table gives the clean file's result, or a message with the cause."""

import gzip
import io
import re
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.files import sources
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.writing import write_filled, write_pieces, write_table
from byre.transfer import uploads

OPTIONS = ReadOptions(UTC)
CLEAN = "sow,due,kg\n007,2027-03-14,212.5\nS2,2027-04-01,-0.25\nSøs,2027-04-02,1234\n"
EXPECTED = (
    ["007", "S2", "Søs"],
    [date(2027, 3, 14), date(2027, 4, 1), date(2027, 4, 2)],
    [212.5, -0.25, 1234],
)
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def content(path, options=OPTIONS, expect=("sow", "due", "kg")):
    table = read_table(path, options, expect)
    return table.text("sow").tolist(), table.dates("due").tolist(), table.numbers("kg").tolist()


def dated(pattern):
    return re.sub(r"\d+-\d+-\d+", lambda day: f"{date.fromisoformat(day[0]):{pattern}}", CLEAN)


DANISH = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": DANISH,
    "thousands points": DANISH.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234", '"1,234"'),
    "thousands spaces": DANISH.replace("1234", "1\u00a0234,0"),
    "quoted decimal commas": CLEAN.replace("212.5", '"212,5"').replace("-0.25", '"-0,25"'),
    "separator line": "sep=;\n" + DANISH,
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaces": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "capitals and units": CLEAN.replace("sow,due,kg", "SOW ,Due,Kg (live)"),
    "titles": "Herd list,,\nDue,2027-01-01,\n\n" + CLEAN,
    "comments": "# Exported: today\n# By: me, myself\n" + CLEAN,
    "group names": "Who,,Weight\n" + CLEAN,
    "units row": CLEAN.replace("kg\n", "kg\n,yyyy-mm-dd,[kg]\n"),
    "empty rows": CLEAN.replace("\nS2", "\n\n  \n,,\nS2") + ",,\n\n",
    "totals": CLEAN + "Total,,1446.25\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a note over two lines": CLEAN.replace("kg\n", "kg,note\n").replace(".5\n", '.5,"a\nb"\n'),
    "an inch mark": CLEAN.replace("kg\n", "kg,note\n").replace(".5\n", '.5,12" pen\n'),
    "typographic minus": CLEAN.replace("-0.25", "\u22120.25"),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "exponents": CLEAN.replace("1234", "1.234E+03"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{
        pattern: dated(pattern)
        for pattern in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d %B %Y", "%Y%m%d")
    },
    "spoken dates": dated('"%A, %B %d, %Y"'),
    "midnights": dated("%Y/%m/%d 12:00:00 AM"),
    "spreadsheet days": CLEAN.replace("2027-03-14", "46460"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(save, form):
    path = save(FORMS[form])
    assert content(path) == EXPECTED
    assert content(path, expect=()) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (CLEAN.replace("-0.25", "about 3"), "line 3: kg 'about 3' is not a number"),
        (CLEAN.replace("-0.25", "#DIV/0!"), "line 3: kg '#DIV/0!' is not a number"),
        ("Title\n\n" + CLEAN.replace("04-01", "02-30"), "line 5: due '2027-02-30' is not a date"),
        (CLEAN.replace("2027-04-01", ""), r"line 3: due \(empty\)"),
        (CLEAN.replace("-0.25", "-0,25"), "line 3: more cells than the 3 columns"),
        (CLEAN.replace("S2", '"S2'), "line 3: a quote mark"),
        (CLEAN.replace("kg", "mass"), "no column 'kg'; its columns are sow, due, mass"),
        (dated("%d/%m/%Y").replace("14/", "04/"), "ambiguous: '04/03/2027' .* --date-order"),
        (dated("%d/%m/%Y").replace("02/04", "04/22"), "day first but '04/22/2027' the month"),
        ('sow,due,kg\n1,2027-01-01,"1,234"\n', "decimal comma or a thousands mark"),
        ("sow;due;kg\n1;2027-01-01;1.234\n2;2027-01-01;987\n", "decimal point or a thousands"),
        (CLEAN.encode("cp1252"), "--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04 and no more", "Excel workbook"),
        (b"PAR1 and no more", "Parquet"),
        pytest.param("x" * 8_000_000, "limit", id="one endless line"),
        ("a," * 9000 + "\n" * 50_000, "shorter than the header"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_place(save, text, cause):
    with pytest.raises(ByreError, match=f"table.csv.*{cause}"):
        content(save(text))


def test_options_settle_what_a_file_leaves_open(save):
    path = save('sow,due,kg\nSø,01/02/2027,"1,234"\n'.encode("cp1252"))
    options = replace(OPTIONS, date_order="mdy", decimal="comma", encoding="cp1252")
    assert content(path, options) == (["Sø"], [date(2027, 1, 2)], [1.234])


def test_one_column_of_dates_settles_the_order_of_another(save):
    table = read_table(save("served,due\n10/20/2026,02/11/2027\n"), OPTIONS)
    assert table.dates("due").tolist() == [date(2027, 2, 11)]


def test_a_name_that_looks_like_a_unit_is_data(save):
    assert read_table(save("sow,pen\nS,L\nM,4a\n"), OPTIONS).text("sow").tolist() == ["S", "M"]


def test_lines_are_counted_across_pieces(save, monkeypatch):
    monkeypatch.setattr(sources, "PIECE_CHARS", 50)
    path = save("a,b\n" + '1,"two\nlines"\n' * 30 + "oops,3\n")
    with pytest.raises(ByreError, match="line 62: a 'oops'"):
        read_table(path, OPTIONS).numbers("a")


def test_names_and_keywords_ignore_spelling(save):
    table = read_table(save("cat,way\nZoë,Out.\nZOË,in\nZoe\u0308,\uff49\uff4e\n"), OPTIONS)
    assert table.names("cat").tolist() == ["Zoë"] * 3
    assert table.keywords("way").tolist() == ["out", "in", "in"]


def test_a_workbook_is_found_on_its_sheet_under_a_title(tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "book.dat", {"default_date_format": "d/m/y"}
    ) as book:
        book.add_worksheet("Read me").write(0, 0, "Ask in the office")
        sheet = book.add_worksheet("Sows")
        sheet.write(0, 1, "Herd list")
        for row, cells in enumerate([("Sow", "Due", "kg"), *zip(*EXPECTED, strict=True)], 2):
            sheet.write_row(row, 1, cells)
    assert content(path) == EXPECTED
    noon_ms = read_table(path, OPTIONS, ["due"]).times("due", noon=True)[0]
    assert noon_ms == datetime(2027, 3, 14, 12, tzinfo=UTC).timestamp() * 1000
    with pytest.raises(ByreError, match="only Read me, Sows"):
        content(path, replace(OPTIONS, sheet="Boars"))


def test_a_stray_cell_at_the_far_corner_is_refused_at_once(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "sow")
        sheet.write("XFD1048576", "oops")
    with pytest.raises(ByreError, match="stray cell"):
        content(path)


def test_typed_parquet_columns_are_read(tmp_path):
    frame = pl.DataFrame(dict(zip(("sow", "due", "kg"), EXPECTED, strict=True)))
    frame = frame.with_columns(pl.col("sow").cast(pl.Categorical), nested=pl.lit([1]))
    frame.write_parquet(path := tmp_path / "sows [1].parquet")
    assert content(path) == EXPECTED


@with_files
@given(st.text(',;"\n\t a1.-/:=', max_size=60) | st.binary(max_size=40), st.booleans())
def test_any_content_gives_a_table_or_a_message(save, text, keep_empty):
    try:
        table = read_table(save(text), OPTIONS, ["a"], keep_empty=keep_empty)
        for read in table.text, table.names, table.numbers, table.times:
            assert len(read(0)) == len(table)
    except ByreError as error:
        assert "table.csv" in str(error)


@with_files
@given(
    st.lists(st.text("'=+-@a1,;\"ø", min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from(["csv", "csv.gz", "xlsx", "parquet"]),
)
def test_text_comes_back_as_it_was_written(tmp_path, names, ending):
    write_table(path := tmp_path / f"out.{ending}", {"name": names, "kg": [-1.5] * len(names)})
    table = read_table(path, OPTIONS, ["name", "kg"])
    assert table.text("name").tolist() == names and set(table.numbers("kg")) == {-1.5}


def test_text_never_becomes_a_formula(tmp_path):
    columns = {"=name": ["=1+1", "@x", "-2+3"], "kg": [-1.5, None, np.nan]}
    write_table(tmp_path / "out.csv", columns)
    write_table(tmp_path / "out.xlsx", columns)
    assert (tmp_path / "out.csv").read_bytes() == b"'=name,kg\n'=1+1,-1.5\n'@x,\n'-2+3,\n"
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx")
    xml = sheet.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml and b"<t>=1+1</t>" in xml


def test_a_failed_write_leaves_the_old_file(save):
    def pieces():
        yield {"a": [1]}
        raise ByreError("stopped")

    path = save("old")
    with pytest.raises(ByreError):
        write_pieces(path, pieces())
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Pen 4\n\na;b\n1,50;007\n;\nNA;2\n", "Pen 4\n\na;b\n1,50;007\n0,5;0,5\n0,5;2\n"),
        ("a,b\n,\n1.0e0,2\n\n3,4\n", "a,b\n0.5,0.5\n1.0e0,2\n3,4\n"),
        ('value\nNA\n1.10\n\n""\n2\n', "value\n0.5\n1.10\n0.5\n0.5\n2\n"),
        ("value\n1,5\n\n2,5\n", "value\n1,5\n0,5\n2,5\n"),
        ("1.5,\n2,3\n", "1.5,0.5\n2,3\n"),
        ("0,1\n2,\n", "0,1\n2,0.5\n"),
    ],
)
def test_filling_changes_only_the_missing_cells(save, before, after):
    table = read_table(path := save(before), OPTIONS, keep_empty=True)
    write_filled(path, table, dict.fromkeys(range(len(table.header)), np.full(len(table), 0.5)))
    assert path.read_text() == after


def test_filling_a_workbook_keeps_every_digit(tmp_path):
    write_table(path := tmp_path / "in.xlsx", {"a": [1.2345678e-12, None, 3.0], "b": ["=1"] * 3})
    table = read_table(path, OPTIONS, keep_empty=True)
    write_filled(out := tmp_path / "out.csv", table, {0: np.full(3, -2.0)})
    assert out.read_text() == "a,b\n1.2345678e-12,'=1\n-2,'=1\n3,'=1\n"


def test_an_upload_keeps_its_name_but_not_its_folder(monkeypatch):
    with (
        pytest.raises(ByreError, match=r"^sows \(2\).csv has no column"),
        uploads.saved_upload("../..\\sows (2).csv", io.BytesIO(b"a,b\n1,2\n")) as path,
    ):
        content(path)
    assert not path.parent.exists()
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 5)
    with pytest.raises(ByreError, match="limit"), uploads.saved_upload("a", io.BytesIO(bytes(6))):
        pass
