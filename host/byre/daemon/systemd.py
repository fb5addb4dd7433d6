"""The systemd unit that keeps the daemon running."""

from collections.abc import Sequence
from pathlib import Path

UNIT_PATH = "/etc/systemd/system/byre.service"


def unit_text(command: Sequence[str], user: str, home: Path) -> str:
    # It does not wait for the network or the clock: nodes must be drained without either.
    return f"""\
[Unit]
Description=byre animal monitor
After=network.target bluetooth.target
StartLimitIntervalSec=0

[Service]
User={user}
Environment={_quoted(f"BYRE_HOME={home}")}
ExecStart={" ".join(_quoted(word.replace("$", "$$")) for word in command)}
Restart=always
RestartSec=5
UMask=0077
NoNewPrivileges=true

[Install]
WantedBy=multi-user.target
"""


def _quoted(word: str) -> str:
    """One word as systemd reads it, where a percent sign would start a specifier."""
    for plain, escaped in ("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n"):
        word = word.replace(plain, escaped)
    return f'"{word}"'
