"""Refusing a table at its first rows if this computer lacks the memory for all of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from byre.errors import ByreError
from byre.files.tables import Table

MB = 1 << 20


@dataclass(frozen=True)
class Need:
    """Bytes, as measured on the hungriest command that reads a table this way."""

    fixed: int
    row: int
    cell: int


def within_memory(pieces: Iterator[Table], need: Need) -> Iterator[Table]:
    free, rows = free_bytes(), 0
    for piece in pieces:
        rows += len(piece)
        expected = rows / max(piece.share_read, 1e-6)
        growing = expected * (need.row + need.cell * len(piece.header))
        # The fixed part is for a table that fills whole blocks, so a small one is let through.
        if (wanted := growing + min(need.fixed, 10 * growing)) > free:
            raise ByreError(
                f"{piece.path}: about {expected:,.0f} rows of {len(piece.header):,} columns need "
                f"{wanted / MB:,.0f} MB of memory, and {free / MB:,.0f} MB are free; split it"
            )
        yield piece


def free_bytes() -> float:
    """By the machine, the process's limits and its container's. Only Linux tells."""
    own, limits, machine = "/proc/self/status", "/proc/self/limits", "/proc/meminfo"
    group = f"/sys/fs/cgroup{_text('/proc/self/cgroup').rpartition('::')[2].strip()}"
    return min(
        1024 * (_number(machine, "MemAvailable:") + _number(machine, "SwapFree:", 0)),
        _number(limits, "Max data size") - 1024 * _number(own, "VmData:", 0),
        _number(limits, "Max address space") - 1024 * _number(own, "VmSize:", 0),
        _number(f"{group}/memory.max", "") - _number(f"{group}/memory.stat", "anon", 0),
    )


def _number(path: str, label: str, absent: float = inf) -> float:
    found = re.search(rf"(?m)^{label}\s*(\d+)", _text(path))
    return float(found[1]) if found else absent


def _text(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text()
    return ""
