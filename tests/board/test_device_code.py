"""What must hold of the device code, whatever it does."""

from pathlib import Path

import pytest

from byre.errors import ByreError
from byre.flash import bundle
from rig.wasm import run_in_32_bits

ROOT = Path(__file__).parents[2]


def test_mpy_cross_compiles_every_device_file():
    files = [*ROOT.glob("firmware/**/*.py"), *ROOT.glob("shared/**/*.py")]
    expected = {Path(*file.relative_to(ROOT).parts[1:]).with_suffix(".mpy") for file in files}
    assert set(map(Path, bundle.compiled())) == expected
    assert {code[:2] for code in bundle.compiled().values()} == {bytes([77, bundle.MPY_VERSION])}


def test_syntax_that_micropython_lacks_is_refused():
    with pytest.raises(ByreError, match=r"cannot compile new\.py"):
        bundle._compile("new.py", b"def f(a, /): pass")


def test_sampling_allocates_nothing_in_32_bits():
    printed = run_in_32_bits(Path(__file__).with_name("locked_heap.py").read_text())
    samples, recorded_bytes = map(int, printed.split())
    assert samples > 1000
    assert recorded_bytes > 3000
