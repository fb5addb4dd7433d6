"""Lossy compression: keep a system and its state at a few ticks, and let it run in between.

The three methods differ only in the ticks that they keep. Tick 0 is always among them.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.records import Floats, Indices
from byre.statespace.dynammo.filling import BLOCK_TICKS, MARGIN_TICKS, blocks, fill
from byre.statespace.dynammo.learning import System, learn
from byre.statespace.dynammo.scaling import find_scaling
from byre.statespace.threads import one_blas_thread

Stored = NDArray[np.float32]
BYTES = 4  # of each stored number
# Our choices. The search for the best ticks takes time as the square of a piece's length.
SIZES = (2, 4, 8, 16, 32)
PIECE_TICKS = 1500
TICKS_AT_ONCE = 32
HALVINGS = 14


@dataclass(frozen=True)
class Summary:
    """A tick is `offset + scale * F state`. The state is stored, or is G times the last."""

    length: int
    offset: Floats  # NaN for an empty channel
    scale: Floats
    F: Stored
    G: Stored
    ticks: Indices
    states: Stored

    @property
    def size(self) -> int:
        """In bytes."""
        return BYTES * (_overhead(*self.F.shape) + self.ticks.size + self.states.size)

    def decode(self) -> Floats:
        path = np.empty((self.length, len(self.G)))
        lengths, states = np.diff(self.ticks, append=self.length), self.states.astype(float)
        ticks = self.ticks
        while len(ticks):
            path[ticks] = states
            going = (lengths := lengths - 1) > 0
            ticks, lengths, states = ticks[going] + 1, lengths[going], states[going] @ self.G.T
        return np.asarray(self.offset + self.scale * (path @ self.F.T))


def _overhead(channels: int, states: int) -> int:
    return channels * (states + 4) + states**2


@dataclass(frozen=True)
class Coder:
    """A table, with a summary that keeps every tick. Errors are squared, in the table's units."""

    values: Floats
    whole: Summary

    def keep(self, ticks: Indices) -> Summary:
        return replace(self.whole, ticks=ticks, states=self.whole.states[ticks])

    def error(self, ticks: Indices) -> float:
        return float(np.nansum((self.keep(ticks).decode() - self.values) ** 2))

    def room(self, size: float) -> int:
        """How many states fit into that many bytes; at least one is always kept."""
        spare = size / BYTES - _overhead(*self.whole.F.shape)
        return int(np.clip(spare // (len(self.whole.G) + 1), 1, len(self.values)))

    @cached_property
    def _parts(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Observed deviations, 1 where they are, and transposed F and G."""
        deviations, whole = self.values - self.whole.offset, self.whole
        F = whole.F * whole.scale[:, None]
        return np.nan_to_num(deviations), 1.0 - np.isnan(deviations), F.T, whole.G.T.astype(float)

    @cached_property
    def _powers(self) -> Floats:
        G = self._parts[3]
        return np.array([np.linalg.matrix_power(G, n) for n in range(TICKS_AT_ONCE + 1)])

    def _errors(self, states: Floats, first: int) -> Floats:
        deviations, seen, F, _ = self._parts
        span = slice(first, first + len(states))
        misses = (states @ F - deviations[span]) * seen[span]
        return np.asarray(np.einsum("tc,tc->t", misses, misses))

    def reach(self, start: int, limit: float) -> int:
        """The first tick after `start` by which the error summed from there is over `limit`."""
        state, length = self.whole.states[start].astype(float), len(self.values)
        for first in range(start, length, TICKS_AT_ONCE):
            path = state @ self._powers
            totals = self._errors(path[:-1][: length - first], first).cumsum()
            if totals[-1] > limit:
                return max(first + int((totals > limit).argmax()), start + 1)
            state, limit = path[-1], limit - totals[-1]
        return length

    def costs(self, first: int, end: int) -> Floats:
        """[j, i] is the error from tick `first + i` up to `first + j`, decoding from the former."""
        length, states = end - first, self.whole.states[first:end].astype(float)
        costs, totals = np.full((length + 1, length), np.inf), np.zeros(length)
        for lag in range(length):
            totals = totals[: length - lag] + self._errors(states, first + lag)
            np.fill_diagonal(costs[lag + 1 :], totals)
            states = states[:-1] @ self._parts[3]
        return costs


def fixed_hop(coder: Coder, count: int) -> Indices:
    """Evenly spread; the hops differ by one at most."""
    return np.arange(count) * len(coder.values) // count


@one_blas_thread()
def threshold(coder: Coder, count: int) -> Indices:
    """A state whenever the error since the last passes a limit, the lowest that `count` allows."""

    def kept(limit: float) -> Iterator[int]:
        tick = 0
        for _ in range(count + 1):
            yield tick
            if (tick := coder.reach(tick, limit)) == len(coder.values):
                break

    best, high = [0], coder.error(np.zeros(1, np.intp)) + 1e-300
    low = high * 1e-15
    for _ in range(HALVINGS):
        if len(best) == count:
            break
        limit = low**0.5 * high**0.5
        if len(ticks := list(kept(limit))) > count:
            low = limit
        else:
            best, high = ticks, limit
    return np.array(best)


@one_blas_thread()
def optimal(coder: Coder, count: int) -> Indices:
    """The least error from at most `count` states.

    A long table is taken in pieces, each with as many states as the better simple method gave it.
    """
    length = len(coder.values)
    if length <= PIECE_TICKS:
        return _best_ticks(coder.costs(0, length), count)
    simple = min(fixed_hop(coder, count), threshold(coder, count), key=coder.error)
    edges, found, at = np.append(simple, length), [], 0
    while at < len(simple):
        # Shorter pieces for many states, since the search also goes with their number.
        last = int(np.searchsorted(edges, edges[at] + PIECE_TICKS // 3, "right")) - 1
        last = max(last, at + 1)
        first, end = edges[[at, last]].tolist()
        found.append(
            first + _best_ticks(coder.costs(first, end), last - at) if last > at + 1 else [first]
        )
        at = last
    return np.concatenate(found)


def _best_ticks(costs: Floats, count: int) -> Indices:
    """Dynamic programming: least[j] is the least error up to tick j with the states so far."""
    length = costs.shape[1]
    least, origins, totals = np.append(0, np.full(length, np.inf)), [], []
    for _ in range(count):
        sums = costs + least[:-1]
        origins.append(sums.argmin(axis=1))
        least = sums[np.arange(length + 1), origins[-1]]
        totals.append(least[-1])
    ticks = [length]
    for origin in origins[int(np.argmin(totals)) :: -1]:
        ticks.append(int(origin[ticks[-1]]))
    return np.array(ticks[:0:-1])


METHODS: dict[str, Callable[[Coder, int], Indices]] = {
    "hop": fixed_hop,
    "threshold": threshold,
    "optimal": optimal,
}


class Compressor:
    """Several tables, each to be kept in its own number of bytes."""

    def __init__(self, tables: list[Floats], sizes: list[float]) -> None:
        self._coders = list(map(best_coder, tables, sizes))
        self._rooms = list(map(Coder.room, self._coders, sizes))
        self._observed = sum(int((~np.isnan(table)).sum()) for table in tables)

    def summarise(self, method: str, share: float = 1) -> list[Summary]:
        """With that share of the states that there is room for."""
        return [
            coder.keep(METHODS[method](coder, int(np.clip(room * share, 1, len(coder.values)))))
            for coder, room in zip(self._coders, self._rooms, strict=True)
        ]

    def measure(self, summaries: list[Summary]) -> tuple[int, float]:
        """Their bytes, and their RMSE."""
        squares = sum(map(Coder.error, self._coders, (each.ticks for each in summaries)))
        return sum(each.size for each in summaries), (squares / self._observed) ** 0.5

    def curve(self, method: str, shares: Iterable[float]) -> list[tuple[int, float]]:
        return sorted({self.measure(self.summarise(method, share)) for share in shares})


@one_blas_thread()
def best_coder(values: Floats, size: float) -> Coder:
    """Of the system that leaves the least error in `size` bytes."""
    scaling = find_scaling(values)
    if not scaling.varies.any():
        raise ByreError("no column varies, so there is nothing to model; zip the file instead")
    scaled = scaling.apply(values)
    # Gaps are filled first: the smoother is far quicker without them, and they decode better.
    filled = fill(scaled).values
    sample = filled[_spread_rows(len(filled))]
    coders = []
    for states in SIZES:
        if states == SIZES[0] or BYTES * _overhead(values.shape[1], states) < size:
            system = learn(sample, sample, states)
            F = np.zeros((values.shape[1], system.dlm.states), np.float32)
            F[scaling.varies] = system.dlm.F
            whole = Summary(
                len(values),
                scaling.undo(system.offset[None])[0],
                scaling.spread,
                F,
                system.dlm.G.astype(np.float32),
                np.arange(len(values)),
                _states(system, filled).astype(np.float32),
            )
            coders.append(Coder(values, whole))
    return min(coders, key=lambda coder: coder.error(fixed_hop(coder, coder.room(size))))


def _spread_rows(length: int) -> Indices:
    """All rows of a short table, and a few long stretches from all over a long one."""
    starts = np.linspace(0, max(length - BLOCK_TICKS // 3, 0), 3).astype(np.intp)
    return np.unique((starts[:, None] + np.arange(BLOCK_TICKS // 3)).clip(max=length - 1))


def _states(system: System, filled: Floats) -> Floats:
    parts = []
    for block in blocks(filled):
        first = max(block[0] - MARGIN_TICKS, 0)
        parts.append(system.smooth(filled[first : block[-1] + MARGIN_TICKS]).mean[block - first])
    return np.vstack(parts)
