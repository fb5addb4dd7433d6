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

from byre.daemon.jobs import LONGEST_RETRY_S, Job, report_failure
from byre.daemon.links import run_links
from byre.daemon.lock import sole_use
from byre.daemon.printer import Printer
from byre.links.capture import CaptureWriter
from byre.monitors.schedule import PACES_MS, Monitors
from byre.mqtt.bridge import Bridge
from byre.notify import heartbeat
from byre.notify.rounds import Messenger
from byre.settings.live import LiveSettings
from byre.settings.sections import Settings
from byre.statespace.kernels.compiling import compiling_aside
from byre.store.database import Database
from byre.store.raw import raw_database
from byre.times import wall_clock_ms
from byre.transfer.backup import upkeep

log = logging.getLogger(__name__)

# Other processes change the store too, and only looking finds that out.
LOOK_EVERY_S = 0.1
# With no change, only the passing of time gives a job work.
IDLE_S = 2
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
        nodes = settings.nodes.adding(self.serial, self.ble)
        web = settings.web if self.port is None else replace(settings.web, port=self.port)
        return replace(settings, nodes=nodes, web=web)


class Daemon:
    def __init__(self, db: Database, options: Options) -> None:
        self._db = db
        self._options = options
        self._settings = LiveSettings(db.home, options.laid_over)
        self._stopping = threading.Event()
        self._signalled = False
        self._jobs: list[Job] = []
        self._followers: list[Job] = []  # woken when the store or the settings change
        self._vital: list[Job] = []  # without these no alarm arrives

    def add_job(self, name: str, every_s: float, step: Callable[[], object]) -> Job:
        self._jobs.append(Job(name, every_s, step, self._stopping))
        return self._jobs[-1]

    def run(self) -> None:
        """Work until Ctrl-C or SIGTERM."""
        with ExitStack() as stack:
            stack.enter_context(sole_use(self._db.home))
            stack.enter_context(compiling_aside())
            for number in signal.SIGINT, signal.SIGTERM:
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            raw_database(self._db)  # created once, before the threads that share it
            if self._options.capture:
                # A bad path is refused now; later the links would only keep retrying.
                CaptureWriter(self._options.capture).close()
            if self._options.web:
                from byre.web.server import serving

                url = stack.enter_context(serving(self._db, self._settings().web))
                log.info("Dashboard at %s", url)
            self._add_monitors()
            self._add_outputs(stack)
            for job in self._jobs:
                job.start()
                stack.callback(job.join)
                stack.callback(job.wake)
            stack.callback(self._stopping.set)
            asyncio.run(self._keep_links())

    def _add_monitors(self) -> None:
        monitors = Monitors(self._db)
        for check, pace_ms in PACES_MS.items():
            step = self._timed(partial(monitors.run_one, check))
            self._vital.append(self.add_job(check.__name__, max(IDLE_S, pace_ms / 10_000), step))
            if not pace_ms:
                self._followers.append(self._vital[-1])
        self.add_job("upkeep", UPKEEP_EVERY_S, self._timed(partial(upkeep, self._db)))

    def _add_outputs(self, stack: ExitStack) -> None:
        printer = Printer(self._db, as_json=self._options.as_json)
        office = Messenger(self._db, self._settings, self._stopping)
        bridge = Bridge(self._db)
        self._vital.append(self.add_job("messages", IDLE_S, self._timed(office.work)))
        self._followers += [
            self._vital[-1],
            self.add_job("printing", IDLE_S, lambda: printer.print_news(self._settings())),
            self.add_job("MQTT", IDLE_S, self._timed(bridge.work)),
        ]
        self.add_job("heartbeat", heartbeat.EVERY_S, self._beat)
        stack.callback(bridge.close)
        stack.callback(office.sender.finish)

    def _timed(self, step: Callable[[Settings, int], object]) -> Callable[[], object]:
        return lambda: step(self._settings(), wall_clock_ms())

    def _on_signal(self, number: int, _frame: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        signal.signal(number, signal.SIG_DFL)
        self._signalled = True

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
            await self._follow_changes(_link_settings(settings))
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _follow_changes(self, link_settings: object) -> None:
        seen = None
        while not self._signalled:
            settings, revision = self._settings(), self._db.revision()
            if _link_settings(settings) != link_settings:
                return
            if (settings, revision) != seen:
                seen = settings, revision
                for job in self._followers:
                    job.wake()
            await asyncio.sleep(LOOK_EVERY_S)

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
