"""One sow's book with new entries in it, before they are stored, and what a person must confirm."""

from bisect import insort
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from operator import attrgetter

from byre.errors import ByreError
from byre.herd import life_cycle
from byre.herd.life_cycle import LEADS_TO, LONGEST, REPEATS, Misfit
from byre.herd.litter_records import litter_records
from byre.herd.words import COUNTS, LINES, check_contents, day_words, entry_words, when
from byre.records import SowEvent
from byre.sow.calendar import GONE, next_due_ms, stage_at, stages, takes_effect_ms
from byre.store.tags import Assignment
from byre.times import DAY_MS

# Our choice: two returns to service, of three weeks each, and a few days.
RETURNS_MS = 46 * DAY_MS
# Our choice: a date that is out by a month is a slip. Further off, it may be another event.
SLIP_MS = 45 * DAY_MS
# Our choice: an entry typed this long afterwards may be of this year's date.
LAST_YEAR_MS = 330 * DAY_MS
BOOK_ORDER = attrgetter("time_ms", "kind")


@dataclass(frozen=True)
class Setting:
    """What is true of the whole site while entries are made."""

    zone: tzinfo
    gestation_days: float
    now_ms: int


@dataclass
class Draft:
    """Stored events keep their ids in `events`, changed or not; new ones have none."""

    setting: Setting
    stored: tuple[SowEvent, ...]
    tags: list[Assignment] = field(default_factory=list)
    fed: bool = False  # her activity comes without a tag
    events: list[SowEvent] = field(init=False)
    # Those just entered, which no other of the same change may correct or set aside.
    entered: list[SowEvent] = field(default_factory=list)
    _doubts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.events = list(self.stored)

    def enter(self, new: SowEvent, *, dated: bool = True, among_many: bool = False) -> SowEvent:
        """Add the event, or correct its earlier entry. Returns it as the book will hold it.

        With no date, an event that is in the book already keeps its own: piglets are often
        counted hours after the farrowing was entered.
        """
        check_contents(new)
        zone, now_ms = self.setting.zone, self.setting.now_ms
        old = life_cycle.corrected_by(new, self.events, zone, now_ms)
        if old and not life_cycle.is_same_moment(old, new, zone):
            apart_ms, same_ms = abs(old.time_ms - new.time_ms), REPEATS[new.kind].same_ms
            if old in self.entered:
                if new.kind == "due" and not life_cycle.contradicted_by(old, self.events):
                    both = " and ".join(when(event, zone) for event in (old, new))
                    self._doubts.append(f"She has two due dates for one litter, {both}.")
                old = None
            elif not dated and apart_ms <= same_ms:
                new = replace(new, time_ms=old.time_ms, day=old.day)
            elif not dated and new.kind == "moved_in":
                old = None  # to another pen
            elif apart_ms > max(same_ms, SLIP_MS * (dated and not among_many)):
                self._doubts.append(f"This would replace her {entry_words(old, zone)}.")
        elif old and not new.timed:
            new = replace(new, time_ms=old.time_ms, day=old.day)
        if old:
            given = {name: getattr(new, name) for name in (*COUNTS, "note")}
            kept = {
                name: getattr(old, name) for name, value in given.items() if value in (None, "")
            }
            new = replace(new, **kept, id=old.id)
        return self._put(old, new)

    def expect(self, new: SowEvent) -> None:
        """Keep the entry that `new` repeats exactly from being corrected by another in its file."""
        self.entered += [
            old
            for old in self.stored
            if old.kind == new.kind and life_cycle.is_same_moment(old, new, self.setting.zone)
        ]

    def edit(self, old: SowEvent, new: SowEvent) -> SowEvent:
        check_contents(new)
        return self._put(old, replace(new, id=old.id))

    def changed(self) -> list[tuple[SowEvent | None, SowEvent]]:
        """Each event that differs from the stored book, after what it replaces."""
        before = {event.id: event for event in self.stored}
        return [(before.get(new.id), new) for new in self.events if before.get(new.id) != new]

    def long_past_due_ms(self) -> int | None:
        """Her due date, if the new entries leave it so far behind that a year may be mistyped."""
        days, now_ms = self.setting.gestation_days, self.setting.now_ms
        due_ms = next_due_ms(stages(self.events, days), now_ms)
        if not due_ms or now_ms < due_ms + RETURNS_MS:
            return None
        return due_ms if due_ms != next_due_ms(stages(self.stored, days), now_ms) else None

    def refuse_impossible(self) -> None:
        for _, new in self.changed():
            if new.kind == "due" and (service := life_cycle.service_after(new, self.events)):
                due, served = (when(event, self.setting.zone) for event in (new, service))
                raise ByreError(f"the due date, {due}, is before her service of {served}")

    def doubts(self) -> list[str]:
        """Sentences on what this would do that a slip would do too. None: it may be stored."""
        if not (changed := self.changed()):
            return []
        found = [*self._replaced_records(changed), *self._doubts, *self._misfits(changed)]
        return [*dict.fromkeys(found + self._ended_watch(changed))]

    def oddities(self, new: SowEvent) -> list[str]:
        """Sentences on a typed entry that does no harm, but may not be what was meant."""
        zone, found = self.setting.zone, []
        later = [e for e in self.events if e.kind in LEADS_TO and e.time_ms > new.time_ms]
        if later and new.id is None and self.setting.now_ms - new.time_ms > LAST_YEAR_MS:
            last = entry_words(later[-1], zone)
            found.append(f"That is long before her {last}, which stands. Check the year.")
        gone = life_cycle.departure(self.events)
        if gone and LEADS_TO.get(new.kind) in ("carrying", "suckling"):
            found.append(f"She stays out of the herd, by her {entry_words(gone, zone)}.")
        for litter in litter_records(self.events, zone):
            if new in litter.lines and (more := litter.lost_beyond_nursed):
                found.append(
                    f"She has lost {more} more piglet{'s' * (more > 1)} than she had."
                    " Check the number, or record her fostering."
                )
        return found

    def _put(self, old: SowEvent | None, new: SowEvent) -> SowEvent:
        if old:
            self.events = [event for event in self.events if event is not old]
        if old is None or old.time_ms != new.time_ms:
            for other in life_cycle.contradicted_by(new, self.events):
                if other not in self.entered:
                    self._set_aside(other, new)
        insort(self.events, new, key=BOOK_ORDER)
        self.entered.append(new)
        return new

    def _set_aside(self, other: SowEvent, new: SowEvent) -> None:
        zone, now_ms = self.setting.zone, self.setting.now_ms
        self._doubts.append(
            f"{self._clash(new, other)} The {LINES[other.kind].noun} would be kept only as a note."
        )
        text = f"{entry_words(other, zone)}, set aside for the {entry_words(new, zone)}"
        # A note is never in the future.
        moment = other if other.time_ms <= now_ms else SowEvent("note", now_ms // 1000 * 1000)
        note = SowEvent("note", moment.time_ms, note=f"The {text}", day=moment.day, id=other.id)
        self.events = sorted((note if e is other else e for e in self.events), key=BOOK_ORDER)

    def _clash(self, event: SowEvent, other: SowEvent) -> str:
        zone, days = self.setting.zone, round((event.time_ms - other.time_ms) / DAY_MS)
        gap = f"{abs(days)} day{'s' * (abs(days) != 1)} {'before' if days < 0 else 'after'}"
        return (
            f"The {LINES[event.kind].noun} of {day_words(event.time_ms, zone)} does not fit: it is "
            f"{gap} her {LINES[other.kind].noun} of {day_words(other.time_ms, zone)}."
        )

    def _misfits(self, changed: list[tuple[SowEvent | None, SowEvent]]) -> list[str]:
        """What did not fit before has been confirmed already."""
        zone, now_ms = self.setting.zone, self.setting.now_ms

        def words(misfit: Misfit) -> str:
            return self._clash(misfit.event, misfit.after)

        known = set(map(words, life_cycle.misfits(self.stored, zone)))
        found = [
            text for text in map(words, life_cycle.misfits(self.events, zone)) if text not in known
        ]
        return found + [
            f"No sow carries until {day_words(new.time_ms, zone)}; check the month and year."
            for _, new in changed
            if new.kind == "due" and new.time_ms > now_ms + LONGEST * DAY_MS
        ]

    def _replaced_records(self, changed: list[tuple[SowEvent | None, SowEvent]]) -> list[str]:
        zone, found = self.setting.zone, []
        for old, new in changed:
            if old and new.kind == old.kind and _loses(old, new, zone) and self._is_followed(old):
                text = f"This would replace her {entry_words(old, zone)}"
                self._doubts = [doubt for doubt in self._doubts if doubt != f"{text}."]
                found.append(f"{text}, which later entries follow.")
        return found

    def _is_followed(self, old: SowEvent) -> bool:
        if old.kind not in LEADS_TO and old.kind != "moved_in":
            return False
        steps = [event for event in self.stored if event.kind in LEADS_TO]
        # Her due date is of the same litter as the service and the move-in before it.
        steps = [event for event in steps if event.kind != "due" or old.kind != "moved_in"]
        after_ms = takes_effect_ms(old.kind, old.time_ms)
        if any(e is not old and takes_effect_ms(e.kind, e.time_ms) > after_ms for e in steps):
            return True
        # A tag for her next litter shows that this one is past.
        return old.kind == "farrowed" and any(
            tag.start_ms > old.time_ms + SLIP_MS for tag in self.tags
        )

    def _ended_watch(self, changed: list[tuple[SowEvent | None, SowEvent]]) -> list[str]:
        if not (self.stored or self.tags or self.fed):
            return []
        zone, days, now_ms = self.setting.zone, self.setting.gestation_days, self.setting.now_ms
        stage, new_stage = (stage_at(book, days, now_ms) for book in (self.stored, self.events))
        due_ms, new_due_ms = (
            next_due_ms(stages(book, days), now_ms) for book in (self.stored, self.events)
        )
        if any(
            new.kind == "farrowed" and new.time_ms >= stage.start_ms and new_stage != stage
            for _, new in changed
        ):
            return []
        tag = next((tag for tag in self.tags if tag.covers(now_ms)), None)
        carrying = due_ms is not None and now_ms < due_ms + RETURNS_MS
        watched = stage.expecting_ms <= now_ms and (carrying or bool(tag) or self.fed)
        takes_tag_off = tag and any(
            event.kind in ("weaned", *GONE) and tag.start_ms < event.time_ms <= now_ms
            for event in self.events
        )
        # Posted activity is taken to end with a weaning, as a tag's does.
        ends_feed = self.fed and any(
            new.kind == "weaned" and new.time_ms > now_ms - DAY_MS for _, new in changed
        )
        still_carrying = new_due_ms is not None and now_ms < new_due_ms + RETURNS_MS
        put_off = carrying and (new_due_ms or 0) - (due_ms or 0) > RETURNS_MS
        ends = (
            (carrying and not still_carrying)
            or (watched and new_stage.expecting_ms > now_ms)
            or ((takes_tag_off or ends_feed) and (watched or carrying))
        )
        if not (ends or put_off):
            return []
        state = "She is watched for farrowing"
        if carrying:
            state = f"She is carrying, due {day_words(due_ms or 0, zone)}"
        if takes_tag_off:
            return [f"{state}. This would take her tag off and end her watch."]
        if new_due_ms:
            due = day_words(new_due_ms, zone)
            return [f"{state}. This would stop that watch, and make her due {due}."]
        return [f"{state}. This would end her watch."]


def _loses(old: SowEvent, new: SowEvent, zone: tzinfo) -> bool:
    """Filling in what was not known replaces nothing."""
    moved = not life_cycle.is_same_moment(old, new, zone)
    return moved or any(getattr(old, name) not in (None, getattr(new, name)) for name in COUNTS)
