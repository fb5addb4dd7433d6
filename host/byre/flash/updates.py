"""Asks for nodes to be updated over their links. The daemon does the rest."""

from collections.abc import Sequence
from dataclasses import replace

from byre.flash.bundle import firmware_version, image_for
from byre.store import updates
from byre.store.database import Database
from byre.store.nodes import Node
from byre_shared.health import SENSOR_ABSENT


def ask_for_updates(db: Database, chosen: Sequence[Node]) -> dict[str, str]:
    """To this byre's firmware. One under way goes on, and one that failed starts afresh.

    Returns, by node id, why a node was left out.
    """
    version = firmware_version()
    left_out = {}
    boards = {node.mpy for node in chosen if node.firmware != version}
    images = {mpy: image_for(mpy) for mpy in boards if mpy}  # slow, so before the transaction
    with db.transaction():
        for node in chosen:
            before = updates.of_node(db, node.id)
            if before and before.version == version and _is_under_way(before, node):
                continue
            if node.outdated:
                left_out[node.id] = "Too old for this; plug it in and run `byre flash`"
            elif node.firmware == version:
                left_out[node.id] = "Up to date"
                if before and before.version != version:
                    updates.remove(db, node.id)
            elif node.mpy not in images:
                left_out[node.id] = "Not heard yet; run this again once it is"
            else:
                needs_data = node.role != "flap" and not node.faults & SENSOR_ABSENT
                wanted = updates.Update(node.id, version, node.mpy, node.role, needs_data)
                updates.save(db, replace(wanted, replaces=node.firmware))
        for mpy, image in images.items():
            updates.add_image(db, version, mpy, image)
        updates.drop_unused_images(db)
    return left_out


def _is_under_way(update: updates.Update, node: Node) -> bool:
    is_over = update.state in ("done", "failed")
    return not is_over and node.firmware in (update.replaces, update.version)


def cancel_updates(db: Database, chosen: Sequence[Node]) -> int:
    """A node that has the new version on trial goes back. Returns how many were not yet done."""
    with db.transaction():
        found = [updates.of_node(db, node.id) for node in chosen]
        unfinished = [update for update in found if update and update.state != "done"]
        for update in unfinished:
            updates.remove(db, update.node)
        updates.drop_unused_images(db)
    return len(unfinished)
