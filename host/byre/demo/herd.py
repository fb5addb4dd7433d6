"""The demo's sows: a farrowing room in mid-week, the next batch just in, and some served sows."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from random import Random
from typing import Any

from byre.records import EventKind, Gap, SowEvent
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sow.calendar import noon_ms
from byre.store.herd import Sow
from byre.times import DAY_MS, HOUR_MS, to_local

LIVE_MS = 7 * DAY_MS
CYCLE_MS = 147 * DAY_MS
GESTATION_MS = 115 * DAY_MS
SUCKLING_MS = 27 * DAY_MS

# Hours from now to each onset, pen by pen. Several are near, since any one sow may show little.
ROOM_1_ONSETS_H = (-52, 4, 31, -27, 7, 70, 2, -9, 46, 6, 19, 58)
ROOM_2_ONSETS_H = (110, 125, 140, 150)
# Days since service, and hours since heat began in those who did not conceive.
SERVED = ((20, None), (20, None), (19, None), (21, 42))


@dataclass(frozen=True)
class DemoSow:
    entry: Sow
    life: SimulatedSow
    events: list[SowEvent]
    gap: Gap | None = None


def demo_herd(now_ms: int, zone: tzinfo) -> list[DemoSow]:
    random = Random(1)
    numbers = iter(random.sample(range(1100, 4900), 100))

    def sow(room: str, pen: int, tagged_ms: int, served_ms: int, truth: Truth) -> DemoSow:
        number = next(numbers)
        entry = Sow(str(number), room, str(pen), f"week {to_local(served_ms, zone):%V}")
        life = SimulatedSow(entry.name, tagged_ms, now_ms + LIVE_MS, zone, number, truth)
        events = _earlier_litters(served_ms, zone, random)
        events.append(_dated("served", served_ms, zone))
        if truth.onset_ms:
            events.append(SowEvent("moved_in", life.start_ms))
        if truth.onset_ms and truth.onset_ms < now_ms:
            events.append(SowEvent("farrowed", truth.onset_ms, None, random.randint(12, 19), 1))
        return DemoSow(entry, life, events)

    herd = []
    for room, days_in, onsets_h in ("1", 7, ROOM_1_ONSETS_H), ("2", 0.5, ROOM_2_ONSETS_H):
        for pen, onset_h in enumerate(onsets_h, 1):
            onset_ms = now_ms // HOUR_MS * HOUR_MS + onset_h * HOUR_MS
            served_ms = onset_ms - GESTATION_MS + round(random.gauss(0, 0.8) * DAY_MS)
            tagged_ms = now_ms - round(days_in * DAY_MS)
            herd.append(sow(room, pen, tagged_ms, served_ms, Truth(onset_ms=onset_ms)))
    for pen, (days, heat_h) in enumerate(SERVED, 1):
        heat = (now_ms - heat_h * HOUR_MS, now_ms + 20 * HOUR_MS) if heat_h else None
        served_ms = now_ms - days * DAY_MS
        herd.append(sow("3", pen, now_ms - 12 * DAY_MS, served_ms, Truth(heat_ms=heat)))
    # One tag was without power for some hours yesterday, which her charts fill in.
    gap_ms = (now_ms - DAY_MS) // HOUR_MS * HOUR_MS
    herd[2] = replace(herd[2], gap=Gap(gap_ms - 6 * HOUR_MS, gap_ms, "restart"))
    return herd


def _dated(kind: EventKind, time_ms: int, zone: tzinfo, **counts: Any) -> SowEvent:
    day = to_local(time_ms, zone).date()
    return SowEvent(kind, noon_ms(day, zone), **counts, day=day)


def _earlier_litters(served_ms: int, zone: tzinfo, random: Random) -> list[SowEvent]:
    litters, her_mean = random.randint(1, 7), random.gauss(15.5, 1.7)
    events = []
    for parity in range(1, litters + 1):
        farrowed_ms = served_ms + GESTATION_MS - (litters + 1 - parity) * CYCLE_MS
        born_alive = max(4, round(random.gauss(her_mean, 3)))
        stillborn = random.randint(0, 2)
        events.append(
            _dated(
                "farrowed",
                farrowed_ms,
                zone,
                parity=parity,
                born_alive=born_alive,
                stillborn=stillborn,
            )
        )
        dead = 1 + born_alive // 8
        events.append(_dated("piglets_died", farrowed_ms + DAY_MS, zone, piglets=dead))
        events.append(_dated("weaned", farrowed_ms + SUCKLING_MS, zone, piglets=born_alive - dead))
    return events
