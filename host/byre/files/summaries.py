"""Two-minute summaries as a table: all that is left of a time whose raw samples were not kept."""

import numpy as np

from byre.files.series import Recording, Tally, rows_by_code
from byre.files.tables import ANIMAL, TIME, Table
from byre.records import SUMMARY_DTYPE
from byre_shared.summary import WINDOW_MS, WINDOW_SAMPLES

# For each field of a summary: its column, and the least and the most that it can hold.
SUMMARY_COLUMNS = {
    "count": ("samples", 1, 2 * WINDOW_SAMPLES),
    "moving": ("moving_samples", 0, 2 * WINDOW_SAMPLES),
    "movement_mg": ("movement_mg", 0, 200_000),
    "x_mg": ("mean_x_mg", -32_000, 32_000),
    "y_mg": ("mean_y_mg", -32_000, 32_000),
    "z_mg": ("mean_z_mg", -32_000, 32_000),
    "length_dmg": ("length_tenth_mg", 0, 600_000),
}


def holds_summaries(table: Table) -> bool:
    return table.has("moving_samples") and table.has("movement_mg")


def read_summaries(table: Table, recording: Recording) -> Recording:
    tally = Tally(table)
    readings, rows = table.readings(TIME), np.empty(len(table), SUMMARY_DTYPE)
    table.refuse(readings.ms % WINDOW_MS != 0, TIME, "is not the start of a two-minute window")
    for field, (column, least, most) in SUMMARY_COLUMNS.items():
        rows[field] = table.numbers_within(column, least, most)
    codes, nameless = tally.animal_codes(table)
    table.refuse(nameless, ANIMAL, "names no animal")
    tally.usable(table, [])
    tally.check()
    by_code = rows_by_code(codes)
    for code, animal in tally.animals(by_code).items():
        own = by_code[code]
        start_ms, kept = tally.in_order(code, readings.ms[own], readings.exact[own], rows[own])
        summaries = recording.summaries[animal] = rows[own][kept]
        summaries["start_ms"] = start_ms
    return tally.finish(recording, "two-minute summaries")
