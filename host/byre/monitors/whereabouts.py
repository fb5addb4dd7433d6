"""Where the cats are now, as every command, page and message tells it."""

from collections.abc import Iterator
from dataclasses import replace

from byre.flap.outings import time_outside
from byre.flap.presence import Presence
from byre.flap.spans import merged, within
from byre.links import names
from byre.monitors.flap_cover import BRIEF_MS, cover_of, outer_flaps
from byre.settings.sections import Settings
from byre.store import alarms, links, passages
from byre.store.database import Database
from byre.store.nodes import Node, wifi_keys
from byre.times import MINUTE_MS, day_start_ms, spoken_duration, to_local

# A connected flap is heard every two minutes, so this is two turns missed.
UNHEARD_MS = 5 * MINUTE_MS


def whereabouts(db: Database, settings: Settings, now_ms: int) -> Presence:
    """With a warning while a passage could go unseen, and a doubt after that."""
    presence = passages.presence(db, settings.cat)
    troubles = " ".join(_troubles(db, settings, now_ms))
    warning = f"{troubles} Passages may be missing." if troubles else None
    doubt = presence.doubt or _unwatched(db, settings, presence, now_ms)
    return replace(presence, doubt=doubt, warning=warning)


def outside_today_ms(db: Database, settings: Settings, now_ms: int) -> int | None:
    """The time since midnight for which somebody was out. None before anything is known."""
    today_ms = day_start_ms(to_local(now_ms, settings.zone).date(), settings.zone)
    spells = passages.spells_since(db, settings.cat, today_ms)
    if spells[-1].since_ms is None:
        return None
    cover = cover_of(db, settings.cat, spells[0].since_ms or 0, now_ms)
    stretches = merged(time_outside(spells, cover.blind, now_ms).stretches)
    return sum(end_ms - start_ms for start_ms, end_ms in within(stretches, today_ms, now_ms))


def flap_trouble(db: Database, node: Node, now_ms: int) -> str | None:
    """Why this flap's news may not be reaching the host."""
    failed = {link for link, state in links.states(db).items() if state.problem}
    flap = f"The flap {node.label}"
    link = names.WIFI if node.id in wifi_keys(db) and not node.link else node.link
    if node.heard_ms and now_ms - node.heard_ms >= UNHEARD_MS:
        return f"{flap} has not been heard for {spoken_duration(now_ms - node.heard_ms)}."
    if link and failed & {link, *names.upstream(link)}:
        return f"{flap} is cut off: {names.spoken(link)} is down."
    return None if node.heard_ms else f"{flap} has never been heard."


def _unwatched(db: Database, settings: Settings, presence: Presence, now_ms: int) -> str | None:
    if presence.since_ms is None or presence.state == "unknown":
        return None
    said = passages.hand_settings(db, presence.since_ms)
    since_ms = said[-1].time_ms if said else presence.since_ms
    blind = cover_of(db, settings.cat, since_ms, now_ms).blind
    over = [span for span in within(blind, since_ms, now_ms) if span[1] < now_ms]
    total_ms = sum(end_ms - start_ms for start_ms, end_ms in over)
    if total_ms <= BRIEF_MS:
        return None
    lasted = spoken_duration(total_ms)
    return f"The flap has since been unwatched for {lasted}, so a passage may be missing."


def _troubles(db: Database, settings: Settings, now_ms: int) -> Iterator[str]:
    enrolled = outer_flaps(db, settings.cat)
    if not enrolled:
        yield "No flap to outdoors is enrolled."
    stuck = {logged.alarm.subject for logged in alarms.open_alarms(db, ["flap_fault"])}
    for node in enrolled:
        if trouble := flap_trouble(db, node, now_ms):
            yield trouble
        elif node.id in stuck:
            yield f"The flap {node.label} has a stuck reed."
