"""A flap's two switches. A tag does not load this, nor what turns readings into patterns."""

from machine import Pin

from byre_shared.observer import IN_REED, OUT_REED


class Reeds:
    """Each reed connects its pin to ground."""

    def __init__(self, out_pin: int, in_pin: int) -> None:
        self._out = Pin(out_pin, Pin.IN, Pin.PULL_UP)
        self._in = Pin(in_pin, Pin.IN, Pin.PULL_UP)

    def state(self) -> int:
        return (0 if self._out.value() else OUT_REED) | (0 if self._in.value() else IN_REED)
