"""Alarms about byre itself: what keeps failing, damaged files, and a clock in doubt."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from byre.clock import REMEDY
from byre.errors import ByreError
from byre.kinds import AlarmKind
from byre.records import Alarm
from byre.settings.file import settings_trouble
from byre.store import clock, failures, herd, raw, tags
from byre.store.database import Database, how_to_restore, is_damage
from byre.store.failures import Failure, Part
from byre.store.subjects import node_name
from byre.times import HOUR_MS, MINUTE_MS

KINDS: tuple[AlarmKind, ...] = (
    "watch_failing",
    "job_failing",
    "data_damaged",
    "settings_damaged",
    "clock_in_doubt",
)

# Our choices. A lock or a restart passes within the first; a router's restart within the second.
LASTING_MS = 2 * MINUTE_MS
EXTRA_LASTING_MS = 10 * MINUTE_MS
# What has not been tried for so long, such as a tag that was put away, no longer counts.
FORGOTTEN_MS = 3 * HOUR_MS
# More of one type than this have one cause, and get one alarm.
MOST_NAMED = 5
# After a power cut: time for the router to start too, and for every tag to call.
NETWORK_MS = 15 * MINUTE_MS
UNCONFIRMED_MS = 90 * MINUTE_MS


def host_alarms(db: Database, now_ms: int, *, clock_was_doubted: bool = False) -> list[Alarm]:
    """Those that apply now. Finding them needs nothing of the database."""
    found = [*failure_alarms(db, now_ms)]
    for file in raw.damaged_files(db):
        reason = (
            "The file of raw samples was damaged, and a new one has been started. Summaries and "
            f"alarms go on. The old one is {file}; move or delete it to close this alarm."
        )
        found.append(Alarm("data_damaged", file.name, now_ms, reason))
    if trouble := settings_trouble(db.home):
        found.append(Alarm("settings_damaged", "", now_ms, trouble))
    if (site_clock := clock.clock_of(db)) and (state := site_clock.state()).doubt:
        # Until a break is mended, what the clock is off by is not known either.
        waits = state.broken_ms is not None and now_ms - state.broken_ms < UNCONFIRMED_MS
        if clock_was_doubted or not (waits or state.steady_ms < NETWORK_MS):
            found.append(Alarm("clock_in_doubt", "", now_ms, f"{state.doubt} {REMEDY}"))
    return found


def failure_alarms(db: Database, now_ms: int) -> Iterator[Alarm]:
    # A sow and her tag may fail for one cause.
    lost: dict[Part, tuple[str, Failure]] = {}
    for part, failure in sorted(failures.failing(db).items()):
        if _lasts(part, failure) and now_ms - failure.last_ms < FORGOTTEN_MS:
            loser, label = _loser(db, part, now_ms)
            lost[loser] = label, failure
    # A backup finds the same damage again.
    if any(is_damage(failure.error) for part, (_, failure) in lost.items() if part.type != "extra"):
        lost = {p: v for p, v in lost.items() if p.type != "extra" or not is_damage(v[1].error)}
    for type, group in groupby(sorted(lost), lambda part: part.type):
        parts = list(group)
        if type in ("job", "extra"):
            for part in parts:
                what = f"The job '{part.name}' keeps failing"
                yield _alarm(db, part, what, lost[part][1].error, now_ms)
        elif len(parts) > MOST_NAMED:
            what = f"{len(parts)} {type}s cannot be watched"
            yield _alarm(db, Part(type, "and others"), what, lost[parts[0]][1].error, now_ms)
        else:
            for part in parts:
                label, failure = lost[part]
                yield _alarm(db, part, f"{label} cannot be watched", failure.error, now_ms)


def _lasts(part: Part, failure: Failure) -> bool:
    limit_ms = EXTRA_LASTING_MS if part.type == "extra" else LASTING_MS
    return is_damage(failure.error) or failure.last_ms - failure.first_ms >= limit_ms


def _alarm(db: Database, part: Part, what: str, error: Exception, now_ms: int) -> Alarm:
    subject = " ".join(part)
    if is_damage(error):
        reason = f"{what}: the database is damaged. {how_to_restore(db.home)}"
        return Alarm("watch_failing", subject, now_ms, reason)
    # A library's own words may quote a secret.
    cause = f"{type(error).__name__}; the log of `byre run` has the details"
    if isinstance(error, ByreError | sqlite3.Error):
        cause = str(error)
    kind: AlarmKind = "job_failing" if part.type == "extra" else "watch_failing"
    return Alarm(kind, subject, now_ms, f"{what}: {cause}.")


def _loser(db: Database, part: Part, now_ms: int) -> tuple[Part, str]:
    """Who goes unwatched, and what people call them, if that can be read."""
    with suppress(sqlite3.Error, ByreError):
        if part.type in ("node", "sensor"):
            sow = tags.wearer(db, part.name, now_ms)
            part = Part("sow", sow) if sow else Part("node", part.name)
        if part.type == "sow":
            return part, herd.get_sow(db, part.name).label
        return part, node_name(db, part.name) or "The cat"
    return part, f"The {part.type} {part.name}"
