"""Reed runs as contacts and the gaps between them, and the bounds on a pattern."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from byre.records import Pattern
from byre_shared.observer import IN_REED, OUT_REED

Runs = tuple[tuple[int, int], ...]

NONE = 0
BOTH = OUT_REED | IN_REED
# Our choice: no flap leaves a reed's range and comes back this quickly, so the contact bounced.
DROP_OUT_MS = 30
# Our choice: no cat holds a flap ajar for a minute, and one magnet cannot dwell at two reeds.
STUCK_MS = 60_000
BOTH_STUCK_MS = 2_000
# Our choice: a reed that bounces this often without a break is loose, however short the time.
CHATTERS = 120
# Our choice: several minutes of pawing. A longer pattern is kept in pieces of this size.
MOST_RUNS = 1024


class Contact(NamedTuple):
    """A stretch in which the magnet is at one reed, in ms from the pattern's start."""

    reed: int
    start_ms: int
    end_ms: int


def length_ms(runs: Runs) -> int:
    return sum(duration_ms for _, duration_ms in runs)


def silence_ms(runs: Runs) -> int | None:
    """How long no reed has been closed, or None while one is."""
    return runs[-1][1] if runs and runs[-1][0] == NONE else None


def closed_since_ms(runs: Runs) -> int | None:
    """When the reeds were last open, in a pattern that ends with one closed."""
    stretches = _stretches(list(_closed_runs(runs)))
    is_closed = stretches and stretches[-1].end_ms >= length_ms(runs) - DROP_OUT_MS
    return stretches[-1].start_ms if is_closed else None


def swapped(runs: Runs) -> Runs:
    other = {OUT_REED: IN_REED, IN_REED: OUT_REED}
    return tuple((other.get(state, state), duration_ms) for state, duration_ms in runs)


def pieces(pattern: Pattern) -> Iterator[Pattern]:
    """The pattern itself, or abutting parts of it with at most MOST_RUNS runs each."""
    start_ms = pattern.start_ms
    for first in range(0, len(pattern.runs), MOST_RUNS):
        runs = pattern.runs[first : first + MOST_RUNS]
        yield Pattern(start_ms, runs, pattern.closed or first + MOST_RUNS < len(pattern.runs))
        start_ms += length_ms(runs)


def contacts_of(runs: Runs) -> list[Contact]:
    """Drop-outs are bridged. A moment with both reeds closed is the magnet passing the centre."""
    return _bridged(run for run in _closed_runs(runs) if run.reed != BOTH)


def stuck_stretches(runs: Runs) -> list[Contact]:
    """Where the reeds stayed closed for longer than a cat can explain."""
    closed = list(_closed_runs(runs))
    stuck = []
    for stretch in _stretches(closed):
        if stretch.end_ms - stretch.start_ms < BOTH_STUCK_MS:
            continue
        within = [run for run in closed if stretch.start_ms <= run.start_ms < stretch.end_ms]
        time_at = [
            sum(r.end_ms - r.start_ms for r in within if r.reed == reed) for reed in range(4)
        ]
        is_long = stretch.end_ms - stretch.start_ms >= STUCK_MS or time_at[BOTH] >= BOTH_STUCK_MS
        if is_long or len(within) >= CHATTERS:
            stuck.append(stretch._replace(reed=time_at.index(max(time_at))))
    return stuck


def _stretches(closed: Iterable[Contact]) -> list[Contact]:
    """Where any reed at all was closed."""
    return _bridged(run._replace(reed=BOTH) for run in closed)


def _closed_runs(runs: Runs) -> Iterator[Contact]:
    start_ms = 0
    for state, duration_ms in runs:
        if state != NONE and duration_ms > 0:
            yield Contact(state, start_ms, start_ms + duration_ms)
        start_ms += duration_ms


def _bridged(runs: Iterable[Contact]) -> list[Contact]:
    joined: list[Contact] = []
    for run in runs:
        if (
            joined
            and joined[-1].reed == run.reed
            and run.start_ms - joined[-1].end_ms <= DROP_OUT_MS
        ):
            joined[-1] = joined[-1]._replace(end_ms=run.end_ms)
        else:
            joined.append(run)
    return joined
