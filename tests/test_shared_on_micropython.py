"""Runs every file of tests/shared in real MicroPython too, in 64 and in 32 bits.

Those files hold test functions without arguments, and use plain `assert` and no pytest.
"""

import os
import subprocess
from pathlib import Path

import pytest

from rig.wasm import run_in_32_bits

TESTS = Path(__file__).parent
FILES = sorted(TESTS.glob("shared/test_*.py"))

CALL_EACH_TEST = """
tests = [test for name, test in globals().items() if name.startswith("test_")]
for test in tests:
    test()
print("passed", len(tests))
"""


def run_in_64_bits(script):
    packages = os.pathsep.join(str(TESTS.parent / root) for root in ("shared", "firmware"))
    done = subprocess.run(
        ["micropython", "-X", "heapsize=2M", "-c", script],
        env=os.environ | {"MICROPYPATH": packages},
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("run", [run_in_64_bits, run_in_32_bits])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_shared_tests_pass(file, run):
    source = file.read_text()
    count = source.count("\ndef test_")
    assert count
    assert run(source + CALL_EACH_TEST).split()[-2:] == ["passed", str(count)]
