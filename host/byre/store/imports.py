"""Which animals have imported data, and taking it out again."""

from byre.store import activity, labels, raw, stale
from byre.store.database import Database


def animals(db: Database) -> list[str]:
    sources = db.execute(
        "SELECT source FROM summaries WHERE source GLOB ?1"
        " UNION SELECT source FROM shares WHERE source GLOB ?1",
        activity.FILE_PREFIX + "*",
    )
    return [source.removeprefix(activity.FILE_PREFIX) for (source,) in sources]


def count(db: Database, animal: str, start_ms: int, end_ms: int) -> tuple[int, int]:
    """Her samples, as the summaries count them, and her shares."""
    source = activity.file_source(animal)
    (shares,) = db.execute(
        "SELECT count(*) FROM shares WHERE source = ? AND start_ms >= ? AND start_ms < ?",
        *(source, start_ms, end_ms),
    ).fetchone()
    return int(activity.read_summaries(db, source, start_ms, end_ms)["count"].sum()), shares


def remove_samples(db: Database, animal: str, start_ms: int, end_ms: int) -> None:
    """The raw samples go first, so that after a power cut the rest is still listed."""
    source, samples_db = activity.file_source(animal), raw.raw_database(db)
    # In short transactions, since the tags' samples wait meanwhile.
    while samples_db.execute(
        "DELETE FROM segments WHERE rowid IN (SELECT rowid FROM segments"
        " WHERE source = ?1 AND start_ms >= ?2 AND start_ms < ?3 - ?4 LIMIT ?5)",
        *(source, start_ms, end_ms, raw.ROW_MS, raw.REMOVED_AT_ONCE),
    ).rowcount:
        samples_db.connection.executescript("PRAGMA incremental_vacuum")
    # A stored row may reach past either end, so whole ones are taken out and the ends put back.
    first_ms, last_ms = start_ms // raw.ROW_MS * raw.ROW_MS, -(-end_ms // raw.ROW_MS) * raw.ROW_MS
    with samples_db.transaction():
        ends = [*raw.read_samples(db, source, first_ms, start_ms)]
        ends += raw.read_samples(db, source, end_ms, last_ms)
        samples_db.execute(
            "DELETE FROM segments WHERE source = ? AND start_ms >= ? AND start_ms < ?",
            *(source, first_ms, last_ms),
        )
        for samples in ends:
            raw.add_samples(db, source, samples)
    labels.forget(db, source, start_ms, end_ms)
    activity.remove_summaries(db, source, start_ms, end_ms)


def remove_shares(db: Database, animal: str, start_ms: int, end_ms: int) -> None:
    source = activity.file_source(animal)
    with db.transaction():
        db.execute(
            "DELETE FROM shares WHERE source = ? AND start_ms >= ? AND start_ms < ?",
            *(source, start_ms, end_ms),
        )
        stale.mark(db, "source", source, start_ms)
