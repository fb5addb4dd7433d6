"""Enters the rows of a table in the herd book, by the same rules as what is typed."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from byre.errors import ByreError
from byre.herd import life_cycle
from byre.herd.drafts import Draft
from byre.herd.entries import Book
from byre.herd.identity import former_sows
from byre.herd.life_cycle import MANY_A_DAY, PIGLET_LINES
from byre.herd.tagging import left_unwatched
from byre.herd.words import check_contents, entry_words, sow_words
from byre.records import SowEvent
from byre.sow.calendar import GONE, REST_OF_DAY_MS
from byre.store import herd, nodes, tags
from byre.times import DAY_MS

# Our choice: two dates for one event that differ by less are about the same sow.
OTHER_SOW_MS = life_cycle.CYCLE_MS

# The new sows of byre's own export, or of a book that comes with a recording, enter as they are.
Source = Literal["table", "export", "recording"]


@dataclass(frozen=True)
class Fitting:
    tag: str
    on_ms: int | None
    off_ms: int | None


@dataclass(frozen=True)
class Row:
    index: int
    sow: str
    place: tuple[str | None, ...]  # room, pen and batch; None leaves it as it is
    events: list[SowEvent]
    fitting: Fitting | None = None


class BadRow(ByreError):
    def __init__(self, row: Row, cause: object) -> None:
        super().__init__(str(cause))
        self.index = row.index


@dataclass
class Tally:
    new_sows: int = 0
    moved: int = 0
    added: int = 0
    fitted: int = 0
    corrections: list[str] = field(default_factory=list)
    unknown_tags: Counter[str] = field(default_factory=Counter)


@dataclass
class _Bearer:
    """One sow who has or had a number, and the rows that are hers."""

    sow: herd.Sow | None  # None: she is new
    draft: Draft
    rows: list[Row] = field(default_factory=list)
    known: list[SowEvent] = field(default_factory=list)  # from her book and her rows so far

    def take(self, row: Row) -> None:
        self.rows.append(row)
        self.known = sorted(self.known + row.events, key=lambda event: event.time_ms)


def enter_rows(book: Book, rows: Sequence[Row], source: Source) -> Tally:
    as_they_are = source != "table"
    by_number: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_number[row.sow].append(row)
    tally, fittings, left = Tally(), [], []
    get_tags = {row.sow for row in rows if row.fitting and row.fitting.off_ms is None}
    for number, hers in by_number.items():
        bearers = [bearer for bearer in _bearers(book, number, hers, as_they_are) if bearer.rows]
        for bearer in bearers:
            _draft(bearer, as_they_are)
        asked = [bearer for bearer in bearers if bearer.sow or not as_they_are]
        doubts = [doubt for each in asked for doubt in each.draft.doubts()]
        if source == "export":
            doubts += _future_doubts(book, hers)
        doubts += [doubt for row in hers for doubt in _tag_doubts(book, row, get_tags)]
        if not book.passes(number, doubts):
            continue
        for bearer in bearers:
            if source == "export" and not asked and (misfits := bearer.draft.doubts()):
                book.outcome.odd[number] = [f"{misfits[-1]} It is entered all the same."]
            sow = _store(book, number, bearer, tally)
            fittings += [(row, row.fitting, sow.id) for row in bearer.rows if row.fitting]
        if life_cycle.departure(bearers[-1].known) and not any(row.events for row in hers):
            left.append(number)
    tagged = _tagged(book)
    for row, fitting, sow_id in sorted(fittings, key=lambda each: each[1].on_ms or 2**62):
        _fit(book, row, fitting, sow_id, tally)
    if bare := sorted(tagged - _tagged(book)):
        book.outcome.remarks.append(f"The table leaves {sow_words(bare)} without a tag.")
    if left:
        book.outcome.remarks.append(
            f"By the book, {sow_words(left)} left the herd. If a gilt has the number, add her."
        )
    return tally


def _future_doubts(book: Book, rows: list[Row]) -> list[str]:
    """Any other table is refused for this. An export must load, but may have been typed into."""
    return [
        f"The {entry_words(event, book.setting.zone)} is in the future."
        for row in rows
        for event in row.events
        if event.time_ms > book.setting.now_ms + DAY_MS and event.kind != "due"
    ]


def _tag_doubts(book: Book, row: Row, get_tags: Container[str]) -> list[str]:
    if not row.fitting or not (node := nodes.find_node(book.db, row.fitting.tag)):
        return []
    losers = left_unwatched(book, node.id, row.fitting.on_ms or book.setting.now_ms, get_tags)
    return [
        f"Sow {loser} is carrying, due {due}. This would take her tag."
        for loser, due in losers.items()
        if loser.casefold() != row.sow.casefold()
    ]


def _tagged(book: Book) -> set[str]:
    return {tag.sow for tag in tags.worn(book.db, book.setting.now_ms).values()}


def _bearers(book: Book, number: str, rows: list[Row], as_they_are: bool) -> list[_Bearer]:
    """Deals the rows out, by their dates, to the sows who had that number in turn."""
    present = herd.find_sow(book.db, number)
    former = [] if as_they_are or not present else former_sows(book.db, present.name)
    bearers = []
    for sow in (*(herd.find_sow(book.db, name) for name in former), present):
        draft = book.draft(sow)
        bearers.append(_Bearer(sow, draft, known=list(draft.stored)))
    last = bearers[-1]
    # Rows go to one who has left only if the table shows that it knows of her.
    bearers = [each for each in bearers if each is last or any(_has(each, r, book) for r in rows)]

    def start_ms(row: Row) -> int:
        return min((event.time_ms for event in row.events), default=2**62)

    for row in sorted(rows, key=start_ms):
        if row.events and (last.sow or not as_they_are):
            bearer = next((each for each in reversed(bearers) if _has(each, row, book)), None)
            bearer = bearer or next((each for each in bearers if _may_be_hers(each, row)), None)
            if bearer is None and not _is_of_a_gilt(bearers[-1], row):
                bearer = bearers[-1]
        else:
            bearer = bearers[-1]
        if bearer is None:
            bearers.append(bearer := _Bearer(None, book.draft(None)))
        bearer.take(row)
    return bearers


def _has(bearer: _Bearer, row: Row, book: Book) -> bool:
    return any(
        old.kind == new.kind and life_cycle.is_same_moment(old, new, book.setting.zone)
        for old in bearer.draft.stored
        for new in row.events
    )


def _may_be_hers(bearer: _Bearer, row: Row) -> bool:
    if not (gone := life_cycle.departure(bearer.known)):
        return True
    first = min(row.events, key=lambda event: event.time_ms)
    if first.kind == "due":
        return not life_cycle.is_of_another(first, bearer.known)
    return first.time_ms <= gone.time_ms + (OTHER_SOW_MS if first.kind in GONE else REST_OF_DAY_MS)


def _is_of_a_gilt(bearer: _Bearer, row: Row) -> bool:
    return any(life_cycle.is_of_another(event, bearer.known) for event in row.events)


def _draft(bearer: _Bearer, as_they_are: bool) -> None:
    draft = bearer.draft
    lines: dict[object, tuple[Row, SowEvent]] = {}
    for row in bearer.rows:
        for event in row.events:
            key = event.kind, event.time_ms, event.day, event.note * (event.kind in MANY_A_DAY)
            if key in lines:
                event = _joined(row, lines[key][1], event, draft)
            lines[key] = row, event
            draft.expect(event)
    for row, event in sorted(lines.values(), key=lambda line: (line[1].time_ms, line[1].note)):
        try:
            if as_they_are and not bearer.sow:
                check_contents(event)
                draft.events.append(event)
            else:
                draft.enter(event)
        except ByreError as error:
            raise BadRow(row, error) from None
    if bearer.sow or not as_they_are:
        try:
            draft.refuse_impossible()
        except ByreError as error:
            row = next(row for row, event in reversed(lines.values()) if event.kind == "due")
            raise BadRow(row, f"sow {row.sow}: {error}") from None


def _joined(row: Row, first: SowEvent, second: SowEvent, draft: Draft) -> SowEvent:
    """Of two rows for one event. Some lists have a row for each dead piglet, and those add up."""
    if first.kind in PIGLET_LINES:
        return replace(first, piglets=(first.piglets or 0) + (second.piglets or 0))
    for name, value in vars(second).items():
        if value not in (None, "") and getattr(first, name) not in (None, "", value):
            words = entry_words(first, draft.setting.zone)
            raise BadRow(row, f"sow {row.sow} has the {words} in another row, and they differ")
    return replace(first, **{k: v for k, v in vars(second).items() if v not in (None, "")})


def _store(book: Book, number: str, bearer: _Bearer, tally: Tally) -> herd.Sow:
    try:
        sow = bearer.sow or book.new_sow(number)
        # Her latest row says where she is now.
        columns = zip(*(row.place for row in reversed(bearer.rows)), strict=True)
        place = [next(filter(None, cells), None) for cells in columns]
        if any(
            new not in (None, old)
            for new, old in zip(place, (sow.room, sow.pen, sow.batch), strict=True)
        ):
            herd.save_sow(book.db, sow.name, *place)
            tally.moved += bool(bearer.sow)
    except ByreError as error:
        raise BadRow(bearer.rows[-1], error) from None
    tally.new_sows += not bearer.sow
    for old, new in bearer.draft.changed():
        tally.added += not old
        if old:
            was, now = (entry_words(event, book.setting.zone) for event in (old, new))
            tally.corrections.append(f"Sow {sow.name}: the {was} becomes the {now}.")
    book.store(sow, bearer.draft)
    return sow


def _fit(book: Book, row: Row, fitting: Fitting, sow_id: int | None, tally: Tally) -> None:
    db, now_ms, sow = book.db, book.setting.now_ms, herd.sow_with_id(book.db, sow_id)
    if not (node := nodes.find_node(db, fitting.tag)) or not sow:
        tally.unknown_tags[fitting.tag] += 1
        return
    if node.role == "flap":
        raise BadRow(row, f"{node.label} is a flap, not a tag")
    before = tags.of_sow(db, sow.name)
    if fitting.on_ms is not None:
        tags.fit(db, node.id, sow.name, fitting.on_ms)
    # With no date the tag goes on now, unless an earlier import has put it on.
    elif fitting.off_ms is None and not any(tag.node == node.id for tag in before[-1:]):
        tags.fit(db, node.id, sow.name, now_ms)
    if fitting.off_ms is not None and tags.wearer(db, node.id, fitting.off_ms) == sow.name:
        tags.fit(db, node.id, None, fitting.off_ms)
    tally.fitted += tags.of_sow(db, sow.name) != before
