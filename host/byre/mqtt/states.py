"""The retained messages that describe a site as it is now, by topic."""

from collections import defaultdict

from byre.monitors.battery import battery_percent
from byre.monitors.nodes import silent_ms
from byre.mqtt.devices import CAT, HOST, Device
from byre.records import Forecast
from byre.settings.sections import Settings
from byre.store import alarms, flaps, forecasts, nodes, passages, tags
from byre.store.database import Database
from byre.store.subjects import cat_name
from byre.times import iso


def cat_messages(db: Database, settings: Settings) -> dict[str, str]:
    if not flaps.list_flaps(db) and not settings.cat.names:
        return {}
    presence = passages.presence(db, settings.cat)
    where = None if presence.state == "unknown" else presence.state
    state = {
        "where": where,
        "home": where and where == "in",
        "since": presence.since_ms and iso(presence.since_ms, settings.zone),
        "reason": presence.reason,
        "doubt": presence.doubt,
        "flap": presence.flap,
    }
    return CAT.retained(settings.mqtt.discovery_prefix, cat_name(settings), state)


def site_messages(db: Database, settings: Settings, now_ms: int) -> dict[str, str]:
    """The host, every node, and every sow that wears a tag."""
    prefix, zone = settings.mqtt.discovery_prefix, settings.zone
    open_alarms = [logged.alarm for logged in alarms.open_alarms(db)]
    kinds = defaultdict(set)
    for alarm in open_alarms:
        kinds[alarm.subject].add(alarm.kind)
    messages = HOST.retained(prefix, settings.site or "byre", {"open_alarms": len(open_alarms)})

    latest = forecasts.of_herd(db)
    for sow in (tag.sow for tag in tags.worn(db, now_ms).values()):
        forecast = latest.get(sow) or Forecast(now_ms, "learning")
        state = {
            "farrowing": bool(kinds[sow] & {"farrowing", "farrowing_close"}),
            "problem": bool(kinds[sow]),
            "alarms": sorted(kinds[sow]),
            "chance_12h": None if forecast.chance_12h is None else round(100 * forecast.chance_12h),
            "expected": forecast.expected_ms and iso(forecast.expected_ms, zone),
            "forecast": forecast.state,
        }
        messages |= Device("sow", sow).retained(prefix, f"Sow {sow}", state)

    for node in nodes.list_nodes(db):
        heard_ms, battery_mv = node.heard_ms, node.battery_mv or None
        state = {
            "connected": heard_ms is not None and now_ms - heard_ms < silent_ms(node, settings),
            "problem": bool(kinds[node.id]),
            "alarms": sorted(kinds[node.id]),
            "heard": heard_ms and iso(heard_ms, zone),
            "battery": battery_mv and battery_percent(battery_mv, settings.nodes),
            "volts": battery_mv and battery_mv / 1000,
            "signal": node.signal_dbm,
        }
        name = node.name or f"{node.role.title()} {node.id}"
        messages |= Device("node", node.id).retained(prefix, name, state)
    return messages
