"""Taking back a whole change to the herd book, or single entries."""

from collections.abc import Iterable, Sequence

from byre.errors import ByreError
from byre.herd.entries import Book, Outcome, open_book
from byre.herd.status import sow_status
from byre.herd.words import LINES, entry_words, sow_words
from byre.records import EventKind, SowEvent
from byre.settings.sections import Settings
from byre.store import changes, herd, tags
from byre.store.database import Database
from byre.store.subjects import node_name


def undo_change(db: Database, settings: Settings, change: int | None, now_ms: int) -> Outcome:
    """With None, the latest."""
    if change is None:
        if not (latest := changes.recent(db, 1)):
            raise ByreError("there is no change to undo")
        change = latest[0].id or 0
    wearers = {herd.get_sow(db, tag.sow).id for tag in tags.worn(db, now_ms).values()}
    concerned = wearers.intersection(changes.sows_of(db, change))
    watched = _watched(db, settings, concerned, now_ms)
    title = changes.undo(db, settings.zone, change, now_ms)
    return Outcome(f"Undone: {title}.", _lost(db, settings, watched, now_ms))


def undo_entries(
    db: Database,
    settings: Settings,
    sows: Sequence[str],
    kind: EventKind | None,
    now_ms: int,
    time_ms: int | None = None,
) -> Outcome:
    """Each sow's entry of that kind, or with None her fitting: of that time, or her last.

    An entry that was corrected goes back to what it was.
    """
    with open_book(db, settings, now_ms, takes_back=True) as book:
        chosen = [*dict.fromkeys(herd.get_sow(db, name) for name in sows)]
        watched = _watched(db, settings, (sow.id for sow in chosen), now_ms)
        told = [
            _take_back(book, sow, _find(db, sow, kind, time_ms))
            if kind
            else _unfit(db, sow, time_ms)
            for sow in chosen
        ]
        noun, who = LINES[kind].noun if kind else "tag", sow_words([sow.name for sow in chosen])
        book.outcome.message = told[0] if len(told) == 1 else f"Took back the {noun} of {who}."
        book.outcome.remarks = _lost(db, settings, watched, now_ms)
    return book.outcome


def undo_entry(
    db: Database, settings: Settings, event_id: int, now_ms: int, *, remove: bool = False
) -> Outcome:
    """With `remove` it goes altogether, however often it was corrected."""
    with open_book(db, settings, now_ms, takes_back=True) as book:
        sow, event = herd.get_event(db, event_id)
        watched = _watched(db, settings, [sow.id], now_ms)
        book.outcome.message = (_remove if remove else _take_back)(book, sow, event)
        book.outcome.remarks = _lost(db, settings, watched, now_ms)
    return book.outcome


def _find(db: Database, sow: herd.Sow, kind: EventKind, time_ms: int | None) -> SowEvent:
    if time_ms is None and (last := herd.last_entered(db, sow, kind)):
        return last[0]
    for event in herd.events_of(db, sow.name):
        if (event.kind, event.time_ms) == (kind, time_ms):
            return event
    then = "" if time_ms is None else " at that time"
    raise ByreError(f"sow {sow.name} has no {LINES[kind].noun}{then}")


def _take_back(book: Book, sow: herd.Sow, event: SowEvent) -> str:
    zone = book.setting.zone
    if changes.take_back(book.db, zone, sow, event.id):
        for before in herd.events_of(book.db, sow.name):
            if before.id == event.id:
                return f"Sow {sow.name} has her {entry_words(before, zone)} back."
    return _remove(book, sow, event)


def _remove(book: Book, sow: herd.Sow, event: SowEvent) -> str:
    herd.remove_event(book.db, sow, event)
    return f"Removed the {entry_words(event, book.setting.zone)} from sow {sow.name}."


def _unfit(db: Database, sow: herd.Sow, time_ms: int | None) -> str:
    fitted = [tag for tag in tags.of_sow(db, sow.name) if time_ms in (None, tag.start_ms)]
    if not fitted:
        then = "" if time_ms is None else " at that time"
        raise ByreError(f"no tag was put on sow {sow.name}{then}")
    tag = fitted[-1]
    # Its taking off goes too, or that would be read as of the sow who had the tag before.
    if (tag.end_ms, None) in tags.entries_of_node(db, tag.node, tag.start_ms):
        tags.undo_fitting(db, tag.node, tag.end_ms or 0)
    tags.undo_fitting(db, tag.node, tag.start_ms)
    return f"Removed the fitting of tag {node_name(db, tag.node)} from sow {sow.name}."


def _watched(
    db: Database, settings: Settings, sow_ids: Iterable[int | None], now_ms: int
) -> list[herd.Sow]:
    sows = filter(None, (herd.sow_with_id(db, sow_id) for sow_id in sow_ids))
    statuses = (sow_status(db, settings, sow, now_ms) for sow in sows)
    return [each.sow for each in statuses if each.outlook not in ("no_tag", "not_expecting")]


def _lost(db: Database, settings: Settings, before: list[herd.Sow], now_ms: int) -> list[str]:
    still = {sow.id for sow in _watched(db, settings, (sow.id for sow in before), now_ms)}
    lost = [sow.name for sow in before if sow.id not in still]
    return [f"No longer watched for farrowing: {sow_words(lost)}."] * bool(lost)
