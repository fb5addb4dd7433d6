"""Counts a tag's instructions a sample, in this checkout or in the release that git holds."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import click

from environment import ROOT

RELEASE = "8b46b05"
FOLDERS = ("host", "shared", "firmware", "tests")


def count(*, released: bool = False, with_model: bool = False) -> int:
    if not shutil.which("valgrind"):
        raise click.ClickException("counting instructions needs valgrind; install it first")
    with tempfile.TemporaryDirectory() as scratch:
        tree = _unpack_release(Path(scratch)) if released else ROOT
        path = os.pathsep.join(str(tree / folder) for folder in FOLDERS)
        script = Path(__file__).with_name("_tag_count.py")
        # With -P the script's neighbours cannot hide modules of the same name.
        command = [sys.executable, "-P", script, *["--model"] * with_model]
        return int(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))


def _unpack_release(folder: Path) -> Path:
    git = subprocess.run(["git", "archive", RELEASE, *FOLDERS], cwd=ROOT, capture_output=True)
    if git.returncode:
        raise click.ClickException(f"cannot get commit {RELEASE}: {git.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(git.stdout)) as archive:
        archive.extractall(folder)
    return folder
