"""What people call the subject of an alarm."""

from byre.kinds import KINDS
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import herd, nodes, tags
from byre.store.database import Database


def name_of(db: Database, settings: Settings, alarm: Alarm) -> str:
    """A sow with her pen, a tag with its sow, or the cat. The host's alarms need no name."""
    about = KINDS[alarm.kind].about
    if about == "sow":
        return (herd.find_sow(db, alarm.subject) or herd.Sow(alarm.subject)).label
    if about == "host":
        return ""
    if not alarm.subject:
        # The flap counts heads, and cannot say whose is out.
        return " or ".join(settings.cat.names) or cat_name(settings)
    name = node_name(db, alarm.subject)
    sow = tags.wearer(db, alarm.subject, alarm.time_ms)
    return f"{herd.get_sow(db, sow).label}, tag {name}" if sow else name


def cat_name(settings: Settings) -> str:
    return " and ".join(settings.cat.names) or "The cat"


def node_name(db: Database, node_id: str) -> str:
    node = nodes.find_node(db, node_id)
    return node.name if node and node.name else node_id
