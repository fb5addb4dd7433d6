"""A battery's charge from its voltage, and the days that it has left from how fast that falls."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from byre.settings.sections import Nodes, Settings
from byre.store import nodes
from byre.store.database import Database
from byre.times import DAY_MS, spoken_duration

# Our approximations of one cell under a light load: millivolts, and percent left at each.
# The ends are where a 3.3 V board stops, which for alkaline cells is before they are flat.
CURVES = {
    "lipo": (
        (3300, 3600, 3700, 3750, 3800, 3870, 3980, 4080, 4200),
        (0, 5, 15, 27, 42, 60, 77, 88, 100),
    ),
    "lifepo4": ((2900, 3100, 3200, 3250, 3280, 3320, 3400), (0, 7, 18, 35, 55, 85, 100)),
    "alkaline": ((1100, 1200, 1300, 1400, 1580), (0, 20, 50, 78, 100)),
    "nimh": ((1100, 1180, 1220, 1260, 1300, 1400), (0, 10, 25, 55, 80, 100)),
}

# Our choices: a week follows a change of pace, and under a day shows mostly the barn's warmth.
TREND_MS = 7 * DAY_MS
SHORTEST_TREND_MS = DAY_MS
CHARGED_PERCENT = 15  # a rise that noise does not explain

# Modelled for an ESP32-C3 on 500 mAh, by `tools/evaluate battery`: its life over a stay, and the
# share by which each class of an activity model raises its current.
FULL_CHARGE_DAYS = 29.4
CLASS_SHARE = 0.057


def modelled_days(classes: int) -> float:
    return FULL_CHARGE_DAYS / (1 + classes * CLASS_SHARE)


@dataclass(frozen=True)
class Battery:
    volts: float
    percent: int
    days_left: float | None  # None until the charge has been seen to fall for a day

    def __str__(self) -> str:
        left = (
            ""
            if self.days_left is None
            else f", {spoken_duration(round(self.days_left * DAY_MS))} left"
        )
        return f"{self.percent}% ({self.volts:.2f} V{left if self.percent else ''})"


@lru_cache(4096)  # every node is looked at every minute
def battery_percent(battery_mv: int, settings: Nodes) -> int:
    cell_mv = battery_mv / settings.battery_cells
    return round(float(np.interp(cell_mv, *CURVES[settings.battery_chemistry])))


def battery_of(db: Database, node: nodes.Node, settings: Settings, now_ms: int) -> Battery | None:
    """None for a node that measures no battery."""
    if not node.battery_mv:
        return None
    percent = battery_percent(node.battery_mv, settings.nodes)
    history = nodes.battery_history(db, node.id, now_ms - TREND_MS)
    readings = [(time_ms, battery_percent(mv, settings.nodes)) for time_ms, mv in history if mv]
    readings.append((node.heard_ms or now_ms, percent))
    return Battery(node.battery_mv / 1000, percent, _days_left(readings))


def _days_left(readings: list[tuple[int, int]]) -> float | None:
    times_ms, percents = np.array(readings, float).T
    charges = np.flatnonzero(np.diff(percents) > CHARGED_PERCENT)
    first = charges[-1] + 1 if len(charges) else 0
    if times_ms[-1] - times_ms[first] < SHORTEST_TREND_MS:
        return None
    days = (times_ms[first:] - times_ms[first:].mean()) / DAY_MS
    fall_a_day = -days @ (percents[first:] - percents[first]) / (days @ days)
    return float(percents[-1] / fall_a_day) if fall_a_day > 0 else None
