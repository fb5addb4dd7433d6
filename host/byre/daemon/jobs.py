"""Repeating jobs, each on its own thread, so that a slow or failing one holds up no other."""

import logging
import threading
from collections.abc import Callable

from byre.errors import ByreError

log = logging.getLogger(__name__)

LONGEST_RETRY_S = 30.0


class Job(threading.Thread):
    """Calls `step` every `every_s` seconds, and at once when woken, until `stopping` is set."""

    def __init__(
        self, name: str, every_s: float, step: Callable[[], object], stopping: threading.Event
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._every_s = every_s
        self._step = step
        self._stopping = stopping
        self._woken = threading.Event()
        self.failing = False

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        retry_s, last_error = 1.0, ""
        while not self._stopping.is_set():
            try:
                self._step()
            except Exception as error:
                self.failing = True
                if repr(error) != last_error:
                    report_failure(self.name, error)
                self._stopping.wait(retry_s)
                retry_s, last_error = min(2 * retry_s, LONGEST_RETRY_S), repr(error)
            else:
                self.failing, retry_s, last_error = False, 1.0, ""
                self._woken.wait(self._every_s)
                self._woken.clear()


def report_failure(name: str, error: Exception) -> None:
    """A fault that a user can mend gets one line; any other is a bug, and keeps its traceback."""
    is_bug = not isinstance(error, ByreError | OSError)
    log.error("%s: %s. Trying again.", name, error, exc_info=error if is_bug else None)
