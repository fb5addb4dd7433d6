"""A tag's battery life, modelled from the simulated board's duty cycle and published currents."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from byre.times import HOUR_MS
from evaluation._cow_leg import read_cow_leg
from rig.adapter_model import simulate
from rig.board import RigBoard

CAPACITY_MAH = 500
TARGET_DAYS = 21
TAGS = 100
SETTLE_MS = HOUR_MS
MEASURE_MS = 10 * HOUR_MS
# Simulated code takes no time. This was measured on an emulated RP2040.
WAKE_MS = 5.55
# A LIS3DH at 25 Hz, and 4 V across the divider.
OTHER_MA = 0.006 + 4 / 440


@dataclass(frozen=True)
class Currents:
    light_sleep_ma: float
    awake_ma: float
    radio_ma: float


# None was measured under MicroPython on an ESP32. The Pico W's radio figure is our assumption.
CURRENTS = {"esp32c3": Currents(0.35, 27, 80), "pico-w": Currents(2.2, 21, 45)}


@dataclass(frozen=True)
class Duty:
    wakes_per_s: float
    stalled_share: float  # awake for I2C and flash
    radio_share: float
    calls_per_s: float
    wake_ms: float = WAKE_MS


def days(duty: Duty, currents: Currents) -> float:
    awake = duty.stalled_share + duty.wakes_per_s * duty.wake_ms / 1000
    mean_ma = (
        OTHER_MA
        + awake * currents.awake_ma
        + duty.radio_share * currents.radio_ma
        + (1 - awake - duty.radio_share) * currents.light_sleep_ma
    )
    return CAPACITY_MAH / mean_ma / 24


def unheard_duty(chip: str, offsets_ms, mg) -> Duty:
    """The installed firmware, recording with no host in range."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RigBoard(Path(folder, "board"), chip, real_time=False, plugins=["empty_air"]) as board,
    ):
        board.install(Path(folder, "home"), "tag")
        board.play_samples(mg, offsets_ms=offsets_ms)
        counters = (
            "clock.now_us, clock.light_sleeps, empty_air.starts, "
            "clock.spent_us['awake'], clock.spent_us['radio']"
        )
        board.run(SETTLE_MS)
        before = np.array(board.ask(counters))
        board.run(MEASURE_MS)
        total_us, wakes, calls, awake_us, radio_us = board.ask(counters) - before
    return Duty(
        wakes / total_us * 1e6, awake_us / total_us, radio_us / total_us, calls / total_us * 1e6
    )


def main(data: Path) -> None:
    visits = simulate(tags=TAGS)
    print(
        f"{TAGS} tags on one adapter: radio on {visits.radio_s_per_visit:.1f} s a visit, of which "
        f"{visits.waiting_s_per_visit:.1f} s waiting; longest between drains "
        f"{visits.longest_interval_s / 60:.1f} min"
    )
    for chip, currents in CURRENTS.items():
        unheard = unheard_duty(chip, *read_cow_leg(data))
        # Rough movement can pass for a shake, which makes a tag call out of turn.
        still = unheard_duty(chip, [0], [(0, 0, 1000)])
        extra_share = max(unheard.calls_per_s - still.calls_per_s, 0) * visits.radio_s_per_visit
        served = replace(unheard, radio_share=visits.radio_share + extra_share)
        print(
            f"{chip}: {served.wakes_per_s:.2f} wakes a second, stalled {served.stalled_share:.2%}, "
            f"radio {served.radio_share:.2%} ({unheard.radio_share:.2%} unheard)"
        )
        slow = days(replace(served, wake_ms=2 * WAKE_MS), currents)
        hungry = days(served, replace(currents, radio_ma=3 * currents.radio_ma))
        print(
            f"  on {CAPACITY_MAH} mAh: {days(served, currents):.1f} days (target {TARGET_DAYS}); "
            f"unheard {days(unheard, currents):.1f}; with wakes twice as long {slow:.1f}; "
            f"with three times the radio's current {hungry:.1f}"
        )
