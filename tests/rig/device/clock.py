"""Simulated time, which stands in for the `time` module. It passes only in sleeps and stalls.

It keeps pace with the wall clock, or stands still if not `real_time`, except during a `run`.
"""

import time as wall

import control

TICKS_PERIOD = 1 << 30

now_us = 0  # true time since power-on
ticks_offset_us = 0  # how far the board's own clock is from that
real_time = True
speed = 1  # how many times faster than the wall clock that is
hold_real_time = False  # set by a stand-in that is talking to another process
on_sleep = []  # each is called with (ms, light)
on_advance = []
radio_on = False
spent_us = {"awake": 0, "radio": 0, "light_sleep": 0}
light_sleeps = 0

_run_until_us = None
_wall_offset_us = None


def now_ms():
    return now_us // 1000


def ticks_ms():
    return (now_us + ticks_offset_us) // 1000 % TICKS_PERIOD


def ticks_diff(later, earlier):
    return (later - earlier + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2


def ticks_add(ticks, delta):
    return (ticks + delta) % TICKS_PERIOD


def advance(us, light=False):
    global now_us
    now_us += us
    spent_us["radio" if radio_on else "light_sleep" if light else "awake"] += us
    for hook in on_advance:
        hook()


def sleep_us(us):
    advance(us)


def sleep_ms(ms, light=False):
    global light_sleeps
    light_sleeps += light
    advance(max(ms, 0) * 1000, light)
    _keep_pace()
    for hook in on_sleep:
        hook(ms, light)


def run(ms):
    """Go flat out for `ms`, and only then answer."""
    global _run_until_us
    _run_until_us = now_us + ms * 1000
    return control.LATER


def hurry(factor):
    global speed, _wall_offset_us
    speed, _wall_offset_us = factor, None


def _keep_pace():
    global _run_until_us, _wall_offset_us
    if _run_until_us is not None and now_us >= _run_until_us:
        _run_until_us = None
        control.answer(None)
    while _run_until_us is None and not real_time:
        _wall_offset_us = None
        control.serve(-1)
    if _run_until_us is not None and not hold_real_time:
        _wall_offset_us = None
        return
    while True:
        if _wall_offset_us is None:
            _wall_offset_us = wall.ticks_us() - now_us // speed
        ahead_ms = (now_us // speed + _wall_offset_us - wall.ticks_us()) // 1000
        if not control.serve(max(ahead_ms, 0)) or _run_until_us is not None or not real_time:
            return
