"""A sow's missing hours, estimated for charts and exports. Nothing of it is stored."""

import numpy as np

from byre.records import Floats
from byre.sow.filling import MEMORY_DAYS, fill_hours, fillable
from byre.sow.hours import hourly
from byre.store import herd
from byre.store.database import Database
from byre.store.history import sow_history
from byre.times import HOUR_MS

MOST_MATES = 10  # more add little, and each must be read
CONTEXT_HOURS = 24 * MEMORY_DAYS


def filled_hours(db: Database, name: str, first: int, end: int) -> Floats:
    """Her estimated active share in the hours from `first` up to `end`; NaN unless filled."""
    sow, span = herd.find_sow(db, name), (first - CONTEXT_HOURS, end + CONTEXT_HOURS)
    shown = slice(CONTEXT_HOURS, -CONTEXT_HOURS)

    def active(name: str) -> Floats:
        return hourly(sow_history(db, name, span[0] * HOUR_MS, span[1] * HOUR_MS), *span).active

    if sow is None or not fillable(own := active(sow.name))[shown].any():
        return np.full(end - first, np.nan)
    mates = np.array([active(mate.name) for mate in _mates(db, sow)]).reshape(-1, len(own))
    return fill_hours(own, mates)[shown]


def _mates(db: Database, sow: herd.Sow) -> list[herd.Sow]:
    """Those who share most of her pen, room and batch, and so are fed and disturbed with her."""

    def nearness(other: herd.Sow) -> int:
        same_room = other.room == sow.room
        pen = same_room and bool(sow.pen) and other.pen == sow.pen
        return 2 * pen + (same_room and bool(sow.room)) + (other.batch == sow.batch != "")

    others = [other for other in herd.list_sows(db) if other != sow and nearness(other)]
    return sorted(others, key=nearness, reverse=True)[:MOST_MATES]
