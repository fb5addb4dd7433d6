"""Simulated sows, with the truth about them, for the demo, the tests and the benchmarks."""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np

from byre.records import Samples, Shares, SowEvent, SowHistory, Summaries
from byre.sim.barn_bouts import THREE_FEEDS, Truth, draw_types
from byre.sim.barn_collar import draw_collar, expected_summaries, read_minutes
from byre.sow.activity_types import MEDIUM, TYPES
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, day_start_ms, to_local
from byre_shared.summary import SAMPLE_MS, WINDOW_MS

DUE_SD_DAYS = 1.5
QUARTER_MS = 15 * MINUTE_MS


class SimulatedSow:
    """One sow from `start_ms` to `end_ms`, in whole hours. All views show the same bouts."""

    def __init__(
        self,
        name: str,
        start_ms: int,
        end_ms: int,
        zone: tzinfo,
        seed: int,
        truth: Truth = Truth(),  # noqa: B008
        events: Sequence[SowEvent] = (),
        feeds: tuple[float, ...] = THREE_FEEDS,
    ) -> None:
        self.name, self.truth, self.events, self._seed = name, truth, tuple(events), seed
        self.start_ms, self.end_ms = start_ms - start_ms % HOUR_MS, end_ms + -end_ms % HOUR_MS
        random = np.random.default_rng(seed)
        time_ms = np.arange(self.start_ms, self.end_ms, MINUTE_MS)
        self.types = draw_types(time_ms, truth, feeds, zone, random)  # one a minute
        self._collar = draw_collar(self.types, time_ms > (truth.onset_ms or self.end_ms), random)

    def summaries(self, start_ms: int = 0, end_ms: int | None = None) -> Summaries:
        """The windows that start in the span. Quick, and close to those of her samples."""
        return expected_summaries(
            self._collar, self._steps(start_ms, end_ms, WINDOW_MS), self.start_ms
        )

    def samples(self, start_ms: int = 0, end_ms: int | None = None) -> Samples:
        """Her labelled 4 Hz samples. They do not depend on how the span is cut."""
        steps = self._steps(start_ms, end_ms, SAMPLE_MS)
        per_hour = HOUR_MS // SAMPLE_MS
        hours = [
            read_minutes(
                self._collar,
                slice(60 * hour, 60 * hour + 60),
                np.random.default_rng([self._seed, hour + 1]),
            )
            for hour in range(steps.start // per_hour, steps.stop // per_hour + 1)
        ]
        since_ms = np.arange(steps.start, steps.stop) * SAMPLE_MS
        mg = np.concatenate(hours)[steps.start % per_hour :][: len(steps)]
        labels = np.array(TYPES)[self.types[since_ms // MINUTE_MS]]
        return Samples(self.start_ms + since_ms, mg, labels)

    def shares(self) -> Shares:
        """The share of each quarter of an hour that she is up, as a camera would see it."""
        up = (self.types <= MEDIUM).reshape(-1, QUARTER_MS // MINUTE_MS).mean(axis=1)
        return Shares(np.arange(self.start_ms, self.end_ms, QUARTER_MS), up, QUARTER_MS)

    def history(self) -> SowHistory:
        return SowHistory(self.name, self.events, self.summaries(), None, (self.start_ms,))

    def _steps(self, start_ms: int, end_ms: int | None, step_ms: int) -> range:
        span = np.clip([start_ms, end_ms or self.end_ms], self.start_ms, self.end_ms)
        return range(*(-((self.start_ms - span) // step_ms)))


def farrowing_batch(
    count: int,
    move_in_ms: int,
    days: int,
    zone: tzinfo,
    seed: int,
    feeds: tuple[float, ...] = THREE_FEEDS,
) -> list[SimulatedSow]:
    """Sows moved in together, who farrow three to seven days later. Nobody records that."""
    random = np.random.default_rng([seed, move_in_ms])
    sows = []
    for number in range(count):
        onset_ms = move_in_ms + round(random.uniform(3, 7) * DAY_MS)
        due_day = to_local(onset_ms + round(random.normal(0, DUE_SD_DAYS) * DAY_MS), zone).date()
        due = SowEvent("due", day_start_ms(due_day, zone) + 12 * HOUR_MS)
        sows.append(
            SimulatedSow(
                f"sow{seed}-{number + 1}",
                move_in_ms,
                move_in_ms + days * DAY_MS,
                zone,
                int(random.integers(2**62)),
                Truth(onset_ms=onset_ms),
                (SowEvent("moved_in", move_in_ms), due),
                feeds,
            )
        )
    return sows


def served_batch(count: int, served_ms: int, zone: tzinfo, seed: int) -> list[SimulatedSow]:
    """Sows followed for four weeks from service. Every second one comes into heat again."""
    random = np.random.default_rng([seed, served_ms])
    sows = []
    for number in range(count):
        heat_ms = served_ms + round(random.triangular(18, 20.5, 24) * DAY_MS)
        heat = (heat_ms, heat_ms + round(random.uniform(1, 2) * DAY_MS))
        sows.append(
            SimulatedSow(
                f"sow{seed}-{number + 1}",
                served_ms,
                served_ms + 28 * DAY_MS,
                zone,
                int(random.integers(2**62)),
                Truth(heat_ms=None if number % 2 else heat),
                (SowEvent("served", served_ms),),
            )
        )
    return sows
