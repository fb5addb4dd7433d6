"""Entries in the herd book, for command, page, API and import. Each call is one change.

A sow whose entry needs confirming is passed over. Bad input changes nothing for any.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from byre.errors import ByreError
from byre.herd import life_cycle
from byre.herd.drafts import Draft, Setting
from byre.herd.identity import free_number, typed_names
from byre.herd.status import fed_sows
from byre.herd.words import LINES, details, entry_words, sow_words, when
from byre.monitors.sows import gestation_days
from byre.records import EventKind, SowEvent
from byre.settings.sections import Settings
from byre.store import changes, herd, tags
from byre.store.database import Database
from byre.store.removal import remove_sow
from byre.store.renaming import rename_sow
from byre.times import DAY_MS, parse_entry, to_local

# Our choice: further from today than this, the year is mistyped.
YEARS_BACK, YEARS_AHEAD = 20, 1
YEAR_MS = 366 * DAY_MS
MOST_LISTED = 50


@dataclass
class Outcome:
    message: str = ""
    remarks: list[str] = field(default_factory=list)
    held: dict[str, list[str]] = field(default_factory=dict)  # by sow: what she was passed over for
    odd: dict[str, list[str]] = field(default_factory=dict)  # by sow: stored, but worth a look
    long_past_due: list[str] = field(default_factory=list)
    change: int | None = None  # to undo it by; None if nothing changed

    @property
    def warnings(self) -> list[str]:
        late = f"Over six weeks past due: {sow_words(self.long_past_due)}. Check the year."
        return (
            self.remarks
            + [late] * bool(self.long_past_due)
            + held_lines(self.odd, "")
            + held_lines(self.held, " is passed over")
        )


class Unconfirmed(ByreError):
    """Nothing was stored, since all of it needs confirming."""

    def __init__(self, held: dict[str, list[str]]) -> None:
        super().__init__("\n".join(["Nothing is recorded yet.", *held_lines(held, "")]))
        self.held = held


def held_lines(held: dict[str, list[str]], verdict: str) -> list[str]:
    listed, rest = list(held)[:MOST_LISTED], list(held)[MOST_LISTED:]
    # The gravest doubt comes last, and among many sows it is enough.
    most = 3 if len(held) <= 3 else 1
    lines = [f"Sow {name}{verdict}: {' '.join(held[name][-most:])}" for name in listed]
    return lines + [f"Likewise: {', '.join(rest)}."] * bool(rest)


@dataclass
class Book:
    """The herd book while one change is made to it."""

    db: Database
    setting: Setting
    confirmed: bool
    fed: set[str]
    outcome: Outcome = field(default_factory=Outcome)

    def draft(self, sow: herd.Sow | None) -> Draft:
        """Of her book or, with None, of a new sow's."""
        if sow is None:
            return Draft(self.setting, ())
        events, worn = herd.events_of(self.db, sow.name), tags.of_sow(self.db, sow.name)
        return Draft(self.setting, events, worn, sow.name in self.fed)

    def passes(self, name: str, doubts: list[str]) -> bool:
        if doubts and not self.confirmed:
            self.outcome.held.setdefault(name, []).extend(doubts)
        return self.confirmed or not doubts

    def store(self, sow: herd.Sow, draft: Draft) -> None:
        changed, now_ms = draft.changed(), self.setting.now_ms
        herd.add_events(self.db, sow, [new for old, new in changed if not old], now_ms)
        for old, new in changed:
            if old:
                herd.replace_event(self.db, sow, old, new, now_ms)
        if changed and draft.long_past_due_ms():
            self.outcome.long_past_due.append(sow.name)

    def new_sow(self, name: str) -> herd.Sow:
        """She may take the number of one who has left."""
        if former := free_number(self.db, name, self.setting.zone):
            self.outcome.remarks.append(f"{name} is a new sow. The last one is kept as {former}.")
        return herd.get_sow(self.db, herd.ensure_sow(self.db, name))


