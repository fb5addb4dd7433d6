"""Many tags on one adapter, and telling a fallen tag from a resting animal."""

from datetime import UTC
from pathlib import Path

import numpy as np

from byre.cli.site import print_table
from byre.files.options import ReadOptions
from byre.files.recordings import read_recording
from byre.monitors.stillness import OFF_MS, stillness
from byre.records import Samples
from byre.sim.barn import farrowing_batch
from byre.sow.summarise import summarise
from byre.times import DAY_MS, HOUR_MS
from byre_shared.summary import SAMPLE_MS, WINDOW_MS
from rig.adapter_model import simulate

START_MS = 20_000 * DAY_MS
VISIT_WINDOWS = 7
SOWS, DAYS = 40, 10


def main(data: Path) -> None:
    print("One adapter for 24 h (modelled radio, real timetable and back-off):")
    rows = []
    for tags in 100, 200:
        day = simulate(tags, hours=26, settle_ms=2 * HOUR_MS)
        outage = simulate(tags, hours=6, host_up_ms=2 * HOUR_MS, settle_ms=4 * HOUR_MS)
        figures = day.longest_interval_s / 60, day.radio_s_per_visit, day.waiting_s_per_visit
        rows.append([tags, *(f"{x:.1f}" for x in figures), round(outage.all_drained_s / 60)])
    header = "tags", "longest interval min", "radio s", "waiting s", "back after an outage min"
    print_table(header, rows)

    print("\nVisits at which a worn tag is taken for fallen or stuck:")
    (cow,) = read_recording(data / "cow-leg/cow01.csv", ReadOptions(UTC)).samples.values()
    print(f"  cow's leg (real): {_wrong_visits([summarise(cow)])}")
    sows = farrowing_batch(SOWS, START_MS, DAYS, UTC, seed=4242)
    herd = [summarise(sow.samples()) for sow in sows]
    print(f"  {SOWS} sows for {DAYS} days (simulated): {_wrong_visits(herd)}")

    print("A tag on the floor (simulated), by the sensor's noise:")
    for noise_mg in 1, 4, 8, 12, 16:
        count = OFF_MS // SAMPLE_MS
        mg = np.random.default_rng(0).normal([0, 980, 170], noise_mg, (count, 3))
        floor = Samples(
            START_MS + SAMPLE_MS * np.arange(count), ((mg / 4).round() * 4).astype("i2")
        )
        print(f"  {noise_mg:2} milli-g: {stillness(summarise(floor), False) or 'not found'}")


def _wrong_visits(herd: list[np.ndarray]) -> str:
    span = OFF_MS // WINDOW_MS
    verdicts = [
        stillness(summaries[end - span : end], False)
        for summaries in herd
        for end in range(span, len(summaries), VISIT_WINDOWS)
    ]
    return f"{sum(map(bool, verdicts))} of {len(verdicts)}"
