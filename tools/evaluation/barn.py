"""Farrowing alarms from simulated raw samples, with no training. It takes about ten minutes.

A few sows go through the firmware's recorder, spool and uplink, ingest, and the daemon's monitors.
That is slow, so many more go from samples to the same summaries directly, and on to the store and
the sows' monitor. An alarm counts from when it was logged, so late data makes it late.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import numpy as np

from byre.ingest.service import Ingest
from byre.monitors.schedule import Monitors
from byre.monitors.sows import check_sows
from byre.records import Summaries
from byre.settings.sections import Settings
from byre.sim.barn import SimulatedSow, farrowing_batch
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.sow.outcomes import Outcome
from byre.sow.summarise import summarise
from byre.store import activity, alarms, herd, nodes, tags
from byre.store.database import Database, scratch_database
from byre.times import HOUR_MS, MINUTE_MS
from byre_shared.summary import WINDOW_MS
from evaluation._sows import HEADER, START_MS, out_of_reach, print_score

SETTINGS = Settings(timezone="UTC")
TAG, KEY = "0000abcd", bytes(range(32))
VISIT_MS = 15 * MINUTE_MS
HIDDEN_SHARE = 0.2
CONDITIONS = {
    "complete": "all data",
    "late": "20% late while lying",
    "lost": "20% lost while lying",
}
DIRECT_SOWS, FIRMWARE_SOWS = 100, 8  # for each condition


def visits(sow: SimulatedSow, condition: str, hidden: np.ndarray) -> Iterator[int]:
    for now_ms in range(sow.start_ms + VISIT_MS, sow.truth.onset_ms + 4 * HOUR_MS, VISIT_MS):
        if not (condition == "late" and hidden[(now_ms - sow.start_ms) // MINUTE_MS]):
            yield now_ms + 1000


def enter(db: Database, sow: SimulatedSow) -> None:
    herd.save_sow(db, sow.name)
    for event in sow.events:
        herd.record_event(db, sow.name, event)
    tags.fit(db, TAG, sow.name, sow.start_ms)


def outcome(db: Database, sow: SimulatedSow) -> Outcome:
    """An alarm that was later withdrawn still woke somebody."""
    logged = alarms.of_subject(db, "sow", sow.name)
    told = [replace(each.alarm, time_ms=each.logged_ms) for each in logged if each.is_news]
    return Outcome(sow.truth.onset_ms, sow.start_ms, told)


def directly(
    sow: SimulatedSow, summaries: Summaries, condition: str, hidden: np.ndarray
) -> Outcome:
    if condition == "lost":
        summaries = summaries[~hidden[::2][: len(summaries)]]
    with scratch_database() as db:
        enter(db, sow)
        sent = 0
        for now_ms in visits(sow, condition, hidden):
            ready = np.searchsorted(summaries["start_ms"], now_ms - WINDOW_MS)
            # Visits within the hour of the last data cannot change a finding.
            if ready > sent and (
                not sent or now_ms // HOUR_MS > summaries["start_ms"][sent - 1] // HOUR_MS
            ):
                activity.add_summaries(db, TAG, summaries[sent:ready])
                check_sows(db, SETTINGS, now_ms)
                sent = ready
        return outcome(db, sow)


def through_firmware(sow: SimulatedSow, condition: str, hidden: np.ndarray) -> Outcome:
    hours_ms = range(sow.start_ms, sow.end_ms, HOUR_MS)
    node = SimNode(TAG, KEY, sow.start_ms, (sow.samples(ms, ms + HOUR_MS).mg for ms in hours_ms))
    with scratch_database() as db, Ingest(db) as ingest:
        nodes.enrol(db, nodes.Enrolment(TAG, KEY, "tag", enrolled_ms=sow.start_ms))
        enter(db, sow)
        monitors = Monitors(db)
        for now_ms in visits(sow, condition, hidden):
            for minute_ms in range(node.now_ms, now_ms, MINUTE_MS) if condition == "lost" else ():
                node.sensor_works = not hidden[(minute_ms - sow.start_ms) // MINUTE_MS]
                node.run_until(min(minute_ms + MINUTE_MS, now_ms))
            visit(node, ingest.open("simulated", None), now_ms)
            monitors.run(SETTINGS, now_ms)
        return outcome(db, sow)


def main(data: Path) -> None:
    sows = farrowing_batch(DIRECT_SOWS, START_MS, 8, UTC, seed=102)
    hidden = [out_of_reach(sow, HIDDEN_SHARE, seed) for seed, sow in enumerate(sows)]
    summaries = [summarise(sow.samples(0, sow.truth.onset_ms + 4 * HOUR_MS)) for sow in sows]
    print(HEADER)
    for number, (condition, name) in enumerate(CONDITIONS.items()):
        outcomes = [directly(sow, summaries[n], condition, hidden[n]) for n, sow in enumerate(sows)]
        print_score(name, outcomes)
        chosen = slice(number * FIRMWARE_SOWS, (number + 1) * FIRMWARE_SOWS)
        pairs = zip(sows[chosen], hidden[chosen], strict=True)
        print_score("  through the firmware", [through_firmware(s, condition, h) for s, h in pairs])
        print_score("  the same sows directly", outcomes[chosen])
