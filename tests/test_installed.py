"""byre as a user gets it: installed outside the checkout, from a git URL, by way of a wheel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from byre.cli.main import MODULES
from rig.board import RigBoard
from rig.daemon import Running

ROOT = Path(__file__).parents[1]
PACKAGED = "host", "shared", "firmware", "pyproject.toml", "README.md", "LICENSE", ".gitignore"
HEAVY = {"numpy", "scipy", "polars", "matplotlib", "sklearn", "bleak", "starlette", "apprise"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in ["init"], ["add", "."], ["commit", "-m", "Everything"]:
        run(*git, *arguments)
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"
    run(*pip, "--target", target, f"git+{source.as_uri()}")
    return target


@pytest.fixture
def installed(target, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(target))
    monkeypatch.chdir(tmp_path)
    where = run(sys.executable, "-c", "import byre_node; print(byre_node.__file__)").stdout
    assert where.startswith(str(target))
    return target / "bin" / "byre"


def test_replay(installed):
    trace = ROOT / "tests" / "data" / "flap-traces" / "real-huebner.txt"
    assert "Went out" in run(installed, "replay", trace).stdout


def test_demo(installed):
    with Running("demo", "--port", 0, command=[installed]) as demo, urlopen(demo.url()) as page:
        assert b"imulated" in page.read()


def test_flash(installed, tmp_path):
    with RigBoard(tmp_path / "board") as board:
        run(installed, "flash", "--role", "tag", "--port", board.port)
    assert " tag " in run(installed, "nodes").stdout


def test_help_lists_every_command_and_loads_nothing_heavy(installed):
    done = run(installed, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n  {name} " in done.stdout for name in MODULES)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded and not loaded & HEAVY
