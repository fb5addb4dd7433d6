"""What keeps failing in this process. It is held in memory, since the store may be the cause."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from byre.errors import ByreError
from byre.store.database import Database
from byre.times import MINUTE_MS

log = logging.getLogger(__name__)

# Our choice: a subject that fails on every look must not take the others' time.
RETRY_MS = MINUTE_MS

# Storing what a "node" sends, judging its "sensor", a "job" that alarms need, an "extra" one.
Type = Literal["sow", "flap", "node", "sensor", "job", "extra"]


class Part(NamedTuple):
    type: Type
    name: str


@dataclass(frozen=True)
class Failure:
    error: Exception
    first_ms: int
    last_ms: int


_FAILING: WeakKeyDictionary[Database, dict[Part, Failure]] = WeakKeyDictionary()


def run_alone(db: Database, type: Type, name: str, now_ms: int, work: Callable[[], object]) -> bool:
    """Do one subject's work, so that its failure costs no other. Returns whether it was done.

    Call it outside a transaction, and again until it works: a failure that lasts becomes an alarm.
    """
    part = Part(type, name)
    known = _FAILING.setdefault(db, {}).get(part)
    if known and 0 <= now_ms - known.last_ms < RETRY_MS:
        return False
    try:
        work()
    except Exception as error:
        note_failure(db, part, error, now_ms)
        return False
    note_success(db, part)
    return True


def note_failure(db: Database, part: Part, error: Exception, now_ms: int) -> None:
    """A fault that a user can mend is logged as one line; a bug keeps its traceback. Both once."""
    failures = _FAILING.setdefault(db, {})
    known = failures.get(part)
    if known is None or repr(known.error) != repr(error):
        name = part.name if part.type in ("job", "extra") else " ".join(part)
        is_bug = not isinstance(error, ByreError | OSError)
        log.error("%s: %s. Trying again.", name, error, exc_info=error if is_bug else None)
    first_ms = min(known.first_ms, now_ms) if known else now_ms
    failures[part] = Failure(error.with_traceback(None), first_ms, now_ms)


def note_success(db: Database, part: Part) -> None:
    _FAILING.get(db, {}).pop(part, None)


def failing(db: Database) -> dict[Part, Failure]:
    return _FAILING.get(db, {}).copy()
