"""Repeating jobs, each on its own thread, so that a slow or failing one holds up no other."""

import threading
import time
from collections.abc import Callable

LONGEST_RETRY_S = 30.0


class Job(threading.Thread):
    """Takes a turn every `every_s` seconds, and at once when woken, until `stopping` is set.

    A turn says whether it worked. After a failure the waits double, up to half a minute.
    """

    def __init__(
        self, name: str, every_s: float, turn: Callable[[], bool], stopping: threading.Event
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._every_s = every_s
        self._turn = turn
        self._stopping = stopping
        self._woken = threading.Event()
        self._began_s: float | None = None
        self.failing = False

    @property
    def busy_s(self) -> float:
        """How long the turn under way has taken."""
        began_s = self._began_s
        return 0 if began_s is None else time.monotonic() - began_s

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        retry_s = 1.0
        while not self._stopping.is_set():
            self._began_s = time.monotonic()
            self.failing = not self._turn()
            self._began_s = None
            if self.failing:
                self._stopping.wait(retry_s)
                retry_s = min(2 * retry_s, LONGEST_RETRY_S)
            else:
                retry_s = 1.0
                self._woken.wait(self._every_s)
                self._woken.clear()
