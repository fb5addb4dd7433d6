"""The questions that an owner asks of a diary, each with the chance that its answer is luck."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.flap.chance import chance_of_link, chance_of_rhythm
from byre.flap.diary import Diary
from byre.records import Flags, Floats, Indices

# Our choice: a dozen questions are asked at once, so the usual 5% would often flag one by luck.
MORE_THAN_CHANCE_BELOW = 0.01
# Named by their months, which hold in both hemispheres.
SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")
SLOT_HOURS = 3


@dataclass(frozen=True)
class Comparison:
    question: str
    p: float | None  # None: too few days to say
    more_than_chance: bool
    answer: str


def is_weekend(diary: Diary) -> Flags:
    return np.array([day.weekday() >= 5 for day in diary.days], bool)


def season_of(diary: Diary) -> Indices:
    return np.array([day.month % 12 // 3 for day in diary.days], np.intp)


def compare(diary: Diary, outside: Floats | None, temperature: Floats | None) -> list[Comparison]:
    """`outside` is hours, and `temperature` a mean or NaN, for each of the diary's days."""
    return [_answer(question, p) for question, p in _chances(diary, outside, temperature)]


def _chances(
    diary: Diary, outside: Floats | None, temperature: Floats | None
) -> Iterator[tuple[str, float | None]]:
    counts, slots = diary.counts.sum(axis=1, keepdims=True), _by_slot(diary.counts)
    timing = slots / np.where(counts > 0, counts, np.nan)
    week = (diary.ordinals - 1) // 7
    daily = {"the number of passages": counts, "the timing of passages": timing}
    if outside is not None:
        daily["the time outside"] = outside[:, None]
    yield "Does the cat keep a daily rhythm?", chance_of_rhythm(slots)

    durations = {"hesitation": diary.log.hesitation_s, "passage speed": diary.log.open_s}
    for name, seconds in durations.items():
        if not np.isnan(seconds).all():
            ranks = diary.table(_centred_ranks(seconds))
            yield f"Does {name} vary with the hour?", chance_of_rhythm(_by_slot(ranks))
            # Take out the hour's part, or a change of timing would pass for a change of pace.
            timed = diary.table(1.0 - np.isnan(seconds))
            usual = ranks.sum(axis=0) / np.maximum(timed.sum(axis=0), 1)
            daily[name] = (ranks - timed * usual).sum(axis=1, keepdims=True)

    weekend = is_weekend(diary)[:, None].astype(float)
    for name, values in daily.items():
        yield f"Does {name} differ at weekends?", chance_of_link(values, weekend, week)
    seasons = _weekly(np.eye(len(SEASONS))[season_of(diary)], week)
    for name, values in daily.items():
        p = chance_of_link(_weekly(values, week), seasons, np.zeros(len(seasons), np.int64))
        yield f"Does {name} change with the season?", p
    if temperature is not None:
        # Within a month, since the seasons bring much else besides warmth.
        month = np.array([day.year * 12 + day.month for day in diary.days], np.int64)
        for name, values in daily.items():
            p = chance_of_link(values, temperature[:, None], month)
            yield f"Does {name} follow the temperature?", p


def _answer(question: str, p: float | None) -> Comparison:
    if p is None:
        return Comparison(question, None, False, "Too few days to say.")
    is_real = p < MORE_THAN_CHANCE_BELOW
    answer = "Yes, by more than chance." if is_real else "No more than chance would give."
    return Comparison(question, round(p, 3), is_real, answer)


def _by_slot(by_hour: Floats) -> Floats:
    return np.asarray(by_hour.reshape(-1, 24 // SLOT_HOURS, SLOT_HOURS).sum(axis=2))


def _weekly(values: Floats, week: NDArray[np.int64]) -> Floats:
    """The mean of each week's known rows."""
    firsts = np.flatnonzero(np.diff(week, prepend=-1))
    known = np.add.reduceat(1.0 - np.isnan(values), firsts)
    return np.asarray(
        np.add.reduceat(np.nan_to_num(values), firsts) / np.where(known, known, np.nan)
    )


def _centred_ranks(values: Floats) -> Floats:
    """From -1 to 1, so that one very long wait counts no more than a long one. NaN gives 0."""
    known = np.sort(values[~np.isnan(values)])
    ranks = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), 0, ranks / len(known) - 1)
