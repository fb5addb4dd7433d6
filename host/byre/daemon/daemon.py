"""Starts the links, monitors, messages and pages, and stops them cleanly."""

import asyncio
import logging
import signal
import sqlite3
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from byre import times
from byre.daemon import systemd
from byre.daemon.duties import IDLE_S, attempt, duties
from byre.daemon.jobs import LONGEST_RETRY_S, Job
from byre.daemon.links import run_links
from byre.daemon.lock import sole_use
from byre.daemon.printer import Printer
from byre.daemon.watchman import MESSAGES
from byre.errors import ByreError
from byre.links.capture import CaptureWriter
from byre.mqtt.bridge import Bridge
from byre.notify import heartbeat
from byre.notify.rounds import Messenger
from byre.settings.live import LiveSettings
from byre.settings.sections import Settings
from byre.statespace.kernels.compiling import compiling_aside
from byre.store import clock, failures
from byre.store.database import Database
from byre.store.failures import Part
from byre.times import wall_clock_ms

log = logging.getLogger(__name__)

# Other processes change the store too, and only looking finds that out.
LOOK_EVERY_S = 0.1
# A turn of a job that alarms depend on takes seconds. One that takes this long is stuck.
STUCK_S = 600
LINKS = Part("job", "links")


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

    def add_job(
        self, name: str, every_s: float, step: Callable[[], object], *, vital: bool = False
    ) -> Job:
        """If it keeps failing, that is an alarm; an urgent one if it is `vital`."""
        part = Part("job" if vital else "extra", name)
        job = Job(
            name, every_s, lambda: attempt(self._db, part, step, wall_clock_ms()), self._stopping
        )
        self._jobs.append(job)
        if vital:
            self._vital.append(job)
        return job

    def run(self) -> None:
        """Work until Ctrl-C or SIGTERM."""
        with ExitStack() as stack:
            stack.enter_context(sole_use(self._db.home))
            stack.enter_context(compiling_aside())
            for number in signal.SIGINT, signal.SIGTERM:
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            if site_clock := clock.clock_of(self._db):
                times.go_by(site_clock.now_ms)
            if self._options.capture:
                # A bad path is refused now; later the links would only keep retrying.
                CaptureWriter(self._options.capture).close()
            if self._options.web:
                from byre.web.server import Dashboard

                dashboard = stack.enter_context(Dashboard(self._db))
                self.add_job("dashboard", IDLE_S, lambda: dashboard.keep_up(self._settings().web))
            self._add_duties()
            self._add_outputs(stack)
            for job in self._jobs:
                job.start()
                stack.callback(job.join)
                stack.callback(job.wake)
            stack.callback(self._stopping.set)
            asyncio.run(self._keep_links())

    def _add_duties(self) -> None:
        for duty in duties(self._db):
            vital = duty.part.type == "job"
            job = self.add_job(duty.part.name, duty.every_s, self._timed(duty.step), vital=vital)
            if duty.follows:
                self._followers.append(job)

    def _add_outputs(self, stack: ExitStack) -> None:
        # These read the store as they start, so each is made by its own job, where it may fail.
        printer = cache(partial(Printer, self._db, as_json=self._options.as_json))
        office = cache(partial(self._start_messenger, stack.enter_context(ExitStack())))
        for start in printer, office:
            with suppress(ByreError, sqlite3.Error):
                start()  # before the monitors, or their first findings would be passed over
        bridge = Bridge(self._db)
        stack.callback(bridge.close)
        send = self._timed(lambda settings, now_ms: office().work(settings, now_ms))
        self._followers += [
            self.add_job(MESSAGES.name, IDLE_S, send, vital=True),
            self.add_job("printing", IDLE_S, lambda: printer().print_news(self._settings())),
            self.add_job("MQTT", IDLE_S, self._timed(bridge.work)),
        ]
        self.add_job("heartbeat", heartbeat.EVERY_S, self._beat)

    def _start_messenger(self, stack: ExitStack) -> Messenger:
        office = Messenger(self._db, self._settings, self._stopping)
        stack.callback(office.sender.finish)
        return office

    def _timed(self, step: Callable[[Settings, int], object]) -> Callable[[], object]:
        return lambda: step(self._settings(), wall_clock_ms())

    def _on_signal(self, number: int, _frame: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        signal.signal(number, signal.SIG_DFL)
        self._signalled = True

    def _beat(self) -> None:
        works = not any(job.failing for job in self._vital)
        heartbeat.beat(self._db, self._settings(), wall_clock_ms(), monitors_work=works)

    async def _keep_links(self) -> None:
        """Run the links until a signal comes, and start them afresh when their settings change."""
        watchdog = asyncio.create_task(self._feed_watchdog())
        while not self._signalled:
            settings = self._settings()
            task = asyncio.create_task(self._run_links(settings))
            await self._follow_changes(_link_settings(settings))
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        watchdog.cancel()

    async def _feed_watchdog(self) -> None:
        """On the links' thread, so that systemd starts byre afresh if either they or a job hang."""
        while True:
            if all(job.busy_s < STUCK_S for job in self._vital):
                systemd.feed_watchdog()
            await asyncio.sleep(systemd.WATCHDOG_S / 10)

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
            # They run until cancelled, so having lasted is their only success.
            lasted = asyncio.get_running_loop().call_later(
                LONGEST_RETRY_S, failures.note_success, self._db, LINKS
            )
            try:
                await run_links(self._db, settings, self._options.capture, log.info)
            except Exception as error:
                failures.note_failure(self._db, LINKS, error, wall_clock_ms())
            finally:
                lasted.cancel()
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)


def _link_settings(settings: Settings) -> object:
    return settings.nodes, settings.mqtt.gateways and settings.mqtt
