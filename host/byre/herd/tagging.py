"""Putting tags on sows and taking them off, with the warnings that a person at the pen needs."""

from collections.abc import Container, Sequence

from byre.errors import ByreError
from byre.herd.drafts import RETURNS_MS
from byre.herd.entries import Book, Outcome, Unconfirmed, entry_time, open_book
from byre.herd.status import sow_status
from byre.herd.words import day_words, sow_words
from byre.monitors.battery import FULL_CHARGE_DAYS, battery_of
from byre.monitors.sows import gestation_days
from byre.settings.sections import Settings
from byre.sow.calendar import Stage, stage_at
from byre.store import herd, nodes, tags
from byre.store.database import Database
from byre.store.subjects import node_name
from byre.times import DAY_MS, HOUR_MS, SECOND_MS, iso, spoken_duration, to_local

# Nearly every litter comes within this many days after the due date.
LATE_DAYS = 3
# With no date to go by: a week in the farrowing pen, and a week to spare.
USUAL_STAY_DAYS = 14
# Nobody knows the minute of a fitting, so one entered for a little earlier corrects it.
SAME_FITTING_MS = 12 * HOUR_MS
# Our choice: a tag that was taken off longer ago than this is not still on some other sow.
MUDDLE_MS = 7 * DAY_MS


def assign_tags(
    db: Database,
    settings: Settings,
    pairs: Sequence[tuple[str, str]],
    at: str,
    now_ms: int,
    *,
    instead: bool = False,
    confirm: bool = False,
) -> Outcome:
    """Put each tag, by id or name, on its sow.

    With `instead`, its last fitting was entered for the wrong sow, and becomes hers from its start.
    """
    if instead and at.strip():
        raise ByreError("a tag that goes to the right sow keeps its time; give none")
    with open_book(db, settings, now_ms, confirm) as book:
        chosen = [
            (nodes.get_node(db, tag), herd.get_sow(db, sow.strip()).name) for tag, sow in pairs
        ]
        if len({node.id for node, _ in chosen}) + len({sow for _, sow in chosen}) < 2 * len(chosen):
            raise ByreError("a tag or a sow is named twice")
        times_ms = [
            _last_fitting_ms(db, node) if instead else _fitting_ms(db, settings, node, at, now_ms)
            for node, _ in chosen
        ]
        tagged = {sow for _, sow in chosen}
        for (node, sow), time_ms in zip(chosen, times_ms, strict=True):
            for loser, due in left_unwatched(book, node.id, time_ms, tagged).items():
                doubt = f"She is carrying, due {due}. This would give her tag to {sow}."
                book.passes(loser, [doubt])
        # Tags that go round among sows are put on together or not at all.
        if book.outcome.held:
            raise Unconfirmed(book.outcome.held)
        told = []
        for (node, sow), time_ms in zip(chosen, times_ms, strict=True):
            if node.role == "flap":
                raise ByreError(f"{node.label} is a flap, not a tag")
            stage = stage_at(herd.events_of(db, sow), gestation_days(db, settings), time_ms)
            if stage.gone:
                raise ByreError(
                    f"{sow} is recorded as {stage.kind}; undo that, or add the gilt with her number"
                )
            book.outcome.remarks += _fit(db, node, sow, time_ms, now_ms)
            fitted = next(tag for tag in tags.of_sow(db, sow) if tag.covers(time_ms))
            if fitted.end_ms is None:
                told.append(f"Tag {node.label} is on sow {sow}.")
                book.outcome.remarks += _cautions(db, settings, node, sow, stage, now_ms)
            else:
                until = iso(fitted.end_ms, settings.zone)
                told.append(f"Tag {node.label} was on sow {sow} until {until}.")
                book.outcome.remarks.append(f"A later entry takes tag {node.label} off {sow}.")
        book.outcome.message = " ".join(told)
    return book.outcome


def left_unwatched(book: Book, node: str, time_ms: int, tagged: Container[str]) -> dict[str, str]:
    """The carrying sow, with her due date, whose watch ends if her tag goes to another then.

    `tagged` get a tag in the same change. A fitting that is only being put right counts for none.
    """
    setting = book.setting
    for tag in tags.of_node(book.db, node, setting.now_ms):
        if (
            tag.end_ms is None
            and tag.sow not in tagged
            and time_ms - tag.start_ms > SAME_FITTING_MS
        ):
            events = herd.events_of(book.db, tag.sow)
            stage = stage_at(events, setting.gestation_days, setting.now_ms)
            if stage.due_ms and stage.expecting_ms <= setting.now_ms < stage.due_ms + RETURNS_MS:
                return {tag.sow: day_words(stage.due_ms, setting.zone)}
    return {}


