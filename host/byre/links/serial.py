"""The link to one node on a USB serial port."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import serial

from byre.errors import LinkUnavailable
from byre.links import names
from byre.links.conversation import Conversation
from byre.links.port import close_port, is_lent, open_port
from byre.links.station import Station
from byre.times import wall_clock_ms
from byre_shared.frames import KEEPALIVE

RETRY_S = 0.5
# A node writes only while it hears the host, since a write that nobody reads stalls it.
KEEPALIVE_S = 0.5
NO_ANSWER_S = 20
# After this a refused node is asked again, since it may have been enrolled meanwhile.
REFUSED_S = 3


async def run_serial(port: str, station: Station, home: Path) -> None:
    """Until cancelled. It waits for a port that is missing, busy or lent out."""
    link = names.SERIAL + port
    # pyserial blocks. With one thread, closing waits its turn behind a read that is under way.
    with ThreadPoolExecutor(1, link) as thread:
        while True:
            try:
                if not is_lent(home, port):
                    await _Connection(port, station, thread).run(home)
            except LinkUnavailable as error:
                station.report(link, str(error), wall_clock_ms())
            await asyncio.sleep(RETRY_S)


class _Connection:
    def __init__(self, port: str, station: Station, thread: ThreadPoolExecutor) -> None:
        self._port = port
        self._station = station
        self._thread = thread
        self._handle = open_port(port)
        self._wrote_s = 0.0

    async def run(self, home: Path) -> None:
        """Until the port is lent out or fails."""
        try:
            while not is_lent(home, self._port):
                with self._station.talk(names.SERIAL + self._port) as conversation:
                    await self._converse(conversation, home)
        finally:
            self._thread.submit(close_port, self._handle)

    async def _converse(self, conversation: Conversation, home: Path) -> None:
        loop = asyncio.get_running_loop()
        started_s = time.monotonic()
        reply = b""
        while not is_lent(home, self._port):
            reply += conversation.poll(wall_clock_ms())
            chunk = await loop.run_in_executor(self._thread, self._exchange, reply)
            reply = conversation.feed(chunk, wall_clock_ms()) if chunk else b""
            age_s = time.monotonic() - started_s
            if conversation.refused:
                self._report(f"{self._port}: {conversation.refused}")
                if age_s > REFUSED_S:
                    return
            elif conversation.node:
                self._report(None)
            elif age_s > NO_ANSWER_S:
                self._report(
                    f"no byre node answers on {self._port}; reset the board, "
                    "or install the firmware with `byre flash`"
                )

    def _report(self, problem: str | None) -> None:
        self._station.report(names.SERIAL + self._port, problem, wall_clock_ms())

    def _exchange(self, data: bytes) -> bytes:
        """Write, then wait a moment for whatever comes."""
        handle = self._handle
        try:
            if data or time.monotonic() - self._wrote_s > KEEPALIVE_S:
                handle.write(data or KEEPALIVE)
                self._wrote_s = time.monotonic()
            return handle.read(1) + handle.read(handle.in_waiting)
        except serial.SerialTimeoutException:
            # Closing would otherwise wait for the same bytes to leave.
            handle.reset_output_buffer()
            raise LinkUnavailable(f"the board on {self._port} has stopped reading") from None
        except OSError:
            raise LinkUnavailable(f"lost {self._port}; was the board unplugged?") from None
