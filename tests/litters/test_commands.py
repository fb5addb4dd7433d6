import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from byre.litters.fit import DEFAULT_CURVE, DEFAULT_VARIATION
from byre.records import SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Prices, Settings
from byre.sim.litters import simulate_records
from byre.store import herd

EXPORT = """\
Sow,Date Served,Date Farrowed,Numbers Born Alive,Numbers Weaned,Sow Parity,Farm
007,12-Aug-25,04-Dec-25,19,13,2,Hill
007,05-Jan-26,30-Apr-26,21,13,3,Hill
007,05-Jan-26,30-Apr-26,21,13,3,Hill
007,01-Jun-26,,0,,4,Hill
=1+1,05-Jan-26,30-Apr-26,8,13,3,Hill
left,05-Jan-25,30-Apr-25,15,13,6,Hill
slip,05-Jan-26,29-Apr-26,144,13,1,Hill
code,05-Jan-26,29-Apr-26,14,13,99,Hill
"""


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


@pytest.fixture
def export(tmp_path):
    (path := tmp_path / "export.csv").write_text(EXPORT)
    return path


@pytest.fixture
def two_farms(tmp_path):
    rng = np.random.default_rng(5)
    records = simulate_records(900, DEFAULT_CURVE, DEFAULT_VARIATION, {"a": -1, "b": 1}, rng)
    lines = [f"{r.farm},{r.sow},{r.parity},{r.born_alive}\n" for r in records]
    (path := tmp_path / "farms.csv").write_text("farm,sow,parity,born_alive\n" + "".join(lines))
    return path


def test_predict_reads_an_untidy_export_and_says_what_it_doubted(byre, export):
    result = byre("litters", "predict", export)
    assert result.stdout.startswith("sow,parity,expected,sd\n")
    found = rows(result)
    assert [(row["sow"], row["parity"]) for row in found] == [
        ("007", "4"),
        ("'=1+1", "4"),
        ("left", "7"),
        ("slip", "2"),
    ]
    assert float(found[0]["expected"]) > float(found[1]["expected"]) + 1.5
    for note in ("line 4 counted once", "line 8 size unknown", "line 9 left out", "defaults"):
        assert note in result.stderr
    forgetful = rows(byre("litters", "predict", export, "--memory", 0))
    assert forgetful[0]["expected"] == forgetful[1]["expected"]


def test_farm_column_appears_when_a_name_is_shared(byre, tmp_path):
    (path := tmp_path / "shared.csv").write_text("sow,parity,nba,herd\n1,1,9,x\n1,3,18,y\n")
    found = rows(byre("litters", "predict", path))
    assert [(row["farm"], row["parity"]) for row in found] == [("x", "2"), ("y", "4")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sow,parity,weaned\na,1,12\n", "no column 'born alive'"),
        ("sow,parity,born alive\n", "no litter"),
        ("sow,parity,born alive\na,first,12\n", "line 2 left out: the parity"),
    ],
)
def test_unusable_file_gets_one_error(byre, tmp_path, content, cause):
    (path := tmp_path / "bad.csv").write_text(content)
    message = byre("litters", "predict", path, fails=True).stderr
    assert cause in message and "bad.csv" in message and message.count("\n") == 1


def test_saved_model_predicts_alike_and_a_newer_one_is_refused(byre, two_farms, export, tmp_path):
    saved = tmp_path / "model.json"
    assert "noise variance" in byre("litters", "fit", two_farms, "--out", saved).stdout
    model = json.loads(byre("litters", "fit", two_farms, "--json").stdout)
    effect = model["farms"]["b"]["young_mean"] - model["farms"]["a"]["young_mean"]
    assert effect == pytest.approx(2, abs=0.5)
    again = byre("litters", "predict", two_farms, "--model", saved)
    assert again.stdout == byre("litters", "predict", two_farms).stdout
    assert "not seen farm Hill" in byre("litters", "replace", export, "--model", saved).stderr
    saved.write_text(json.dumps(model | {"version": 2}))
    assert "newer" in byre("litters", "predict", export, "--model", saved, fails=True).stderr
    assert "not a model" in byre("litters", "predict", export, "--model", export, fails=True).stderr


def test_check_gives_the_chart_the_state_counts_and_the_tests(byre, two_farms, tmp_path):
    text = byre("litters", "check", two_farms, "--plot", tmp_path / "chart.svg").stdout
    assert "2,562,890,625" in text and "too few litters" in text
    assert "Conditional variance" in (tmp_path / "chart.svg").read_text("utf-8")
    *by_memory, filtered = json.loads(byre("litters", "check", two_farms, "--json").stdout)[
        "states"
    ]
    variances = [state["variance"] for state in by_memory]
    assert len(variances) == 12 and variances == sorted(variances, reverse=True)
    assert filtered["variance"] == pytest.approx(variances[-1], abs=1e-9)
    assert by_memory[0]["test"]["p_value"] < 0.001 < filtered["test"]["p_value"]


def test_replace_ranks_the_sows_still_there_at_the_users_prices(byre, export, home):
    result = byre("litters", "replace", export)
    assert [row["sow"] for row in rows(result)] == ["'=1+1", "slip", "007"]
    assert "Example prices" in result.stderr
    save_settings(home, Settings(timezone="UTC", prices=Prices(gilt=2000)))
    dear, cheap = (
        rows(byre("litters", "replace", export, "--all", *price))[0]
        for price in ((), ("--gilt", 180))
    )
    assert (dear["sow"], dear["decision"], cheap["decision"]) == ("left", "keep", "cull")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("--gilt", "-5", "gilt"), ("--piglet", "nan", "piglet"), ("--memory", 8, "too many states")],
)
def test_replace_refuses_what_it_cannot_solve(byre, export, option, value, cause):
    assert cause in byre("litters", "replace", export, option, value, fails=True).stderr


@pytest.mark.parametrize("command", ["fit", "predict", "replace"])
def test_records_are_not_overwritten(byre, export, command):
    byre("litters", command, export, "--out", export, fails=True)
    assert export.read_text() == EXPORT


def test_without_a_file_the_herd_book_is_used(byre, db):
    assert "byre herd" in byre("litters", "predict", fails=True).stderr
    herd.save_sow(db, "Rosa")
    herd.record_event(db, "Rosa", SowEvent("farrowed", 1_700_000_000_000, 2, 17))
    for command in ("predict", "replace"):
        (row,) = rows(byre("litters", command))
        assert (row["sow"], row["parity"]) == ("Rosa", "3")


def test_the_dashboards_list_loads_no_heavy_library_for_a_herd_without_litters():
    code = (
        "import sys; from byre.litters.book import *; herd_outlook({}, Prices());"
        "print(*{'scipy', 'polars', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_parities_counted_from_0_are_refused(byre, tmp_path):
    (tmp_path / "herd.csv").write_text("sow,parity,born alive\nA,0,12\nA,1,14\nB,0,11\n")
    refusal = byre("litters", "predict", tmp_path / "herd.csv", fails=True).stderr
    assert "line 2: parity '0' has a litter; add 1" in refusal
