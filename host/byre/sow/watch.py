"""Everything that is found about one sow: a pure function of her history and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np

from byre.kinds import AlarmKind
from byre.records import Alarm, Cause, Flags, Floats, Forecast, SowEvent, SowHistory, Times
from byre.settings.sections import Herd
from byre.sow import farrowing, oestrus
from byre.sow.calendar import END_OF_TIME_MS, Stage, has_time_of_day, stages
from byre.sow.episodes import LONGEST_ALARM_MS, REARM_H, Signal, during, episodes
from byre.sow.farrowing import OVERDUE_AFTER_MS, OVERDUE_FOR_MS, SIGNS_LAST_H
from byre.sow.herd_model import HerdModel
from byre.sow.hours import USUAL_DAYS, Hours, data_span, hourly, restarts_ms
from byre.sow.low_activity import SPAN_H, low_signal
from byre.sow.onset import AFTER_H, BEFORE_H, Onsets, evidence, filter_onsets
from byre.sow.stillness import JUDGED_MS, believed
from byre.sow.usual import Usual, usual
from byre.times import DAY_MS, HOUR_MS

REASONS: dict[AlarmKind, str] = {
    "low_activity": "Over the last day she has got up far less than is usual for her.",
    "oestrus": "Her activity has changed on a day when heat is due. Check her with the boar.",
    "activity_change": "The mean length of her acceleration has moved away from its level.",
}

# With no data for this long there is no forecast: silence must not look like low risk.
NO_DATA_AFTER_MS = 3 * HOUR_MS
# A new tag may sit differently. Her alarms go on, but for a day no lower chance than this is shown.
SHOWN_WITH_NEW_TAG = 0.5
# An alarm that may yet be prolonged by data on its way is kept open for this long.
PATIENCE_MS = DAY_MS

# How far back each step reaches: the alarms, the signs of farrowing, the filter, her usual and
# her own scale. The last two go by whole days and leave today out.
ALARMS_MS = PATIENCE_MS + LONGEST_ALARM_MS + (REARM_H + 1) * HOUR_MS
SIGNS_MS = (SIGNS_LAST_H + SPAN_H) * HOUR_MS
FILTER_MS = (BEFORE_H + AFTER_H) * HOUR_MS
USUAL_MS = 2 * (USUAL_DAYS + 1) * DAY_MS + 2 * HOUR_MS

Spans = Sequence[tuple[int, int]]
ALWAYS: Spans = ((0, END_OF_TIME_MS),)


@dataclass(frozen=True)
class Findings:
    alarms: list[Alarm]
    forecast: Forecast


@dataclass(frozen=True)
class Explanation:
    """Hourly series for drawing why an alarm came, or did not. NaN is missing."""

    end_ms: Times
    restless: Floats
    usual: Floats
    signals: dict[AlarmKind, Signal]  # by kind of alarm, for the kinds that were armed


def history_start_ms(
    events: Sequence[SowEvent], model: HerdModel, herd: Herd, since_ms: int
) -> int:
    """From when `watch_sow` needs her data, to report on the time from `since_ms` on."""
    calendar = stages(events, herd.gestation_days or model.gestation_days)
    start_ms = _signs_from_ms(calendar, since_ms) - FILTER_MS - USUAL_MS - JUDGED_MS
    if herd.oestrus_method == "lecture":
        judged_ms = since_ms - ALARMS_MS
        stage = next(stage for stage in calendar if judged_ms < stage.end_ms)
        return min(start_ms, oestrus.lecture_start_ms(stage.start_ms, judged_ms) - JUDGED_MS)
    return start_ms


def watch_sow(
    history: SowHistory,
    model: HerdModel,
    herd: Herd,
    zone: tzinfo,
    now_ms: int,
    since_ms: int = 0,
    known: Spans = ALWAYS,
) -> Findings:
    """Her forecast, and her alarms that applied at `since_ms`, shortly before it, or later.

    Without `since_ms` that is the start of her data. Only signs of farrowing that people have
    heard of put `overdue` off: those inside `known`, and those whose alarm is still open.
    """
    watch = _watched(history, model, herd, zone, now_ms, since_ms, known)
    return Findings(sorted(watch.alarms, key=lambda alarm: alarm.time_ms), watch.forecast)


def explain(
    history: SowHistory, model: HerdModel, herd: Herd, zone: tzinfo, now_ms: int, since_ms: int = 0
) -> Explanation:
    """The series behind `watch_sow` with the same arguments, from `since_ms` on."""
    watch = _watched(history, model, herd, zone, now_ms, since_ms)
    shown = watch.hours.end_ms >= since_ms
    return Explanation(
        watch.hours.end_ms[shown],
        watch.hours.restless[shown],
        np.where(watch.usual.days > 0.5, watch.usual.restless, np.nan)[shown],
        {kind: replace(each, values=each.values[shown]) for kind, each in watch.signals.items()},
    )


def _signs_from_ms(calendar: list[Stage], since_ms: int) -> int:
    """From when signs of farrowing bear on the alarms that apply at `since_ms`."""
    overdue_ms = [stage.due_ms + OVERDUE_AFTER_MS for stage in calendar if stage.due_ms]
    running_ms = [ms for ms in overdue_ms if ms + OVERDUE_FOR_MS + PATIENCE_MS >= since_ms]
    return min([since_ms - ALARMS_MS, *running_ms]) - SIGNS_MS


def _watched(
    history: SowHistory,
    model: HerdModel,
    herd: Herd,
    zone: tzinfo,
    now_ms: int,
    since_ms: int,
    known: Spans = ALWAYS,
) -> "_Watch":
    first_ms, data_end_ms = data_span(history) or (now_ms, now_ms)
    since_ms = min(since_ms or first_ms, now_ms)
    # An hour is judged only when her data have reached its end.
    end = min(data_end_ms, now_ms) // HOUR_MS
    first_ms = max(first_ms, history_start_ms(history.events, model, herd, since_ms))
    history, cause = believed(history)
    hours = hourly(history, min(first_ms // HOUR_MS, end - 1), end)
    normal = usual(hours, model.rhythm, zone)
    watch = _Watch(history, model, herd, since_ms, now_ms, hours, normal, cause, known)

    calendar = stages(history.events, herd.gestation_days or model.gestation_days)
    signs_from_ms = _signs_from_ms(calendar, since_ms)
    for stage, following in zip(calendar, [*calendar[1:], calendar[0]], strict=True):
        # A litter with only a date may have come until midnight, so that evening's alarms stand.
        untimed = following.kind == "farrowed" and not has_time_of_day(stage.end_ms, zone)
        last_ms = stage.end_ms + untimed * DAY_MS // 2
        if stage.start_ms <= now_ms and last_ms >= since_ms - PATIENCE_MS:
            watch.watch_stage(stage, signs_from_ms, last_ms)
    return watch


@dataclass
class _Watch:
    """Gathers her findings, stage by stage."""

    history: SowHistory
    model: HerdModel
    herd: Herd
    since_ms: int
    now_ms: int
    hours: Hours
    usual: Usual
    cause: Cause | None
    known: Spans
    alarms: list[Alarm] = field(default_factory=list)
    signals: dict[AlarmKind, Signal] = field(default_factory=dict)
    forecast: Forecast = field(init=False)

    def watch_stage(self, stage: Stage, signs_from_ms: int, last_ms: int) -> None:
        """Stages come in order, so the forecast that remains is the present one's."""
        self.forecast = Forecast(self.now_ms, "not_expecting")
        if stage.gone:
            return
        hours = self.hours
        signs = np.zeros(len(hours.end_ms), np.bool_)
        if stage.expecting_ms <= min(self.now_ms, stage.end_ms):
            signs = self._watch_farrowing(stage, max(stage.expecting_ms, signs_from_ms), last_ms)

        lately = np.convolve(signs, np.ones(SIGNS_LAST_H))[: len(signs)] > 0
        if stage.kind == "farrowed":
            lately = hours.end_ms < stage.start_ms + SIGNS_MS
        present = during(hours, stage.start_ms, stage.end_ms)
        self._raise(stage, "low_activity", low_signal(hours, self.usual, lately, present))

        heat = during(hours, *(stage.heat_ms or (0, 0)))
        if self.herd.oestrus_method == "lecture":
            signal = oestrus.lecture_signal(hours, stage.start_ms, self.history.tagged_ms, present)
            armed_by: dict[AlarmKind, Flags] = {"oestrus": heat, "activity_change": ~heat}
            for kind, armed in armed_by.items():
                values = np.where(armed, signal.values, np.nan)
                self._raise(stage, kind, replace(signal, values=values))
        elif heat.any():
            self._raise(stage, "oestrus", oestrus.rhythm_signal(hours, self.usual, heat))

    def _watch_farrowing(self, stage: Stage, from_ms: int, last_ms: int) -> Flags:
        """Raise the farrowing alarms, set the forecast, and return the hours with signs."""
        hours, sow = self.hours, self.history.name
        armed = during(hours, from_ms, last_ms)
        start, end = np.searchsorted(hours.end_ms, [from_ms - FILTER_MS, last_ms]).tolist()
        end = max(end, 1)
        start = min(start, end - 1)
        rows = evidence(hours, self.usual)[start:end]
        onsets = filter_onsets(rows, hours.first + start, stage.due_ms, self.model)
        self.forecast = self._forecast(onsets)

        if self.herd.farrowing_method == "cusum":
            signal = farrowing.cusum_signal(hours, armed)
            alarms = farrowing.cusum_alarms(sow, hours, signal)
        else:
            signal = farrowing.onset_signal(hours, onsets, armed)
            alarms = farrowing.onset_alarms(sow, hours, onsets, signal)
        if stage.due_ms is not None:
            fresh = [(a.time_ms, END_OF_TIME_MS) for a in alarms if not self._is_over(a.ended_ms)]
            heard = np.any([during(hours, *span) for span in [*self.known, *fresh]], axis=0)
            signs_ms = hours.end_ms[signal.beyond & heard].tolist()
            overdue = farrowing.overdue_alarms(sow, stage.due_ms, signs_ms)
            alarms += [alarm for alarm in overdue if alarm.time_ms < stage.end_ms]
        self._keep(stage, "farrowing", signal, alarms)
        return signal.beyond

    def _forecast(self, onsets: Onsets) -> Forecast:
        hours, tagged_ms = self.hours, self.history.tagged_ms
        if self.cause:
            return Forecast(self.now_ms, "no_data", cause=self.cause)
        if not hours.coverage[hours.end_ms > self.now_ms - NO_DATA_AFTER_MS].any():
            just_begun = self._within(NO_DATA_AFTER_MS, [*tagged_ms, *restarts_ms(self.history)])
            return Forecast(self.now_ms, "learning" if just_begun else "no_data")
        if not hours.learnt[-1] or self._within(NO_DATA_AFTER_MS, restarts_ms(self.history)):
            return Forecast(self.now_ms, "learning")
        six, twelve, day = (round(float(onsets.chance_within(h)[-1]), 4) for h in (6, 12, 24))
        if self._within(DAY_MS, tagged_ms) and day < SHOWN_WITH_NEW_TAG:
            return Forecast(self.now_ms, "learning")
        window = onsets.window_ms(len(onsets.near) - 1)
        return Forecast(self.now_ms, "watching", six, twelve, day, *window)

    def _within(self, span_ms: int, times_ms: Sequence[int]) -> bool:
        return any(0 <= self.now_ms - time_ms <= span_ms for time_ms in times_ms)

    def _raise(self, stage: Stage, kind: AlarmKind, signal: Signal) -> None:
        alarms = [
            Alarm(kind, self.history.name, found.time_ms, REASONS[kind], ended_ms=found.until_ms)
            for found in episodes(self.hours, signal.beyond)
        ]
        self._keep(stage, kind, signal, alarms)

    def _keep(self, stage: Stage, kind: AlarmKind, signal: Signal, alarms: list[Alarm]) -> None:
        """Add the signal to the earlier stages', and end each alarm if it is surely over."""
        if earlier := self.signals.get(kind):
            signal = replace(signal, values=np.fmax(earlier.values, signal.values))
        if not np.isnan(signal.values).all():
            self.signals[kind] = signal
        for alarm in alarms:
            ended_ms = max(alarm.time_ms, min(alarm.ended_ms or stage.end_ms, stage.end_ms))
            if alarm.time_ms <= self.now_ms and ended_ms >= self.since_ms - PATIENCE_MS:
                over = self._is_over(ended_ms) or stage.end_ms <= self.now_ms
                self.alarms.append(replace(alarm, ended_ms=ended_ms if over else None))

    def _is_over(self, ended_ms: int | None) -> bool:
        settled_ms = max(int(self.hours.end_ms[-1]), self.now_ms - PATIENCE_MS)
        return ended_ms is not None and ended_ms <= settled_ms
