"""Activity shares: for each interval, how much of it an animal was active."""

import numpy as np

from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.series import Fault, Recording, Tally, rows_by_code
from byre.files.tables import ANIMAL, TIME, Table
from byre.records import Shares, Times
from byre.times import HOUR_MS, MINUTE_MS, spoken_duration

ACTIVE = ("active", "activity", "active share", "share")
SHARE_TIME = (*TIME, "start")
# For a file in which no animal has two rows.
USUAL_INTERVAL_MS = 15 * MINUTE_MS
# Longer shares blur the daily rhythm, and the real sows then raise many false alarms.
LONGEST_INTERVAL_MS = 3 * HOUR_MS


def read_shares(table: Table, recording: Recording) -> Recording:
    tally = Tally(table)
    readings = table.readings(SHARE_TIME, strict=False)
    active = table.numbers(ACTIVE, strict=False)
    in_percent = "%" in table.layout.units[table.position(ACTIVE)]
    mostly_large = (active > 1.5).sum() > (active > 0).sum() / 2 and not (active > 100).any()
    if mostly_large or (in_percent and (active > 1).any()):
        in_percent, active = True, active / 100
    codes, nameless = tally.animal_codes(table)
    faults: list[Fault] = [
        (readings.ms == NO_TIME, SHARE_TIME, "is not a date or time; see --time-format"),
        (~((active >= 0) & (active <= 1)), ACTIVE, "is not a share from 0 to 1"),
        (nameless, ANIMAL, "names no animal"),
    ]
    usable = np.flatnonzero(tally.usable(table, faults))
    tally.look_for_groups(table, readings.ms, codes)
    tally.check()

    series, rows = {}, rows_by_code(codes[usable])
    for code, animal in tally.animals(rows).items():
        own = usable[rows[code]]
        start_ms, kept = tally.in_order(code, readings.ms[own], readings.exact[own], active[own])
        series[animal] = start_ms, active[own][kept]
    steps_ms = np.concatenate([np.diff(start_ms) for start_ms, _ in series.values()])
    interval_ms = _commonest(steps_ms) if len(steps_ms) else USUAL_INTERVAL_MS
    for animal, (start_ms, shares) in series.items():
        own_ms = _commonest(np.diff(start_ms)) if len(start_ms) > 10 else interval_ms
        if own_ms > LONGEST_INTERVAL_MS:
            raise ByreError(
                f"{table.path}: shares of {spoken_duration(own_ms)} are too coarse to show nest "
                f"building; the limit is {spoken_duration(LONGEST_INTERVAL_MS)}, and 15 min is best"
            )
        recording.shares[animal] = Shares(start_ms, shares, own_ms)
    taken = f"{'per cent' if in_percent else 'share'} active of each {spoken_duration(interval_ms)}"
    return tally.finish(recording, taken)


def _commonest(steps_ms: Times) -> int:
    distinct, counts = np.unique(steps_ms, return_counts=True)
    return int(distinct[counts.argmax()])
