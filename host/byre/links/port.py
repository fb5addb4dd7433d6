"""Opening a serial port without resetting the board, and borrowing one from a running daemon."""

import errno
import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from byre.errors import LinkUnavailable

BAUD = 115_200
READ_TIMEOUT_S = 0.2
WRITE_TIMEOUT_S = 5

# A loan is a file that the borrower keeps touching, so that a killed borrower's loan runs out.
LOAN_RENEWED_S = 1
LOAN_EXPIRES_S = 5
HANDOVER_S = 3


class PortBusy(LinkUnavailable):
    """Another program has the port."""


def open_port(port: str) -> serial.Serial:
    """Open for this process alone. DTR and RTS both stay set: RTS alone resets an ESP32."""
    try:
        return serial.Serial(
            port, BAUD, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )
    except OSError as error:
        # On Windows pyserial gives no errno, only the cause's name in its text.
        if error.errno in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
            raise PortBusy(
                f"cannot open {port}: it is in use; close the other program, such as Thonny, "
                "mpremote or a second byre"
            ) from None
        if error.errno == errno.EACCES:
            cause = "permission denied; add your user to the dialout group and log in again"
        elif error.errno == errno.ENOENT or "FileNotFoundError" in str(error):
            cause = "no such port; plug the board in, or list the ports with `byre doctor`"
        elif error.errno == errno.EISDIR or "configure" in str(error):
            cause = "it is not a serial port; list the ports with `byre doctor`"
        else:
            cause = os.strerror(error.errno) if error.errno else str(error)
        raise LinkUnavailable(f"cannot open {port}: {cause}") from None


def close_port(handle: serial.Serial) -> None:
    # Windows clears DTR first, which would leave RTS alone. An unplugged port refuses the call.
    with suppress(OSError):
        handle.rts = False
        handle.dtr = False
    with suppress(OSError):
        handle.close()


@contextmanager
def borrowed(home: Path, port: str) -> Iterator[None]:
    """Make this home's daemon or gateway leave the port alone. With neither, it costs nothing.

    Raises LinkUnavailable if the port cannot be opened all the same.
    """
    loan = _loan_file(home, port)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    loan.touch()
    returned = threading.Event()

    def keep_renewing() -> None:
        while not returned.wait(LOAN_RENEWED_S):
            loan.touch()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        _wait_until_free(port)
        yield
    finally:
        returned.set()
        renewer.join()
        loan.unlink(missing_ok=True)


def is_lent(home: Path, port: str) -> bool:
    try:
        return abs(time.time() - _loan_file(home, port).stat().st_mtime) < LOAN_EXPIRES_S
    except FileNotFoundError:
        return False


def _loan_file(home: Path, port: str) -> Path:
    # /dev/serial/by-id/... and /dev/ttyACM0 are one port, and so are COM3 and com3.
    device = os.path.realpath(port) if os.path.isabs(port) else port.upper()
    return home / f"port-{hashlib.sha256(os.fsencode(device)).hexdigest()[:12]}.lent"


def _wait_until_free(port: str) -> None:
    deadline = time.monotonic() + HANDOVER_S
    while True:
        try:
            return close_port(open_port(port))
        except PortBusy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
