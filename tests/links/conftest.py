import asyncio
import threading
from contextlib import contextmanager, suppress

import pytest

from byre.daemon.links import run_links
from byre.settings.sections import Settings
from rig.bluez import FakeBluez


@pytest.fixture(autouse=True)
def no_system_bus(tmp_path_factory, monkeypatch):
    """No test may reach this machine's own Bluetooth."""
    absent = tmp_path_factory.getbasetemp() / "no-bus"
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={absent}")


@pytest.fixture
def bluez(no_system_bus, tmp_path_factory, monkeypatch):
    # A socket's path may not be long, and pytest's folder for one test can be.
    with FakeBluez(tmp_path_factory.mktemp("bus")) as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def host(db):
    """`with host(nodes=..., mqtt=...) as told` runs the daemon's links on a thread."""

    @contextmanager
    def running(**sections):
        told = []
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = runner.get_loop()
        task = loop.create_task(run_links(db, Settings(**sections), None, told.append))

        def work():
            with runner, suppress(asyncio.CancelledError):
                loop.run_until_complete(task)

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield told
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join(30)
        assert not thread.is_alive(), "the links did not stop"
        assert not [line for line in told if " stopped: " in line]

    return running
