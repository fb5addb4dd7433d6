"""A tag's battery life, modelled from the simulated board's duty cycle and published currents."""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks._instructions import count
from byre.links.schedule import QUIET_ROUND_MS, ROUND_MS
from byre.monitors.visits import spacing_ms
from byre.records import SowEvent
from byre.settings.sections import Settings
from byre.store import herd
from byre.store.database import scratch_database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from evaluation._cow_leg import read_cow_leg
from rig.adapter_model import LINK_BYTES_A_SECOND, simulate
from rig.board import RigBoard

CAPACITY_MAH = 500
TAGS = 100
STAY_DAYS = (-7, 28)  # from the due date, on which she farrows
# Simulated code takes no time. Release 0.1.0's wake was measured on an emulated RP2040.
RELEASED_WAKE_MS = 5.55
LEAVING_SLEEP_MS = 0.5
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
    wake_ms: float = 0


def wake_ms(instructions: int, released_instructions: int) -> float:
    return LEAVING_SLEEP_MS + RELEASED_WAKE_MS * instructions / released_instructions


def days(duty: Duty, currents: Currents) -> float:
    awake = duty.stalled_share + duty.wakes_per_s * duty.wake_ms / 1000
    mean_ma = (
        OTHER_MA
        + awake * currents.awake_ma
        + duty.radio_share * currents.radio_ma
        + (1 - awake - duty.radio_share) * currents.light_sleep_ma
    )
    return CAPACITY_MAH / mean_ma / 24


def unheard_duty(chip: str, offsets_ms, mg, hours: int = 1) -> Duty:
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
        board.run(30 * MINUTE_MS)
        before = np.array(board.ask(counters))
        board.run(hours * HOUR_MS)
        total_us, wakes, calls, awake_us, radio_us = board.ask(counters) - before
    return Duty(
        wakes / total_us * 1e6, awake_us / total_us, radio_us / total_us, calls / total_us * 1e6
    )


@cache
def lively_duty(chip: str) -> Duty:
    """With noise that takes three bytes a sample, as a real collar does."""
    mg = np.random.default_rng(0).normal([0, 0, 1000], 72, (4000, 3))
    return unheard_duty(chip, None, mg)


def rounds_of_a_stay() -> list[int]:
    """For each hour, the spacing of visits that the host asks for."""
    due_ms, settings = 20_000 * DAY_MS, Settings()
    first_ms, end_ms = (due_ms + day * DAY_MS for day in STAY_DAYS)
    with scratch_database() as db:
        herd.save_sow(db, "1")
        for kind in "due", "farrowed":
            herd.record_event(db, "1", SowEvent(kind, due_ms))
        return [spacing_ms(db, settings, "1", ms) for ms in range(first_ms, end_ms, HOUR_MS)]


@cache
def visits(round_ms: int, link_bytes_a_second: int = LINK_BYTES_A_SECOND):
    options = {"round_ms": round_ms, "link_bytes_a_second": link_bytes_a_second}
    return simulate(TAGS, hours=8, settle_ms=2 * HOUR_MS, **options)


def served_duty(chip: str, wake_ms: float, link_bytes_a_second: int = LINK_BYTES_A_SECOND) -> Duty:
    shares = [visits(each, link_bytes_a_second).radio_share for each in rounds_of_a_stay()]
    lively, radio_share = lively_duty(chip), float(np.mean(shares))
    # A tag does not sleep, and so does not wake, while its radio is on.
    wakes_per_s = lively.wakes_per_s * (1 - radio_share) / (1 - lively.radio_share)
    return replace(lively, wakes_per_s=wakes_per_s, radio_share=radio_share, wake_ms=wake_ms)


def main(data: Path) -> None:
    for round_ms in ROUND_MS, QUIET_ROUND_MS:
        found, share = visits(round_ms), np.mean(np.array(rounds_of_a_stay()) == round_ms)
        print(
            f"{TAGS} tags every {round_ms // MINUTE_MS} min, {share:.0%} of a stay: radio on "
            f"{found.radio_s_per_visit:.1f} s a visit; an hour is delivered after "
            f"{found.mean_in_hour_s / 60:.1f} min, at most {found.latest_in_hour_s / 60:.1f}"
        )
    ours, released = count(), count(released=True)
    classifying, was = count(with_model=True), count(released=True, with_model=True)
    print(
        f"instructions a sample: {ours:,} (release {released:,}); "
        f"five classes add {classifying - ours:,} (release {was - released:,})"
    )
    wake = wake_ms(ours, released)
    # Rough movement can pass for a shake, which makes a tag call out of turn.
    rough = unheard_duty("esp32c3", *read_cow_leg(data), hours=10)
    still = unheard_duty("esp32c3", [0], [(0, 0, 1000)], hours=10)
    extra_share = max(rough.calls_per_s - still.calls_per_s, 0) * visits(ROUND_MS).radio_s_per_visit
    for chip, currents in CURRENTS.items():
        served = served_duty(chip, wake)
        print(
            f"{chip}: {served.wakes_per_s:.2f} wakes a second of {wake:.2f} ms, "
            f"stalled {served.stalled_share:.2%}, radio {served.radio_share:.2%}"
        )
        cases = {
            "served": served,
            "no host in range": replace(lively_duty(chip), wake_ms=wake),
            "wakes twice as long": replace(served, wake_ms=2 * wake),
            "link half as fast": served_duty(chip, wake, LINK_BYTES_A_SECOND // 2),
            "as rough as a cow's leg": replace(
                served, radio_share=served.radio_share + extra_share
            ),
            "five classes": replace(served, wake_ms=wake_ms(classifying, released)),
        }
        lives = (f"{name} {days(duty, currents):.1f}" for name, duty in cases.items())
        print(f"  days on {CAPACITY_MAH} mAh: {'; '.join(lives)}")
