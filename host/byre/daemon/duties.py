"""What the host does again and again to watch the animals and itself. No thread and no clock is
here, so a simulation can drive the same duties on virtual time."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from byre.clock import Reading, read_machine
from byre.daemon.watchman import (
    WATCHMAN,
    Tell,
    Watchman,
    forget_failed_start,
    tell_of_failed_start,
)
from byre.errors import ByreError
from byre.monitors.outage import check_outage
from byre.monitors.schedule import PACES_MS, Monitors
from byre.notify.emergency import tell_everybody
from byre.settings.sections import Settings
from byre.store import clock, failures, raw
from byre.store.database import Database, how_to_restore, is_damage
from byre.store.failures import Part
from byre.transfer.upkeep import upkeep

# With no change, only the passing of time gives a job work.
IDLE_S = 2
MINUTE_S = 60
LABEL_S = 10
CLOCK = Part("extra", "clock")


@dataclass(frozen=True)
class Duty:
    part: Part
    every_s: float
    step: Callable[[Settings, int], object]
    follows: bool = False  # it is also due when the store or the settings change


def open_to_run(
    home: Path,
    read: Callable[[], Reading] = read_machine,
    tell: Tell = tell_everybody,
    *,
    durable: bool = True,
) -> Database:
    """The site with its clock going. If it cannot be opened, people are told."""
    try:
        db = Database(home, durable=durable)
        now_ms = clock.keep_time(db, read).now_ms()
        raw.open_or_set_aside(db, now_ms)
    except (ByreError, sqlite3.Error) as error:
        if isinstance(error, sqlite3.Error):
            advice = f". {how_to_restore(home)}" if is_damage(error) else ""
            error = ByreError(f"cannot read its database in {home}: {error}{advice}")
        tell_of_failed_start(home, error, read().system_ms, tell)
        raise error from None
    forget_failed_start(home)
    # Before the first backup, so that a restored site knows how late it has been.
    attempt(db, CLOCK, partial(clock.save, db), now_ms)
    return db


def duties(db: Database, tell: Tell = tell_everybody) -> list[Duty]:
    monitors = Monitors(db)
    found = [
        Duty(
            Part("job", check.__name__.replace("_", " ")),
            max(IDLE_S, pace_ms / 10_000),
            partial(monitors.run_one, check),
            follows=not pace_ms,
        )
        for check, pace_ms in PACES_MS.items()
    ]
    found.append(Duty(Part("extra", "upkeep"), MINUTE_S, partial(upkeep, db)))
    found.append(Duty(Part("extra", "activity model"), LABEL_S, partial(_label, db)))
    if clock.clock_of(db):
        found.append(Duty(CLOCK, MINUTE_S, lambda *_: clock.save(db)))
        found.append(Duty(Part("job", "outages"), MINUTE_S, partial(check_outage, db)))
    return [*found, Duty(WATCHMAN, 2 * IDLE_S, Watchman(db, tell).work)]


def _label(db: Database, settings: Settings, now_ms: int) -> None:
    if settings.herd.activity_model:
        from byre.daemon.labelling import label_new_samples

        label_new_samples(db, settings.herd.activity_model, now_ms)


def attempt(db: Database, part: Part, step: Callable[[], object], now_ms: int) -> bool:
    """One turn of a job, whose failure is noted and goes no further."""
    try:
        step()
    except Exception as error:
        failures.note_failure(db, part, error, now_ms)
        return False
    failures.note_success(db, part)
    return True
