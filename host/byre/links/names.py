"""Links' names. What lies behind a gateway is named after it: `gateway:room3/ble`."""

import re

BLE = "ble"
WIFI = "wifi"
BROKER = "broker"
SERIAL = "serial:"
GATEWAY = "gateway:"

# It goes into MQTT topics, where `/`, `+` and `#` have meanings.
GATEWAY_NAME = re.compile(r"[\w.-]{1,40}")


def behind(gateway: str, link: str) -> str:
    return f"{GATEWAY}{gateway}/{link}"


def gateway_of(link: str) -> str | None:
    """The name of the gateway that a link is or lies behind."""
    return link.removeprefix(GATEWAY).partition("/")[0] if link.startswith(GATEWAY) else None


def upstream(link: str) -> tuple[str, ...]:
    """The links without which this one is cut off."""
    gateway = gateway_of(link)
    if gateway is None:
        return ()
    return (BROKER,) if link == GATEWAY + gateway else (BROKER, GATEWAY + gateway)


def spoken(link: str) -> str:
    if gateway := gateway_of(link):
        own = link.partition("/")[2]
        return f"{spoken(own)} at gateway {gateway}" if own else f"gateway {gateway}"
    return {BLE: "Bluetooth", WIFI: "Wi-Fi", BROKER: "the MQTT broker"}.get(
        link, link.removeprefix(SERIAL)
    )


def state_in_words(link: str, problem: str | None) -> str:
    if problem is None:
        return f"{spoken(link)} is working"
    gateway = gateway_of(link)
    return f"gateway {gateway}: {problem}" if gateway else problem
