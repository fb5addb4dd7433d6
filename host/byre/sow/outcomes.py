"""Score farrowing alarms against what really happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from byre.records import Alarm
from byre.times import DAY_MS, HOUR_MS

ON_TIME_MS = DAY_MS  # the usual convention: a first alarm counts if it is in the last 24 h


@dataclass(frozen=True)
class Outcome:
    """A farrowing, and the alarms of the time that she was watched for it."""

    onset_ms: int
    watched_from_ms: int
    alarms: Sequence[Alarm]
    timed: bool = True  # False if only the date is known, and onset_ms is its noon

    @property
    def leads_ms(self) -> list[int]:
        """From each farrowing alarm to the onset, first alarm first."""
        times_ms = sorted(alarm.time_ms for alarm in self.alarms if alarm.kind == "farrowing")
        return [self.onset_ms - time_ms for time_ms in times_ms]

    @property
    def doubt_ms(self) -> int:
        return 0 if self.timed else DAY_MS // 2


@dataclass(frozen=True)
class Score:
    """The last four rest on farrowings with a time of day, and are None without any."""

    farrowings: int
    on_time: int
    early: int
    missed: int  # no alarm before the first piglet
    false_per_100_days: float | None  # alarms over a day early, per 100 days of watching
    timed: int
    median_lead_h: float | None  # of the first alarms that were on time
    mean_error_h: float | None  # of every first alarm's expected time
    window_held: float | None  # the share of every first alarm's 80% windows
    close_lead_h: float | None  # the median, of the second stage

    def details(self) -> list[tuple[str, str]]:
        """Titles and figures for people, of what is known."""
        figures = (
            ("False alarms per 100 sow-days", self.false_per_100_days, "{:.1f}"),
            ("Farrowings with a time of day", self.timed, "{:,}"),
            ("Median warning", self.median_lead_h, "{:.1f} h"),
            ("Median warning of the second stage", self.close_lead_h, "{:.1f} h"),
            ("Mean error of the expected time", self.mean_error_h, "{:.1f} h"),
            ("Inside the 80% window", self.window_held, "{:.0%}"),
        )
        return [(title, form.format(value)) for title, value, form in figures if value is not None]


def score(outcomes: Sequence[Outcome]) -> Score:
    on_time = early = false = 0
    leads_h, errors_h, held, close_leads_h = [], [], [], []
    for outcome in outcomes:
        leads_ms, onset_ms = outcome.leads_ms, outcome.onset_ms
        too_early = sum(lead_ms > ON_TIME_MS + outcome.doubt_ms for lead_ms in leads_ms)
        in_time = not too_early and bool(leads_ms) and leads_ms[0] > -outcome.doubt_ms
        on_time, early, false = on_time + in_time, early + bool(too_early), false + too_early
        if not outcome.timed:
            continue
        if in_time:
            leads_h.append(leads_ms[0] / HOUR_MS)
        first = _first(outcome, "farrowing")
        if first and first.expected_ms and first.earliest_ms and first.latest_ms:
            errors_h.append(abs(first.expected_ms - onset_ms) / HOUR_MS)
            held.append(first.earliest_ms <= onset_ms <= first.latest_ms)
        if close := _first(outcome, "farrowing_close"):
            close_leads_h.append((onset_ms - close.time_ms) / HOUR_MS)

    days = sum(outcome.onset_ms - outcome.watched_from_ms for outcome in outcomes) / DAY_MS
    return Score(
        farrowings=len(outcomes),
        on_time=on_time,
        early=early,
        missed=len(outcomes) - on_time - early,
        false_per_100_days=100 * false / days if days else None,
        timed=sum(outcome.timed for outcome in outcomes),
        median_lead_h=median(leads_h) if leads_h else None,
        mean_error_h=fmean(errors_h) if errors_h else None,
        window_held=fmean(held) if held else None,
        close_lead_h=median(close_leads_h) if close_leads_h else None,
    )


def _first(outcome: Outcome, kind: str) -> Alarm | None:
    of_kind = (alarm for alarm in outcome.alarms if alarm.kind == kind)
    return min(of_kind, key=lambda alarm: alarm.time_ms, default=None)
