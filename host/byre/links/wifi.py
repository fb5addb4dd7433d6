"""The link to nodes on Wi-Fi: it answers their calls by UDP, and talks to each over TCP.

Anyone on the network can reach it, so each cost has a bound. Only a signed call is answered, only
its sender may then connect, and a connection that does not prove its key soon is closed.
"""

import asyncio
import hmac
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from byre.errors import LinkUnavailable
from byre.links.conversation import Conversation
from byre.links.names import WIFI
from byre.links.station import Station
from byre.settings.sections import Nodes
from byre.times import wall_clock_ms
from byre_shared import discovery
from byre_shared.frames import KEEPALIVE

ROSTER_S = 1
KEEPALIVE_S = 0.5
# The pause after each datagram and each new connection. The system drops what piles up.
CALL_PAUSE_S = 0.005
ACCEPT_PAUSE_S = 0.02
# A call can be overheard and repeated, so even an invited connection is on trial.
INVITED_S = 10
MOST_INVITED = 256
MOST_ON_TRIAL = 8
TRIAL_S = 5
TRIAL_BYTES = 2048
# A node answers a challenge every two minutes.
SILENT_S = 300
WRITE_S = 10
CHUNK_BYTES = 4096

Keys = Callable[[], Mapping[str, bytes]]


async def run_wifi(nodes: Nodes, station: Station, keys: Keys, forget: Callable[[], None]) -> None:
    """Until cancelled. It listens only while there are `keys`, and otherwise has no state."""
    forget_due = True
    while True:
        if keys():
            with _listening(nodes.wifi_listen, nodes.wifi_port) as (calls, connections):
                station.report(WIFI, None, wall_clock_ms())
                await _Server(station, keys).run(calls, connections)
            forget_due = True
        if forget_due:
            forget()
        forget_due = False
        await asyncio.sleep(ROSTER_S)


@contextmanager
def _listening(address: str, port: int) -> Iterator[tuple[socket.socket, socket.socket]]:
    with socket.socket(type=socket.SOCK_DGRAM) as calls, socket.socket() as connections:
        try:
            calls.bind((address, port))
            connections.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            connections.bind((address, port))
            connections.listen()
        except (OSError, UnicodeError, TypeError) as error:
            raise LinkUnavailable(
                f"cannot listen on {address} port {port} ({error}); "
                "see nodes.wifi_listen and nodes.wifi_port"
            ) from None
        calls.setblocking(False)
        connections.setblocking(False)
        yield calls, connections


@dataclass(eq=False)
class _Guest:
    task: "asyncio.Task[None]"
    node: str | None = None  # once it has proved that


class _Server:
    def __init__(self, station: Station, keys: Keys) -> None:
        self._station = station
        self._read_keys = keys
        self._keys = keys()
        self._invited_s: dict[str, float] = {}  # by address, oldest first
        self._guests: list[_Guest] = []  # oldest first
        self._loop = asyncio.get_running_loop()

    async def run(self, calls: socket.socket, connections: socket.socket) -> None:
        """Until no node uses Wi-Fi any more."""
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._answer_calls(calls)),
                group.create_task(self._admit(connections, group)),
            ]
            while self._keys:
                await asyncio.sleep(ROSTER_S)
                self._keys = self._read_keys()
            for task in tasks + [guest.task for guest in self._guests]:
                task.cancel()

    async def _answer_calls(self, calls: socket.socket) -> None:
        while True:
            with suppress(OSError):  # as when the network goes away under us
                call, sender = await self._loop.sock_recvfrom(calls, discovery.CALL_BYTES + 1)
                if key := self._key_of(call):
                    self._invited_s.pop(sender[0], None)
                    self._invited_s[sender[0]] = time.monotonic()
                    if len(self._invited_s) > MOST_INVITED:
                        del self._invited_s[next(iter(self._invited_s))]
                    calls.sendto(discovery.pack_answer(key, call), sender)
            await asyncio.sleep(CALL_PAUSE_S)

    def _key_of(self, call: bytes) -> bytes | None:
        """None unless the call is genuine."""
        if (claim := discovery.read_call(call)) is None:
            return None
        node_id, nonce = claim
        if (key := self._keys.get(node_id.hex())) is None:
            self._station.heard(WIFI, node_id.hex(), 0, wall_clock_ms())
            return None
        return key if hmac.compare_digest(call, discovery.pack_call(node_id, key, nonce)) else None

    async def _admit(self, connections: socket.socket, group: asyncio.TaskGroup) -> None:
        while True:
            with suppress(OSError):
                peer, (address, _) = await self._loop.sock_accept(connections)
                if time.monotonic() - self._invited_s.get(address, -INVITED_S) < INVITED_S:
                    self._welcome(peer, group)
                else:
                    peer.close()
            await asyncio.sleep(ACCEPT_PAUSE_S)

    def _welcome(self, peer: socket.socket, group: asyncio.TaskGroup) -> None:
        on_trial = [guest for guest in self._guests if guest.node is None]
        if len(on_trial) >= MOST_ON_TRIAL:
            on_trial[0].task.cancel()
        guest = _Guest(group.create_task(self._serve(peer, lambda node: self._prove(guest, node))))
        self._guests.append(guest)
        guest.task.add_done_callback(lambda _: peer.close())
        guest.task.add_done_callback(lambda _: self._guests.remove(guest))

    def _prove(self, guest: _Guest, node: str) -> None:
        """A node has one connection: any earlier one died unnoticed."""
        for other in self._guests:
            if other.node == node:
                other.task.cancel()
        guest.node = node

    async def _serve(self, peer: socket.socket, prove: Callable[[str], None]) -> None:
        with self._station.talk(WIFI) as conversation, suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            heard_s, trial_bytes, reply = time.monotonic(), 0, b""
            while (chunk := await self._exchange(peer, conversation, reply)) != b"":
                on_trial = conversation.node is None
                reply = conversation.feed(chunk, wall_clock_ms()) if chunk else b""
                if conversation.node is None:
                    trial_bytes += len(chunk or b"")
                elif chunk:
                    heard_s = time.monotonic()
                    if on_trial:
                        prove(conversation.node)
                is_late = time.monotonic() - heard_s > (SILENT_S if conversation.node else TRIAL_S)
                if conversation.refused or is_late or trial_bytes > TRIAL_BYTES:
                    return

    async def _exchange(
        self, peer: socket.socket, conversation: Conversation, reply: bytes
    ) -> bytes | None:
        """Write, then wait a moment for whatever comes. Empty means that the node has hung up."""
        async with asyncio.timeout(WRITE_S):
            said = reply + conversation.poll(wall_clock_ms())
            await self._loop.sock_sendall(peer, said or KEEPALIVE)
        await asyncio.sleep(0)  # a socket that is always ready would keep the other links waiting
        with suppress(TimeoutError):
            async with asyncio.timeout(KEEPALIVE_S):
                return await self._loop.sock_recv(peer, CHUNK_BYTES)
        return None
