"""Each kind of line in the herd book: what it is called, and what it may hold."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING

from byre.errors import ByreError
from byre.times import to_local

if TYPE_CHECKING:  # `byre --help` reads this table, and records would bring numpy
    from byre.records import EventKind, SowEvent

MAX_NOTE_LENGTH = 1000
MOST_NAMED = 12


@dataclass(frozen=True)
class Line:
    title: str
    noun: str
    holds: tuple[str, ...] = ()  # its counts; any line may have a note
    needs: str = ""


@dataclass(frozen=True)
class Count:
    title: str
    words: str
    most: int


LINES: dict["EventKind", Line] = {
    "served": Line("Served", "service"),
    "due": Line("Due", "due date"),
    "moved_in": Line("Moved in", "move-in"),
    "farrowed": Line("Farrowed", "farrowing", ("parity", "born_alive", "stillborn")),
    "aborted": Line("Aborted", "abortion"),
    "piglets_died": Line("Piglets died", "piglet death", ("piglets",), needs="piglets"),
    "fostered_on": Line("Fostered on", "fostering on", ("piglets",), needs="piglets"),
    "fostered_off": Line("Fostered off", "fostering off", ("piglets",), needs="piglets"),
    "weaned": Line("Weaned", "weaning", ("piglets",)),
    "culled": Line("Culled", "culling"),
    "died": Line("Sow died", "death"),
    "note": Line("Note", "note", needs="note"),
}
COUNTS = {
    "parity": Count("Parity", "parity {}", 30),
    "born_alive": Count("Born alive", "{} alive", 50),
    "stillborn": Count("Stillborn", "{} stillborn", 50),
    "piglets": Count("Piglets", "{} piglets", 50),
}


def check_contents(event: "SowEvent") -> None:
    line = LINES[event.kind]
    for field, count in COUNTS.items():
        if (value := getattr(event, field)) is None:
            continue
        if field not in line.holds:
            raise ByreError(f"a {line.noun} has no count of {count.title.lower()}")
        if not 0 <= value <= count.most:
            raise ByreError(f"{count.title.lower()} is {value}; it must be 0 to {count.most}")
    if line.needs and getattr(event, line.needs) in (None, ""):
        what = "its text" if line.needs == "note" else "the number of piglets"
        raise ByreError(f"a {line.noun} needs {what}")
    if len(event.note) > MAX_NOTE_LENGTH:
        raise ByreError(f"a note may have {MAX_NOTE_LENGTH:,} characters at most")


def details(event: "SowEvent") -> list[str]:
    """Its counts and its note."""
    counts = [(count.words, getattr(event, field)) for field, count in COUNTS.items()]
    words = [words.format(value) for words, value in counts if value is not None]
    return [*("1 piglet" if w == "1 piglets" else w for w in words), *filter(None, [event.note])]


def day_words(time_ms: int, zone: tzinfo) -> str:
    """With the year, since that is what gets mistyped."""
    local = to_local(time_ms, zone)
    return f"{local.day} {local:%b %Y}"


def when(event: "SowEvent", zone: tzinfo) -> str:
    clock = f" {to_local(event.time_ms, zone):%H:%M}" if event.timed else ""
    return day_words(event.time_ms, zone) + clock


def entry_words(event: "SowEvent", zone: tzinfo) -> str:
    """`farrowing of 20 Jan 2026 (14 alive)`"""
    held = f" ({', '.join(details(event))})" if details(event) else ""
    return f"{LINES[event.kind].noun} of {when(event, zone)}{held}"


def sow_words(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        return f"{len(names):,} sows"
    return f"sow{'s' * (len(names) > 1)} {', '.join(names)}"
