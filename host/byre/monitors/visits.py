"""How often a tag should call. Alarms come with whole hours, so either way they come as soon."""

from byre.links.schedule import QUIET_ROUND_MS, ROUND_MS
from byre.monitors.stakes import is_at_stake
from byre.settings.sections import Settings
from byre.store import forecasts
from byre.store.database import Database

# Our choice, for a sow whose due date is wrong: far below the chance that raises an alarm.
LIKELY_ENOUGH = 0.2


def is_near_farrowing(db: Database, settings: Settings, sow: str, now_ms: int) -> bool:
    """By the herd book, or by her own behaviour."""
    if is_at_stake(db, settings, sow, now_ms):
        return True
    forecast = forecasts.of_sow(db, sow)
    return forecast is not None and (forecast.chance_24h or 0) >= LIKELY_ENOUGH


def spacing_ms(db: Database, settings: Settings, sow: str | None, now_ms: int) -> int:
    if sow is None:
        return QUIET_ROUND_MS
    # Whoever wants to hear of a silent tag within the hour has asked for more visits.
    impatient = settings.nodes.tag_silent_hours < 1.5
    often = impatient or is_near_farrowing(db, settings, sow, now_ms)
    return ROUND_MS if often else QUIET_ROUND_MS
