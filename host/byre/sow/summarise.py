"""Two-minute summaries of recorded samples, by the code that runs on a tag."""

import numpy as np

from byre.records import SUMMARY_DTYPE, Samples, Summaries
from byre_shared.summary import WINDOW_MS, Summary

# Windows worked on side by side: enough to hide numpy's overhead, few enough to stay in cache.
LANES = 4096


def summarise(samples: Samples) -> Summaries:
    """One summary for each clock-aligned window that holds a sample."""
    if not len(samples.time_ms):
        return np.empty(0, SUMMARY_DTYPE)
    first_window, last_window = samples.time_ms[[0, -1]] // WINDOW_MS
    edges_ms = np.arange(first_window, last_window + 2) * WINDOW_MS
    edges = np.searchsorted(samples.time_ms, edges_ms)
    counts = np.diff(edges)
    firsts, counts, starts_ms = (
        edges[:-1][counts > 0],
        counts[counts > 0],
        edges_ms[:-1][counts > 0],
    )

    summaries = np.empty(len(firsts), SUMMARY_DTYPE)
    summaries["start_ms"] = starts_ms
    for begin in range(0, len(firsts), LANES):
        lanes = slice(begin, begin + LANES)
        summary = Summary()
        for step in range(counts[lanes].max()):
            rows = samples.mg.take(firsts[lanes] + step, axis=0, mode="clip")
            x_mg, y_mg, z_mg = np.array(rows.T, np.int64, order="C")
            summary.add(x_mg, y_mg, z_mg, (step < counts[lanes]).astype(np.int64))
        for name, values in zip((SUMMARY_DTYPE.names or ())[1:], summary.fields(), strict=True):
            summaries[name][lanes] = values
    return summaries
