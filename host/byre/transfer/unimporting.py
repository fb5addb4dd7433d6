"""Removing imported data. What tags measured, or a camera posted, always stays."""

from dataclasses import dataclass

from byre.errors import ByreError
from byre.store import activity, feeds, herd, imports
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre_shared.summary import WINDOW_MS


@dataclass(frozen=True)
class Imported:
    animal: str
    samples: int
    shares: int

    def __str__(self) -> str:
        amounts = {"samples": self.samples, "shares": self.shares}
        return (
            " and ".join(f"{n:,} {unit}" for unit, n in amounts.items() if n) + f" of {self.animal}"
        )


def spans(db: Database) -> dict[str, tuple[int, int]]:
    """When each animal's imported data begins and ends."""
    found = {each: activity.span(db, activity.file_source(each)) for each in imports.animals(db)}
    return {each: span for each, span in found.items() if span and not _all_posted(db, each, span)}


def remove_imported(
    db: Database,
    name: str,
    start_ms: int = 0,
    end_ms: int = END_OF_TIME_MS,
    *,
    dry_run: bool = False,
) -> Imported:
    """Whole two-minute windows go. The monitor then withdraws the alarms that it found in them."""
    animal = herd.get_sow(db, name).name
    start_ms, end_ms = (time_ms // WINDOW_MS * WINDOW_MS for time_ms in (start_ms, end_ms))
    unposted = [(start_ms, end_ms)]
    if feed := feeds.of_sow(db, animal):
        unposted = [(start_ms, min(end_ms, feed.start_ms)), (max(start_ms, feed.end_ms), end_ms)]
    samples = imports.count(db, animal, start_ms, end_ms)[0]
    shares = sum(imports.count(db, animal, *span)[1] for span in unposted)
    if not samples and not shares:
        when = "" if start_ms == 0 and end_ms > END_OF_TIME_MS - WINDOW_MS else " in that time"
        raise ByreError(f"{animal} has no imported data{when}")
    if not dry_run:
        imports.remove_samples(db, animal, start_ms, end_ms)
        for span in unposted:
            imports.remove_shares(db, animal, *span)
    return Imported(animal, samples, shares)


def _all_posted(db: Database, animal: str, span: tuple[int, int]) -> bool:
    feed = feeds.of_sow(db, animal)
    return feed is not None and feed.start_ms <= span[0] and span[1] <= feed.end_ms
