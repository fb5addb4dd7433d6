"""Many tags on one adapter, on simulated time: the real timetable, line and back-off.

The radio is modelled by the durations below. They are assumptions; none was measured on hardware.
"""

from dataclasses import dataclass
from itertools import pairwise
from random import Random

from byre.links import ble
from byre.links.schedule import ROUND_MS, Timetable, WaitingLine
from byre.times import HOUR_MS
from byre_node.visits import ADVERTISE_MS, Visits
from byre_shared.ticks import TICKS_MASK

STEP_MS = 100
RADIO_START_MS = 300
CONNECT_MS = (800, 2000)  # with service discovery
FAILED_CONNECTS = 0.03  # each holds the adapter until the time-out
GREETING_MS = 500  # with hanging up
LINK_BYTES_A_SECOND = 10_000  # net of waiting for replies; it takes an MTU of 512
DATA_BYTES_A_SECOND = 12  # three bytes a sample
DRIFT_PPM = 3300  # the worst reported for light sleep


@dataclass(frozen=True)
class Outcome:
    """Over the time after `settle_ms`. A visit's radio time includes its failed attempts."""

    radio_s_per_visit: float
    waiting_s_per_visit: float
    radio_share: float
    longest_interval_s: float
    latest_in_hour_s: float  # from the end of an hour until a tag has delivered it
    mean_in_hour_s: float
    all_drained_s: float  # after the host came up


class _Tag:
    def __init__(self, name, random):
        self.name = name
        self.visits = Visits(random.getrandbits(16))
        self.pace = 1 + random.uniform(-DRIFT_PPM, DRIFT_PPM) / 1e6
        self.state = "off"
        self.until_ms = 0
        self.sent_until_ms = 0
        self.drained_ms = []

    def ticks(self, now_ms):
        return int(now_ms * self.pace) & TICKS_MASK


def simulate(
    tags=100,
    hours=4,
    connections=3,
    host_up_ms=0,
    settle_ms=HOUR_MS,
    seed=0,
    round_ms=ROUND_MS,
    link_bytes_a_second=LINK_BYTES_A_SECOND,
):
    """All tags are switched on at the same moment, which is the worst start."""
    random = Random(seed)
    herd = {f"{n:08x}": _Tag(f"{n:08x}", random) for n in range(tags)}
    timetable, line = Timetable(), WaitingLine()
    awake, connected = [], {}
    free_ms, radio_ms, waiting_ms = host_up_ms, 0, 0
    for now_ms in range(0, hours * HOUR_MS, STEP_MS):
        for tag in herd.values() if now_ms % 1000 == 0 else ():
            if tag.state == "off" and tag.visits.is_due(tag.ticks(now_ms)):
                tag.state, tag.until_ms = "starting", now_ms + RADIO_START_MS
                awake.append(tag)
        for tag in awake:
            if now_ms >= tag.until_ms:
                _move_on(tag, timetable, now_ms, round_ms)
            if tag.state == "advertising" and now_ms >= free_ms:
                line.hear(tag.name, now_ms)
        awake = [tag for tag in awake if tag.state != "off"]
        connected = {name: tag for name, tag in connected.items() if tag.state != "off"}
        if now_ms >= settle_ms:
            radio_ms += STEP_MS * len(awake)
            waiting_ms += STEP_MS * sum(tag.state == "advertising" for tag in awake)
        if now_ms < free_ms + 1000 * ble.GATHER_S or len(connected) >= connections:
            continue
        if name := line.first(now_ms, connected):
            line.leave(name)
            tag = herd[name]
            if tag.state != "advertising" or random.random() < FAILED_CONNECTS:
                free_ms = now_ms + 1000 * ble.CONNECT_TIMEOUT_S
                continue
            free_ms = now_ms + random.randint(*CONNECT_MS)
            sending_ms = (now_ms - tag.sent_until_ms) * DATA_BYTES_A_SECOND // link_bytes_a_second
            tag.state, tag.until_ms = "connected", free_ms + GREETING_MS + sending_ms
            connected[name] = tag

    spans = [pair for tag in herd.values() for pair in pairwise(tag.drained_ms)]
    intervals_ms = [end - start for start, end in spans if end >= settle_ms]
    hour_ends_ms = range(settle_ms, hours * HOUR_MS, HOUR_MS)
    delays_ms = [
        min(ms for ms in [*tag.drained_ms, hours * HOUR_MS] if ms > end_ms) - end_ms
        for tag in herd.values()
        for end_ms in hour_ends_ms
    ]
    return Outcome(
        radio_ms / 1000 / len(intervals_ms),
        waiting_ms / 1000 / len(intervals_ms),
        radio_ms / tags / (hours * HOUR_MS - settle_ms),
        max(intervals_ms) / 1000,
        max(delays_ms) / 1000,
        sum(delays_ms) / len(delays_ms) / 1000,
        (max(tag.drained_ms[0] for tag in herd.values()) - host_up_ms) / 1000,
    )


def _move_on(tag, timetable, now_ms, round_ms):
    if tag.state == "starting":
        tag.state, tag.until_ms = "advertising", now_ms + ADVERTISE_MS
        return
    if tag.state == "advertising":
        tag.visits.missed(tag.ticks(now_ms), False)
    else:
        tag.visits.served(tag.ticks(now_ms), timetable.next_visit_in_ms(tag.name, now_ms, round_ms))
        tag.sent_until_ms = now_ms
        tag.drained_ms.append(now_ms)
    tag.state = "off"
