"""Files of reed digits: one digit for each 10 ms, with any white space between them."""

import re
from pathlib import Path

import numpy as np

from byre.errors import ByreError
from byre.files.opening import open_text
from byre.files.stretches import stretches
from byre.flap.runs import NONE
from byre.records import Pattern
from byre_shared.observer import QUIET_MS, READING_MS

# Above a month of unbroken digits.
MOST_BYTES = 300_000_000
WHITE_SPACE = b" \t\r\n"


def read_reeds(path: Path, start_ms: int, encoding: str = "utf-8") -> tuple[list[Pattern], int]:
    """The file's patterns, all closed, and its number of digits. The first is at `start_ms`."""
    with open_text(path, encoding) as (text, _):
        content = text.read(MOST_BYTES + 1).encode()
    if len(content) > MOST_BYTES:
        raise ByreError(f"{path}: over {MOST_BYTES // 10**6} MB of reed digits; split the file")
    if content.translate(None, b"0123" + WHITE_SPACE):
        raise ByreError(_stray_character(path, content))
    digits = np.frombuffer(content.translate(None, WHITE_SPACE), np.uint8)
    if not len(digits):
        raise ByreError(f"{path}: there are no reed digits in it")

    starts, lengths = stretches(digits)
    states = digits[starts] - ord("0")
    durations_ms = lengths * READING_MS
    between = (states == NONE) & (durations_ms > QUIET_MS)
    between[[0, -1]] |= states[[0, -1]] == NONE
    edges = np.flatnonzero(np.diff(np.r_[True, between, True])).reshape(-1, 2).tolist()
    runs = list(zip(states.tolist(), durations_ms.tolist(), strict=True))
    patterns = [
        Pattern(start_ms + int(starts[first]) * READING_MS, tuple(runs[first:end]))
        for first, end in edges
    ]
    return patterns, len(digits)


def _stray_character(path: Path, content: bytes) -> str:
    place = next(re.finditer(b"[^0123%s]" % WHITE_SPACE, content)).start()
    line = content.count(b"\n", 0, place) + 1
    column = place - content.rfind(b"\n", 0, place)
    character = content[place : place + 4].decode(errors="ignore")[0]
    return (
        f"{path}, line {line}, column {column}: {character!r} is not a reed digit; "
        "use 0 (no reed), 1 (out), 2 (in) or 3 (both)"
    )
