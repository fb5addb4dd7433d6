"""Everything that is found about one sow: a pure function of her history, her room and settings.

It takes two steps. `observe` needs only her own data, and gives her share in the room's stir.
`judge` needs that stir.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np

from byre.kinds import AlarmKind
from byre.records import Alarm, Cause, Flags, Floats, Forecast, SowEvent, SowHistory, Times
from byre.settings.sections import Herd
from byre.sow import farrowing, oestrus
from byre.sow.calendar import END_OF_TIME_MS, REST_OF_DAY_MS, Stage, stages
from byre.sow.episodes import LONGEST_ALARM_MS, REARM_H, Signal, during, episodes
from byre.sow.farrowing import OVERDUE_AFTER_MS, OVERDUE_FOR_MS, SIGNS_LAST_H, STARTED_LAG_MS
from byre.sow.herd_model import HerdModel
from byre.sow.hours import SCALE_DAYS, Hours, data_span, hourly, restarts_ms
from byre.sow.low_activity import FRESH_MS, SPAN_H, Recovery, low_signal, recovery
from byre.sow.onset import AFTER_H, BEFORE_H, Onsets, evidence, filter_onsets
from byre.sow.room import UNSEEN, Unrest, stir_of, unrest_of
from byre.sow.stillness import JUDGED_MS, believed, is_frozen
from byre.sow.usual import MEMORY_H, Usual, usual
from byre.times import DAY_MS, HOUR_MS

REASONS: dict[AlarmKind, str] = {
    "low_activity": "Over the last day she has got up far less than is usual for her.",
    "oestrus": "Her activity has changed on a day when heat is due. Check her with the boar.",
    "activity_change": "The mean length of her acceleration has moved away from its level.",
}
STAYS_DOWN = (
    "She gets up far less than sows do after farrowing. "
    "Check her temperature, udder and appetite, and that the piglets get milk."
)
MAY_HAVE_FARROWED = (
    " She may have farrowed unnoticed: look for piglets, and check her temperature and udder."
)

# With no data for this long there is no forecast: silence must not look like low risk.
NO_DATA_AFTER_MS = 3 * HOUR_MS
# She may be half way through her nest building when she is first seen, and a new tag may sit
# differently. Her alarms go on, but for so many hours no lower chance than this is shown.
NEW_H, SHOWN_WHEN_NEW = 12, 0.5
# An alarm that may yet be prolonged by data on its way is kept open for this long.
PATIENCE_MS = DAY_MS

# How far back each step reaches: the alarms, the signs of farrowing, the filter, her usual, and
# her own scale, which goes by whole days and leaves today out.
ALARMS_MS = PATIENCE_MS + LONGEST_ALARM_MS + (REARM_H + 1) * HOUR_MS
SIGNS_MS = (SIGNS_LAST_H + SPAN_H) * HOUR_MS
FILTER_MS = (BEFORE_H + AFTER_H) * HOUR_MS
USUAL_MS = MEMORY_H * HOUR_MS + (SCALE_DAYS + 1) * DAY_MS + 2 * HOUR_MS + JUDGED_MS

Spans = Sequence[tuple[int, int]]
ALWAYS: Spans = ((0, END_OF_TIME_MS),)


@dataclass(frozen=True)
class Observed:
    """What is known of a sow from her own data, for a report on `since_ms` to `now_ms`."""

    history: SowHistory  # without the data, which `hours` sums up
    model: HerdModel
    herd: Herd
    zone: tzinfo
    now_ms: int
    since_ms: int
    hours: Hours
    alone: Usual
    cause: Cause | None

    @property
    def span(self) -> tuple[int, int]:
        """The hours for which `judge` needs the room's stir."""
        return self.hours.first, self.hours.first + len(self.hours.up)

    @property
    def unrest(self) -> Unrest:
        """Up to now, from the first hour that does not depend on where her history was cut.

        Before she was last moved in she was in another room.
        """
        events, hers = self.history.events, unrest_of(self.hours, self.alone)
        calendar = stages(events, self.herd.gestation_days or self.model.gestation_days)
        first = (_signs_from_ms(calendar, self.since_ms) - FILTER_MS) // HOUR_MS
        percent = hers.during(first, self.now_ms // HOUR_MS + 1)
        for event in events:
            if event.kind == "moved_in" and event.time_ms <= self.now_ms:
                percent[: max(event.time_ms // HOUR_MS - first, 0)] = UNSEEN
        return Unrest(first, percent)


@dataclass(frozen=True)
class Findings:
    alarms: list[Alarm]
    forecast: Forecast
    recovery: Recovery | None = None  # while she is fresh


@dataclass(frozen=True)
class Explanation:
    """Hourly series for drawing why an alarm came, or did not. NaN is missing."""

    end_ms: Times
    restless: Floats
    usual: Floats
    stirred: Flags
    signals: dict[AlarmKind, Signal]  # by kind of alarm, for the kinds that were armed


def history_start_ms(
    events: Sequence[SowEvent], model: HerdModel, herd: Herd, since_ms: int
) -> int:
    """From when `observe` needs her data, to report on the time from `since_ms` on."""
    calendar = stages(events, herd.gestation_days or model.gestation_days)
    start_ms = _signs_from_ms(calendar, since_ms) - FILTER_MS - USUAL_MS
    if herd.oestrus_method == "lecture":
        judged_ms = since_ms - ALARMS_MS
        stage = next(stage for stage in calendar if judged_ms < stage.end_ms)
        return min(start_ms, oestrus.lecture_start_ms(stage.start_ms, judged_ms) - JUDGED_MS)
    return start_ms


def observe(
    history: SowHistory, model: HerdModel, herd: Herd, zone: tzinfo, now_ms: int, since_ms: int = 0
) -> Observed:
    """Without `since_ms` the report is from the start of her data."""
    first_ms, data_end_ms = data_span(history) or (now_ms, now_ms)
    since_ms = min(since_ms or first_ms, now_ms)
    # An hour is judged only when her data have reached its end.
    end = min(data_end_ms, now_ms) // HOUR_MS
    first_ms = max(first_ms, history_start_ms(history.events, model, herd, since_ms))
    history, cause = believed(history)
    hours = hourly(history, min(first_ms // HOUR_MS, end - 1), end)
    cause = "frozen" if is_frozen(hours) else cause
    book = replace(history, summaries=history.summaries[:0].copy(), shares=None)
    alone = usual(hours, model.rhythm, zone)
    return Observed(book, model, herd, zone, now_ms, since_ms, hours, alone, cause)


def judge(observed: Observed, stir: Floats | None = None, known: Spans = ALWAYS) -> Findings:
    """Her forecast, and her alarms that applied at `since_ms`, shortly before it, or later.

    Only signs of farrowing that people have heard of put `overdue` off: those inside `known`, and
    those whose alarm is still open.
    """
    watch = _watched(observed, stir, known)
    alarms = sorted(watch.alarms, key=lambda alarm: alarm.time_ms)
    return Findings(alarms, watch.forecast, watch.recovery)


def judge_room(room: Sequence[Observed]) -> list[Findings]:
    unrests = [each.unrest for each in room]
    return [judge(each, stir_of(unrests, *each.span)) for each in room]


def watch_sow(
    history: SowHistory, model: HerdModel, herd: Herd, zone: tzinfo, now_ms: int, since_ms: int = 0
) -> Findings:
    """Both steps, for a sow with no room-mates."""
    return judge(observe(history, model, herd, zone, now_ms, since_ms))


def explain(observed: Observed, stir: Floats | None = None) -> Explanation:
    """The series behind `judge`, from `since_ms` on."""
    watch, hours = _watched(observed, stir, ALWAYS), observed.hours
    shown = hours.end_ms >= observed.since_ms
    return Explanation(
        hours.end_ms[shown],
        hours.restless[shown],
        np.where(hours.scaled, watch.usual.restless, np.nan)[shown],
        watch.usual.stir[shown] > 0,
        {kind: replace(each, values=each.values[shown]) for kind, each in watch.signals.items()},
    )


def _signs_from_ms(calendar: list[Stage], since_ms: int) -> int:
    """From when signs of farrowing bear on the alarms that apply at `since_ms`."""
    overdue_ms = [stage.due_ms + OVERDUE_AFTER_MS for stage in calendar if stage.due_ms]
    running_ms = [ms for ms in overdue_ms if ms + OVERDUE_FOR_MS + PATIENCE_MS >= since_ms]
    return min([since_ms - ALARMS_MS, *running_ms]) - SIGNS_MS


def _watched(seen: Observed, stir: Floats | None, known: Spans) -> "_Watch":
    is_stirred = stir is not None and stir.any()
    normal = usual(seen.hours, seen.model.rhythm, seen.zone, stir) if is_stirred else seen.alone
    watch = _Watch(seen, seen.hours, normal, known)
    calendar = stages(seen.history.events, seen.herd.gestation_days or seen.model.gestation_days)
    signs_from_ms = _signs_from_ms(calendar, seen.since_ms)
    for stage, following in zip(calendar, [*calendar[1:], calendar[0]], strict=True):
        # A litter with only a date may have come until midnight, so that evening's alarms stand.
        untimed = following.kind == "farrowed" and not following.timed
        last_ms = stage.end_ms + untimed * REST_OF_DAY_MS
        if stage.start_ms <= seen.now_ms and last_ms >= signs_from_ms:
            watch.watch_stage(stage, signs_from_ms, last_ms)
    return watch


@dataclass
class _Watch:
    """Gathers her findings, stage by stage."""

    seen: Observed
    hours: Hours
    usual: Usual
    known: Spans
    alarms: list[Alarm] = field(default_factory=list)
    signals: dict[AlarmKind, Signal] = field(default_factory=dict)
    onsets_ms: list[int] = field(default_factory=list)  # as her activity shows them
    recovery: Recovery | None = None
    forecast: Forecast = field(init=False)

    def watch_stage(self, stage: Stage, signs_from_ms: int, last_ms: int) -> None:
        """Stages come in order, so the forecast that remains is the present one's."""
        hours, now_ms = self.hours, self.seen.now_ms
        self.forecast, self.recovery = Forecast(now_ms, "not_expecting"), None
        recorded_ms = [self._onset_ms(stage)] if stage.kind == "farrowed" else []
        self.onsets_ms = []
        if stage.gone:
            return
        signs = np.zeros(len(hours.end_ms), np.bool_)
        if stage.expecting_ms <= min(now_ms, stage.end_ms):
            signs = self._watch_farrowing(stage, max(stage.expecting_ms, signs_from_ms), last_ms)

        lately = np.convolve(signs, np.ones(SIGNS_LAST_H))[: len(signs)] > 0
        if stage.kind == "farrowed":
            lately |= hours.end_ms < stage.start_ms + SIGNS_MS
        present, onsets_ms = (
            during(hours, stage.start_ms, stage.end_ms),
            recorded_ms + self.onsets_ms,
        )
        low = low_signal(hours, self.usual, lately, onsets_ms, present)
        self._raise(stage, "low_activity", low, onsets_ms)
        if onsets_ms and now_ms < onsets_ms[-1] + FRESH_MS:
            self.recovery = recovery(hours, onsets_ms[-1], recorded=not self.onsets_ms)
        self._watch_heat(stage, present)

    def _onset_ms(self, stage: Stage) -> int:
        """For a litter with only a date, the hour is that which her activity showed, if it did."""
        that_day_ms = [ms for ms in self.onsets_ms if abs(ms - stage.start_ms) <= 18 * HOUR_MS]
        return that_day_ms[-1] if that_day_ms and not stage.timed else stage.start_ms

    def _watch_heat(self, stage: Stage, present: Flags) -> None:
        hours, tagged_ms = self.hours, self.seen.history.tagged_ms
        heat = during(hours, *(stage.heat_ms or (0, 0)))
        if self.seen.herd.oestrus_method == "lecture":
            signal = oestrus.lecture_signal(hours, stage.start_ms, tagged_ms, present)
            armed_by: dict[AlarmKind, Flags] = {"oestrus": heat, "activity_change": ~heat}
            for kind, armed in armed_by.items():
                values = np.where(armed, signal.values, np.nan)
                self._raise(stage, kind, replace(signal, values=values))
        elif heat.any():
            self._raise(stage, "oestrus", oestrus.rhythm_signal(hours, self.usual, heat))

    def _watch_farrowing(self, stage: Stage, from_ms: int, last_ms: int) -> Flags:
        """Raise the farrowing alarms, set the forecast, and return the hours with signs."""
        hours, sow = self.hours, self.seen.history.name
        armed = during(hours, from_ms, last_ms)
        start, end = np.searchsorted(hours.end_ms, [from_ms - FILTER_MS, last_ms]).tolist()
        end = max(end, 1)
        start = min(start, end - 1)
        rows = evidence(hours, self.usual)[start:end]
        onsets = filter_onsets(rows, hours.first + start, stage.due_ms, self.seen.model)

        if self.seen.herd.farrowing_method == "cusum":
            signal = farrowing.cusum_signal(hours, armed)
            alarms = farrowing.cusum_alarms(sow, hours, signal)
        else:
            signal = farrowing.onset_signal(hours, onsets, armed)
            alarms = farrowing.onset_alarms(sow, hours, onsets, signal)
        signs = signal.beyond
        started = farrowing.started_alarms(sow, hours, onsets, armed)
        self.onsets_ms = [alarm.time_ms - STARTED_LAG_MS for alarm in started]
        self.forecast = self._forecast(onsets)
        if stage.due_ms is not None:
            fresh = [(a.time_ms, END_OF_TIME_MS) for a in alarms if not self._is_over(a.ended_ms)]
            heard = np.any([during(hours, *span) for span in [*self.known, *fresh]], axis=0)
            overdue = farrowing.overdue_alarms(
                sow, stage.due_ms, hours.end_ms[signs & heard].tolist()
            )
            alarms += [alarm for alarm in overdue if alarm.time_ms < stage.end_ms]
        self._keep(stage, "farrowing", signal, alarms + started)
        for alarm in started:
            signs = signs | (hours.end_ms == alarm.time_ms)
        return signs

    def _forecast(self, onsets: Onsets) -> Forecast:
        hours, history, now_ms = self.hours, self.seen.history, self.seen.now_ms
        if self.seen.cause:
            return Forecast(now_ms, "no_data", cause=self.seen.cause)
        if not hours.coverage[hours.end_ms > now_ms - NO_DATA_AFTER_MS].any():
            just_begun = self._within(NO_DATA_AFTER_MS, [*history.tagged_ms, *restarts_ms(history)])
            return Forecast(now_ms, "learning" if just_begun else "no_data")
        if not hours.scaled[-1] or self._within(NO_DATA_AFTER_MS, restarts_ms(history)):
            return Forecast(now_ms, "learning")
        six, twelve, day = (round(float(onsets.chance_within(h)[-1]), 4) for h in (6, 12, 24))
        is_new = hours.known_hours[-1] < NEW_H or self._within(NEW_H * HOUR_MS, history.tagged_ms)
        if is_new and day < SHOWN_WHEN_NEW:
            return Forecast(now_ms, "learning")
        window = onsets.window_ms(len(onsets.near) - 1)
        # Unless she has gone on with her nest, and it is likely in the day ahead after all.
        begun = self._within(FRESH_MS, self.onsets_ms) and day - onsets.chance_within(0)[-1] < 0.5
        sure = bool(hours.learnt[-1])
        return Forecast(now_ms, "watching", six, twelve, day, *window, sure=sure, begun=bool(begun))

    def _within(self, span_ms: int, times_ms: Sequence[int]) -> bool:
        return any(0 <= self.seen.now_ms - time_ms <= span_ms for time_ms in times_ms)

    def _raise(
        self, stage: Stage, kind: AlarmKind, signal: Signal, onsets_ms: Sequence[int] = ()
    ) -> None:
        sow, alarms = self.seen.history.name, []
        for found in episodes(self.hours, signal.beyond):
            is_fresh = any(0 < found.time_ms - onset_ms < FRESH_MS for onset_ms in onsets_ms)
            reason = STAYS_DOWN if is_fresh else REASONS[kind]
            if kind == "low_activity" and not is_fresh and found.time_ms >= stage.near_term_ms:
                reason += MAY_HAVE_FARROWED
            alarms.append(Alarm(kind, sow, found.time_ms, reason, ended_ms=found.until_ms))
        self._keep(stage, kind, signal, alarms)

    def _keep(self, stage: Stage, kind: AlarmKind, signal: Signal, alarms: list[Alarm]) -> None:
        """Add the signal to the earlier stages', and end each alarm if it is surely over."""
        if earlier := self.signals.get(kind):
            signal = replace(signal, values=np.fmax(earlier.values, signal.values))
        if not np.isnan(signal.values).all():
            self.signals[kind] = signal
        now_ms = self.seen.now_ms
        for alarm in alarms:
            ended_ms = max(alarm.time_ms, min(alarm.ended_ms or stage.end_ms, stage.end_ms))
            if alarm.time_ms <= now_ms and ended_ms >= self.seen.since_ms - PATIENCE_MS:
                over = self._is_over(ended_ms) or stage.end_ms <= now_ms
                self.alarms.append(replace(alarm, ended_ms=ended_ms if over else None))

    def _is_over(self, ended_ms: int | None) -> bool:
        settled_ms = max(int(self.hours.end_ms[-1]), self.seen.now_ms - PATIENCE_MS)
        return ended_ms is not None and ended_ms <= settled_ms
