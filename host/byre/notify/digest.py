"""One message a day: what is open, who is likely to farrow, and of whom byre cannot tell."""

from collections import Counter
from datetime import date

from byre.alarms.wording import clock_words, headline
from byre.kinds import KINDS
from byre.notify.planner import announce
from byre.settings.sections import Settings
from byre.store import alarms, documents, forecasts, herd, tags
from byre.store.database import Database
from byre.store.outbox import Message
from byre.store.subjects import name_of
from byre.times import DAY_MS, to_local

# Our choice: a one-in-four chance is worth a look on the round.
LIKELY = 0.25
# Keeps a digest within what a push service takes.
MOST_LINES = 25


def plan_digest(db: Database, settings: Settings, now_ms: int) -> None:
    """Queue today's digest once its time has come."""
    now = to_local(now_ms, settings.zone)
    at = settings.notify.digest_at
    if at is None or now.time() < at or documents.load(db, "last digest", date) == now.date():
        return
    likely, unknown = _sows(db, settings, now_ms)
    sections = {
        "Open alarms": _open_alarms(db, settings),
        "May farrow in the next 24 h": likely,
        "Still learning, or no data": unknown,
        "Closed since yesterday": _closed_alarms(db, now_ms),
    }
    body = "\n\n".join(_listing(title, lines) for title, lines in sections.items() if lines)
    with db.transaction():
        message = Message(f"Digest for {now.date()}", body or "No alarm is open.")
        announce(db, settings, message, now_ms)
        documents.save(db, "last digest", now.date())


def _open_alarms(db: Database, settings: Settings) -> list[str]:
    found = [logged.alarm for logged in alarms.open_alarms(db)]
    found.sort(key=lambda alarm: not KINDS[alarm.kind].urgent)
    return [headline(alarm, name_of(db, settings, alarm)) for alarm in found]


def _sows(db: Database, settings: Settings, now_ms: int) -> tuple[list[str], list[str]]:
    """Those who are likely to farrow, and the tagged ones who might without byre knowing."""
    latest, tagged = forecasts.of_herd(db), {tag.sow for tag in tags.worn(db, now_ms).values()}
    likely, unknown = [], []
    for sow in herd.list_sows(db):
        forecast = latest.get(sow.name)
        if forecast is None or forecast.state == "not_expecting":
            continue
        if (
            forecast.expected_ms is None
            or abs(now_ms - forecast.time_ms) > forecasts.FORECAST_LASTS_MS
        ):
            unknown += [sow.label] if sow.name in tagged else []
        elif (chance := forecast.chance_24h or 0) >= LIKELY:
            expected = clock_words(forecast.expected_ms, settings.zone)
            likely.append(f"{sow.label}: {min(chance, 0.99):.0%}, around {expected}")
    return likely, unknown


def _closed_alarms(db: Database, now_ms: int) -> list[str]:
    recent = alarms.recent(db, now_ms - DAY_MS)
    kinds = Counter(logged.alarm.kind for logged in recent if logged.state(now_ms) == "closed")
    return [f"{KINDS[kind].title}: {count}" for kind, count in kinds.items()]


def _listing(title: str, lines: list[str]) -> str:
    if len(lines) > MOST_LINES:
        lines = [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more on the dashboard"]
    return "\n- ".join([f"{title}:", *lines])
