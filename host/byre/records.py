"""The records that pass between layers. Series are in time order; what is missing is absent."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from byre.kinds import AlarmKind

Floats = NDArray[np.float64]
Times = NDArray[np.int64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Labels = NDArray[np.str_]

UNKNOWN_LABEL = "unknown"

# One row per two minutes. The fields are defined in byre_shared.summary.
SUMMARY_DTYPE = np.dtype(
    [
        ("start_ms", "<i8"),
        ("count", "<i2"),
        ("moving", "<i2"),
        ("movement_mg", "<i4"),
        ("x_mg", "<i2"),
        ("y_mg", "<i2"),
        ("z_mg", "<i2"),
        ("length_dmg", "<i4"),
    ]
)
Summaries = NDArray[np.void]


@dataclass(frozen=True)
class Samples:
    """Acceleration at 4 Hz: `mg` is (n, 3). `labels` is (n,) text, empty where unlabelled."""

    time_ms: Times
    mg: NDArray[np.int16]
    labels: NDArray[np.str_] | None = None


@dataclass(frozen=True)
class Classified:
    """The activity in each window. The last of `names` is UNKNOWN_LABEL."""

    start_ms: Times
    window_ms: int
    names: Labels
    chances: Floats  # (windows, names); all 1 for a window with too few samples
    judged: Flags  # False with too few samples, or samples unlike any that the model has seen

    @property
    def label(self) -> Labels:
        return self.names[np.where(self.judged, self.chances.argmax(axis=1), -1)]

    @property
    def probability(self) -> Floats:
        return np.where(self.judged, self.chances.max(axis=1), 1)


@dataclass(frozen=True)
class Shares:
    """The share, 0 to 1, of each interval that an animal was active."""

    start_ms: Times
    active: Floats
    interval_ms: int


@dataclass(frozen=True)
class Gap:
    start_ms: int
    end_ms: int
    reason: str


@dataclass(frozen=True)
class Pattern:
    """What a flap's reeds did, as (state, duration_ms) runs, without the closing silence.

    A state is 0 (no reed), 1 (out reed), 2 (in reed) or 3 (both). While the pattern is open its
    last run is still growing, and may be the silence so far.
    """

    start_ms: int
    runs: tuple[tuple[int, int], ...]
    closed: bool = True


Verdict = Literal["in", "out", "peek", "fault", "unsure"]


@dataclass(frozen=True)
class Alarm:
    """A finding that needs a person. `time_ms` is when it could first be known."""

    kind: AlarmKind
    subject: str  # the sow, flap, node or link, as the kind's `about` says; empty for the host
    time_ms: int
    reason: str  # one plain sentence, with no clock time in it
    expected_ms: int | None = None
    earliest_ms: int | None = None  # earliest to latest is an 80% interval
    latest_ms: int | None = None
    ended_ms: int | None = None  # when it stopped applying, if it has


EventKind = Literal[
    "served",
    "due",
    "moved_in",
    "farrowed",
    "aborted",
    "piglets_died",
    "fostered_on",
    "fostered_off",
    "weaned",
    "died",
    "culled",
    "note",
]


@dataclass(frozen=True)
class SowEvent:
    """A line of the herd book. One with no time of day has a `day`, and counts as its noon."""

    kind: EventKind
    time_ms: int
    parity: int | None = None
    born_alive: int | None = None
    stillborn: int | None = None
    piglets: int | None = None  # weaned, dead or fostered
    note: str = ""
    day: date | None = None
    id: int | None = field(default=None, compare=False)  # once it is stored

    @property
    def timed(self) -> bool:
        return self.day is None


@dataclass(frozen=True)
class SowHistory:
    """All that a sow's monitors may see. She has summaries or shares, seldom both."""

    name: str
    events: tuple[SowEvent, ...]
    summaries: Summaries
    shares: Shares | None = None
    tagged_ms: tuple[int, ...] = ()  # when each tag was fitted


# Why data that does arrive says nothing of a sow.
Cause = Literal["sensor_stuck", "tag_off", "thin", "frozen"]


@dataclass(frozen=True)
class Forecast:
    """When a sow will farrow, as known at `time_ms`. Only `watching` carries figures."""

    time_ms: int
    state: Literal["learning", "watching", "no_data", "not_expecting"]
    chance_6h: float | None = None
    chance_12h: float | None = None
    chance_24h: float | None = None
    expected_ms: int | None = None
    earliest_ms: int | None = None
    latest_ms: int | None = None
    cause: Cause | None = None  # of `no_data`, unless it is plain silence
    sure: bool = True  # False on her first day, when the herd stands in for her own usual
    begun: bool = False  # her first piglet has probably come, and the chances count that in
