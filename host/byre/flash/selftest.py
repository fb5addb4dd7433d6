"""Reading a board's sensors through the REPL, and saying what is wrong with the wiring."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from byre.flash.remote import Remote
from byre_shared.observer import IN_REED, OUT_REED

# Our choice: wide enough for a board held in the hand, and for an ADXL345's offsets.
PLAUSIBLE_GRAVITY_MG = (500, 1600)
REED_BITS = {"out": OUT_REED, "in": IN_REED}
READINGS_PER_S = 4

# Makes the installed firmware importable, once.
ATTACH = "import byre_loader; '/byre' in sys.path or byre_loader.Loader().attach()"

# An ESP32's radio gets the memory that Python leaves, so it is tried beside the firmware's buffers.
RADIO_TRIAL = """
from byre_node.ble import Radio
buffers = [bytearray(1000) for _ in range(20)]
radio = Radio()
radio.switch_on()
radio.switch_off()
del buffers
"""


@dataclass(frozen=True)
class Reading:
    sensor: str  # empty: none answers
    mg: tuple[int, int, int]
    closed_reeds: tuple[str, ...]
    battery_mv: int  # 0: not wired

    def describe(self, role: str) -> str:
        parts = []
        if role != "flap":
            axes = " ".join(
                f"{axis} {mg / 1000:+.2f}" for axis, mg in zip("xyz", self.mg, strict=True)
            )
            parts.append(f"{self.sensor} {axes} g" if self.sensor else "no accelerometer")
        if role != "tag":
            parts += [
                f"{reed} reed {'closed' if reed in self.closed_reeds else 'open'}"
                for reed in REED_BITS
            ]
        if self.battery_mv:
            parts.append(f"battery {self.battery_mv / 1000:.2f} V")
        elif role == "tag":
            parts.append("battery not measured")
        return ", ".join(parts)

    def fault(self, role: str, pins: dict[str, int]) -> str | None:
        """A reed that is not wired looks open, so only moving the flap can show that."""
        if role != "flap" and not self.sensor:
            return (
                f"no accelerometer answers; wire a LIS3DH, LIS2DW12 or ADXL345 to 3V3, GND, "
                f"SDA on GPIO {pins['sda']} and SCL on GPIO {pins['scl']}"
            )
        lowest, highest = PLAUSIBLE_GRAVITY_MG
        if role != "flap" and not lowest <= math.hypot(*self.mg) <= highest:
            return (
                f"the {self.sensor} measures gravity as {math.hypot(*self.mg) / 1000:.2f} g; "
                "hold it still and try again, or replace it"
            )
        if role != "tag" and self.closed_reeds:
            reed = self.closed_reeds[0]
            return (
                f"the {reed} reed on GPIO {pins[reed]} is closed; with the flap at rest both must "
                "be open, so move it away from the magnet, or look for a short to ground"
            )
        return None


def radio_fault(remote: Remote) -> str | None:
    """A node whose radio never starts has no way to say so."""
    if remote.succeeds(RADIO_TRIAL):
        return None
    return "its Bluetooth does not start; use it on USB, or try another board"


def readings(remote: Remote, pins: dict[str, int]) -> Iterator[Reading]:
    """About READINGS_PER_S a second, without end."""
    remote.run(f"{ATTACH}; from byre_node.probe import Probe; probe = Probe({pins!r})")
    while True:
        sensor, mg, state, battery_mv = remote.value("probe.read()")
        closed = tuple(reed for reed, bit in REED_BITS.items() if state & bit)
        yield Reading(sensor, mg, closed, battery_mv)
