"""A board held in its raw REPL by mpremote."""

import hashlib
import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from byre.errors import ByreError
from byre.flash.boards import INSTALL_STEPS, NoMicroPython
from byre.links.port import borrowed, close_port

# The firmware saves its data before it gives way, and a first Ctrl-C can be lost.
BREAK_IN_S = 3
BREAK_IN_TRIES = 2
ANSWER_S = 10
CHUNK_BYTES = 1024
PARTIAL = "byre.partial"

HELPERS = """
import binascii, hashlib, os, sys
def digest(path):
    try:
        with open(path, "rb") as file:
            total = hashlib.sha256()
            while piece := file.read(1024):
                total.update(piece)
            return binascii.hexlify(total.digest()).decode()
    except OSError:
        return None
"""


class Remote:
    """Paths are relative to the board's working folder, where it looks for main.py."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport
        self.port: str = transport.device_name
        self.run(HELPERS)

    def run(self, code: str) -> None:
        self._transport.exec(code)

    def succeeds(self, code: str) -> bool:
        return not self._transport.exec_raw(code)[1]

    def value(self, expression: str) -> Any:
        return self._transport.eval(expression)

    def names(self, folder: str = "") -> dict[str, int]:
        """What is in the folder, with its size."""
        return {entry.name: entry.st_size for entry in self._transport.fs_listdir(folder)}

    def read(self, path: str) -> bytes:
        return bytes(self._transport.fs_readfile(path, CHUNK_BYTES))

    def digests(self, paths: list[str]) -> dict[str, str | None]:
        """SHA-256 in hex, or None for a file that is not there."""
        return dict(zip(paths, self.value(f"[digest(path) for path in {paths!r}]"), strict=True))

    def write(self, path: str, content: bytes) -> None:
        """Replace the file whole or not at all."""
        self._transport.fs_writefile(PARTIAL, content, CHUNK_BYTES)
        if self.digests([PARTIAL])[PARTIAL] != digest(content):
            raise ByreError(f"{self.port}: {path} was damaged on its way; try another USB cable")
        self.rename(PARTIAL, path)

    def rename(self, path: str, new_path: str) -> None:
        self.run(f"os.rename({path!r}, {new_path!r})")

    def remove(self, path: str) -> None:
        self.run(f"os.remove({path!r})")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def held(home: Path, port: str) -> Iterator[Remote]:
    """Stop whatever the board is running, and restart it afterwards."""
    with borrowed(home, port):
        transport = None
        try:
            transport = SerialTransport(port)
            _break_in(transport)
            try:
                yield Remote(transport)
            finally:
                _restart(transport)
        except TransportExecError as error:
            cause = error.error_output.strip().splitlines()[-1]
            raise ByreError(f"{port}: the board answered {cause}") from None
        except (TransportError, OSError, struct.error):
            raise ByreError(
                f"{port}: the board stopped answering; plug it in again and repeat the command. "
                "Its identity and unsent data are kept."
            ) from None
        finally:
            if transport:
                close_port(transport.serial)


def _break_in(transport: SerialTransport) -> None:
    for _ in range(BREAK_IN_TRIES):
        with suppress(TransportError):
            return _enter_repl(transport, soft_reset=True)
    raise NoMicroPython(
        f"{transport.device_name}: no MicroPython answers. If this is a tag, it may be asleep: "
        f"press its reset button and try again.\n{INSTALL_STEPS}"
    )


def _restart(transport: SerialTransport) -> None:
    """The pause lets the board confirm the command before its USB port vanishes."""
    with suppress(TransportError, OSError, struct.error):
        _enter_repl(transport, soft_reset=False)  # we may have been stopped in mid-command
        transport.exec_raw_no_follow("import time, machine; time.sleep_ms(100); machine.reset()")


def _enter_repl(transport: SerialTransport, soft_reset: bool) -> None:
    transport.serial.timeout = 0.1
    transport.serial.write_timeout = BREAK_IN_S
    # On failure mpremote prints what it heard instead, which may be a node's binary frames.
    with redirect_stdout(io.StringIO()):
        transport.enter_raw_repl(soft_reset, timeout_overall=BREAK_IN_S)
    transport.serial.timeout = ANSWER_S
