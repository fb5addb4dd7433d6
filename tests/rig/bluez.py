"""A fake BlueZ on a private D-Bus, for bleak's real BlueZ backend.

Nodes join it through device/bluetooth.py. It always behaves as these public reports describe:
scanning stays off after a connect and a second start says InProgress (bluez 569); overlapping
connects are aborted and a full adapter loses the target (bleak 1858); the MTU is known late
(bleak 738); a dead client's connections stay up (bluez 89). Faults asks for more.
"""

import asyncio
import json
import subprocess
import threading
import uuid
from collections import Counter
from dataclasses import dataclass

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

ADAPTER_PATH = "/org/bluez/hci0"
ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
OBJECTS, PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"
ADVERT_S = 0.1

BUS_CONFIG = """<busconfig><listen>unix:dir={folder}</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""

SIGNATURES = {bool: "b", str: "s", int: "n", bytes: "ay", list: "as", dict: "a{qv}"}
PATH_PROPERTIES = ("Adapter", "Device", "Service")


@dataclass
class Faults:
    """Counts are used up as they strike."""

    mtu: int = 247
    handle: int = 64  # of the next connection
    connection_limit: int = 5
    aborted_connects: int = 0
    unanswered_connects: int = 0
    connects_without_services: int = 0  # bluez 1489
    refused_scans: int = 0
    unanswered_scans: int = 0  # they start all the same
    notification_s: float = 0.001  # an unpaced burst would overflow dbus-fast's socket
    lose_every: int = 0  # of the notifications
    drop_after: int = 0  # notifications, once


class Refusal(Exception):
    """A D-Bus error: its name under org.bluez.Error, and its text."""


class Peripheral:
    """One spell of one node's radio being on."""

    def __init__(self, writer):
        self.writer = writer
        self.path = self.advert = None
        self.connected = self.subscribed = self.asleep = False

    def tell(self, *event):
        if not self.writer.is_closing():
            self.writer.write(json.dumps(event).encode() + b"\n")


