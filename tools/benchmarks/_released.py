"""Whole commands beside those of release 0.1.0, which is taken from git."""

import compileall
import os
import subprocess
import tarfile
import tempfile
from functools import cache
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

from benchmarks._timing import command_cost

ROOT, RELEASE, FOLDERS = Path(__file__).parents[2], "8b46b05", ("host", "shared", "firmware")


@cache
def _unpacked() -> tempfile.TemporaryDirectory:
    folder = tempfile.TemporaryDirectory()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, *FOLDERS])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder.name, filter="data")
    # As pip would on installing.
    for root in Path(folder.name), ROOT:
        compileall.compile_dir(root / "host", quiet=1)
    return folder


def beside_release(name: str, *arguments: object) -> None:
    """The better of two runs each; the first may have had to compile."""
    path = os.pathsep.join(str(Path(_unpacked().name, folder)) for folder in FOLDERS)
    now_s = then_s = float("inf")
    for _ in range(2):
        now_s = min(now_s, command_cost(*arguments).wall_s)
        with patch.dict(os.environ, PYTHONPATH=path):
            then_s = min(then_s, command_cost(*arguments).wall_s)
    print(
        f"  {name:44} {now_s:5.2f} s, released {then_s:5.2f} s: {then_s / now_s:4.1f}x", flush=True
    )
