"""The files that go onto a board, taken from the installed packages."""

import subprocess
import tempfile
from functools import cache
from importlib import resources
from pathlib import Path

import mpy_cross

from byre.errors import ByreError

PACKAGES = ("byre_shared", "byre_node")
# Each file takes a block of flash from the spool.
HOST_ONLY = ("byre_shared/decoding", "byre_shared/host_aes", "byre_shared/host_side")
MPY_VERSION = 6  # what mpy-cross writes; bytecode does not depend on the minor version


def bundle_for(board_mpy: int) -> dict[str, bytes]:
    """Path on the board to content. Source is the fallback: compiling it takes the board's RAM."""
    files = compiled() if board_mpy & 0xFF == MPY_VERSION else sources()
    return {path: code for path, code in files.items() if path.split(".")[0] not in HOST_ONLY}


@cache
def sources() -> dict[str, bytes]:
    return {
        f"{package}/{file.name}": file.read_bytes()
        for package in PACKAGES
        for file in sorted(resources.files(package).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".py")
    }


@cache
def compiled() -> dict[str, bytes]:
    return {path[:-2] + "mpy": _compile(path, source) for path, source in sources().items()}


def _compile(path: str, source: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module.py").write_bytes(source)
        compiler = mpy_cross.run("-s", path, "module.py", cwd=folder, stderr=subprocess.PIPE)
        complaint = compiler.communicate()[1]
        if compiler.returncode:
            raise ByreError(f"mpy-cross cannot compile {path}: {complaint.decode()}")
        return Path(folder, "module.mpy").read_bytes()
