"""Starts the links, monitors, messages and pages, and stops them cleanly."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from byre.config import Settings
from byre.daemon.jobs import LONGEST_RETRY_S, Job, report_failure
from byre.daemon.links import run_links
from byre.daemon.lock import sole_use
from byre.daemon.printer import Printer
from byre.live_settings import LiveSettings
from byre.monitor.site import PACES_MS, Check, Monitors
from byre.mqtt.bridge import Bridge
from byre.notify import heartbeat
from byre.notify.office import PostOffice
from byre.store.database import Database
from byre.times import wall_clock_ms
from byre.transfer.backup import upkeep

log = logging.getLogger(__name__)

# Other processes change the store too, and only looking finds that out.
LOOK_EVERY_S = 0.2
UPKEEP_EVERY_S = 60


@dataclass(frozen=True)
class Options:
    """The command line's choices. Its links are used in addition to those in the settings."""

    serial: tuple[str, ...] = ()
    ble: bool = False
    capture: Path | None = None
    web: bool = True
    port: int | None = None
    as_json: bool = False

    def laid_over(self, settings: Settings) -> Settings:
        serial = tuple(dict.fromkeys(settings.nodes.serial + self.serial))
        nodes = replace(settings.nodes, serial=serial, ble=settings.nodes.ble or self.ble)
        web = settings.web if self.port is None else replace(settings.web, port=self.port)
        return replace(settings, nodes=nodes, web=web)


class Daemon:
    def __init__(self, db: Database, options: Options) -> None:
        self._db = db
        self._options = options
        self._settings = LiveSettings(db.home, options.laid_over)
        self._stopping = threading.Event()
        self._monitors = Monitors(db)
        self._vital = [
            self._job(
                check.__name__, max(LOOK_EVERY_S, pace_ms / 10_000), partial(self._check, check)
            )
            for check, pace_ms in PACES_MS.items()
        ]
        self._others: list[Job] = []
        self._signalled = False

    def add_job(self, name: str, every_s: float, step: Callable[[], object]) -> None:
        self._others.append(self._job(name, every_s, step))

    def run(self) -> None:
        """Work until Ctrl-C or SIGTERM."""
        db, settings = self._db, self._settings
        with ExitStack() as stack:
            stack.enter_context(sole_use(db.home))
            for number in signal.SIGINT, signal.SIGTERM:
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            if self._options.web:
                from byre.web.server import serving

                log.info("Dashboard at %s", stack.enter_context(serving(db, settings().web)))

            printer = Printer(db, as_json=self._options.as_json)
            office = PostOffice(db, settings, self._stopping)
            bridge = Bridge(db)
            messages = self._job("messages", LOOK_EVERY_S, lambda: office.work(wall_clock_ms()))
            self._vital.append(messages)
            self.add_job("printing", LOOK_EVERY_S, lambda: printer.print_news(settings()))
            self.add_job("MQTT", LOOK_EVERY_S, lambda: bridge.work(settings(), wall_clock_ms()))
            self.add_job("upkeep", UPKEEP_EVERY_S, lambda: upkeep(db, settings(), wall_clock_ms()))
            self.add_job("heartbeat", heartbeat.EVERY_S, self._beat)

            stack.callback(lambda: printer.print_news(settings()))
            stack.callback(bridge.close)
            stack.callback(office.courier.finish)
            for job in *self._vital, *self._others:
                job.start()
                stack.callback(job.join)
            stack.callback(self._stopping.set)
            asyncio.run(self._keep_links())

    def _job(self, name: str, every_s: float, step: Callable[[], object]) -> Job:
        return Job(name, every_s, step, self._stopping)

    def _on_signal(self, number: int, _frame: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        signal.signal(number, signal.SIG_DFL)
        self._signalled = True

    def _check(self, check: Check) -> None:
        self._monitors.run_one(check, self._settings(), wall_clock_ms())

    def _beat(self) -> None:
        """A host whose monitors fail is as good as dead, so it falls silent too."""
        url = self._settings().notify.heartbeat_url
        if url and not any(job.failing for job in self._vital):
            heartbeat.beat(url)

    async def _keep_links(self) -> None:
        """Run the links until a signal comes, and start them afresh when their settings change."""
        while not self._signalled:
            settings = self._settings()
            task = asyncio.create_task(self._run_links(settings))
            while not self._signalled and _link_settings(self._settings()) == _link_settings(
                settings
            ):
                await asyncio.sleep(LOOK_EVERY_S)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _run_links(self, settings: Settings) -> None:
        retry_s = 1.0
        while True:
            try:
                await run_links(self._db, settings, self._options.capture, log.info)
            except Exception as error:
                report_failure("links", error)
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)


def _link_settings(settings: Settings) -> object:
    return settings.nodes, settings.mqtt.gateways and settings.mqtt
