"""Runs every file of tests/shared in real MicroPython too, as machine code and in 32 bits.

Those files hold test functions without arguments, and use plain `assert` and no pytest.
"""

from pathlib import Path

import pytest

from rig.native import run_natively
from rig.wasm import run_in_32_bits

TESTS = Path(__file__).parent
FILES = sorted(TESTS.glob("shared/test_*.py"))

CALL_EACH_TEST = """
tests = [test for name, test in globals().items() if name.startswith("test_")]
for test in tests:
    test()
print("passed", len(tests))
"""


@pytest.mark.parametrize("run", [run_natively, run_in_32_bits])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_shared_tests_pass(file, run):
    source = file.read_text()
    count = source.count("\ndef test_")
    assert count
    assert run(source + CALL_EACH_TEST).split()[-2:] == ["passed", str(count)]
