"""Everything that is found about one sow: a pure function of her history and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from byre.config import Herd
from byre.records import Alarm, Forecast, SowEvent, SowHistory
from byre.sow.calendar import stages
from byre.sow.herd_model import HerdModel
from byre.sow.hours import hourly
from byre.times import DAY_MS, HOUR_MS

SOW_KINDS = (
    "farrowing",
    "farrowing_close",
    "overdue",
    "oestrus",
    "low_activity",
    "activity_change",
)
MEMORY_MS = 14 * DAY_MS


@dataclass(frozen=True)
class Findings:
    alarms: list[Alarm]
    forecast: Forecast


def history_start_ms(
    events: Sequence[SowEvent], model: HerdModel, herd: Herd, since_ms: int
) -> int:
    """From when `watch_sow` needs her data, to report on the time from `since_ms` on."""
    return since_ms - MEMORY_MS


def watch_sow(
    history: SowHistory, model: HerdModel, herd: Herd, zone: tzinfo, now_ms: int, since_ms: int = 0
) -> Findings:
    """Her alarms that still applied at `since_ms` or came later, and her present forecast."""
    starts = history.shares.start_ms if history.shares else history.summaries["start_ms"]
    if not len(starts):
        return Findings([], Forecast(now_ms, "no_data"))
    hours = hourly(history, int(starts[0]) // HOUR_MS, max(now_ms, int(starts[0])) // HOUR_MS)
    totals = np.nan_to_num(hours.active[24:] - hours.active[:-24]).cumsum()
    high_ms = hours.end_ms[24:][totals - np.minimum.accumulate(totals.clip(max=0)) > 3]
    alarms = []
    for stage in stages(history.events, herd.gestation_days or model.gestation_days):
        for time_ms in high_ms[(high_ms >= stage.expecting_ms) & (high_ms < stage.end_ms)][
            :1
        ].tolist():
            ended_ms = min(stage.end_ms, time_ms + DAY_MS)
            window = [time_ms + ahead * HOUR_MS for ahead in (8, 2, 18)]
            reason = "She is more active than a day before."
            alarms.append(
                Alarm(
                    "farrowing",
                    history.name,
                    time_ms,
                    reason,
                    *window,
                    ended_ms if ended_ms <= now_ms else None,
                )
            )
    return Findings(
        [a for a in alarms if (a.ended_ms or now_ms) >= since_ms], Forecast(now_ms, "learning")
    )
