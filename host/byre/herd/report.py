"""The batch report: how a group's litters went, and how the alarms did on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from statistics import fmean
from typing import Any

from byre.errors import ByreError
from byre.herd.litter_records import LitterRecord, litter_records
from byre.herd.scores import farrowing_outcomes
from byre.settings.sections import Settings
from byre.sow.outcomes import Outcome, Score, score
from byre.store import herd
from byre.store.database import Database
from byre.times import HOUR_MS, day_start_ms, to_local

# Our choice: longer than one batch takes to farrow, and shorter than to its next time.
USUAL_DAYS = 28
FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2200, 1, 1)
COLUMNS = (
    *("sow", "farrowed", "parity", "born_alive", "stillborn", "fostered", "deaths", "weaned"),
    *("days_to_service", "alarm", "warning_h"),
)


@dataclass(frozen=True)
class Line:
    sow: herd.Sow
    litter: LitterRecord
    outcome: Outcome | None  # None: she was not watched

    @property
    def alarm(self) -> str:
        if not self.outcome:
            return "not watched"
        scored = score([self.outcome])
        return "on time" if scored.on_time else "early" if scored.early else "missed"

    @property
    def warning_h(self) -> float | None:
        """From the first alarm to the farrowing, if that has a time of day."""
        leads_ms = self.outcome.leads_ms if self.outcome and self.outcome.timed else []
        return round(leads_ms[0] / HOUR_MS, 1) if leads_ms else None

    def cells(self, zone: tzinfo) -> dict[str, Any]:
        litter, born = self.litter, self.litter.farrowed
        day = str(to_local(born.time_ms, zone).date())
        counts = (
            born.born_alive,
            born.stillborn,
            litter.fostered,
            litter.died,
            litter.piglets_weaned,
        )
        cells = self.sow.name, day, litter.parity, *counts, litter.days_to_service
        return dict(zip(COLUMNS, (*cells, self.alarm, self.warning_h), strict=True))


@dataclass(frozen=True)
class Figure:
    """Over the litters that have it: a count that was never entered is not a zero."""

    key: str
    title: str
    litters: int
    total: int | None
    mean: float | None
    share: float | None = None  # of all born or, for deaths, of all nursed


@dataclass(frozen=True)
class Report:
    first_day: date
    last_day: date
    lines: list[Line]  # in the order of farrowing
    earlier: date | None  # the last farrowing before these days

    @property
    def alarms(self) -> Score:
        return score([line.outcome for line in self.lines if line.outcome])

    @property
    def figures(self) -> list[Figure]:
        litters = [line.litter for line in self.lines]
        born = [(each.farrowed.stillborn, each.farrowed.born_alive) for each in litters]
        lost = [(each.died, each.nursed) for each in litters]
        return [
            _figure("born_alive", "Born alive", (alive for _, alive in born)),
            _figure(
                "stillborn",
                "Stillborn",
                (dead for dead, _ in born),
                _share(
                    (dead, dead + alive)
                    for dead, alive in born
                    if dead is not None and alive is not None
                ),
            ),
            _figure("deaths", "Died before weaning", (dead for dead, _ in lost), _share(lost)),
            _figure("weaned", "Weaned", (each.piglets_weaned for each in litters)),
            _figure(
                "suckling_days",
                "Days of suckling",
                (e.suckling_days for e in litters),
                summed=False,
            ),
            _figure(
                "days_to_service",
                "Days from weaning to service",
                (e.days_to_service for e in litters),
                summed=False,
            ),
        ]


def batch_report(
    db: Database,
    settings: Settings,
    now_ms: int,
    batch: str = "",
    room: str = "",
    first_day: date | None = None,
    last_day: date | None = None,
) -> Report:
    """Of the sows now in that batch or room, and by default of their last four weeks."""
    zone = settings.zone
    if any(day and not FIRST_DAY < day < LAST_DAY for day in (first_day, last_day)):
        raise ByreError("that date is too far from today; check its year")
    if first_day and last_day and first_day > last_day:
        raise ByreError(f"the report would start on {first_day}, after its end on {last_day}")
    herd.follow_zone(db, zone)
    sows = [
        sow
        for sow in herd.list_sows(db, departed=True)
        if batch in ("", sow.batch) and room in ("", sow.room)
    ]
    if not sows and (batch or room):
        raise ByreError("no sow is in that batch or room")
    farrowings = herd.all_events(db, "farrowed")
    times_ms = {sow: [event.time_ms for event in farrowings.get(sow.name, ())] for sow in sows}

    def latest_before(day: date) -> date | None:
        end_ms = day_start_ms(day, zone)
        latest_ms = max((ms for hers in times_ms.values() for ms in hers if ms < end_ms), default=0)
        return to_local(latest_ms, zone).date() if latest_ms else None

    today = to_local(now_ms, zone).date()
    last_day = (
        last_day
        or (max(today, first_day) if first_day else latest_before(today + timedelta(1)))
        or today
    )
    first_day = first_day or last_day - timedelta(USUAL_DAYS - 1)
    start_ms, end_ms = day_start_ms(first_day, zone), day_start_ms(last_day + timedelta(1), zone)
    lines = [
        Line(sow, litter, next(farrowing_outcomes(db, sow.name, [litter.farrowed], now_ms), None))
        for sow, hers in times_ms.items()
        if any(start_ms <= ms < end_ms for ms in hers)
        for litter in litter_records(herd.events_of(db, sow.name), zone)
        if start_ms <= litter.farrowed.time_ms < end_ms
    ]
    lines.sort(key=lambda line: line.litter.farrowed.time_ms)
    return Report(first_day, last_day, lines, latest_before(first_day))


def report_json(report: Report, zone: tzinfo) -> dict[str, Any]:
    return {
        "start": str(report.first_day),
        "end": str(report.last_day),
        "figures": {
            each.key: {key: getattr(each, key) for key in ("litters", "total", "mean", "share")}
            for each in report.figures
        },
        "alarms": vars(report.alarms),
        "litters": [line.cells(zone) for line in report.lines],
    }


def _figure(
    key: str,
    title: str,
    values: Iterable[int | None],
    share: float | None = None,
    *,
    summed: bool = True,
) -> Figure:
    known = [value for value in values if value is not None]
    total = sum(known) if known and summed else None
    return Figure(key, title, len(known), total, round(fmean(known), 2) if known else None, share)


def _share(pairs: Iterable[tuple[int | None, int | None]]) -> float | None:
    known = [(part, whole) for part, whole in pairs if part is not None and whole]
    return round(sum(a for a, _ in known) / sum(b for _, b in known), 4) if known else None
