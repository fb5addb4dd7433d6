"""Keeps the site's clock across restarts, and shares it with the commands."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from byre import times
from byre.clock import HARMLESS_MS, ClockState, Reading, SiteClock, Trust, read_machine
from byre.store import documents
from byre.store.database import Database

DOCUMENT = "clock"
TRUSTED = "clock trusted"

_CLOCKS: WeakKeyDictionary[Database, SiteClock] = WeakKeyDictionary()


def keep_time(db: Database, read: Callable[[], Reading] = read_machine) -> SiteClock:
    """For the daemon, which then calls `save` every minute or so."""
    state = documents.load(db, DOCUMENT, ClockState)
    (heard_ms,) = db.execute("SELECT max(heard_ms) FROM nodes").fetchone()
    if state is None and heard_ms:
        # A site that has run without this record knows how late it has been.
        now = read()
        state = ClockState(heard_ms, now.steady_ms, begun_ms=heard_ms)
    _CLOCKS[db] = SiteClock(state, read)
    return _CLOCKS[db]


def follow(db: Database) -> str | None:
    """For a command: from now on `wall_clock_ms` is the time that the daemon goes by.

    Returns a warning if that is not the system's.
    """
    if state := documents.load(db, DOCUMENT, ClockState):
        _CLOCKS[db] = SiteClock(state)
    times.go_by(_CLOCKS[db].now_ms if state else None)
    return doubt(db) if state and abs(_CLOCKS[db].state().offset_ms) > HARMLESS_MS else None


def clock_of(db: Database) -> SiteClock | None:
    """None where time is handed in, as in a replay."""
    return _CLOCKS.get(db)


def trust(db: Database) -> Trust:
    return clock.state().trust if (clock := clock_of(db)) else Trust.UNPROVEN


def doubt(db: Database) -> str | None:
    return clock.state().doubt if (clock := clock_of(db)) else None


def save(db: Database) -> None:
    clock = _CLOCKS[db]
    with db.transaction():
        if trusted := documents.load(db, TRUSTED, ClockState):
            documents.remove(db, TRUSTED)
            # Unless the clock has been set again since, or the machine restarted.
            if clock.reads_on_from(trusted):
                clock.trust_system()
        documents.save(db, DOCUMENT, clock.state())


def trust_system(db: Database) -> None:
    """A person says that the system's clock is right. A running daemon follows at its next save."""
    state = ClockState(*read_machine()[:2])
    with db.transaction():
        documents.save(db, DOCUMENT, state)
        documents.save(db, TRUSTED, state)
    follow(db)