@contextmanager
def open_book(
    db: Database, settings: Settings, now_ms: int, confirm: bool = False, **kind: bool
) -> Iterator[Book]:
    """Set the outcome's message inside: it is the change's title too."""
    with changes.change(db, settings.zone, now_ms, **kind) as change:
        setting = Setting(settings.zone, gestation_days(db, settings), now_ms)
        book = Book(db, setting, confirm, fed_sows(db, now_ms))
        yield book
        change.title = book.outcome.message.rstrip(".")
    book.outcome.change = change.id


def entry_time(settings: Settings, at: str, now_ms: int, ahead: bool = False) -> tuple[int, bool]:
    """As `parse_entry`, but only for a year that can be meant."""
    time_ms, date_only = parse_entry(at, settings.zone, now_ms, ahead=ahead)
    if not -YEARS_BACK <= (time_ms - now_ms) / YEAR_MS <= YEARS_AHEAD:
        raise ByreError(f"{at} is too far from today; check its year")
    return time_ms, date_only


def typed_event(
    settings: Settings, kind: EventKind, at: str, now_ms: int, note: str = "", **counts: Any
) -> SowEvent:
    if kind == "due" and not at.strip():
        raise ByreError("a due date needs its date")
    time_ms, date_only = entry_time(settings, at, now_ms, ahead=kind == "due")
    day = to_local(time_ms, settings.zone).date() if date_only else None
    return SowEvent(kind, time_ms, **counts, note=" ".join(note.split()), day=day)


def enter_event(
    db: Database,
    settings: Settings,
    sows: Sequence[str],
    kind: EventKind,
    at: str,
    now_ms: int,
    *,
    confirm: bool = False,
    group: bool = False,
    **contents: Any,
) -> Outcome:
    """`group`: they were chosen by room or batch, not by name."""
    event = typed_event(settings, kind, at, now_ms, **contents)
    with open_book(db, settings, now_ms, confirm) as book:
        chosen = [*dict.fromkeys(herd.get_sow(db, name) for name in sows)]
        manner = {"dated": bool(at.strip()), "among_many": group or len(chosen) > 1}
        done = {
            sow.name: result for sow in chosen if (result := _enter(book, sow, event, **manner))
        }
        if not done:
            raise Unconfirmed(book.outcome.held)
        book.outcome.message = _recorded(done, book.setting)
    return book.outcome


def edit_event(
    db: Database,
    settings: Settings,
    event_id: int,
    at: str,
    now_ms: int,
    *,
    confirm: bool = False,
    clear: bool = False,
    **contents: Any,
) -> Outcome:
    """What is not given stays, or with `clear` is emptied. The time stays in any case."""
    with open_book(db, settings, now_ms, confirm) as book:
        sow, _ = herd.get_event(db, event_id)
        draft = book.draft(sow)
        old = next(event for event in draft.stored if event.id == event_id)
        given = {
            name: value for name, value in contents.items() if clear or value not in (None, "")
        }
        new = replace(old, **given)
        new = replace(new, note=" ".join(new.note.split()))
        if at.strip():
            moment = typed_event(settings, old.kind, at, now_ms)
            # A form shows no seconds, so the same minute is the same time.
            same_minute = moment.timed and old.timed and 0 <= old.time_ms - moment.time_ms < 60_000
            if not (same_minute and not moment.time_ms % 60_000) and (
                moment.timed or moment.day != old.day
            ):
                new = replace(new, time_ms=moment.time_ms, day=moment.day)
        new = draft.edit(old, new)
        draft.refuse_impossible()
        if not book.passes(sow.name, draft.doubts()):
            raise Unconfirmed(book.outcome.held)
        book.store(sow, draft)
        book.outcome.message = _recorded({sow.name: (old, new)}, book.setting)
    return book.outcome


