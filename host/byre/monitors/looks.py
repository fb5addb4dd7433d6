"""Reads one sow's own data, as far back as her findings need it."""

from dataclasses import dataclass

import numpy as np

from byre.settings.sections import Settings
from byre.sow.herd_model import HerdModel
from byre.sow.hours import data_span
from byre.sow.room import UNSEEN, Unrest
from byre.sow.watch import PATIENCE_MS, Observed, history_start_ms, observe
from byre.store import activity, feeds, forecasts, herd, tags
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre.store.history import sow_history
from byre.times import DAY_MS, HOUR_MS

CLEARED_MS = 30 * DAY_MS  # older unrest bears on no open alarm


@dataclass(frozen=True)
class Look:
    """A sow's own data, read to work her findings out from `since_ms` on."""

    sow: str
    since_ms: int
    now_ms: int
    history_until_ms: int  # alarms up to then lie in imported data
    last_ms: int  # until when she has, or had, a source of data
    data_end_ms: int
    seen: Observed | None  # None if she has had no source since

    @property
    def unrest(self) -> Unrest:
        """With no source she has none, also where a tag has been undone or a file removed."""
        if self.seen:
            return self.seen.unrest
        first = max(self.since_ms, self.now_ms - CLEARED_MS) // HOUR_MS
        return Unrest(first, np.full(self.now_ms // HOUR_MS + 1 - first, UNSEEN, np.uint8))


def look_at(
    db: Database, settings: Settings, model: HerdModel, sow: str, changed_ms: int, now_ms: int
) -> Look:
    """Read what is needed to work her findings out again from `changed_ms` on."""
    last = forecasts.of_sow(db, sow)
    since_ms = min(changed_ms, last.time_ms if last else now_ms, now_ms - DAY_MS)
    imported = activity.span(db, activity.file_source(sow))
    spans = [(tag.start_ms, tag.end_ms or END_OF_TIME_MS) for tag in tags.of_sow(db, sow)]
    if feed := feeds.of_sow(db, sow):
        spans += [(feed.start_ms, END_OF_TIME_MS if feeds.live(db, now_ms, sow) else feed.end_ms)]
    # Whatever a file holds, even a row dated in the future, what comes in live is news.
    live_from_ms = [start_ms for start_ms, end_ms in spans if end_ms >= now_ms - PATIENCE_MS]
    history_until_ms = min([imported[1], now_ms, *live_from_ms]) if imported else 0
    spans += [imported] if imported else []
    first_ms = min((start_ms for start_ms, _ in spans), default=now_ms)
    last_ms = max((end_ms for _, end_ms in spans), default=0)

    seen, data_end_ms = None, 0
    if first_ms < now_ms and last_ms >= since_ms:
        from_ms = max(since_ms, first_ms)
        start_ms = history_start_ms(herd.events_of(db, sow), model, settings.herd, from_ms)
        history = sow_history(db, sow, start_ms, now_ms)
        seen = observe(history, model, settings.herd, settings.zone, min(now_ms, last_ms), from_ms)
        data_end_ms = min((data_span(history) or (0, 0))[1], now_ms)
    return Look(sow, since_ms, now_ms, history_until_ms, last_ms, data_end_ms, seen)
