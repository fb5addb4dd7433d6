"""What self-training reads and writes."""

import msgspec
import numpy as np

from byre.errors import refuse_newer
from byre.flap.model import FORMAT, FlapModel
from byre.flap.training import Examples
from byre.store import documents
from byre.store.database import Database

# Our choice: over a year of a busy flap. Older patterns would have little weight left.
MOST_EXAMPLES = 5000


class _Stamp(msgspec.Struct):
    format: int


def load_model(db: Database, flap: str) -> FlapModel | None:
    stamp = documents.load(db, _name(flap), _Stamp)
    if stamp is None:
        return None
    refuse_newer(f"the model of flap {flap}", stamp.format, FORMAT)
    return documents.load(db, _name(flap), FlapModel)


def save_model(db: Database, flap: str, model: FlapModel) -> None:
    documents.save(db, _name(flap), model)


def forget_model(db: Database, flap: str) -> None:
    documents.remove(db, _name(flap))


def read_examples(db: Database, flap: str) -> Examples:
    said = dict(
        db.execute(
            "SELECT pattern_ms, max(coalesce(corrected, decoded) IN ('in', 'out')) FROM passages"
            " WHERE flap = ? GROUP BY pattern_ms HAVING max(corrected != 'unsure')",
            flap,
        )
    )
    rows = db.execute(
        "SELECT start_ms, features FROM patterns WHERE flap = ? AND features IS NOT NULL"
        " ORDER BY start_ms IN (SELECT value FROM json_each(?)) DESC, start_ms DESC LIMIT ?",
        flap,
        msgspec.json.encode(list(said)).decode(),
        MOST_EXAMPLES,
    ).fetchall()
    return Examples(
        np.array([start_ms for start_ms, _ in rows]),
        np.array([msgspec.json.decode(features) for _, features in rows]),
        np.array([said.get(start_ms, np.nan) for start_ms, _ in rows], float),
    )


def _name(flap: str) -> str:
    return f"flap model {flap}"
