"""Who has which ear number. Farms give a departed sow's number to a gilt, and tags get lost."""

import re
from collections.abc import Iterable
from datetime import tzinfo
from itertools import count

from byre.herd.life_cycle import departure
from byre.store import herd
from byre.store.database import Database
from byre.store.renaming import rename_sow
from byre.times import to_local

LEFT = " (left "


def free_number(db: Database, name: str, zone: tzinfo) -> str | None:
    """If its sow has died or been culled, call her `501 (left 2026-03-14)`, and return that."""
    sow = herd.find_sow(db, name)
    if not sow or LEFT in sow.name or not (gone := departure(herd.events_of(db, sow.name))):
        return None
    start = f"{sow.name[: herd.MAX_NAME_LENGTH - 30]}{LEFT}{to_local(gone.time_ms, zone).date()}"
    names = (f"{start}, {n})" if n > 1 else f"{start})" for n in count(1))
    free = next(name for name in names if not herd.find_sow(db, name))
    rename_sow(db, sow, free)
    return free


def former_sows(db: Database, number: str) -> list[str]:
    """Those who had this number, in the order in which they left."""
    return sorted(herd.names_starting(db, number + LEFT), key=lambda name: name.rstrip(")"))


def typed_names(db: Database, texts: Iterable[str]) -> list[str]:
    """Of lists such as `501, 502`, `501 502` or one a line. `Big Bertha` is one sow."""
    names = []
    for line in (line.strip() for text in texts for line in text.splitlines()):
        if herd.find_sow(db, line):
            names.append(line)
            continue
        for part in map(str.strip, re.split(r"[,;\t]", line)):
            numbers = re.fullmatch(r"\d+( +\d+)+", part) and not herd.find_sow(db, part)
            names += part.split() if numbers else [part]
    return [*{name.casefold(): name for name in filter(None, names)}.values()]
