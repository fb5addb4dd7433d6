"""A few runs of `tools/soak site`, and that its oracle can fail."""

import ast
from pathlib import Path

import pytest

from soaking.site import oracle
from soaking.site.fixes import FIXES
from soaking.site.trial import trial


@pytest.mark.parametrize("seed", [12, 13, 20])
def test_the_farmer_is_told_and_the_data_stays_put(seed):
    result = trial(seed)
    assert result.verdicts and not result.breaches


def test_without_a_defence_the_same_run_fails():
    assert trial(12, FIXES["failed start is told"]).breaches


def test_each_defence_can_still_be_taken_out():
    for fix in FIXES.values():
        for patch in fix.taken_out():
            with patch:
                pass


def test_the_oracle_shares_no_code_with_the_product():
    tree = ast.parse(Path(oracle.__file__).read_text())
    modules = [getattr(node, "module", None) or "" for node in ast.walk(tree)]
    assert "soaking.site.world" in modules and not [m for m in modules if m.startswith("byre")]
