"""A new flap's first run: what its reeds do now, and a push each way that tells which is which."""

from dataclasses import dataclass

import msgspec

from byre.errors import ByreError
from byre.flap.decoder import Direction, decode
from byre.flap.runs import length_ms, swapped
from byre.settings.file import CHANGING
from byre.settings.keys import change_settings
from byre.settings.sections import Cat
from byre.store import documents, flaps
from byre.store.database import Database
from byre.times import DAY_MS, MINUTE_MS
from byre_shared.observer import IN_REED, OUT_REED

# Our choice: time to walk back to the screen.
FRESH_MS = 2 * MINUTE_MS
# By then its owner has seen whether in and out are right.
NEW_MS = 2 * DAY_MS


@dataclass(frozen=True)
class Reed:
    name: Direction
    is_closed: bool
    closed_ms: int | None  # when it last was, in the latest pattern


class Trial(msgspec.Struct, frozen=True):
    outwards: Direction | None = None  # the reed, as wired, that a push outwards passed
    said_ms: int = 0
    is_done: bool = False


def reeds_now(db: Database, cat: Cat, flap: str) -> list[Reed]:
    pattern = flaps.pattern_before(db, flap)
    runs = pattern.runs if pattern else ()
    runs = swapped(runs) if flap in cat.swapped_reeds else runs
    state = runs[-1][0] if pattern and runs and not pattern.closed else 0

    def reed(name: Direction, bit: int) -> Reed:
        last = max((at for at, run in enumerate(runs) if run[0] & bit), default=None)
        if pattern is None or last is None:
            return Reed(name, False, None)
        return Reed(name, bool(state & bit), pattern.start_ms + length_ms(runs[: last + 1]))

    return [reed("out", OUT_REED), reed("in", IN_REED)]


def trial_of(db: Database, flap: str) -> Trial:
    return documents.load(db, f"flap trial {flap}", Trial) or Trial()


def untried_flap(db: Database, now_ms: int) -> str | None:
    """One that is new, and has not had its push each way."""
    for flap in flaps.flap_node_ids(db):
        first_ms = flaps.first_pattern_ms(db, flap) if flaps.pattern_before(db, flap) else now_ms
        if now_ms - first_ms < NEW_MS and not trial_of(db, flap).is_done:
            return flap
    return None


def start_again(db: Database, flap: str) -> None:
    documents.remove(db, f"flap trial {flap}")


def pushed_outwards(db: Database, flap: str, now_ms: int) -> None:
    side = _latest_push(db, flap, now_ms - FRESH_MS)
    documents.save(db, f"flap trial {flap}", Trial(side, now_ms))


def pushed_inwards(db: Database, cat: Cat, flap: str, now_ms: int) -> bool:
    """Sets the reeds the right way round. Returns whether they are wired the other way."""
    trial = trial_of(db, flap)
    if trial.outwards is None:
        raise ByreError("push the flap outwards first")
    if _latest_push(db, flap, max(trial.said_ms, now_ms - FRESH_MS)) == trial.outwards:
        start_again(db, flap)
        raise ByreError(
            "both pushes passed the same reed. If they did go opposite ways, the other reed never "
            "closes: check its wires, or move it nearer the magnet. Then start again"
        )
    is_swapped = trial.outwards == "in"
    if is_swapped != (flap in cat.swapped_reeds):
        ids = ",".join(sorted({*cat.swapped_reeds} ^ {flap}))
        with CHANGING:
            change_settings(db.home, {"cat.swapped_reeds": ids})
    documents.save(db, f"flap trial {flap}", Trial(trial.outwards, now_ms, is_done=True))
    return is_swapped


def _latest_push(db: Database, flap: str, since_ms: int) -> Direction:
    """Its direction as the reeds are wired."""
    pattern = flaps.pattern_before(db, flap)
    readings = decode(pattern.runs).readings if pattern else ()
    if not pattern or not readings or pattern.start_ms + readings[-1].start_ms < since_ms:
        raise ByreError(
            "no new push has been seen. If neither reed shows as closed while you open the flap "
            "slowly, check the wires, or move the magnet nearer"
        )
    if not (readings[-1].is_passage and readings[-1].side):
        raise ByreError(
            "a reed closed, but the flap did not seem to open past it. Hold it wide open for a "
            "second, then let it fall; if you did, move the reed nearer the flap's rest"
        )
    return readings[-1].side
