"""What lies between the tags' radios and the store: processes that can be killed."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Any

from byre.links.envelopes import HEARTBEAT_MS
from byre.times import SECOND_MS
from rig.mosquitto import Mosquitto
from soaking import gateway, host

# Children fork from a small server, so that the soak's own memory is not counted as theirs.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["soaking.gateway", "soaking.host"])
PATIENCE_S = 120
# How long the others wait for a part that is being killed.
SHORT_PATIENCE_S = 0.5

Chunks = dict[int, bytes]  # by connection


class Child:
    def __init__(self, serve: Callable[..., None], *arguments: object) -> None:
        self._serve = serve
        self._arguments = arguments

    def start(self) -> None:
        self.pipe, theirs = PROCESSES.Pipe()
        arguments = (theirs, *self._arguments)
        self._process = PROCESSES.Process(target=self._serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self.receive()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()

    def receive(self) -> Any:
        if not self.pipe.poll(PATIENCE_S):
            raise TimeoutError(f"{self._serve.__module__} does not answer")
        return self.pipe.recv()


class Network:
    """One adapter on the host, or one on each gateway."""

    def __init__(self, home: Path, gateways: int, stack: ExitStack, random: Random) -> None:
        self.shared = PROCESSES.RawArray("d", 4)
        self.adapters = max(gateways, 1)
        self.kills = 0
        self._random = random
        self._dead: Child | Mosquitto | None = None
        self._broker = None
        if gateways:
            self._broker = stack.enter_context(Mosquitto(home / "broker", login=True, tls=True))
        settings = self._broker and self._broker.settings
        self._host = Child(host.serve, home, self.shared, settings)
        self._gateways = [Child(gateway.serve, f"room{i}", settings) for i in range(gateways)]
        for child in (self._host, *self._gateways):
            child.start()
            stack.callback(child.stop)
        self._last_turns: list[tuple[int, set[int]]] = [(0, set())] * self.adapters

    @property
    def whole(self) -> bool:
        return self._dead is None

    def exchange(self, now_ms: int, chunks: list[Chunks], kill: bool = False) -> Chunks:
        """Carry each adapter's bytes to the host, and bring back its answers.

        With `kill`, the next of broker, gateway and host dies while they are on their way.
        """
        self.shared[host.NOW_MS] = now_ms
        asked = []
        wanted = [self._wants_turn(i, some, now_ms) for i, some in enumerate(chunks)]
        if self._gateways:
            cut_off = self._dead in (self._host, self._broker)
            patience_s = 0 if cut_off else SHORT_PATIENCE_S if kill else PATIENCE_S
            for i, child in enumerate(self._gateways):
                if wanted[i] and child is not self._dead:
                    child.pipe.send((now_ms, chunks[i], patience_s))
                    asked.append(child)
        elif wanted[0] and self.whole:
            self._host.pipe.send(chunks[0])
            asked.append(self._host)
        if kill:
            self._kill(max(range(self.adapters), key=lambda i: sum(map(len, chunks[i].values()))))
        answers: Chunks = {}
        for child in asked:
            if child is not self._dead:
                answers |= child.receive()
        return answers

    def revive(self) -> None:
        if self._dead:
            self._dead.start()
        if self._dead and self._dead is self._broker:
            for child in (self._host, *self._gateways):
                child.receive()
        self._dead = None

    def _wants_turn(self, adapter: int, chunks: Chunks, now_ms: int) -> bool:
        """With nothing new to carry, it needs a turn only for retries or for its heartbeat."""
        last_ms, connections = self._last_turns[adapter]
        pause_ms = SECOND_MS if chunks else HEARTBEAT_MS
        if any(chunks.values()) or chunks.keys() - connections or now_ms - last_ms >= pause_ms:
            self._last_turns[adapter] = now_ms, set(chunks)
            return True
        return False

    def _kill(self, busiest: int) -> None:
        victims: list[Child | Mosquitto] = [self._host]
        if self._broker:
            victims = [self._broker, self._gateways[busiest], self._host]
        self._dead = victims[self.kills % len(victims)]
        self.kills += 1
        # About as long as storing a message takes, so that some die before the commit, some after.
        time.sleep(self._random.uniform(0, 0.003))
        self._dead.stop()