def take_tags_off(
    db: Database,
    settings: Settings,
    sows: Sequence[str],
    at: str,
    now_ms: int,
    *,
    confirm: bool = False,
    group: bool = False,
) -> Outcome:
    """A sow who is watched for farrowing is passed over, unless she alone is named."""
    time_ms = _moment_ms(settings, at, now_ms)[0]
    with open_book(db, settings, now_ms, confirm or (len(sows) == 1 and not group)) as book:
        chosen = {sow.name: sow for sow in (herd.get_sow(db, name) for name in sows)}
        worn = [tag for name in chosen for tag in tags.of_sow(db, name) if tag.covers(time_ms)]
        if not worn:
            raise ByreError(f"no tag was on {', '.join(sows)} at {iso(time_ms, settings.zone)}")
        done, unwatched = [], []
        for tag in worn:
            status = sow_status(db, settings, chosen[tag.sow], now_ms)
            watched = tag.end_ms is None and status.outlook != "not_expecting"
            due = f", due {day_words(status.due_ms, settings.zone)}" if status.due_ms else ""
            doubt = f"She is watched for farrowing{due}. This would end her watch."
            if book.passes(tag.sow, [doubt] * watched):
                tags.fit(db, tag.node, None, time_ms)
                done.append(tag.sow)
                unwatched += [tag.sow] * watched
        if not done:
            raise Unconfirmed(book.outcome.held)
        if unwatched:
            book.outcome.remarks.append(f"No longer watched for farrowing: {sow_words(unwatched)}.")
        book.outcome.message = f"Took the tag{'s' * (len(done) > 1)} off {sow_words(done)}."
    return book.outcome


def _moment_ms(settings: Settings, at: str, now_ms: int) -> tuple[int, bool]:
    """Today's date alone is now: until a moment ago, the tag may have been on another sow."""
    time_ms, date_only = entry_time(settings, at, now_ms)
    days = (to_local(ms, settings.zone).date() for ms in (time_ms, now_ms))
    if date_only and len(set(days)) == 1:
        return now_ms // SECOND_MS * SECOND_MS, False
    return time_ms, date_only


def _fitting_ms(db: Database, settings: Settings, node: nodes.Node, at: str, now_ms: int) -> int:
    """An earlier date alone is its noon, or when the tag came off another sow later that day."""
    time_ms, date_only = _moment_ms(settings, at, now_ms)
    if not date_only:
        return time_ms
    ends_ms = [
        tag.end_ms
        for tag in tags.of_node(db, node.id, time_ms)
        if tag.end_ms and tag.start_ms < time_ms - SAME_FITTING_MS
    ]
    return max([time_ms, *(ms for ms in ends_ms if ms < time_ms + DAY_MS // 2)])


def _last_fitting_ms(db: Database, node: nodes.Node) -> int:
    if not (fitted := tags.of_node(db, node.id)):
        raise ByreError(f"tag {node.label} has been on no sow")
    return fitted[-1].start_ms


def _cautions(
    db: Database, settings: Settings, node: nodes.Node, sow: str, stage: Stage, now_ms: int
) -> list[str]:
    warnings = []
    heat_until_ms = stage.heat_ms[1] if stage.heat_ms else 0
    if heat_until_ms <= now_ms < min(stage.expecting_ms, stage.end_ms):
        day = to_local(stage.expecting_ms, settings.zone).date()
        warnings.append(f"By the herd book, {sow} is not watched for farrowing before {day}.")
    if node.heard_ms is None:
        warnings.append(f"Tag {node.label} has never been heard; check that it is switched on.")
    elif now_ms - node.heard_ms > HOUR_MS:
        silence = spoken_duration(now_ms - node.heard_ms)
        warnings.append(f"Tag {node.label} was last heard {silence} ago; shake it, and check it.")

    needed_days: float = USUAL_STAY_DAYS
    if heat_until_ms > now_ms:
        needed_days = (heat_until_ms - now_ms) / DAY_MS
    elif stage.due_ms:
        needed_days = (stage.due_ms - now_ms) / DAY_MS + LATE_DAYS
    battery = battery_of(db, node, settings, now_ms)
    if battery:
        days_left = battery.days_left or FULL_CHARGE_DAYS * battery.percent / 100
        if days_left < needed_days:
            warnings.append(
                f"Tag {node.label}'s battery has about {days_left:.0f} days left, "
                f"and {sow} needs it for {needed_days:.0f}; charge it first."
            )
    return warnings


def _fit(db: Database, node: nodes.Node, sow: str, time_ms: int, now_ms: int) -> list[str]:
    """Returns what this does to other entries."""
    before = next((t for t in tags.of_node(db, node.id, time_ms) if t.covers(time_ms)), None)
    warnings = []
    if before and before.sow != sow:
        warnings.append(f"Tag {node.label} was on {before.sow}; see that she has another.")
    # The tag's next fitting, and hers.
    nexts = [
        next((tag for tag in fitted if tag.start_ms > time_ms), None)
        for fitted in (tags.of_node(db, node.id, time_ms), tags.of_sow(db, sow))
    ]
    displaced = [before] if before else []
    if not before or before.sow != sow:
        tags.fit(db, node.id, sow, time_ms)
        for old in filter(None, dict.fromkeys(nexts)):
            if (old.node, old.sow) == (node.id, sow):
                # Entering an earlier start moves her fitting; it does not fit the tag twice.
                if tags.wearer(db, node.id, old.start_ms - 1):
                    tags.undo_fitting(db, old.node, old.start_ms)
            elif old.start_ms - time_ms <= SAME_FITTING_MS:
                tags.undo_fitting(db, old.node, old.start_ms)
                displaced += [old] * (old.node == node.id)
                warnings.append(
                    f"This corrects the entry of {node_name(db, old.node)} on {old.sow}."
                )
    # Taking the tag off the wrong sow was part of putting it right, and says nothing of this one.
    last_ms, last_sow = tags.entries_of_node(db, node.id, 0)[-1]
    ends_ms = [tag.end_ms for tag in displaced]
    if last_sow is None and last_ms in ends_ms and now_ms - last_ms < MUDDLE_MS:
        tags.undo_fitting(db, node.id, last_ms)
    return warnings
