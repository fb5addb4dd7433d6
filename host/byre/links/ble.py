"""The Bluetooth link: listens for nodes, connects to one at a time, and keeps a few connections."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from bleak import BleakClient, BleakScanner
from bleak.args.bluez import BlueZScannerArgs
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakCharacteristicNotFoundError,
    BleakDBusError,
    BleakError,
)

from byre.errors import LinkUnavailable
from byre.links.adapters import UNBLOCK, adapters, end_lost_scan, unused_warning
from byre.links.conversation import Conversation
from byre.links.names import BLE
from byre.links.schedule import WaitingLine
from byre.links.station import Station
from byre.times import wall_clock_ms
from byre_shared import advert

# Scanning starts afresh this often and after every connect: BlueZ may leave it off unnoticed,
# an adapter may report each node only once a scan, and only a new start shows a dead adapter.
SCAN_S = 2.0
GATHER_S = 0.15  # long enough to hear each waiting node, so that the line is fair
FAILED_SCANS = 3  # in a row, before it is reported
CALL_TIMEOUT_S = 15
# Nobody else is connected meanwhile, and a tag advertises for little longer than this.
CONNECT_TIMEOUT_S = 6
# bleak reports every change of a device as an advertisement, a disconnect too.
ECHO_S = 0.5
# A flap with the wrong key advertises for ever, and must not keep the adapter busy.
REFUSED_S = 30

POLL_S = 0.02
IDLE_POLL_S = 0.25
TAG_QUIET_S = 12
FLAP_QUIET_S = 300
# While others wait for a connection, this is the most that one node may keep it.
TURN_S = 30
INBOX_BYTES = 64 * 1024

# Besides its own errors, bleak lets through those of its D-Bus socket and its assertions.
RADIO_ERRORS = (BleakError, OSError, EOFError, AssertionError)
NO_SIGNAL_DBM = -127


@dataclass(frozen=True)
class Advert:
    node: str
    stays_connected: bool
    signal_dbm: int
    device: BLEDevice


@dataclass
class Visit:
    started_s: float = field(default_factory=time.monotonic)
    inbox: bytearray = field(default_factory=bytearray)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    over: bool = False

    def notified(self, _characteristic: object, data: bytearray) -> None:
        if len(self.inbox) < INBOX_BYTES:
            self.inbox += data
        self.stirred.set()

    def end(self, _client: object = None) -> None:
        self.over = True
        self.stirred.set()


async def listen(seconds: float, warn: Callable[[str], object] = lambda _: None) -> list[Advert]:
    """The nodes that advertise within that time. Raises LinkUnavailable."""
    heard: dict[str, Advert] = {}
    await _scan(lambda found: heard.update({found.node: found}), asyncio.Event(), seconds, warn)
    return list(heard.values())


class BleLink:
    def __init__(self, station: Station, connections: int) -> None:
        self._station = station
        self._connections = connections
        self._line = WaitingLine()
        self._adverts: dict[str, Advert] = {}  # of enrolled nodes
        self._visits: dict[str, Visit] = {}
        self._ignored_until_s: dict[str, float] = {}
        self._can_connect = asyncio.Event()
        self._turn = 0  # each adapter that keeps failing gives way to the next

    async def run(self) -> None:
        """Until cancelled. It waits for an adapter that is missing or off."""
        async with asyncio.TaskGroup() as visits:
            while True:
                await self._listen()
                node = self._line.first(_steady_ms(), self._visits)
                if node and len(self._visits) >= self._connections:
                    self._make_room()
                elif node:
                    self._line.leave(node)
                    self._visits[node] = Visit()
                    # Adapters abort connects that overlap.
                    connected = asyncio.Event()
                    visits.create_task(self._visit(self._adverts[node], connected))
                    await connected.wait()

    async def _listen(self) -> None:
        failures = 0
        while True:
            self._can_connect.clear()
            try:
                await _scan(self._hear, self._can_connect, SCAN_S, self._station.warn, self._turn)
            except LinkUnavailable as error:
                failures += 1
                if failures >= FAILED_SCANS:
                    self._station.report(BLE, str(error), wall_clock_ms())
                self._turn += failures % FAILED_SCANS == 0
                await asyncio.sleep(min(0.2 * failures, SCAN_S))
            else:
                return self._station.report(BLE, None, wall_clock_ms())

    def _hear(self, found: Advert) -> None:
        node = found.node
        if node in self._visits or time.monotonic() < self._ignored_until_s.get(node, 0):
            return
        if self._station.heard(BLE, node, found.signal_dbm, wall_clock_ms()):
            self._adverts[node] = found
            self._line.hear(node, _steady_ms())
            if len(self._visits) < self._connections:
                self._can_connect.set()

    def _make_room(self) -> None:
        """The node that gives way keeps its unsent data, and joins the line again."""
        oldest = next(iter(self._visits.values()))
        if time.monotonic() - oldest.started_s > TURN_S:
            oldest.end()

    async def _visit(self, found: Advert, connected: asyncio.Event) -> None:
        visit = self._visits[found.node]
        client = BleakClient(found.device, visit.end, [advert.SERVICE_UUID])
        pause_s = ECHO_S
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                await client.connect()
                await client.start_notify(advert.FROM_NODE_UUID, visit.notified)
            connected.set()
            # After an aborted attempt bleak reports a disconnect, then connects after all.
            visit.over = not client.is_connected
            with self._station.talk(BLE) as conversation:
                conversation.signal_dbm = found.signal_dbm
                await _converse(client, visit, conversation, found.stays_connected)
                if conversation.refused:
                    self._station.warn(conversation.refused)
                    pause_s = REFUSED_S
        except RADIO_ERRORS:
            # Visits fail all the time in a barn. The node tries again, or its silence alarms.
            pass
        finally:
            connected.set()
            with suppress(*RADIO_ERRORS):
                await asyncio.wait_for(client.disconnect(), CALL_TIMEOUT_S)
            del self._visits[found.node]
            self._ignored_until_s[found.node] = time.monotonic() + pause_s
            self._can_connect.set()


async def _converse(
    client: BleakClient, visit: Visit, conversation: Conversation, stays: bool
) -> None:
    """Until the node hangs up. Were the host to, the last acknowledgement might not get out."""
    spoke_s = time.monotonic()
    while not visit.over and not conversation.refused:
        visit.stirred.clear()
        reply = b""
        if visit.inbox:
            spoke_s = time.monotonic()
            reply = conversation.feed(bytes(visit.inbox), wall_clock_ms())
            visit.inbox.clear()
        await _write(client, reply + conversation.poll(wall_clock_ms()))
        quiet_s = time.monotonic() - spoke_s
        if quiet_s > (FLAP_QUIET_S if stays else TAG_QUIET_S):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_S if quiet_s < 2 else IDLE_POLL_S):
                await visit.stirred.wait()


async def _write(client: BleakClient, data: bytes) -> None:
    while data:
        target = client.services.get_characteristic(advert.TO_NODE_UUID)
        if target is None:
            raise BleakCharacteristicNotFoundError(advert.TO_NODE_UUID)
        # On BlueZ `mtu_size` always says 23. This says 20 at first, so it is read every time.
        room = target.max_write_without_response_size
        async with asyncio.timeout(CALL_TIMEOUT_S):
            await client.write_gatt_char(target, data[:room], response=False)
        data = data[room:]


async def _scan(
    hear: Callable[[Advert], object],
    enough: asyncio.Event,
    seconds: float,
    warn: Callable[[str], object],
    turn: int = 0,
) -> None:
    """On the best adapter, or on the one that is `turn` places after it."""

    def detected(device: BLEDevice, data: AdvertisementData) -> None:
        fields = advert.unpack(data.manufacturer_data.get(advert.COMPANY_ID, b""))
        if fields and data.rssi != NO_SIGNAL_DBM:
            hear(Advert(fields[0].hex(), fields[1], data.rssi, device))

    try:
        async with asyncio.timeout(seconds + CALL_TIMEOUT_S):
            found = await adapters()
            if warning := unused_warning(found):
                warn(warning)
            powered = [adapter.name for adapter in found if adapter.powered]
            name = powered[turn % len(powered)] if powered else None
            options: BlueZScannerArgs = {"filters": {"DuplicateData": True}}
            if name:
                options["adapter"] = name
            scanner = BleakScanner(detected, [advert.SERVICE_UUID], bluez=options)
            async with _started(scanner, name):
                await asyncio.sleep(GATHER_S)
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds - GATHER_S):
                        await enough.wait()
    except RADIO_ERRORS as error:
        raise LinkUnavailable(f"cannot use Bluetooth: {_cause(error)}") from None


@asynccontextmanager
async def _started(scanner: BleakScanner, adapter: str | None) -> AsyncIterator[None]:
    try:
        await scanner.start()
    except BleakDBusError as error:
        if not (adapter and error.dbus_error.endswith(".InProgress")):
            raise
        await end_lost_scan(adapter)
        await scanner.start()
    try:
        yield
    finally:
        await scanner.stop()


def _cause(error: Exception) -> str:
    if isinstance(error, BleakBluetoothNotAvailableError):
        return {
            "NO_BLUETOOTH": "no adapter was found; plug one in",
            "POWERED_OFF": f"it is switched off or blocked; on Linux try `{UNBLOCK}`",
        }.get(error.reason.name, error.args[0])
    if isinstance(error, TimeoutError):
        return "the adapter does not answer; restart the bluetooth service or plug it in again"
    if "AccessDenied" in str(error):
        return "permission denied; add your user to the bluetooth group and log in again"
    if not isinstance(error, BleakError) or "ServiceUnknown" in str(error):
        return "its service is not running; install BlueZ, then `systemctl start bluetooth`"
    return str(error)


def _steady_ms() -> int:
    return time.monotonic_ns() // 1_000_000
