"""The systemd unit that keeps the daemon running."""

import os
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

UNIT_PATH = "/etc/systemd/system/byre.service"
# Long enough for a Pi to upgrade a large database at a start.
WATCHDOG_S = 300


def unit_text(command: Sequence[str], user: str, home: Path, *, watched: bool, ble: bool) -> str:
    """A command that is `watched` calls `feed_watchdog`, and is restarted if it stops."""
    watchdog = f"WatchdogSec={WATCHDOG_S}\n" if watched else ""
    # Raspberry Pi OS blocks a new USB adapter. This runs as root, and may fail.
    unblock = "ExecStartPre=-+/usr/sbin/rfkill unblock bluetooth\n" if ble else ""
    # It does not wait for the network or the clock: nodes must be drained without either.
    return f"""\
[Unit]
Description=byre animal monitor
After=network.target bluetooth.target
RequiresMountsFor={_quoted(str(home))} {_quoted(command[0])}
StartLimitIntervalSec=0

[Service]
User={user}
Environment={_quoted(f"BYRE_HOME={home}")}
{unblock}ExecStart={" ".join(_quoted(word.replace("$", "$$")) for word in command)}
Restart=always
RestartSec=5
{watchdog}UMask=0077
NoNewPrivileges=true

[Install]
WantedBy=multi-user.target
"""


def feed_watchdog() -> None:
    """As sd_notify does. Outside a service it does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(b"WATCHDOG=1", re.sub("^@", "\0", address))


def _quoted(word: str) -> str:
    """One word as systemd reads it, where a percent sign would start a specifier."""
    for plain, escaped in ("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n"):
        word = word.replace(plain, escaped)
    return f'"{word}"'
