"""Retrains each flap's model, and lets it take over only if it does better."""

import numpy as np

from byre.flap.training import FEWEST_PATTERNS, Trial, self_train
from byre.store import documents, flap_models
from byre.store.database import Database

# Our choice: about ten days of one cat.
NEW_PATTERNS = 100


def retrain(db: Database, flap: str) -> Trial | None:
    """None if there are too few patterns. A new model judges only the patterns to come."""
    examples = flap_models.read_examples(db, flap)
    if len(examples.time_ms) < FEWEST_PATTERNS:
        return None
    trial = self_train(examples, flap_models.load_model(db, flap))
    if trial.is_better:
        flap_models.save_model(db, flap, trial.candidate)
    return trial


def retrain_if_due(db: Database, flap: str) -> None:
    """After a correction, or enough new patterns."""
    examples = flap_models.read_examples(db, flap)
    name = f"flap training {flap}"
    trained_ms, trained_corrections = documents.load(db, name, tuple[int, int]) or (0, 0)
    corrections = int(np.isfinite(examples.said).sum())
    if corrections != trained_corrections or (examples.time_ms > trained_ms).sum() >= NEW_PATTERNS:
        documents.save(db, name, (int(examples.time_ms.max(initial=0)), corrections))
        retrain(db, flap)
