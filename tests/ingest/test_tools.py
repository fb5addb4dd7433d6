"""The soak and the fuzzer, briefly; and that the soak's audit can fail."""

import json
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pytest

from byre.records import Gap
from fuzzing.targets import TARGETS
from soaking.audit import Series, Tally, audit

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_crashes_nothing(target, tmp_path):
    cases = 50 if target == "capture" else 1000
    assert len(list(islice(TARGETS[target](Random(0), tmp_path), cases))) == cases


def test_soak_loses_nothing_when_broker_gateway_and_host_are_killed():
    options = "--tags 4 --hours 0.4 --gateways 2 --loss 0.3 --power-cuts 4 --seed 1 --json"
    done = subprocess.run(
        [sys.executable, "-m", "soaking", *options.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([f"{ROOT}/tools", f"{ROOT}/tests"])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert result["stored"] + result["reported_lost"] == result["sampled"] > 22_000
    assert (result["kills"], result["power_cuts"]) == (3, 4)
    assert 0 < result["longest_loss_s"] < 300


@pytest.mark.parametrize(
    ("rows", "late_ms", "reason", "expected"),
    [
        (np.r_[:100], 900, None, {}),
        (np.r_[:40, 60:100], 0, "restart", {"reported_lost": 20}),
        (np.r_[:40, 60:100], 0, None, {"unaccounted": 20}),
        (np.sort(np.r_[:100, 40:60]), 0, None, {"duplicates": 20}),
        (np.r_[:100], 1100, None, {"mismatched": 100, "unaccounted": 100}),
        (np.r_[:100], 60_000, "uncertain", {}),
    ],
)
def test_audit_sees_each_kind_of_fault(rows, late_ms, reason, expected):
    mg, time_ms = np.arange(300).reshape(100, 3), 250 * np.arange(100)
    gaps = {"restart": [Gap(10_000, 15_000, reason)], "uncertain": [Gap(0, 99_000, reason)]}
    tally = Tally()
    stored = Series.of(time_ms[rows] + late_ms, mg[rows])
    audit(Series.of(time_ms, mg), stored, gaps.get(reason, []), tally)
    faults = ("reported_lost", "unaccounted", "duplicates", "mismatched")
    assert {name: getattr(tally, name) for name in faults if getattr(tally, name)} == expected
