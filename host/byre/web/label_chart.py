"""The chart of what the site's trained model has found for a sow."""

import numpy as np

from byre.records import UNKNOWN_LABEL
from byre.store import labels
from byre.store.database import Database
from byre.store.history import sources_of
from byre.times import HOUR_MS
from byre.web.charts import Band, Chart, HourAxis, Series

COLOURS = [f"label-{number}" for number in range(1, 9)]


def label_charts(
    db: Database, sow: str, start_ms: int, end_ms: int, axis: HourAxis, bands: list[Band]
) -> list[Chart]:
    """One chart, or none if the model has seen nothing of her in that span."""
    first, end = start_ms // HOUR_MS, -(-end_ms // HOUR_MS)
    found = labels.labelled_hours(db, sources_of(db, sow), first, end).minutes
    if not found:
        return []
    # A label has the same colour on every page.
    known = [label for label in labels.all_labels(db) if label != UNKNOWN_LABEL]
    colours = {label: COLOURS[at % len(COLOURS)] for at, label in enumerate(known)}
    starts_ms = np.arange(first, end) * HOUR_MS
    series = [
        Series(label, colours.get(label, "unclear"), axis.place(starts_ms, minutes))
        for label, minutes in found.items()
    ]
    title, note = "Minutes of each hour, by your model", "No alarm depends on these labels."
    return [Chart(title, axis.columns, axis.ticks, series, bands, " min", 60, note)]
