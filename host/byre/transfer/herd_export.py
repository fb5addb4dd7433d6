"""The whole herd book as a table, in the columns that its import reads."""

from datetime import tzinfo

import polars as pl

from byre.files.writing import ISO, ISO_MS
from byre.herd.words import COUNTS
from byre.store import herd, tags
from byre.store.database import Database
from byre.transfer.herd_columns import DATES, HEADER, LITTER

SOWS = dict.fromkeys(("sow", "room", "pen", "batch"), pl.String)
EVENTS = {
    **dict.fromkeys(("sow", "kind"), pl.String),
    **dict.fromkeys(("time_ms", *COUNTS), pl.Int64),
    **dict.fromkeys(("note", "day"), pl.String),
    "id": pl.Int64,
}
FITTINGS = {"sow": pl.String, "tag": pl.String, "time_ms": pl.Int64, "end_ms": pl.Int64}
# An event with a note, or with no column of its own, gets a row to itself.
ALONE = "alone"


def herd_columns(db: Database, zone: tzinfo) -> dict[str, pl.Series]:
    """A row for each sow and cycle, in walking order, and then her rows of single events."""
    herd.follow_zone(db, zone)
    places = [(sow.name, sow.room, sow.pen, sow.batch) for sow in herd.list_sows(db, departed=True)]
    sows = pl.DataFrame(places, SOWS, orient="row")
    events = pl.DataFrame(herd.event_cells(db), EVENTS, orient="row")
    fittings = pl.DataFrame(tags.assignment_cells(db), FITTINGS, orient="row")

    def iso(column: str) -> pl.Expr:
        moment = pl.col(column).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(str(zone))
        whole = pl.col(column) % 1000 == 0
        return pl.when(whole).then(moment.dt.strftime(ISO)).otherwise(moment.dt.strftime(ISO_MS))

    has_column = pl.col("kind").is_in(DATES) & (pl.col("note") == "")
    events = events.with_columns(slot=pl.when(has_column).then("kind").otherwise(pl.lit(ALONE)))
    entries = pl.concat([events, fittings.with_columns(slot=pl.lit("tag"))], how="diagonal")
    entries = sows.with_row_index("walk").join(entries, "sow", "left")
    entries = entries.sort(
        "walk", pl.col("slot") == ALONE, "time_ms", "kind", "id", nulls_last=True
    )
    entries = entries.with_columns(
        row=pl.Series(
            _row_numbers(entries["walk"].to_list(), entries["slot"].to_list()), dtype=pl.Int64
        ),
        moment=pl.coalesce("day", iso("time_ms")),
    )

    def cell(column: str | pl.Expr, *slots: str) -> pl.Expr:
        return pl.when(pl.col("slot").is_in(slots)).then(column)

    cells = entries.select(
        *("row", *SOWS, "tag"),
        **{kind: cell("moment", kind) for kind in DATES},
        **{count: cell(count, "farrowed", ALONE) for count in LITTER},
        tag_on=cell("moment", "tag"),
        tag_off=iso("end_ms"),
        piglets_weaned=cell("piglets", "weaned"),
        event=cell("kind", ALONE),
        date=cell("moment", ALONE),
        piglets=cell("piglets", ALONE),
        note=cell("note", ALONE),
    )
    rows = cells.group_by("row", maintain_order=True).agg(pl.all().first(ignore_nulls=True))
    return rows.select(HEADER).to_dict()


def _row_numbers(sows: list[int], slots: list[str | None]) -> list[int]:
    """A row ends with a weaning, or where the next entry's cell is taken."""
    numbers, number, last_sow = [], 0, None
    taken: set[str | None] = set()
    for sow, slot in zip(sows, slots, strict=True):
        if sow != last_sow or slot == ALONE or slot in taken or "weaned" in taken:
            number, last_sow, taken = number + 1, sow, set()
        taken.add(slot)
        numbers.append(number)
    return numbers
