"""Carries bytes between a simulated node and the host, as badly as asked."""

from random import Random
from typing import Protocol

from byre.sim.node import SimNode

ATT_HEADER_BYTES = 3
# A Bluetooth connection interval each way.
ROUND_TRIP_MS = 100
PACKETS_A_ROUND_TRIP = 8
MEAN_BURST_PACKETS = 20


class Listener(Protocol):
    """The part of a links.conversation.Conversation that is needed here."""

    refused: str | None

    def poll(self, now_ms: int) -> bytes: ...

    def feed(self, chunk: bytes, now_ms: int) -> bytes: ...


class Radio:
    """Loses the share `loss` of packets, in bursts, and damages the share `corruption`."""

    def __init__(
        self, mtu: int = 247, loss: float = 0, corruption: float = 0, seed: int = 0
    ) -> None:
        self.packet_bytes = mtu - ATT_HEADER_BYTES
        self._corruption = corruption
        self._random = Random(seed)
        self._burst_ends = min(1 / MEAN_BURST_PACKETS, 1 - loss)
        self._burst_starts = self._burst_ends * loss / (1 - loss)
        self._in_burst = False

    def carry(self, data: bytes) -> bytes:
        """What arrives of these bytes."""
        size = self.packet_bytes
        return b"".join([self._packet(data[at : at + size]) for at in range(0, len(data), size)])

    def wait(self) -> None:
        """A round trip's time passes: bursts come and go whether or not anything is sent."""
        for _ in range(PACKETS_A_ROUND_TRIP):
            self._step()

    def _step(self) -> None:
        if self._random.random() < (self._burst_ends if self._in_burst else self._burst_starts):
            self._in_burst = not self._in_burst

    def _packet(self, packet: bytes) -> bytes:
        random = self._random
        self._step()
        if self._in_burst:
            return b""
        if random.random() >= self._corruption:
            return packet
        damaged = bytearray(packet)
        damaged[random.randrange(len(packet))] ^= random.randrange(1, 256)
        return bytes(damaged)


def visit(
    node: SimNode, host: Listener, now_ms: int, radio: Radio | None = None, limit_ms: int = 60_000
) -> bool:
    """Run the node to `now_ms`, connect, and talk until it has no more to say. False if the limit
    comes first. Time passes only while someone waits for what was lost."""
    radio = radio or Radio()
    node.run_until(now_ms)
    node.uplink.reset()
    until_ms = now_ms + limit_ms
    to_node = host.poll(now_ms)
    while now_ms < until_ms and not host.refused:
        node.receive(radio.carry(to_node))
        if node.uplink.drained and not node.recorder.has_open_pattern():
            break
        said = b"".join(node.transmit(radio.packet_bytes))
        to_node = host.feed(radio.carry(said), now_ms) if said else b""
        if not to_node:
            if node.recorder.has_open_pattern() and node.recorder.host_listens and not said:
                break
            now_ms += ROUND_TRIP_MS
            radio.wait()
            node.run_until(now_ms)
            to_node = host.poll(now_ms)
    drained = node.uplink.drained
    node.uplink.reset()
    node.run_until(now_ms)
    return drained
