"""Wall time beside peers, with threads as users have them."""

import time
from collections.abc import Callable, Mapping

# A call, and how many ticks or samples it works through.
Entry = tuple[Callable[[], object], int]
SHORT_S = 0.02


def best_wall_s(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def _warm_s(call: Callable[[], object]) -> float:
    """A short call is repeated, since at first it mostly waits for what the last one evicted."""
    first_s = best_wall_s(call, 1)
    return min(first_s, best_wall_s(call, 4)) if first_s < SHORT_S else first_s


def race(name: str, ours: Entry, peers: Mapping[str, Entry], rounds: int = 3) -> float:
    """Print the ns a tick of byre and the fastest peer, and return their ratio."""
    entries = [ours, *peers.values()]
    # They take turns, so that a busy spell falls on all alike.
    taken = [[_warm_s(call) / size for call, size in entries] for _ in range(rounds)]
    own_s, *theirs = map(min, zip(*taken, strict=True))
    peer_s, peer = min(zip(theirs, peers, strict=True))
    print(
        f"  {name:54} {peer_s / own_s:6.1f}x  byre {own_s * 1e9:,.0f}, {peer} {peer_s * 1e9:,.0f}",
        flush=True,
    )
    return peer_s / own_s
