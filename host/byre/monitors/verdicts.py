"""Turns stored patterns into passages: provisional once the flap rests, final when they close."""

from collections.abc import Sequence
from dataclasses import replace

from byre.flap.decoder import Reading, decode
from byre.flap.model import FlapModel, adapt, features_of
from byre.flap.passages import Passage
from byre.flap.runs import silence_ms, swapped
from byre.records import Pattern
from byre.settings.sections import Cat
from byre.store import flap_models, flaps, passages
from byre.store.database import Database
from byre.times import MINUTE_MS
from byre_shared.observer import QUIET_MS

# Our choice: longer than any flap stays beyond a reed in a free swing.
SETTLED_MS = 700
# Our choice: a node that falls silent in mid-pattern for this long will not finish it soon.
ABANDONED_MS = 5 * MINUTE_MS


def judge_patterns(db: Database, cat: Cat, flap: str, now_ms: int) -> None:
    if not any(_is_due(waiting, now_ms) for waiting in flaps.unjudged(db, flap)):
        return
    model = flap_models.load_model(db, flap)
    with db.transaction():
        for waiting in flaps.unjudged(db, flap):
            _judge(db, cat, waiting, model, now_ms)


def _is_due(waiting: flaps.Unjudged, now_ms: int) -> bool:
    if waiting.seen_ms is None or now_ms - waiting.seen_ms >= ABANDONED_MS:
        return True
    # For a while after the reeds open, the passing of time alone can bring the flap to rest.
    return now_ms - waiting.seen_ms <= QUIET_MS and silence_ms(waiting.pattern.runs) is not None


def _judge(
    db: Database, cat: Cat, waiting: flaps.Unjudged, model: FlapModel | None, now_ms: int
) -> None:
    flap, pattern, seen_ms = waiting
    unchanged_ms = 0 if seen_ms is None else now_ms - seen_ms
    is_final = pattern.closed or unchanged_ms >= ABANDONED_MS
    runs = swapped(pattern.runs) if flap in cat.swapped_reeds else pattern.runs
    decoded = decode(runs)
    readings = adapt(runs, decoded, model)
    if is_final:
        flaps.note_judged(db, flap, pattern.start_ms, features_of(runs, decoded))
    else:
        if seen_ms is None:
            flaps.note_seen(db, flap, pattern.start_ms, now_ms)
        silent_ms = silence_ms(runs)
        at_rest = silent_ms is not None and silent_ms + unchanged_ms >= SETTLED_MS
        # A peek may yet become a passage, so it waits for the pattern to close.
        readings = tuple(r for r in readings if r.cause == "stuck" or (at_rest and r.is_passage))
    found = [_passage(flap, pattern, reading, is_final) for reading in readings]
    found = [passage for passage in found if not _prolongs_fault(db, passage, pattern)]
    _update(db, passages.of_pattern(db, flap, pattern.start_ms), found, is_final)


def _passage(flap: str, pattern: Pattern, reading: Reading, is_final: bool) -> Passage:
    return Passage(
        passages.NEW_ID,
        flap,
        pattern.start_ms,
        pattern.start_ms + reading.start_ms,
        pattern.start_ms + reading.end_ms,
        reading.verdict,
        reading.confidence,
        reading.side,
        reading.cause,
        reading.hesitation_ms,
        is_final,
    )


def _prolongs_fault(db: Database, passage: Passage, pattern: Pattern) -> bool:
    """A stuck reed that outlasts a pattern's bounds goes on in the next, and is still one fault."""
    if passage.decoded in ("in", "out") or passage.time_ms - pattern.start_ms > QUIET_MS:
        return False
    for fault in passages.stuck_since(db, passage.flap, pattern.start_ms - QUIET_MS):
        if fault.pattern_ms < pattern.start_ms:
            passages.save(db, replace(fault, end_ms=max(fault.end_ms, passage.end_ms)))
            return True
    return False


def _update(db: Database, stored: list[Passage], found: Sequence[Passage], is_final: bool) -> None:
    """What has been said of an open pattern stands until it closes, so it changes at most once."""
    for passage in found:
        old = next((old for old in stored if _overlap(old, passage)), None)
        if old is None:
            passages.record(db, "new", passage)
            continue
        stored.remove(old)
        passage = replace(passage, id=old.id, corrected=old.corrected)
        if not is_final:
            if passage.cause == old.cause == "stuck":
                passages.save(db, replace(old, end_ms=passage.end_ms))
        elif passage.verdict != old.verdict:
            passages.record(db, "corrected", passage, old.verdict)
        elif old.final:
            passages.save(db, passage)
        else:
            passages.record(db, "confirmed", passage)
    for old in stored if is_final else ():
        if not old.corrected:
            passages.record(db, "withdrawn", old, old.verdict)
        elif not old.final:
            passages.record(db, "confirmed", replace(old, final=True))


def _overlap(one: Passage, other: Passage) -> bool:
    return one.time_ms <= other.end_ms and other.time_ms <= one.end_ms
