"""The method of Andreas Hübner's talk "Catflap" (Munich Datageeks, 2015), slides 16 and 17."""

from dataclasses import dataclass

from byre.flap.decoder import DIRECTIONS, Direction
from byre.flap.runs import NONE, Runs, length_ms


@dataclass(frozen=True)
class Anatomy:
    """A pattern, split at its longest zero segment. Without one it is all head."""

    head: Runs
    longest_zero_ms: int
    tail: Runs

    @property
    def lengths_ms(self) -> tuple[int, int, int]:
        """The talk's features: the lengths of the pattern, its tail and its longest zero."""
        tail_ms = length_ms(self.tail)
        return length_ms(self.head) + self.longest_zero_ms + tail_ms, tail_ms, self.longest_zero_ms

    @property
    def criteria(self) -> tuple[Direction | None, ...]:
        """The head's last direction, its first, and the one with more segments."""
        seen = [DIRECTIONS[state] for state, _ in self.head if state in DIRECTIONS]
        if not seen:
            return None, None, None
        return seen[-1], seen[0], _majority(tuple(seen))

    @property
    def direction(self) -> Direction | None:
        """The talk does not say how to join the criteria; here they vote."""
        return _majority(self.criteria) if self.longest_zero_ms else None


def anatomy(runs: Runs) -> Anatomy:
    zeros = [index for index, (state, _) in enumerate(runs[:-1]) if state == NONE]
    if not zeros:
        return Anatomy(runs, 0, ())
    longest = max(zeros, key=lambda index: runs[index][1])
    return Anatomy(runs[:longest], runs[longest][1], runs[longest + 1 :])


def _majority(votes: tuple[Direction | None, ...]) -> Direction | None:
    lead = votes.count("out") - votes.count("in")
    return "out" if lead > 0 else "in" if lead < 0 else None
