"""Home Assistant's devices for a site: their discovery messages, topics and states."""

import hashlib
import json
import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, get_args

from byre.kinds import KINDS
from byre.records import Verdict

STATUS_TOPIC = "byre/status"
ORIGIN = {"name": "byre", "sw_version": version("byre")}

Component = dict[str, Any]


def _entity(platform: str, name: str, **options: Any) -> Component:
    return {"platform": platform, "name": name, **options}


def _yes_no(name: str, device_class: str) -> Component:
    # A JSON boolean renders as Python's, and null as None, which Home Assistant shows as unknown.
    payloads = {"payload_on": "True", "payload_off": "False"}
    return _entity("binary_sensor", name, device_class=device_class, **payloads)


def _reading(name: str, device_class: str, unit: str, decimals: int = 0) -> Component:
    options = {"device_class": device_class, "unit_of_measurement": unit}
    return _entity(
        "sensor",
        name,
        entity_category="diagnostic",
        suggested_display_precision=decimals,
        **options,
    )


# Each entity reads the field of its own key from the device's state.
COMPONENTS: dict[str, dict[str, Component]] = {
    "host": {
        "open_alarms": _entity("sensor", "Open alarms", state_class="measurement"),
        "alarm": _entity("event", "Alarm", event_types=list(KINDS)),
    },
    "cat": {
        "home": _yes_no("Home", "presence"),
        "where": _entity("select", "Location", options=["in", "out"]),
        "since": _entity("sensor", "Since", device_class="timestamp"),
        "cats_home": _entity("sensor", "Cats at home", state_class="measurement"),
        # Not a total, since a correction may lower it, which would read as a new day.
        "outside_min": _entity(
            "sensor",
            "Outside today",
            device_class="duration",
            unit_of_measurement="min",
            suggested_display_precision=0,
        ),
        "unwatched": _yes_no("Flap unwatched", "problem"),
        "flap": _entity("event", "Flap", event_types=list(get_args(Verdict))),
    },
    "sow": {
        "farrowing": _yes_no("Farrowing alarm", "problem"),
        "problem": _yes_no("Any alarm", "problem"),
        "chance_12h": _entity("sensor", "Farrowing within 12 h", unit_of_measurement="%"),
        "expected": _entity("sensor", "Farrowing expected", device_class="timestamp"),
        "forecast": _entity("sensor", "Forecast"),
    },
    "node": {
        "connected": _yes_no("Connected", "connectivity"),
        "problem": _yes_no("Problem", "problem"),
        "heard": _entity("sensor", "Last heard", device_class="timestamp"),
        "battery": _reading("Battery", "battery", "%"),
        "volts": _reading("Battery voltage", "voltage", "V", 2),
        "signal": _reading("Signal", "signal_strength", "dBm"),
    },
}


@dataclass(frozen=True)
class Device:
    kind: str  # a key of COMPONENTS
    key: str = ""  # which sow or node

    @property
    def topic(self) -> str:
        return f"byre/{self.kind}/{_slug(self.key)}" if self.key else f"byre/{self.kind}"

    @property
    def id(self) -> str:
        return self.topic.replace("/", "_")

    def retained(self, prefix: str, name: str, state: dict[str, Any]) -> dict[str, str]:
        """Its discovery message and its state, by topic."""
        device = {"identifiers": [self.id], "name": name, "manufacturer": "byre"}
        components = COMPONENTS[self.kind]
        discovery = {
            "device": device if self == HOST else device | {"via_device": HOST.id},
            "origin": ORIGIN,
            "availability_topic": STATUS_TOPIC,
            "qos": 1,
            "components": {
                key: entity | self._wiring(key, entity) for key, entity in components.items()
            },
        }
        return {
            f"{prefix}/device/{self.id}/config": json.dumps(discovery),
            f"{self.topic}/state": json.dumps(state),
        }

    def _wiring(self, key: str, entity: Component) -> Component:
        wiring = {"unique_id": f"{self.id}_{key}", "state_topic": f"{self.topic}/event"}
        if entity["platform"] != "event":
            wiring["state_topic"] = f"{self.topic}/state"
            wiring["value_template"] = f"{{{{ value_json.{key} }}}}"
        if entity["platform"] == "select":
            wiring["command_topic"] = f"{self.topic}/set"
        return wiring


HOST = Device("host")
CAT = Device("cat")


def _slug(name: str) -> str:
    """A name as one topic level. If that changes it, a digest keeps it apart from others."""
    plain = re.sub(r"[^A-Za-z0-9]", "_", name)
    return name if name.isalnum() and name.isascii() else f"{plain}-{digest(name)}"


def digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]
