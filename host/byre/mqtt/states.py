"""The retained messages that describe a site as it is now, by topic."""

from collections import defaultdict

from byre.herd.status import fed_sows, herd_statuses
from byre.kinds import KINDS
from byre.monitors.battery import battery_percent
from byre.monitors.nodes import silent_ms
from byre.monitors.whereabouts import outside_today_ms, whereabouts
from byre.mqtt.devices import CAT, HOST, Device
from byre.records import Forecast
from byre.settings.sections import Settings
from byre.store import alarms, flaps, nodes
from byre.store.database import Database
from byre.store.subjects import cat_name
from byre.times import MINUTE_MS, iso

FARROWING = {"farrowing", "farrowing_close", "farrowing_started"}


def cat_messages(db: Database, settings: Settings, now_ms: int) -> dict[str, str]:
    if not flaps.list_flaps(db) and not settings.cat.names:
        return {}
    presence = whereabouts(db, settings, now_ms)
    outside_ms = outside_today_ms(db, settings, now_ms)
    where = None if presence.state == "unknown" else presence.state
    state = {
        "where": where,
        "home": where and where == "in",
        "since": presence.since_ms and iso(presence.since_ms, settings.zone),
        "reason": presence.reason,
        "doubt": presence.doubt,
        "flap": presence.flap,
        "cats": presence.cats,
        "cats_home": presence.home,
        "outside_min": outside_ms and outside_ms // MINUTE_MS,
        "unwatched": presence.warning is not None,
        "warning": presence.warning,
    }
    return CAT.retained(settings.mqtt.discovery_prefix, cat_name(settings), state)


def site_messages(db: Database, settings: Settings, now_ms: int) -> dict[str, str]:
    """The host, every node, and every sow that has a tag or posted shares."""
    prefix, zone = settings.mqtt.discovery_prefix, settings.zone
    open_alarms = [logged.alarm for logged in alarms.open_alarms(db)]
    kinds = defaultdict(set)
    for alarm in open_alarms:
        kinds[KINDS[alarm.kind].about, alarm.subject].add(alarm.kind)
    messages = HOST.retained(prefix, settings.site or "byre", {"open_alarms": len(open_alarms)})

    fed = fed_sows(db, now_ms)
    for status in herd_statuses(db, settings, now_ms):
        sow, forecast = status.sow.name, status.forecast or Forecast(now_ms, "no_data")
        if status.tag is None and sow not in fed:
            continue
        hers = kinds["sow", sow]
        state = {
            "farrowing": bool(hers & FARROWING),
            "problem": bool(hers),
            "alarms": sorted(hers),
            "chance_12h": None if forecast.chance_12h is None else round(100 * forecast.chance_12h),
            "expected": forecast.expected_ms and iso(forecast.expected_ms, zone),
            "forecast": status.outlook,
        }
        messages |= Device("sow", sow).retained(prefix, f"Sow {sow}", state)

    for node in nodes.list_nodes(db):
        its = kinds["node", node.id] | kinds["cat", node.id]
        heard_ms, battery_mv = node.heard_ms, node.battery_mv or None
        state = {
            "connected": heard_ms is not None and now_ms - heard_ms < silent_ms(node, settings),
            "problem": bool(its),
            "alarms": sorted(its),
            "heard": heard_ms and iso(heard_ms, zone),
            "battery": battery_mv and battery_percent(battery_mv, settings.nodes),
            "volts": battery_mv and battery_mv / 1000,
            "signal": node.signal_dbm,
        }
        name = node.name or f"{node.role.title()} {node.id}"
        messages |= Device("node", node.id).retained(prefix, name, state)
    return messages
