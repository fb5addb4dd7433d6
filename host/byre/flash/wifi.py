"""The network that a board is given, and trying it. Its password is kept on the board alone."""

import ipaddress
import re
import time
from typing import Literal

import msgspec

from byre.errors import ByreError
from byre.flash.remote import Remote

MOST_NAME_BYTES = 32
JOIN_S = 25
LOOK_EVERY_S = 0.25

# The password is read on the board, so that no error can quote it.
JOIN = """
import json
from byre_node import board, wifi
with open({path!r}) as file:
    settings = json.load(file)
board.power_antenna(settings["pins"])
wlan = wifi.switch_on()
wifi.join(wlan, settings["wifi"])
"""


class Wifi(msgspec.Struct, frozen=True):
    name: str
    password: str  # empty: an open network
    host: str  # empty: call the whole network
    port: int

    def __repr__(self) -> str:
        return f"Wifi({self.name!r})"


def checked_wifi(name: str, password: str, host: str, port: int) -> Wifi:
    if not name.isprintable() or not 0 < len(name.encode()) <= MOST_NAME_BYTES:
        raise ByreError(f"{name[:80]!r} is no network's name, which has 1 to 32 bytes")
    is_phrase = password.isprintable() and 8 <= len(password.encode()) <= 63
    if password and not is_phrase and not re.fullmatch("[0-9a-fA-F]{64}", password):
        raise ByreError("a Wi-Fi password has 8 to 63 characters, or none for an open network")
    try:
        return Wifi(name, password, host and str(ipaddress.IPv4Address(host)), port)
    except ValueError:
        raise ByreError(
            f"--wifi-host takes an address such as 192.168.1.20, not {host!r}"
        ) from None


def chosen_wifi(
    remote: Remote, choice: Wifi | Literal[False] | None, before: Wifi | None, on_mains: bool
) -> Wifi | None:
    """What the board is to have. None keeps what it had, and False takes that away."""
    wifi = before if choice is None else choice or None
    if wifi and not on_mains:
        raise ByreError(
            "Wi-Fi empties a tag's battery in hours; give --no-wifi, "
            "or --always-awake for a tag on the mains"
        )
    if wifi and not remote.succeeds("from network import WLAN"):
        raise ByreError(f"{remote.port}: this board's MicroPython has no Wi-Fi")
    return wifi


def wifi_fault(remote: Remote, wifi: Wifi, node_file: str) -> str | None:
    """The firmware keeps trying a network that it cannot join, and has no way to say so."""
    if not remote.succeeds(JOIN.format(path=node_file)):
        return "its Wi-Fi does not start; use it on USB, or try another board"
    deadline = time.monotonic() + JOIN_S
    while time.monotonic() < deadline:
        if remote.value("wlan.isconnected()"):
            return None
        time.sleep(LOOK_EVERY_S)
    remote.run("wlan.disconnect()")
    try_again = "run `byre flash --wifi` again if it is wrong"
    if remote.succeeds(f"assert {wifi.name.encode()!r} in [found[0] for found in wlan.scan()]"):
        return f"{wifi.name!r} does not let it join; check the password, and {try_again}"
    return (
        f"it hears no network called {wifi.name!r}, and boards hear only 2.4 GHz; "
        f"check its antenna and the name, and {try_again}"
    )
