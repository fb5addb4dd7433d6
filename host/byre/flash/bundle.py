"""What goes onto a board, built from the installed packages: the loader, and the firmware image."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache
from importlib import resources
from importlib.metadata import version
from pathlib import Path

import mpy_cross

from byre.errors import ByreError

PACKAGES = ("byre_shared", "byre_node")
LOADER = "byre_node/loader.py"
HOST_ONLY = ("byre_shared/decoding.py", "byre_shared/host_aes.py", "byre_shared/host_side.py")
MPY_VERSION = 6  # what mpy-cross writes
NATIVE_REVISION = 3  # bytecode does not depend on it
# By the number that a board gives in `sys.implementation._mpy`.
ARCHITECTURES = {
    2: "x64",
    4: "armv6m",
    5: "armv7m",
    6: "armv7em",
    7: "armv7emsp",
    8: "armv7emdp",
    10: "xtensawin",
    11: "rv32imc",
}


def firmware_version() -> str:
    """The digest tells apart checkouts that share a version number."""
    return f"{version('byre')}+{hashlib.sha256(b''.join(sources().values())).hexdigest()[:6]}"


@cache
def sources() -> dict[str, bytes]:
    return {
        f"{package}/{file.name}": file.read_bytes()
        for package in PACKAGES
        for file in sorted(resources.files(package).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".py")
    }


def modules_for(board_mpy: int) -> dict[str, bytes]:
    """Path in the image to content."""
    wanted = (path for path in sources() if path not in (LOADER, *HOST_ONLY))
    return dict(module_for(board_mpy, path, sources()[path]) for path in wanted)


def image_for(board_mpy: int) -> bytes:
    return pack_image(board_mpy, firmware_version(), modules_for(board_mpy))


def loader_for(board_mpy: int) -> tuple[str, bytes]:
    return module_for(board_mpy, "byre_loader.py", sources()[LOADER])


def pack_image(board_mpy: int, name: str, files: Mapping[str, bytes]) -> bytes:
    """The format is the loader's, and so never changes."""
    index, start = "", 0
    for path, content in files.items():
        index += f" /{path} {start} {len(content)}"
        start += len(content)
    return f"byre {board_mpy} {name}\n{index}\n".encode() + b"".join(files.values())


@cache
def module_for(board_mpy: int, path: str, source: bytes) -> tuple[str, bytes]:
    """Its path and content in the fastest form that the board loads: with machine code, as
    bytecode, or as source, which takes the board's RAM to compile."""
    if board_mpy & 0xFF != MPY_VERSION:
        return path, source
    source = with_short_names(source.replace(b"if TYPE_CHECKING:", b"if False:"))
    source = source.replace(b"TYPE_CHECKING = False", b"")
    architecture = ARCHITECTURES.get(board_mpy >> 10 & 0xF)
    if architecture and board_mpy >> 8 & 3 == NATIVE_REVISION:
        return path[:-2] + "mpy", _compile(path, as_viper(source), f"-march={architecture}")
    return path[:-2] + "mpy", _compile(path, source)


def as_viper(source: bytes) -> bytes:
    """Spell the functions marked with `byre_shared.viper` as MicroPython wants them."""

    def respell(found: re.Match[bytes]) -> bytes:
        indent, signature, body = found.groups()
        signature = re.sub(rb': "[^"]*"| -> None', b"", signature)
        return indent + b"@micropython.viper\n" + re.sub(rb"\b[wW]ord\b", b"int", signature + body)

    return re.sub(rb"(?m)^( *)@viper\n(.*\n)((?:\1 .*\n|\n)*)", respell, source)


def with_short_names(source: bytes) -> bytes:
    """Each different name costs a board some 25 bytes of heap, so modules share their private
    ones: _0, _1 and so on. A module with a subclass keeps its own, which might clash."""
    if re.search(rb"(?m)^class \w+\(", source):
        return source
    numbers: dict[bytes, int] = {}
    return re.sub(
        rb"(?<!implementation\.)\b_[a-zA-Z]\w*",
        lambda name: b"_%d" % numbers.setdefault(name[0], len(numbers)),
        source,
    )


def _compile(path: str, source: bytes, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module.py").write_bytes(source)
        # Tracebacks give the module's name, which the board holds anyway.
        arguments = *options, "-s", path.removesuffix(".py").replace("/", "."), "module.py"
        compiler = mpy_cross.run(*arguments, cwd=folder, stderr=subprocess.PIPE)
        complaint = compiler.communicate()[1]
        if compiler.returncode:
            raise ByreError(f"mpy-cross cannot compile {path}: {complaint.decode()}")
        return Path(folder, "module.mpy").read_bytes()
