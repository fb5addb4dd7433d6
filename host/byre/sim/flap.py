"""A cat flap as a damped pendulum with two reeds, and the things that cats and wind do to it.

Angles are degrees, positive outwards. The ranges are our choice, around the one real trace.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from random import Random

from byre.flap.decoder import Direction
from byre.flap.runs import NONE, Runs
from byre_shared.observer import IN_REED, OUT_REED, READING_MS

TICK_S = READING_MS / 1000
SUBSTEPS = 4


@dataclass(frozen=True)
class Flap:
    period_s: float
    damping: float  # as a share of critical damping
    catch_deg: float  # the closing magnet stops a swing smaller than this
    out_reed_deg: tuple[float, float]  # the reed is closed between these angles
    in_reed_deg: tuple[float, float]
    drop_out: float  # the chance that a closed reed reads as open


@dataclass(frozen=True)
class Trace:
    runs: Runs
    passages: tuple[Direction, ...]


def random_flap(rng: Random) -> Flap:
    near, width = rng.uniform(1.5, 4.5), rng.uniform(5, 15)

    def reed() -> tuple[float, float]:
        start = near * rng.uniform(0.75, 1.25)
        return start, start + width * rng.uniform(0.7, 1.3)

    return Flap(
        period_s=rng.uniform(0.56, 1.0),
        damping=rng.uniform(0.06, 0.3),
        catch_deg=rng.uniform(2, 9),
        out_reed_deg=reed(),
        in_reed_deg=reed(),
        drop_out=rng.choice((0, 0.003, 0.01, 0.03)),
    )


class Scene:
    """The flap's angle at every reading, as one thing after another is done to it."""

    def __init__(self, flap: Flap, rng: Random, direction: Direction) -> None:
        self.flap, self.rng, self.direction = flap, rng, direction
        self.angles = [0.0]
        self.passages: list[Direction] = []

    @property
    def reed_deg(self) -> tuple[float, float]:
        return self.flap.out_reed_deg if self.direction == "out" else self.flap.in_reed_deg

    def move(self, angle: float, seconds: float) -> None:
        """A cat takes the flap to this angle, on the side that it is heading for."""
        start, end = self.angles[-1], angle if self.direction == "out" else -angle
        steps = max(1, round(seconds / TICK_S))
        ease = self.rng.uniform(0.8, 1.5)
        self.angles += [start + (end - start) * (n / steps) ** ease for n in range(1, steps + 1)]

    def hold(self, seconds: float, wobble_deg: float) -> None:
        level, pace = self.angles[-1], self.rng.uniform(2, 9) * TICK_S
        self.angles += [
            level + wobble_deg * math.sin(pace * n) for n in range(int(seconds / TICK_S))
        ]

    def swing(self, seconds: float, lean_deg: Callable[[float], float] = lambda _: 0) -> None:
        """The flap is left to itself, or to a wind that would hold it at `lean_deg`."""
        omega, step_s = math.tau / self.flap.period_s, TICK_S / SUBSTEPS
        angle, speed = math.radians(self.angles[-1]), 0.0
        caught_speed = omega * math.radians(self.flap.catch_deg)
        for tick in range(int(seconds / TICK_S)):
            lean = math.radians(lean_deg(tick * TICK_S))
            for _ in range(SUBSTEPS if angle or lean else 0):
                pull = omega**2 * (lean - math.sin(angle)) - 2 * self.flap.damping * omega * speed
                speed += pull * step_s
                before, angle = angle, angle + speed * step_s
                if not lean and before * angle <= 0 and abs(speed) < caught_speed:
                    angle = speed = 0.0
            self.angles.append(math.degrees(angle))

    def nose(self, seconds: float) -> None:
        """Push the flap ajar, within the reed's range, and stay there."""
        near, far = self.reed_deg
        self.move(near + (far - near) * self.rng.uniform(0.2, 0.85), self.rng.uniform(0.15, 0.7))
        self.hold(seconds, (far - near) * self.rng.uniform(0, 0.14))

    def open_wide(self, push_s: float, hold_s: float) -> None:
        self.move(self.rng.uniform(40, 88), push_s)
        self.hold(hold_s, self.rng.uniform(0, 5))
        self.passages.append(self.direction)

    def walk_through(self) -> None:
        self.open_wide(self.rng.uniform(0.25, 1.1), self.rng.uniform(0.5, 4))

    def paw(self) -> None:
        near, far = self.reed_deg
        self.move(self.rng.uniform(near * 1.2, far * 1.6), self.rng.uniform(0.06, 0.25))
        self.hold(self.rng.choice((0, self.rng.uniform(0, 0.12))), 0)

    def runs(self) -> Runs:
        (out_near, out_far), (in_near, in_far) = self.flap.out_reed_deg, self.flap.in_reed_deg
        states = [
            OUT_REED if out_near <= a <= out_far else IN_REED if in_near <= -a <= in_far else NONE
            for a in self.angles
        ]
        states = [
            state if state and self.rng.random() >= self.flap.drop_out else NONE for state in states
        ]
        runs = [(state, len(list(ticks)) * READING_MS) for state, ticks in groupby(states)]
        return tuple(runs[runs[0][0] == NONE : len(runs) - (runs[-1][0] == NONE)])


