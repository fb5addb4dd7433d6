"""Heat from activity and from boar visits, and low activity. All of it is simulated."""

from datetime import UTC
from pathlib import Path
from statistics import median

from byre.settings.sections import Herd
from byre.sim.barn import SimulatedSow, served_batch
from byre.sim.barn_bouts import Truth
from byre.sow.boar import find_heats
from byre.sow.calendar import HEAT_DAYS
from byre.sow.herd_model import HerdModel
from byre.sow.watch import watch_sow
from byre.times import DAY_MS, HOUR_MS
from evaluation._sows import START_MS
from rig.boar_visits import HEAT_MS, boar_visits

# Ovulation comes late in heat, so an alarm soon after the restless spell still serves.
GRACE_MS = 12 * HOUR_MS


def alarms_ms(sow: SimulatedSow, kind: str, herd: Herd) -> list[int]:
    findings = watch_sow(sow.history(), HerdModel(), herd, UTC, sow.end_ms)
    return [alarm.time_ms for alarm in findings.alarms if alarm.kind == kind]


def print_detection(name: str, sows: list[tuple], days_each: float) -> None:
    """Each sow is her alarm times, and the span in which one is right or None."""
    delays_h, false = [], 0
    for times_ms, span in sows:
        right = [time_ms for time_ms in times_ms if span and span[0] <= time_ms <= span[1]]
        delays_h += [(time_ms - span[0]) / HOUR_MS for time_ms in right[:1]]
        false += len(times_ms) - len(right)
    events = sum(span is not None for _, span in sows)
    print(
        f"{name:34} sensitivity {len(delays_h) / events:4.0%} of {events}, median delay "
        f"{median(delays_h):2.0f} h, {100 * false / (days_each * len(sows)):4.1f} false alarms per "
        "100 sow-days watched"
    )


def main(data: Path) -> None:
    sows = served_batch(200, START_MS, UTC, seed=101)
    first_day, last_day = HEAT_DAYS["served"]
    for method in ("rhythm", "lecture"):
        found = [
            (
                alarms_ms(sow, "oestrus", Herd(oestrus_method=method)),
                (heat := sow.truth.heat_ms) and (heat[0], heat[1] + GRACE_MS),
            )
            for sow in sows
        ]
        print_detection(f"heat, {method}", found, last_day - first_day)

    *visits, heats_ms = boar_visits(200, 30, seed=101)
    heats = find_heats(*visits)
    found = [
        (
            [heat.time_ms for heat in heats if heat.animal == sow],
            (heats_ms[sow], heats_ms[sow] + HEAT_MS) if sow in heats_ms else None,
        )
        for sow in set(visits[0])
    ]
    print_detection("heat, boar visits", found, 30)

    found = []
    for seed in range(100):
        unwell_ms = (START_MS + 6 * DAY_MS + seed % 24 * HOUR_MS, START_MS + 9 * DAY_MS)
        sow = SimulatedSow("sow", START_MS, unwell_ms[1], UTC, seed, Truth(unwell_ms=unwell_ms))
        found.append((alarms_ms(sow, "low_activity", Herd()), unwell_ms))
    print_detection("up 3-25% as much as usual", found, 6)
