"""Waiting for conditions rather than for time, so that tests hold on a loaded machine."""

import socket
import time


def wait_until(condition, limit_s=60):
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {limit_s} s"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
