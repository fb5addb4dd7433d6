"""Keeps one serial port alive in front of a MicroPython process that resets come and go behind.

The unix interpreter exits on a soft reset and cooks its terminal, so it gets a pty of its own,
and a thread copies bytes between that and the pty which the host opens.
"""

import math
import os
import select
import signal
import subprocess
import termios
import threading
import time
import tty

POWER_ON = 1
WATCHDOG = 3
RAW_REPL_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
BACKLOG_BYTES = 1 << 16


class Console:
    """`launch(terminal, notices, run_main, cause)` starts the interpreter and returns it."""

    def __init__(self, launch):
        self._launch = launch
        self._host, self._held_open = os.openpty()
        tty.setraw(self._held_open)
        os.set_blocking(self._host, False)
        self.port = os.ttyname(self._held_open)
        self.boots = 0
        self.delivered = 0  # bytes passed on to the board
        self._watchdog_due = math.inf
        self.transcript = bytearray()  # the end of what the board has written
        self.cut_after_bytes = None  # the power fails once the host has sent this many more
        self._to_host = bytearray()
        self._to_board = bytearray()
        self._lock = threading.Lock()
        self._closing = False
        self._start(run_main=True, cause=POWER_ON)
        self._thread = threading.Thread(target=self._copy_forever, daemon=True)
        self._thread.start()

    def power_cycle(self):
        with self._lock:
            self._reset(POWER_ON)

    def watchdog_left_s(self):
        """Until a watchdog that main.py left running resets the board."""
        return self._watchdog_due - time.monotonic()

    def close(self):
        self._closing = True
        self._thread.join()
        self._stop()
        os.close(self._host)
        os.close(self._held_open)

    def _start(self, run_main, cause):
        self._board, terminal = os.openpty()
        tty.setraw(terminal)
        mode = termios.tcgetattr(terminal)
        mode[tty.LFLAG] |= termios.ISIG | termios.NOFLSH
        mode[tty.CC][termios.VQUIT] = mode[tty.CC][termios.VSUSP] = b"\0"
        termios.tcsetattr(terminal, termios.TCSANOW, mode)
        self._notices, notices = os.pipe()
        self._process = self._launch(terminal, notices, run_main, cause)
        os.close(terminal)
        os.close(notices)
        if os.read(self._notices, 3) != b"up\n":
            raise RuntimeError(f"the rig did not boot: {os.read(self._board, 4096).decode()}")
        os.set_blocking(self._board, False)
        os.set_blocking(self._notices, False)
        self.boots += run_main

    def _stop(self):
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()
        os.close(self._board)
        os.close(self._notices)

    def _reset(self, cause):
        self._stop()
        self._watchdog_due = math.inf
        self._to_board.clear()
        self._start(run_main=True, cause=cause)

    def _soft_reset(self):
        """As on a board in the raw REPL: main.py is skipped, and the raw REPL comes back."""
        self._stop()
        self._start(run_main=False, cause=POWER_ON)
        self._read_until(b">>> ")
        os.write(self._board, b"\x01")
        self._read_until(RAW_REPL_BANNER)
        self._to_host += b"MPY: soft reboot\r\n" + RAW_REPL_BANNER

    def _read_until(self, ending):
        seen = b""
        while not seen.endswith(ending) and select.select([self._board], [], [], 30)[0]:
            seen += os.read(self._board, 4096)

    def _copy_forever(self):
        while not self._closing:
            writable = [self._host] * bool(self._to_host) + [self._board] * bool(self._to_board)
            try:
                select.select([self._host, self._board, self._notices], writable, [], 0.05)
            except OSError:
                continue  # a power cycle closed them meanwhile
            with self._lock:
                self._copy()

    def _copy(self):
        from_host = _read(self._host)
        self._to_board += from_host
        count = _write(self._board, self._to_board)
        del self._to_board[:count]
        self.delivered += count
        output = _read(self._board)
        self.transcript = (self.transcript + (output or b""))[-800:]
        self._to_host += output or b""
        del self._to_host[: _write(self._host, self._to_host)]
        del self._to_host[:-BACKLOG_BYTES]

        for notice in _read(self._notices).splitlines():
            word, number = notice.split()
            if word == b"reset":
                return self._reset(int(number))
            self._watchdog_due = time.monotonic() + int(number) / 1000
        if self.cut_after_bytes is not None:
            self.cut_after_bytes -= len(from_host)
            if self.cut_after_bytes <= 0:
                self.cut_after_bytes = None
                return self._reset(POWER_ON)
        if self.watchdog_left_s() < 0:
            return self._reset(WATCHDOG)
        if output is None:
            return self._soft_reset()


def _read(descriptor):
    """What is waiting, or None once the far end of a pty has gone."""
    try:
        return os.read(descriptor, 4096)
    except BlockingIOError:
        return b""
    except OSError:
        return None


def _write(descriptor, data):
    try:
        return os.write(descriptor, data) if data else 0
    except OSError:
        return 0


def own_terminal(command, terminal, **options):
    """Start a process with `terminal` as its controlling one, so that Ctrl-C interrupts it."""
    reopen = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(terminal)]
    return subprocess.Popen([*reopen, *command], stdin=terminal, start_new_session=True, **options)
