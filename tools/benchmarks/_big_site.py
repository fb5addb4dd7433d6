"""A large simulated site, written straight into the store so that it takes seconds to make."""

from random import Random

from msgspec.structs import replace

from byre.monitors.flaps import check_flaps
from byre.records import Alarm, Forecast, SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Destination, Notify, Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.flap_cat import cat_patterns
from byre.store import activity, alarms, flaps, forecasts, herd, nodes, tags
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS

YEAR_MS = 365 * DAY_MS
CYCLE_DAYS, GESTATION_DAYS, SUCKLING_DAYS = 147, 115, 27
CYCLES = 6
PAST_ALARMS = 10  # a sow a year
FLAP = "ffffffff"
# She is about to farrow, and has a year of two-minute summaries where the others have hours.
WATCHED = "1000"
WITH_GAP = "1001"  # which her page fills in


def build(db: Database, sows: int, history_days: int, now_ms: int) -> None:
    """Every sow wears a tag and has `history_days` of hourly activity. A cat has a year."""
    mail = Destination("office", "mailto://localhost:2525?from=byre@localhost&to=farm@localhost")
    settings = replace(Settings(), timezone="Europe/Copenhagen", notify=Notify((mail,)))
    save_settings(db.home, settings)
    random = Random(1)
    with db.transaction():
        for number in range(sows):
            _add_sow(db, number, history_days, now_ms, random)
        life = SimulatedSow(
            WATCHED,
            now_ms - YEAR_MS,
            now_ms + DAY_MS,
            settings.zone,
            1,
            Truth(now_ms + 5 * HOUR_MS),
        )
        activity.add_summaries(db, f"{0:08x}", life.summaries(0, now_ms))
        gap = activity.file_source(WITH_GAP), now_ms - DAY_MS, now_ms - DAY_MS + 8 * HOUR_MS
        db.execute("DELETE FROM shares WHERE source = ? AND start_ms BETWEEN ? AND ?", *gap)
        nodes.enrol(db, nodes.Enrolment(FLAP, bytes(32), "flap"))
        for pattern in cat_patterns(now_ms - YEAR_MS, now_ms - HOUR_MS, settings.zone):
            flaps.put_pattern(db, FLAP, pattern)
        db.execute("UPDATE nodes SET heard_ms = ?, battery_mv = 3900, signal_dbm = -70", now_ms)
    check_flaps(db, settings, now_ms)


def _add_sow(db: Database, number: int, history_days: int, now_ms: int, random: Random) -> None:
    name, node = str(int(WATCHED) + number), f"{number:08x}"
    herd.save_sow(db, name, str(number // 40), str(number % 40), f"week {number % 21}")
    due_in_days = number % CYCLE_DAYS
    due_ms = now_ms + due_in_days * DAY_MS
    for cycle in range(CYCLES):
        farrowed_ms = due_ms - (CYCLES - 1 - cycle) * CYCLE_DAYS * DAY_MS
        for event in (
            SowEvent("served", farrowed_ms - GESTATION_DAYS * DAY_MS),
            SowEvent("moved_in", farrowed_ms - 6 * DAY_MS),
            SowEvent("farrowed", farrowed_ms, cycle + 1, random.randint(9, 21), 1),
            SowEvent("weaned", farrowed_ms + SUCKLING_DAYS * DAY_MS),
        ):
            if event.time_ms < now_ms:
                herd.record_event(db, name, event)
                if event.kind in ("weaned", "served"):
                    tags.fit(db, node, name, event.time_ms + 1)

    nodes.enrol(db, nodes.Enrolment(node, bytes(32), "tag", f"T{number}"))
    readings = [(node, now_ms - back * 6 * HOUR_MS, 3900 + 2 * back) for back in range(1, 121)]
    db.execute_many("INSERT INTO battery_readings VALUES (?, ?, ?)", readings)
    db.execute(
        "WITH RECURSIVE hours (ms) AS (SELECT ?2 UNION ALL SELECT ms + ?4 FROM hours WHERE ms < ?3)"
        " INSERT INTO shares SELECT ?1, ms, ?4, (ms / ?4 * 7919 % 31) / 100.0 FROM hours",
        activity.file_source(name),
        (now_ms - history_days * DAY_MS) // HOUR_MS * HOUR_MS,
        now_ms - 2 * HOUR_MS,
        HOUR_MS,
    )

    window = due_ms + 5 * HOUR_MS, due_ms + HOUR_MS, due_ms + 9 * HOUR_MS
    chance = 0.9 / (1 + due_in_days)
    forecast = Forecast(now_ms, "watching", chance / 2, chance, chance, *window)
    forecasts.save(db, name, forecast, now_ms, None)
    for _ in range(PAST_ALARMS):
        time_ms = now_ms - random.randint(DAY_MS, YEAR_MS)
        past = Alarm("farrowing", name, time_ms, "She is restless.", ended_ms=time_ms + DAY_MS)
        alarms.add(db, past, now_ms, is_news=False)
    if due_in_days < 7:
        current = Alarm("farrowing", name, now_ms - HOUR_MS, "She is restless.", *window)
        alarms.add(db, current, now_ms, is_news=False)
