"""A cat's habits as plain data. Lists by hour have 24 entries, local time; None means unknown."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from byre.flap.comparisons import SEASONS, Comparison, compare, is_weekend, season_of
from byre.flap.diary import Diary
from byre.flap.drift import find_drift
from byre.flap.outings import Outside
from byre.records import Flags, Floats
from byre.times import MINUTE_MS, iso

TEMPERATURE_STEP = 5


@dataclass(frozen=True)
class Period:
    """Averages over some of the whole days. The pace is that of part days too."""

    name: str
    days: int
    passages_per_day: float | None
    hours_outside_per_day: float | None
    hesitation_s: float | None  # from first touch to open
    open_s: float | None  # the time that the flap stayed open: longer is slower
    per_day_by_hour: list[float | None]


@dataclass(frozen=True)
class Day:
    date: str
    passages: int
    expected: float | None
    hours_outside: float | None
    whole: bool  # watched from end to end


@dataclass(frozen=True)
class Habits:
    passages: int
    by_hour: list[int]
    out_by_hour: list[int]
    in_by_hour: list[int]
    first: str
    last: str
    days_with_data: int
    days_unknown: int
    overall: Period
    weekdays: Period
    weekends: Period
    seasons: list[Period]
    months: list[Period]
    temperatures: list[Period]
    outings: int | None
    median_outing_minutes: float | None
    share_outside_by_hour: list[float | None]
    hesitation_s_by_hour: list[float | None]
    open_s_by_hour: list[float | None]
    comparisons: list[Comparison]
    drift_alarms: list[dict[str, str]]
    daily: list[Day]  # only days with data


def describe_habits(
    diary: Diary,
    now_ms: int,
    outside: Outside | None,
    temperatures: Mapping[date, float] | None = None,
) -> Habits:
    """Of a diary with at least one passage. Several cats counted together have no `outside`."""
    log, counts, is_whole = diary.log, diary.counts, diary.is_whole
    outings = outside.outings if outside else ()
    hours_outside = diary.hours_outside(outside or Outside((), ()))
    daily_outside = hours_outside.sum(axis=1)
    temperature = np.array([(temperatures or {}).get(day, np.nan) for day in diary.days])
    whole = diary.whole_days()
    drift, expected = find_drift(whole, now_ms), np.full(len(counts), np.nan)
    expected[is_whole] = drift.expected

    def period(name: str, days: Flags) -> Period:
        count = int((days & is_whole).sum())
        by_hour = counts[days & is_whole].sum(axis=0) / (count or np.nan)
        return Period(
            name,
            count,
            _figure(by_hour.sum()),
            _mean(daily_outside[days & is_whole]),
            _mean(log.hesitation_s[days[diary.day]]),
            _mean(log.open_s[days[diary.day]]),
            list(map(_figure, by_hour)),
        )

    weekend, season = is_weekend(diary), season_of(diary)
    month = np.array([day.isoformat()[:7] for day in diary.days])
    band = np.floor(temperature / TEMPERATURE_STEP) * TEMPERATURE_STEP + 0.0
    return Habits(
        passages=len(log.time_ms),
        by_hour=np.bincount(diary.hour, minlength=24).tolist(),
        out_by_hour=np.bincount(diary.hour[log.is_out], minlength=24).tolist(),
        in_by_hour=np.bincount(diary.hour[~log.is_out], minlength=24).tolist(),
        first=iso(int(log.time_ms[0]), diary.zone),
        last=iso(int(log.time_ms[-1]), diary.zone),
        days_with_data=len(diary.days),
        days_unknown=int(np.ptp(diary.ordinals)) + 1 - len(diary.days),
        overall=period("All days", weekend | ~weekend),
        weekdays=period("Weekdays", ~weekend),
        weekends=period("Weekends", weekend),
        seasons=[period(SEASONS[index], season == index) for index in np.unique(season)],
        months=[period(str(name), month == name) for name in np.unique(month)],
        temperatures=[
            period(f"{low:g} to {low + TEMPERATURE_STEP:g}°", band == low)
            for low in np.unique(band[~np.isnan(band)])
        ],
        outings=len(outings) if outside else None,
        median_outing_minutes=(
            _figure(float(np.median(np.diff(outings))) / MINUTE_MS) if outings else None
        ),
        share_outside_by_hour=[_mean(hour) for hour in hours_outside[is_whole].T],
        hesitation_s_by_hour=[_mean(log.hesitation_s[diary.hour == hour]) for hour in range(24)],
        open_s_by_hour=[_mean(log.open_s[diary.hour == hour]) for hour in range(24)],
        comparisons=compare(
            whole,
            daily_outside[is_whole] if outings else None,
            temperature[is_whole] if temperatures else None,
        ),
        drift_alarms=[
            {"time": iso(alarm.time_ms, diary.zone), "reason": alarm.reason}
            for alarm in drift.alarms
        ],
        daily=[
            Day(day.isoformat(), int(count), _figure(usual), _figure(hours), bool(all_day))
            for day, count, usual, hours, all_day in zip(
                diary.days, counts.sum(axis=1), expected, daily_outside, is_whole, strict=True
            )
        ],
    )


def _mean(values: Floats) -> float | None:
    """Not the median: a cat hesitates not at all or for seconds, and that would jump between."""
    known = values[~np.isnan(values)]
    return _figure(known.mean()) if len(known) else None


def _figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
