"""What can be set, with its limits and defaults."""

import os
from datetime import time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import tzlocal

from byre.errors import ByreError

Positive = Annotated[float, msgspec.Meta(gt=0, le=100_000)]
Port = Annotated[int, msgspec.Meta(ge=0, le=65535)]
Money = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
WebAddress = Annotated[str, msgspec.Meta(pattern=r"^(https?://[^/\s]+\S*)?$")]
SharesByParity = Annotated[tuple[Share, ...], msgspec.Meta(min_length=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the settings file. A misspelt key is refused, not ignored."""


class Cat(Section, frozen=True):
    names: tuple[str, ...] = ()  # with several, heads are counted
    out_too_long_hours: Positive = 12
    curfew_start: time | None = None
    curfew_end: time | None = None
    swapped_reeds: tuple[str, ...] = ()  # node ids
    inner_flaps: tuple[str, ...] = ()  # node ids of flaps that do not lead outdoors
    announce_passages: bool = False


class Herd(Section, frozen=True):
    gestation_days: Annotated[float, msgspec.Meta(ge=105, le=125)] | None = None  # None: learn it
    farrowing_method: Literal["onset", "cusum"] = "onset"
    oestrus_method: Literal["rhythm", "lecture"] = "rhythm"
    check_minutes: Annotated[int, msgspec.Meta(ge=0, le=240)] = 30  # 0: the check timer never calls
    activity_model: str = ""  # a file from `byre train`, which labels arriving samples


class Prices(Section, frozen=True):
    """For keeping or culling sows, in any one currency. The defaults are examples, in euros."""

    piglet: Money = 35  # what one more weaned piglet brings in
    gilt: Money = 350  # ready to serve
    cull_sow: Money = 180
    cycle_cost: Money = 300  # from weaning to weaning
    cycle_days: Annotated[float, msgspec.Meta(ge=120, le=365)] = 150
    interest: Share = 0.05  # a year
    # By parity from the first; the last holds for the rest.
    piglet_mortality: SharesByParity = (0.12, 0.12, 0.14, 0.15, 0.16, 0.17, 0.18)
    forced_culling: SharesByParity = (0.12,)


class Nodes(Section, frozen=True):
    serial: tuple[str, ...] = ()
    ble: bool = False
    ble_connections: Annotated[int, msgspec.Meta(ge=1, le=10)] = 3
    wifi_listen: str = "0.0.0.0"  # used only while a node on Wi-Fi is enrolled
    wifi_port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 8421
    battery_chemistry: Literal["lipo", "lifepo4", "alkaline", "nimh"] = "lipo"
    battery_cells: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    tag_silent_hours: Annotated[float, msgspec.Meta(ge=1, le=48)] = 2

    def adding(self, serial: tuple[str, ...], ble: bool) -> "Nodes":
        """With the links that a command line names."""
        ports = tuple(dict.fromkeys(self.serial + serial))
        return msgspec.structs.replace(self, serial=ports, ble=self.ble or ble)


class Destination(Section, frozen=True):
    name: str
    url: str  # an Apprise URL; secret
    escalation: bool = False  # told only when nobody acknowledges, unless its person says otherwise
    person: str = ""  # empty: it is a person of its own name

    @property
    def owner(self) -> str:
        return self.person or self.name


class Person(Section, frozen=True):
    name: str
    call: Annotated[int, msgspec.Meta(ge=1, le=9)] = 1  # 2 is called when 1 does not answer
    rooms: tuple[str, ...] = ()  # empty: all
    kinds: tuple[str, ...] = ()  # empty: all
    duty_start: time | None = None  # None: always
    duty_end: time | None = None
    wake_late: bool = False  # at night, a first farrowing alarm waits until her window opens


class Notify(Section, frozen=True):
    destinations: tuple[Destination, ...] = ()
    quiet_start: time | None = None
    quiet_end: time | None = None
    ring_in_quiet_hours: tuple[str, ...] = (
        "farrowing",
        "farrowing_close",
        "link_down",
        "gateway_down",
    )
    digest_at: time | None = None
    escalate_after_minutes: Positive = 30
    heartbeat_url: WebAddress = ""  # secret
    people: tuple[Person, ...] = ()
    evening: bool = True  # a message with tonight's sows, if there are any
    evening_at: time = time(20)


class Broker(Section, frozen=True):
    host: str = ""  # empty: no MQTT
    port: Port = 1883
    username: str = ""
    password: str = ""  # secret
    tls: bool = False
    ca_file: str = ""
    home_assistant: bool = True
    discovery_prefix: str = "homeassistant"
    gateways: bool = False


class Web(Section, frozen=True):
    listen: str = "127.0.0.1"
    port: Port = 8420
    password_hash: str = ""  # secret
    host_names: tuple[str, ...] = ()
    address: WebAddress = ""  # for the links in messages; empty: this machine's name and port


class Storage(Section, frozen=True):
    keep_raw_days: Annotated[int, msgspec.Meta(ge=1)] | None = None  # None: for ever
    backup_folder: str = ""
    backup_every_hours: Positive = 24
    backups_kept: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 3  # of the scheduled ones


class Settings(Section, frozen=True):
    site: str = ""
    timezone: str = ""  # empty: the system's
    simulated: bool = False
    cat: Cat = Cat()
    herd: Herd = Herd()
    prices: Prices = Prices()
    nodes: Nodes = Nodes()
    notify: Notify = Notify()
    mqtt: Broker = Broker()
    web: Web = Web()
    storage: Storage = Storage()
    set_up: bool = False  # the first run was finished with no node and no sow

    @property
    def zone(self) -> ZoneInfo:
        return find_zone(self.timezone)


def find_zone(name: str) -> ZoneInfo:
    """The zone of that IANA name, or the system's for an empty one."""
    try:
        return ZoneInfo(name) if name else tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ByreError(
            f"unknown time zone {name or os.environ.get('TZ', '')!r}; "
            "use a name such as Europe/Copenhagen"
        ) from None
