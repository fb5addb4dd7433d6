import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from byre.files.writing import time_column, write_table
from byre.sim.barn import farrowing_batch
from byre.times import HOUR_MS, parse_time, to_local, to_ms

TRACES = Path(__file__).parents[1] / "data" / "flap-traces"


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_file_is_replayed_on_its_own_and_nothing_is_stored(byre, home):
    files = TRACES / "real-huebner.txt", TRACES / "simulated-two-in-a-row.txt"
    found = objects(byre("replay", *files, "--json"))
    assert [each.get("verdict") for each in found] == ["out", None, "in", "out", None]
    assert (found[1]["type"], found[1]["rows"], found[1]["source"]) == (
        "summary",
        1272,
        str(files[0]),
    )
    assert {path.suffix for path in home.iterdir()} == {".toml"}


def test_shares_raise_farrowing_alarms_with_a_window(byre, tmp_path):
    sows = farrowing_batch(6, parse_time("2026-03-02", UTC), 9, UTC, seed=1)
    rows = {"animal": [], "time": [], "active": []}
    for sow in sows:
        shares = sow.shares()
        rows["animal"] += [sow.name] * len(shares.active)
        rows["time"] += list(time_column(shares.start_ms, UTC))
        rows["active"] += shares.active.tolist()
    write_table(tmp_path / "shares.csv", rows)
    due = [to_local(sow.events[1].time_ms, UTC).date() for sow in sows]
    write_table(tmp_path / "sows.csv", {"animal": [sow.name for sow in sows], "due": due})

    found = objects(
        byre("replay", tmp_path / "shares.csv", "--sows", tmp_path / "sows.csv", "--json")
    )
    onsets_ms = {sow.name: sow.truth.onset_ms for sow in sows}
    on_time = set()
    for alarm in (each for each in found if each.get("kind") == "farrowing"):
        assert alarm["time"] <= alarm["earliest"] <= alarm["expected"] <= alarm["latest"]
        if (
            0
            < onsets_ms[alarm["animal"]] - to_ms(datetime.fromisoformat(alarm["time"]))
            <= 24 * HOUR_MS
        ):
            on_time.add(alarm["animal"])
    assert len(on_time) >= 4
    assert found[-1]["rows"] == len(rows["active"])


@pytest.mark.parametrize("content", [b"", b"dear diary\n", bytes(range(256)) * 4])
def test_unknown_file_gives_one_message_and_the_others_still_run(byre, tmp_path, content):
    (tmp_path / "odd").write_bytes(content)
    result = byre("replay", tmp_path / "odd", TRACES / "real-huebner.txt", fails=True)
    assert "odd" in result.stderr and result.stderr.count("\n") == 1
    assert "Went out" in result.stdout
