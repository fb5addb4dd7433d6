"""The site's time: the system's clock, unless that is known to be wrong.

A Pi has no battery for its clock, and resumes after a power cut at the time when it stopped. So:

1. A clock that is synchronised to the network is right.
2. Any other never takes time backwards, nor further ahead than can be believed.
3. After a restart or a step the count of time is broken, until a node that ran through the break
   says how long it lasted.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from byre.times import DAY_MS, MINUTE_MS, SECOND_MS, spoken_duration

# Our choices. Two clocks of one machine that part by more than this have been set.
STEP_MS = 2 * SECOND_MS
# No alarm depends on so little.
HARMLESS_MS = 5 * MINUTE_MS
# A host that seems to have been off for longer more likely has the wrong date.
LONGEST_OFF_MS = 7 * DAY_MS
# The most by which a person is believed to set an unproven clock forward.
LONGEST_SETTING_MS = 90 * DAY_MS
# An unproven clock that nothing has contradicted for this long is relied on.
SETTLES_MS = 2 * DAY_MS
# 2026, before which there was no byre: such a clock was never set.
EARLIEST_MS = 1_767_225_600_000
# The kernel's estimate of its error stops here, in microseconds. systemd asks the same question.
UNSYNCHRONISED_US = 16_000_000

REMEDY = (
    "Connect the host to a network, or set its clock; if the clock is right, run "
    "`byre doctor --trust-clock`."
)


class Trust(IntEnum):
    DOUBTED = 0  # it is at least this late
    UNPROVEN = 1  # nothing speaks for it, or against it
    SURE = 2


class Reading(NamedTuple):
    system_ms: int
    steady_ms: int  # since the machine started; nobody can set it
    synchronised: bool


class ClockState(msgspec.Struct, frozen=True):
    system_ms: int
    steady_ms: int
    offset_ms: int = 0  # the site's time, less the system's
    broken_ms: int | None = None  # when the count went on after a break of unknown length
    begun_ms: int | None = None  # when an unproven clock was taken at its word

    @property
    def time_ms(self) -> int:
        return self.system_ms + self.offset_ms

    @property
    def trust(self) -> Trust:
        if self.broken_ms is not None:
            return Trust.DOUBTED
        return Trust.SURE if self.begun_ms is None else Trust.UNPROVEN

    @property
    def doubt(self) -> str | None:
        """What is wrong, as a sentence."""
        if abs(self.offset_ms) > HARMLESS_MS:
            way = "behind" if self.offset_ms > 0 else "ahead of"
            return (
                f"The host's clock is {spoken_duration(abs(self.offset_ms))} {way} the time that "
                "byre has counted, and byre goes by its own count."
            )
        if self.broken_ms is not None:
            return (
                "The host has restarted or its clock was set, and neither the network nor a node "
                "has confirmed the time since."
            )
        return None


def read_machine() -> Reading:
    system_ms = time.time_ns() // 1_000_000
    if sys.platform == "linux":
        steady_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)  # goes on through a suspend
        return Reading(system_ms, steady_ns // 1_000_000, _is_synchronised(system_ms))
    # Other systems run on machines that have a battery for the clock, and keep it set.
    return Reading(system_ms, time.monotonic_ns() // 1_000_000, True)


class SiteClock:
    """For all threads of a process. `state` is how the last process left it."""

    def __init__(self, state: ClockState | None, read: Callable[[], Reading] = read_machine):
        self._read = read
        self._lock = threading.Lock()
        reading = read()
        state = state or ClockState(*reading[:2], begun_ms=reading.system_ms)
        self._state = _follow(state, reading, has_run=False)

    def state(self) -> ClockState:
        with self._lock:
            self._state = _follow(self._state, self._read(), has_run=True)
            return self._state

    def now_ms(self) -> int:
        return self.state().time_ms

    def hear(self, ahead_ms: int, error_ms: int, exact: bool) -> int:
        """A node counts `ahead_ms` more than the site: exactly if it was last heard before the
        break, and otherwise at least. Returns by how much that moves the time."""
        with self._lock:
            state = self._state
            if state.broken_ms is None:
                return 0
            counts = ahead_ms > error_ms or (exact and ahead_ms < -error_ms)
            offset_ms = state.offset_ms + ahead_ms * counts
            # Where the node's drift explains the rest, the system's clock was right after all.
            if exact and abs(offset_ms) <= error_ms:
                offset_ms = 0
            broken_ms = None if exact else state.broken_ms
            self._state = replace(state, offset_ms=offset_ms, broken_ms=broken_ms)
            return offset_ms - state.offset_ms

    def reads_on_from(self, earlier: ClockState) -> bool:
        return _is_unbroken(earlier, self._read())

    def trust_system(self) -> None:
        """A person says that the system's clock is right."""
        with self._lock:
            self._state = ClockState(*self._read()[:2])


def _follow(state: ClockState, reading: Reading, *, has_run: bool) -> ClockState:
    system_ms, steady_ms, synchronised = reading
    if synchronised:
        return ClockState(system_ms, steady_ms)
    if _is_unbroken(state, reading):
        return _settled(replace(state, system_ms=system_ms, steady_ms=steady_ms))

    passed_ms = steady_ms - state.steady_ms
    least_ms = state.time_ms + (passed_ms if passed_ms >= 0 else steady_ms)
    ahead_ms = system_ms - least_ms
    most_ms = LONGEST_SETTING_MS if has_run else LONGEST_OFF_MS
    believable = 0 < ahead_ms <= most_ms or least_ms < EARLIEST_MS < system_ms
    if has_run and abs(ahead_ms) <= HARMLESS_MS:
        return replace(state, system_ms=system_ms, steady_ms=steady_ms, offset_ms=max(-ahead_ms, 0))
    if has_run and believable and state.trust != Trust.SURE:
        # Somebody has set a clock that was in need of it.
        return ClockState(system_ms, steady_ms, begun_ms=system_ms)
    offset_ms = 0 if believable and not has_run else -ahead_ms
    return ClockState(system_ms, steady_ms, offset_ms, system_ms + offset_ms, state.begun_ms)


def _is_unbroken(state: ClockState, reading: Reading) -> bool:
    """Whether the machine has run on since, and nobody has set its clock."""
    passed_ms = reading.steady_ms - state.steady_ms
    return abs(reading.system_ms - state.system_ms - passed_ms) <= STEP_MS


def _settled(state: ClockState) -> ClockState:
    """A break is never mended by waiting."""
    if state.begun_ms is None or state.time_ms < max(state.begun_ms + SETTLES_MS, EARLIEST_MS):
        return state
    return replace(state, begun_ms=None)


def _is_synchronised(system_ms: int) -> bool:
    """The kernel vouches only for the time that it gives in the same answer."""
    answer = (ctypes.c_long * 16)()  # struct ntptimeval, with room to spare
    if _libc().ntp_gettime(answer) < 0:
        return False
    seconds, _fraction, error_us = answer[:3]
    return bool(error_us < UNSYNCHRONISED_US and abs(seconds * SECOND_MS - system_ms) <= STEP_MS)


@cache
def _libc() -> Any:
    return ctypes.CDLL(None)