class FakeBluez:
    """Runs on a thread from `with` to its end. Give `environment` to hosts and nodes.

    `seen` counts what happened; `most_connections` is the peak.
    """

    def __init__(self, folder):
        self.faults = Faults()
        self.seen = Counter()
        self.most_connections = 0
        self._folder = folder
        self._objects = {}
        self._peripherals = set()
        self._scanners = set()
        self._scanning = self._duplicates = self._connecting = False
        self._calls = set()

    def __enter__(self):
        config = self._folder / "bus.conf"
        config.write_text(BUS_CONFIG.format(folder=self._folder))
        command = ["dbus-daemon", f"--config-file={config}", "--print-address", "--nofork"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        address = self._daemon.stdout.readline().decode().strip()
        # With no address, dbus-fast would fall back on one of the machine's own buses.
        assert address.startswith("unix:"), "the private bus did not start"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        port = self._wait_for(self._start(address))
        self.environment = {"DBUS_SYSTEM_BUS_ADDRESS": address, "BYRE_RIG_RADIO_PORT": str(port)}
        return self

    def __exit__(self, *_):
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._daemon.kill()
        self._daemon.communicate()

    @property
    def connections(self):
        return sum(peripheral.connected for peripheral in list(self._peripherals))

    def plug(self, present):
        """Plug the adapter in, or pull it out."""
        self._loop.call_soon_threadsafe(self._plug, present)

    def add_dead_adapter(self, name, powered):
        """A second one, which refuses every call."""

        async def add():
            self._add(f"/org/bluez/{name}", ADAPTER, Powered=powered, Roles=["central"])

        self._wait_for(add())

    def _wait_for(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    async def _start(self, address):
        self._bus = await MessageBus(address).connect()
        self._bus.add_message_handler(self._on_call)
        self._plug(True)
        await self._bus.request_name("org.bluez")
        self._server = await asyncio.start_server(self._serve_radio, "127.0.0.1", 0)
        self._listening = asyncio.create_task(self._listen())
        return self._server.sockets[0].getsockname()[1]

    async def _stop(self):
        self._server.close()
        for peripheral in self._peripherals:
            peripheral.writer.close()
        self._listening.cancel()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
        self._bus.disconnect()

    def _plug(self, present):
        if present:
            self._add(ADAPTER_PATH, ADAPTER, Powered=True, Roles=["central"])
            return
        for peripheral in self._peripherals:
            self._drop(peripheral)
        self._remove(ADAPTER_PATH)
        self._scanners.clear()
        self._scanning = False

    # The air

    async def _serve_radio(self, reader, writer):
        peripheral = Peripheral(writer)
        self._peripherals.add(peripheral)
        try:
            async for line in reader:
                await self._on_radio(peripheral, *json.loads(line))
        except ConnectionError:
            pass
        self._drop(peripheral)
        self._peripherals.remove(peripheral)
        writer.close()

    async def _on_radio(self, peripheral, event, *details):
        self.seen[event] += 1
        if event == "advertise":
            advert, peripheral.service, peripheral.characteristics, peripheral.mtu = details
            peripheral.advert = advert and _parse_advert(bytes.fromhex(advert))
        elif event == "notify":
            await asyncio.sleep(self.faults.notification_s)
            peripheral.tell("sent")
            lost = self.faults.lose_every and self.seen[event] % self.faults.lose_every == 0
            if peripheral.subscribed and not lost:
                handle, value = details[0], bytes.fromhex(details[1])
                self.seen["longest"] = max(self.seen["longest"], len(value))
                self._change(_characteristic_path(peripheral, handle), Value=value)
            if self.seen[event] == self.faults.drop_after:
                self._drop(peripheral)
        elif event in ("hang_up", "asleep"):
            peripheral.asleep |= event == "asleep"
            self._drop(peripheral)

    async def _listen(self):
        while True:
            await asyncio.sleep(ADVERT_S)
            for peripheral in self._peripherals:
                if self._scanning and peripheral.advert and not peripheral.asleep:
                    self._announce(peripheral)

    def _announce(self, peripheral):
        advert = peripheral.advert
        # A board's address never changes; nor does the start of a node's advertisement.
        address = next(iter(advert["ManufacturerData"].values())).value[:6].hex(":").upper()
        peripheral.path = path = f"{ADAPTER_PATH}/dev_{address.replace(':', '_')}"
        if path not in self._objects:
            names = {"Address": address, "Alias": address.replace(":", "-")}
            state = {"Connected": False, "ServicesResolved": False, "RSSI": -67}
            self._add(path, DEVICE, Adapter=ADAPTER_PATH, **names, **state, **advert)
        elif self._duplicates:
            self._change(path, **advert)

    def _drop(self, peripheral):
        if peripheral.connected:
            peripheral.connected = peripheral.subscribed = False
            if not peripheral.asleep:
                peripheral.tell("disconnect")
            self._change(peripheral.path, ServicesResolved=False)
            self._remove(peripheral.path + "/")
            self._change(peripheral.path, Connected=False)

    # Calls from bleak

    def _on_call(self, call):
        if call.message_type != MessageType.METHOD_CALL:
            return None
        task = asyncio.create_task(self._answer(call))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        return True

    async def _answer(self, call):
        self.seen[call.member] += 1
        reply = Message.new_method_return(call)
        try:
            if call.member == "GetManagedObjects":
                objects = {path: _typed(*entry) for path, entry in self._objects.items()}
                reply = Message.new_method_return(call, "a{oa{sa{sv}}}", [objects])
            elif call.path not in self._objects:
                reply = Message.new_error(call, "org.freedesktop.DBus.Error.UnknownObject", "gone")
            elif call.path == ADAPTER_PATH:
                self._on_adapter(call)
                if call.member == "StartDiscovery" and self._strikes("unanswered_scans"):
                    return
            elif call.member == "Connect":
                if self._strikes("unanswered_connects"):
                    return
                await self._connect(call.path)
            else:
                self._on_connected(call)
        except Refusal as refusal:
            reply = Message.new_error(call, "org.bluez.Error." + refusal.args[0], refusal.args[1])
        self._bus.send(reply)

    def _on_adapter(self, call):
        if call.member == "SetDiscoveryFilter":
            self._duplicates = call.body[0].get("DuplicateData", Variant("b", False)).value
        elif call.member == "StartDiscovery":
            if call.sender in self._scanners or self._strikes("refused_scans"):
                raise Refusal("InProgress", "Operation already in progress")
            self._scanners.add(call.sender)
            self._scanning = True
        elif call.member == "StopDiscovery":
            self._scanners.discard(call.sender)
            self._scanning = False

    def _on_connected(self, call):
        for peripheral in self._peripherals:
            if peripheral.connected and call.path.startswith(peripheral.path):
                break
        else:
            if call.member == "Disconnect":
                return
            raise Refusal("Failed", "Not connected")
        if call.member == "Disconnect":
            self._drop(peripheral)
        elif call.member == "StartNotify":
            peripheral.subscribed = True
        elif call.member == "WriteValue":
            if len(call.body[0]) > min(peripheral.mtu, self.faults.mtu) - 3:
                raise Refusal("Failed", "Failed to initiate write")
            peripheral.tell("write", int(call.path[-4:], 16), call.body[0].hex())
            self._change(call.path, MTU=min(peripheral.mtu, self.faults.mtu))

    async def _connect(self, path):
        self._scanning = False
        if self.connections >= self.faults.connection_limit:
            self.seen["over_limit"] += 1
            self._remove(path)
            raise Refusal("Failed", "le-connection-concurrent-connection-limit")
        overlaps, self._connecting = self._connecting, True
        self.seen["overlapping_connects"] += overlaps
        await asyncio.sleep(0.02)
        self._connecting = False
        found = [p for p in self._peripherals if p.path == path and p.advert and not p.asleep]
        if not found or path not in self._objects:
            self.seen["connects_to_nobody"] += 1
            raise Refusal("Failed", "le-connection-timeout")
        self._change(path, Connected=True)
        if overlaps or self._strikes("aborted_connects"):
            self._change(path, Connected=False)
            raise Refusal("Failed", "le-connection-abort-by-local")
        (peripheral,) = found
        peripheral.connected, peripheral.advert = True, None
        self.most_connections = max(self.most_connections, self.connections)
        peripheral.tell("connect", self.faults.handle)
        self.faults.handle += 1
        if (mtu := min(peripheral.mtu, self.faults.mtu)) > 23:
            peripheral.tell("mtu", mtu)
        if not self._strikes("connects_without_services"):
            self._add_services(peripheral)
        self._change(path, ServicesResolved=True)

    def _add_services(self, peripheral):
        service = peripheral.path + "/service000a"
        self._add(service, SERVICE, UUID=peripheral.service, Device=peripheral.path)
        for handle, text, bits in peripheral.characteristics:
            names = {0x04: "write-without-response", 0x08: "write", 0x10: "notify"}
            flags = [name for bit, name in names.items() if bits & bit]
            path = _characteristic_path(peripheral, handle)
            self._add(path, CHARACTERISTIC, UUID=text, Service=service, Flags=flags, MTU=23)

    def _strikes(self, fault):
        left = getattr(self.faults, fault)
        setattr(self.faults, fault, max(0, left - 1))
        return left > 0

    # The object tree

    def _add(self, path, interface, **properties):
        self._objects[path] = (interface, properties)
        body = [path, _typed(interface, properties)]
        self._bus.send(Message.new_signal("/", OBJECTS, "InterfacesAdded", "oa{sa{sv}}", body))

    def _change(self, path, **changed):
        if path in self._objects:
            interface, properties = self._objects[path]
            properties.update(changed)
            body = [interface, _typed(interface, changed)[interface], []]
            self._bus.send(
                Message.new_signal(path, PROPERTIES, "PropertiesChanged", "sa{sv}as", body)
            )

    def _remove(self, prefix):
        for path in sorted((p for p in self._objects if p.startswith(prefix)), reverse=True):
            body = [path, [self._objects.pop(path)[0]]]
            self._bus.send(Message.new_signal("/", OBJECTS, "InterfacesRemoved", "oas", body))


def _characteristic_path(peripheral, handle):
    return f"{peripheral.path}/service000a/char{handle:04x}"


def _typed(interface, properties):
    return {
        interface: {
            name: Variant("o" if name in PATH_PROPERTIES else SIGNATURES[type(value)], value)
            for name, value in properties.items()
        }
    }


def _parse_advert(data):
    """BlueZ's properties for the 128-bit service list and the manufacturer's data."""
    properties = {"UUIDs": [], "ManufacturerData": {}}
    while data:
        kind, value, data = data[1], data[2 : data[0] + 1], data[data[0] + 1 :]
        if kind == 0x07:
            properties["UUIDs"].append(str(uuid.UUID(bytes=value[::-1])))
        elif kind == 0xFF:
            company = int.from_bytes(value[:2], "little")
            properties["ManufacturerData"][company] = Variant("ay", value[2:])
    return properties
