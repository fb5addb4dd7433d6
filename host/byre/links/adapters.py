"""What bleak does not offer of BlueZ: a choice among adapters, and ending a scan that it lost."""

import sys
from dataclasses import dataclass
from pathlib import Path

DEVICES = Path("/sys/class/bluetooth")
INTERFACE = "org.bluez.Adapter1"
UNBLOCK = "sudo rfkill unblock bluetooth"


@dataclass(frozen=True)
class Adapter:
    name: str
    powered: bool

    @property
    def is_plugged_in(self) -> bool:
        """On USB, and so presumably bought because the built-in one would not do."""
        return any(part.startswith("usb") for part in (DEVICES / self.name).resolve().parts)


async def adapters() -> list[Adapter]:
    """The best first. Other systems than Linux have one, and name none."""
    if sys.platform != "linux":
        return []
    from bleak.backends.bluezdbus.manager import get_global_bluez_manager

    found = [
        Adapter(path.rpartition("/")[2], bool(interfaces[INTERFACE].get("Powered")))
        for path, interfaces in (await get_global_bluez_manager())._properties.items()
        if "central" in interfaces.get(INTERFACE, {}).get("Roles", ())
    ]
    return sorted(found, key=lambda adapter: (not adapter.is_plugged_in, adapter.name))


def unused_warning(found: list[Adapter]) -> str | None:
    """Raspberry Pi OS blocks an adapter that it has not seen before."""
    if found and not found[0].powered and any(adapter.powered for adapter in found):
        return f"Bluetooth adapter {found[0].name} is blocked or off, so not used; try `{UNBLOCK}`"
    return None


async def end_lost_scan(adapter: str) -> None:
    """When a start is cancelled midway, BlueZ goes on scanning for us and refuses every later one.

    Only the connection that began a scan may end it, and that is bleak's.
    """
    from bleak.backends.bluezdbus.manager import get_global_bluez_manager
    from dbus_fast import Message

    if bus := (await get_global_bluez_manager())._bus:
        await bus.call(Message("org.bluez", f"/org/bluez/{adapter}", INTERFACE, "StopDiscovery"))
