"""Which nodes may take an update now, and what to tell people about each."""

from byre.monitors.battery import battery_percent
from byre.monitors.visits import is_near_farrowing
from byre.settings.sections import Settings
from byre.store import nodes, tags, updates
from byre.store.database import Database
from byre.store.updates import Update
from byre.times import DAY_MS, HOUR_MS

# Our choices. Writing flash with the radio on is what makes a weak cell dip.
LEAST_BATTERY_PERCENT = 30
# A first node that breaks off its download for this long lets another go first.
GIVES_WAY_MS = 2 * HOUR_MS
DONE_SHOWN_MS = DAY_MS


def hold(db: Database, settings: Settings, update: Update, now_ms: int) -> str | None:
    """Why the node must wait, if it must."""
    node = nodes.get_node(db, update.node)
    # Flashed elsewhere, or this host was restored from a backup: the update may be a step back.
    if node.firmware != update.replaces:
        return "it has other firmware by now; run `byre nodes update` again"
    if first := _first_node(db, update, now_ms):
        label = nodes.get_node(db, first.node).label
        return f"it failed on {label}" if first.state == "failed" else f"{label} tries it first"
    battery_mv = node.battery_mv
    if battery_mv and battery_percent(battery_mv, settings.nodes) < LEAST_BATTERY_PERCENT:
        return "its battery is low"
    sow = tags.wearer(db, update.node, now_ms)
    if sow and is_near_farrowing(db, settings, sow, now_ms):
        return f"sow {sow} is near farrowing"
    return None


def _first_node(db: Database, update: Update, now_ms: int) -> Update | None:
    """Until the version has proved itself on this kind of node, only one may try it."""
    if updates.latest_alike(db, update, "done"):
        return None
    sending = updates.latest_alike(db, update, "sending")
    if sending and sending.percent < 100 and now_ms - sending.changed_ms > GIVES_WAY_MS:
        sending = None
    failed, trying = (updates.latest_alike(db, update, state) for state in ("failed", "trial"))
    return failed or trying or sending


def progress(db: Database, settings: Settings, now_ms: int) -> dict[str, str]:
    """A few words by node id, for each node whose update is not long over."""
    return {
        update.node: _in_words(db, settings, update, now_ms)
        for update in updates.of_site(db)
        if update.state != "done" or now_ms - update.changed_ms < DONE_SHOWN_MS
    }


def _in_words(db: Database, settings: Settings, update: Update, now_ms: int) -> str:
    if update.state == "done":
        return f"Updated to {update.version}"
    if update.state == "failed":
        return "Update failed; it runs the version before"
    if update.state == "trial":
        return "Update on trial"
    if update.percent == 100:
        return "Update sent; restarting"
    if reason := hold(db, settings, update, now_ms):
        return f"Update held: {reason}"
    if update.percent:
        return f"Update {update.percent}% sent"
    return "Update waits for its next call"