def _plain(scene: Scene, rng: Random) -> None:
    scene.walk_through()


def _dash(scene: Scene, rng: Random) -> None:
    scene.open_wide(rng.uniform(0.1, 0.3), rng.uniform(0.25, 0.7))


def _sniff_first(scene: Scene, rng: Random) -> None:
    scene.nose(rng.uniform(0.4, 6))
    scene.walk_through()


def _long_hesitation(scene: Scene, rng: Random) -> None:
    for _ in range(rng.choice((1, 1, 2, 3))):
        scene.nose(rng.uniform(0.4, 5))
        scene.swing(rng.uniform(1, 9))
    if rng.random() < 0.3:
        scene.nose(rng.uniform(0.3, 3))
    scene.walk_through()


def _slow_tail(scene: Scene, rng: Random) -> None:
    scene.walk_through()
    scene.move(rng.uniform(4, 32), rng.uniform(0.5, 2.5))


def _two_in_a_row(scene: Scene, rng: Random) -> None:
    scene.walk_through()
    scene.swing(rng.uniform(1.5, 9))
    scene.direction = rng.choice(("in", "out"))
    scene.walk_through()


def _following(scene: Scene, rng: Random) -> None:
    """A second cat catches the flap while it still swings."""
    scene.walk_through()
    scene.swing(rng.uniform(0.4, 1.5))
    scene.walk_through()


def _paw_first(scene: Scene, rng: Random) -> None:
    for _ in range(rng.randint(1, 5)):
        scene.paw()
        scene.swing(rng.uniform(0.5, 3))
    scene.walk_through()


def _peek(scene: Scene, rng: Random) -> None:
    scene.nose(rng.uniform(0.3, 6))


def _repeated_peek(scene: Scene, rng: Random) -> None:
    for _ in range(rng.randint(2, 5)):
        scene.nose(rng.uniform(0.3, 5))
        if rng.random() < 0.2:
            scene.move(0, rng.uniform(0.2, 0.8))
        scene.swing(rng.uniform(0.7, 8))


def _pawing(scene: Scene, rng: Random) -> None:
    for _ in range(rng.randint(3, 15)):
        scene.paw()
        scene.swing(rng.uniform(0.25, 2.5))


def _wind(scene: Scene, rng: Random) -> None:
    """Gusts that come and go. They reach the reeds, and now and then a little beyond."""
    near, far = scene.reed_deg
    seconds = rng.uniform(5, 30)
    gusts = [(rng.uniform(0.6, 4.5), rng.uniform(0, math.tau)) for _ in range(rng.randint(1, 4))]
    peak_deg: float = rng.uniform(1.8 * near, max(far, 2.2 * near)) / len(gusts) ** 0.75
    steady_deg = rng.uniform(-0.5, 0.5) * near

    def lean_deg(time_s: float) -> float:
        rise = min(1, time_s + TICK_S, seconds - time_s)
        return rise * (steady_deg + peak_deg * sum(math.sin(w * time_s + at) for w, at in gusts))

    scene.swing(seconds, lean_deg)


Script = Callable[[Scene, Random], None]
KINDS: dict[str, Script] = {
    "plain": _plain,
    "dash": _dash,
    "sniff-first": _sniff_first,
    "long-hesitation": _long_hesitation,
    "slow-tail": _slow_tail,
    "two-in-a-row": _two_in_a_row,
    "following": _following,
    "paw-first": _paw_first,
    "peek": _peek,
    "repeated-peek": _repeated_peek,
    "pawing": _pawing,
    "wind": _wind,
}


def simulate(
    kind: str | Script, rng: Random, flap: Flap | None = None, direction: Direction | None = None
) -> Trace:
    """One pattern of a kind in KINDS, or by a script. What is not given is drawn at random."""
    script = KINDS[kind] if isinstance(kind, str) else kind
    while True:
        scene = Scene(flap or random_flap(rng), rng, direction or rng.choice(("in", "out")))
        script(scene, rng)
        scene.swing(8)
        # A light wind or paw may reach no reed.
        if runs := scene.runs():
            return Trace(runs, tuple(scene.passages))
