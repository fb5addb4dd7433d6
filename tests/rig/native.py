"""Runs a script in 64-bit MicroPython with the firmware as `byre flash` compiles it for that."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from byre.flash import bundle

BARE = Path(__file__).parent / "device/bare.py"


@cache
def own_mpy():
    code = "import sys; print(sys.implementation._mpy)"
    return int(subprocess.check_output(["micropython", "-c", code]))


def run_natively(script, files=None, heap="2M"):
    """`files`, by name, are in the working folder. Returns what was printed."""
    modules = dict(bundle.module_for(own_mpy(), *each) for each in bundle.sources().items())
    firmware = {f"lib/{path}": code for path, code in modules.items()}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (firmware | {"bare.py": BARE.read_bytes()} | (files or {})).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        script = f"import sys; sys.path[:] = [{folder!r}, {folder + '/lib'!r}]\n{script}"
        command = ["micropython", "-X", f"heapsize={heap}", "-c", script]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