def add_sows(
    db: Database,
    settings: Settings,
    lists: Sequence[str],
    place: Sequence[str | None],
    now_ms: int,
    due: str = "",
    confirm: bool = False,
) -> Outcome:
    """Add those who are new, and set room, pen and batch; what is None stays as it is."""
    event = typed_event(settings, "due", due, now_ms) if due.strip() else None
    with open_book(db, settings, now_ms, confirm) as book:
        if not (names := typed_names(db, lists)):
            raise ByreError("type at least one name or ear number")
        known, new = 0, 0
        for name in names:
            before = herd.find_sow(db, name)
            gone = before and life_cycle.departure(herd.events_of(db, before.name))
            draft = book.draft(None if gone else before)
            if event:
                draft.enter(event, among_many=len(names) > 1)
                draft.refuse_impossible()
            if book.passes(name, draft.doubts()):
                sow = book.new_sow(name)
                _place(db, sow, place)
                book.store(sow, draft)
                is_known = before is not None and before.id == sow.id
                known, new = known + is_known, new + (not is_known)
        if not known + new:
            raise Unconfirmed(book.outcome.held)
        dated = f", due {when(event, settings.zone)}" if event else ""
        already = f" Already in the book: {known}." if known else ""
        book.outcome.message = f"Added {new:,} sow{'s' * (new != 1)}{dated}.{already}"
        if not new and (event or any(part is not None for part in place)):
            done = [name for name in names if name not in book.outcome.held]
            book.outcome.message = f"Updated {sow_words(done)}{dated}."
    return book.outcome


def move_sows(
    db: Database, settings: Settings, sows: Sequence[str], place: Sequence[str | None], now_ms: int
) -> Outcome:
    """Set room, pen and batch. What is None stays as it is."""
    with open_book(db, settings, now_ms) as book:
        chosen = [*dict.fromkeys(herd.get_sow(db, name) for name in sows)]
        for sow in chosen:
            _place(db, sow, place)
        book.outcome.message = f"Moved {sow_words([sow.name for sow in chosen])}."
    return book.outcome


def renumber(db: Database, settings: Settings, sow: str, name: str, now_ms: int) -> Outcome:
    """Her entries, data and alarms stay hers."""
    with open_book(db, settings, now_ms) as book:
        her, name = herd.get_sow(db, sow), name.strip()
        if name.casefold() != her.name.casefold() and (
            former := free_number(db, name, settings.zone)
        ):
            book.outcome.remarks.append(f"The last {name} is kept as {former}.")
        rename_sow(db, her, name)
        book.outcome.message = f"Sow {her.name} is now sow {name}."
    return book.outcome


def remove_mistyped(db: Database, settings: Settings, sow: str, now_ms: int) -> Outcome:
    with open_book(db, settings, now_ms) as book:
        remove_sow(db, sow)
        book.outcome.message = f"Removed sow {sow}."
    return book.outcome


def _place(db: Database, sow: herd.Sow, place: Sequence[str | None]) -> None:
    herd.save_sow(db, sow.name, *(part and part.strip() for part in place))


def _enter(
    book: Book, sow: herd.Sow, event: SowEvent, **manner: bool
) -> tuple[SowEvent | None, SowEvent] | None:
    """Returns the entry as it was and as it is, or None if she is passed over."""
    draft, doubts = book.draft(sow), []
    gone = life_cycle.departure(draft.stored)
    if is_gilt := bool(gone and life_cycle.is_of_another(event, draft.stored)):
        last = entry_words(gone or event, book.setting.zone)
        draft = book.draft(None)
        doubts = [f"Her book ends with the {last}. This would start a new sow with her number."]
    new = draft.enter(event, **manner)
    try:
        draft.refuse_impossible()
    except ByreError as error:
        raise ByreError(f"sow {sow.name}: {error}") from None
    if not book.passes(sow.name, doubts + draft.doubts()):
        return None
    book.store(book.new_sow(sow.name) if is_gilt else sow, draft)
    if oddities := draft.oddities(new):
        book.outcome.odd[sow.name] = oddities
    return next((old for old in draft.stored if old.id == new.id), None), new


def _recorded(done: dict[str, tuple[SowEvent | None, SowEvent]], setting: Setting) -> str:
    zone, who = setting.zone, sow_words(list(done))
    changed = [(old, new) for old, new in done.values() if old != new]
    old, new = max(changed or done.values(), key=lambda pair: pair[1].time_ms)
    words = f"{LINES[new.kind].title.lower()} {when(new, zone)}"
    if len(done) == 1:
        words = ", ".join([words, *details(new)])
    if not changed:
        return f"Already recorded for {who}: {words}."
    if len(done) == 1 and old:
        return f"Corrected for {who}: {words}. It was the {entry_words(old, zone)}."
    return f"Recorded for {who}: {words}."
