"""Small sites for the dashboard's tests, made at the present time."""

import html
import re
from random import Random

from byre.monitors.flaps import check_flaps
from byre.records import Alarm, Forecast, Pattern, SowEvent
from byre.settings.file import load_settings
from byre.settings.keys import change_settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.flap import simulate
from byre.store import activity, alarms, flaps, forecasts, herd, nodes, tags
from byre.times import DAY_MS, HOUR_MS, wall_clock_ms

FLAP = "0000f1a9"
ODD_NAMES = ("<script>alert(1)</script>", "=1+1", "a/#", "..", "\"' &amp; %2F?x=+ü")


def add_tag(db, number):
    node = f"{number:08x}"
    nodes.enrol(db, nodes.Enrolment(node, bytes([number]) * 32, "tag", f"T{number}"))
    nodes.note_heard(db, node, -70, wall_clock_ms())
    return node


def add_sow(db, name, pen, state="watching", chance=0.02, age_ms=0):
    """Due tomorrow and tagged, with a forecast of that age. Returns her tag."""
    now_ms = wall_clock_ms()
    herd.save_sow(db, name, "1", str(pen))
    herd.record_event(db, name, SowEvent("due", now_ms + DAY_MS))
    node = add_tag(db, pen)
    tags.fit(db, node, name, now_ms - 6 * DAY_MS)
    window = now_ms + 4 * HOUR_MS, now_ms + HOUR_MS, now_ms + 8 * HOUR_MS
    figures = (chance, chance, chance, *window) if state == "watching" else ()
    forecasts.save(db, name, Forecast(now_ms - age_ms, state, *figures), now_ms, None)
    return node


def add_days(db, node, gap_ms=(0, 0)):
    """Six days of summaries that end in nest building."""
    now_ms, zone = wall_clock_ms(), load_settings(db.home).zone
    truth = Truth(onset_ms=now_ms + 4 * HOUR_MS)
    rows = SimulatedSow("", now_ms - 6 * DAY_MS, now_ms + DAY_MS, zone, 1, truth).summaries(
        0, now_ms
    )
    kept = (rows["start_ms"] < gap_ms[0]) | (rows["start_ms"] >= gap_ms[1])
    activity.add_summaries(db, node, rows[kept])


def add_alarm(db, kind, subject, age_ms=HOUR_MS, **fields):
    now_ms = wall_clock_ms()
    return alarms.add(db, Alarm(kind, subject, now_ms - age_ms, "Its reason.", **fields), now_ms)


def add_barn(db):
    """Pens 2 and 10 have alarms; 3 is quiet; of 4, 5 and 6 nothing can be said."""
    add_days(db, add_sow(db, "Rosa", 10, chance=0.9))
    add_alarm(db, "farrowing", "Rosa")
    add_alarm(db, "battery_low", add_sow(db, "Tilly", 2))
    add_sow(db, "Quiet", 3)
    add_sow(db, "New", 4, "learning")
    add_sow(db, "Silent", 5, "no_data")
    add_sow(db, "Forgotten", 6, age_ms=5 * HOUR_MS)
    add_tag(db, 30)


def add_cat(db):
    """Mika came in, and an hour ago went out."""
    now_ms = wall_clock_ms()
    change_settings(db.home, {"cat.names": "Mika"})
    nodes.enrol(db, nodes.Enrolment(FLAP, bytes(32), "flap", "Kitchen"))
    for hours, direction in (3, "in"), (1, "out"):
        runs = simulate("plain", Random(1), direction=direction).runs
        flaps.put_pattern(db, FLAP, Pattern(now_ms - hours * HOUR_MS, runs))
    check_flaps(db, load_settings(db.home), now_ms)


def words_of(page, section=None):
    """The text of a page, or of the section with that id."""
    source = page.text
    if section:
        source = re.search(rf'<section id="{section}"[^>]*>(.*?)</section>', source, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())
