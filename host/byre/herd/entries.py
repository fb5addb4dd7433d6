"""Lines of the herd book as a person types them. Each applies to all the sows named, or to none."""

from collections.abc import Iterable, Sequence

from byre.errors import ByreError
from byre.monitors.sows import gestation_days
from byre.records import EventKind, SowEvent
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.store import herd, tags
from byre.store.database import Database
from byre.times import DAY_MS, iso, parse_entry

# Our choice: further from today than this, the year is mistyped.
YEARS_BACK, YEARS_AHEAD = 20, 1
YEAR_MS = 366 * DAY_MS
LITTER_WORDS = {"parity": "parity {}", "born_alive": "{} alive", "stillborn": "{} stillborn"}


def entry_time(settings: Settings, at: str, now_ms: int, ahead: bool = False) -> tuple[int, bool]:
    """As `parse_entry`, but only for a year that can be meant."""
    time_ms, date_only = parse_entry(at, settings.zone, now_ms, ahead=ahead)
    if not -YEARS_BACK <= (time_ms - now_ms) / YEAR_MS <= YEARS_AHEAD:
        raise ByreError(f"{at} is too far from today; check its year")
    return time_ms, date_only


def place_sows(db: Database, sows: Iterable[str], *place: str | None) -> None:
    """Set room, pen and batch, and add those who are new. What is None stays as it is."""
    with db.transaction():
        for name in sows:
            herd.save_sow(db, herd.ensure_sow(db, name), *(part and part.strip() for part in place))


def enter_event(
    db: Database,
    settings: Settings,
    sows: Sequence[str],
    kind: EventKind,
    at: str,
    now_ms: int,
    **litter: int | None,
) -> int:
    """Returns the latest time recorded.

    With no time given, an event that is in the book already keeps its own: piglets are often
    counted hours after the farrowing was entered.
    """
    if kind == "due" and not at.strip():
        raise ByreError("a due date needs its date")
    if kind != "farrowed" and any(count is not None for count in litter.values()):
        raise ByreError("parity, born alive and stillborn belong to a farrowing")
    given_ms, date_only = entry_time(settings, at, now_ms, ahead=kind == "due")
    times_ms = []
    with db.transaction():
        for name in sows:
            known_ms = [] if at.strip() else _times_of(db, name, kind)
            same_ms = [ms for ms in known_ms if now_ms - ms <= herd.SAME_EVENT_MS[kind]]
            times_ms.append(max(same_ms, default=given_ms))
            herd.record_event(db, name, SowEvent(kind, times_ms[-1], **litter), date_only=date_only)
    return max(times_ms)


def may_be_weaned(db: Database, settings: Settings, sow: str, at: str, now_ms: int) -> bool:
    """The book still has the last batch in the room, and some of this one may be carrying."""
    time_ms, _ = entry_time(settings, at, now_ms)
    stage = stage_at(herd.events_of(db, sow), gestation_days(db, settings), time_ms)
    corrects = stage.kind == "weaned" and time_ms - stage.start_ms <= herd.SAME_EVENT_MS["weaned"]
    return corrects or stage.kind == "farrowed" or (stage.due_ms or stage.expecting_ms) <= time_ms


def undo_entry(db: Database, sow: str, kind: str, time_ms: int | None = None) -> None:
    """Remove her event, or with the kind `tag` her fitting, of that time or else the latest."""
    with db.transaction():
        name = herd.get_sow(db, sow).name
        fitted = {tag.start_ms: tag.node for tag in tags.of_sow(db, name)}
        times_ms = list(fitted) if kind == "tag" else _times_of(db, name, kind)
        chosen_ms = max(times_ms, default=0) if time_ms is None else time_ms
        if chosen_ms not in times_ms:
            then = "" if time_ms is None else " at that time"
            raise ByreError(f"sow {name} has no entry of the kind {kind}{then}")
        if kind == "tag":
            tags.undo_fitting(db, fitted[chosen_ms], chosen_ms)
        else:
            herd.remove_event(db, name, kind, chosen_ms)


def take_tags_off(
    db: Database, settings: Settings, sows: Sequence[str], at: str, now_ms: int
) -> int:
    """Returns how many of them wore one."""
    time_ms, _ = entry_time(settings, at, now_ms)
    with db.transaction():
        names = {herd.get_sow(db, name).name for name in sows}
        worn = [tag for name in names for tag in tags.of_sow(db, name) if tag.covers(time_ms)]
        if not worn:
            raise ByreError(f"no tag was on {', '.join(sows)} at {iso(time_ms, settings.zone)}")
        for tag in worn:
            tags.fit(db, tag.node, None, time_ms)
    return len(worn)


def litter_words(event: SowEvent) -> list[str]:
    counts = {words: getattr(event, key) for key, words in LITTER_WORDS.items()}
    return [words.format(count) for words, count in counts.items() if count is not None]


def _times_of(db: Database, sow: str, kind: str) -> list[int]:
    events = herd.events_of(db, herd.get_sow(db, sow).name)
    return [event.time_ms for event in events if event.kind == kind]
