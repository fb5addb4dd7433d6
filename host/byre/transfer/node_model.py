"""Hands a trained model to the tags."""

from pathlib import Path

from byre.activity.model import load_model
from byre.errors import ByreError
from byre.store import node_model
from byre.store.database import Database
from byre_shared.records import MAX_CLASSES


def send_model(db: Database, path: Path) -> node_model.NodeModel:
    """Tags compute in integers, so only a model that was found to survive that is sent."""
    model = load_model(path)
    if model.integer_check is None:
        raise ByreError(f"{path}: tags run only models from `byre train --method mpkf`")
    if not model.fit_for_node:
        raise ByreError(
            f"{path}: in integers this model does not agree with itself in floating point;"
            " `byre validate` shows by how much"
        )
    if len(model.labels) > MAX_CLASSES:
        raise ByreError(f"{path}: has {len(model.labels)} labels; a tag has time for {MAX_CLASSES}")
    chosen = node_model.NodeModel(tuple(model.labels), model.bank.tables())
    node_model.choose(db, chosen)
    return chosen
