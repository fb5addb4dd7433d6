"""Set up `.venv` on first use, then run a tool in it. Needs only Python 3.11 and pip."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
PROGRAMS = VENV / "programs"
TYPINGS = VENV / "typings"

CONDA_PACKAGES = ["micropython=1.29", "mosquitto", "dbus", "nodejs", "ntfy"]
MICROPYTHON_32_BIT = "@micropython/micropython-webassembly-pyscript"
BOARD_STUBS = "micropython-rp2-rpi-pico-w-stubs==1.29.*"

INSTALL_FROM_CONDA_FORGE = """
import asyncio, os, sys, rattler
async def install():
    detected = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], sys.argv[2:], virtual_packages=detected)
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(install())
os._exit(0)  # rattler's worker threads can crash an orderly shutdown
"""


def _call(*command: str | Path) -> None:
    # Standard output belongs to the tool that runs afterwards.
    subprocess.run(command, check=True, stdout=sys.stderr, env=_variables())


def _variables() -> dict[str, str]:
    folders = [VENV / "bin", PROGRAMS / "bin", PROGRAMS / "sbin", os.environ["PATH"]]
    return os.environ | {"PATH": os.pathsep.join(map(str, folders))}


def _once(name: str, recipe: object, install: Callable[[], None]) -> None:
    """Install unless the same recipe has been installed before."""
    stamp = VENV / f"{name}.installed"
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing {name} into {VENV} ...", file=sys.stderr)
    try:
        install()
    except subprocess.CalledProcessError:
        sys.exit(f"Could not install {name}; the cause is printed above.")
    stamp.write_text(digest)


def install_package(extra: str = "") -> None:
    """Install byre itself, with one of its extras if named."""
    import tomllib

    def install() -> None:
        if not PYTHON.exists():
            _call(sys.executable, "-m", "venv", VENV)
        _call(PYTHON, "-m", "pip", "install", "-qq", "-e", f"{ROOT}[{extra}]" if extra else ROOT)

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    _once(extra or "byre", (ROOT, project), install)


def install_rig() -> None:
    """Install the checkers, MicroPython in 64 and 32 bits, Mosquitto, ntfy and D-Bus."""

    def programs() -> None:
        _call(PYTHON, "-c", INSTALL_FROM_CONDA_FORGE, PROGRAMS, *CONDA_PACKAGES)
        _call("npm", "install", "--silent", "--prefix", VENV / "wasm", MICROPYTHON_32_BIT)

    def stubs() -> None:
        _call(PYTHON, "-m", "pip", "install", "-qq", "--upgrade", "--target", TYPINGS, BOARD_STUBS)

    install_package("dev")
    _once("programs", (CONDA_PACKAGES, MICROPYTHON_32_BIT), programs)
    _once("stubs", BOARD_STUBS, stubs)


def become(*arguments: str | Path, **variables: str) -> NoReturn:
    """Replace this process with the environment's Python, so that signals reach the tool."""
    os.execve(PYTHON, [PYTHON, *arguments], _variables() | variables)


def become_tool(package: str) -> NoReturn:
    """Run a package of this folder with the command line's arguments."""
    folders = os.pathsep.join([str(ROOT / "tools"), str(ROOT / "tests")])
    become("-m", package, *sys.argv[1:], PYTHONPATH=folders)


def succeeds(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT, env=_variables()).returncode == 0
