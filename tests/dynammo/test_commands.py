import csv
import io

import numpy as np
import pytest

from byre.series.compressed import MARK
from rig.series import waves

TRUTH = (waves(120, 3, seed=2, pairs=1) + 10).round(3)


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def write(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture
def table(tmp_path):
    rows = [["time", "note", "a", "b", "c", "empty", "same"]]
    for tick, values in enumerate(TRUTH):
        time = f"2027-03-{1 + tick // 24:02}T{tick % 24:02}:00:00+00:00"
        rows.append([time, "" if tick % 5 else "fed", *(f"{v:.3f}" for v in values), "", "007"])
    for row in rows[41:47]:
        row[2] = row[6] = ""
    rows[80][2:] = [""] * 5
    return write(tmp_path / "table.csv", rows)


def test_fill_changes_only_the_empty_cells_of_measurements(byre, table, tmp_path):
    out, sd, plot = (tmp_path / name for name in ("out.csv", "sd.csv", "plot.svg"))
    result = byre("fill", table, "--out", out, "--sd", sd, "--plot", plot)
    before, after, spread = (np.array(rows_of(path.read_text())) for path in (table, out, sd))
    assert (after == before)[before != ""].all()
    assert (after[:, [1, 5]] == before[:, [1, 5]]).all()
    assert after[1:, 2:5].astype(float) == pytest.approx(TRUTH, abs=0.6)
    assert (after[1:, 6].astype(float) == 7).all()
    assert ((spread[1:, 2:5] != "") == (before[1:, 2:5] == "")).all()
    assert "Left empty, since there is no value to go by: empty" in result.stderr
    assert "90% interval" in plot.read_text()


def test_animals_are_kept_apart_and_rows_put_in_time_order(byre, tmp_path):
    rows = [["x", 3, ""], ["y", 1, 100], ["x", 1, 1], ["y", 2, ""], ["x", 5, 5], ["y", 3, 300]]
    path = write(tmp_path / "long.csv", [["animal", "day", "kg"], *rows])
    byre("fill", path, "--out", path)
    assert [row[2] for row in rows_of(path.read_text())[1:]] == ["3", "100", "1", "200", "5", "300"]


def test_forecast_carries_the_clock_on(byre, table, tmp_path):
    result = byre("forecast", table, "--steps", 2, "--plot", tmp_path / "plot.svg")
    header, first, second = rows_of(result.stdout)
    assert header[:4] == ["time", "a", "a_low", "a_high"]
    assert (first[0], second[0]) == ("2027-03-06T00:00:00+00:00", "2027-03-06T01:00:00+00:00")
    value, low, high = map(float, first[1:4])
    assert low < value < high and value == pytest.approx(TRUTH[-1, 0], abs=0.7)


def test_segment_names_rows_and_times(byre, tmp_path):
    values = np.random.default_rng(0).normal(size=200) + 20 * (np.arange(200) >= 120)
    path = write(tmp_path / "jump.csv", [["day", "y"], *enumerate(values, 10)])
    rows = rows_of(byre("segment", path, "--plot", tmp_path / "plot.svg").stdout)
    assert [row[:5] for row in rows] == [
        ["segment", "first_row", "last_row", "start", "end"],
        ["1", "1", "120", "10", "129"],
        ["2", "121", "200", "130", "209"],
    ]


def test_decompress_has_the_error_that_compress_reported(byre, table, tmp_path):
    packed = tmp_path / "packed"
    report = byre("compress", table, "--out", packed, "--ratio", 4).stdout.split()
    before, after = (
        np.array(rows_of(text)) for text in (table.read_text(), byre("decompress", packed).stdout)
    )
    assert (after[0] == before[0]).all() and (after[:, [0, 1, 5]] == before[:, [0, 1, 5]]).all()
    seen = before[1:, 2:] != ""
    errors = after[1:, 2:][seen].astype(float) - before[1:, 2:][seen].astype(float)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(float(report[-1]), rel=0.01)
    assert float(report[-2]) >= 4

    whole = packed.read_bytes()
    for content, message in (
        (whole[:-5], "is damaged"),
        (whole[:60] + b"?" + whole[61:], "is damaged"),
        (MARK + b"\x02" + whole[len(MARK) + 1 :], "upgrade byre"),
        (b"a,b\n", "was not written by"),
    ):
        packed.write_bytes(content)
        assert message in byre("decompress", packed, fails=True).stderr


def test_compare_shows_every_method(byre, table, tmp_path):
    plot = tmp_path / "plot.svg"
    result = byre("compress", table, "--out", tmp_path / "packed", "--ratio", 4, "--plot", plot)
    for method in ("hop", "threshold", "optimal"):
        assert result.stdout.count(method) == 5 and method in plot.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "has no rows"),
        ("a,b\n,\n,\n", "holds no number"),
        ("a,b\n1,2\n2,x\n3,4\n", "line 3: b 'x' is not a number"),
        ("name,note\nx,y\n", "0 columns of numbers"),
        ("t,a\n1,1\n2,\n3,3\n99999999,4\n", "line 5: this comes"),
    ],
)
def test_bad_tables_get_one_message_and_nothing_is_written(byre, tmp_path, text, message):
    (path := tmp_path / "bad.csv").write_text(text)
    assert message in byre("fill", path, "--out", tmp_path / "out.csv", fails=True).stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("command", ["forecast", "segment", "compress", "decompress"])
def test_a_result_never_replaces_its_input(byre, table, command):
    before = table.read_bytes()
    assert "replace the input" in byre(command, table, "--out", table, fails=True).stderr
    assert table.read_bytes() == before


@pytest.mark.parametrize(("command", "option"), [("forecast", "--interval"), ("replay", "--rate")])
def test_nan_is_within_no_bounds(byre, table, command, option):
    assert "not an ordinary number" in byre(command, table, option, "nan", fails=True).stderr


def test_a_last_row_with_values_only_in_far_columns_is_data(byre, tmp_path):
    rows = [[f"c{at}" for at in range(120)], *[["1"] * 120] * 3, [""] * 110 + ["2"] * 10]
    (tmp_path / "in.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    byre("fill", tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[-1].split(",") == ["1"] * 110 + ["2"] * 10
    assert "\n4,2.0," in byre("monitor", tmp_path / "in.csv", "--column", "c119").stdout
