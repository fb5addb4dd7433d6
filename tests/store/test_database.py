import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.records import SUMMARY_DTYPE
from byre.store import activity, database
from byre.store.database import Database, migrations, scratch_database


def test_database_of_a_newer_version_is_refused(db):
    db.execute(f"PRAGMA user_version = {max(migrations()) + 1}")
    with pytest.raises(ByreError, match="newer byre"):
        Database(db.home)


def test_failed_migration_changes_nothing(db, monkeypatch):
    scripts = migrations()
    broken = "CREATE TABLE half (x);\nINSERT INTO absent VALUES (1);\n"
    monkeypatch.setattr(database, "migrations", lambda: scripts | {999: broken})
    with pytest.raises(ByreError, match="absent"):
        Database(db.home)
    assert db.execute("PRAGMA user_version").fetchone() == (max(scripts),)
    with pytest.raises(sqlite3.OperationalError):
        db.execute("SELECT * FROM half")


def test_stray_files_among_the_migrations_do_not_count(tmp_path, monkeypatch):
    folder, newest = shutil.copytree(database.MIGRATIONS, tmp_path / "scripts"), max(migrations())
    for name in "005_flaps.sql~", "005_flaps.sql.orig", ".DS_Store", "notes.sql":
        (folder / name).write_text("")
    monkeypatch.setattr(database, "MIGRATIONS", folder)
    assert Database(tmp_path / "home").execute("PRAGMA user_version").fetchone() == (newest,)


def test_damaged_database_gives_one_message(home, byre):
    (home / "byre.db").write_text("not a database, though it has the name of one" * 20)
    assert "cannot open" in byre("alarms", fails=True).stderr


def test_home_is_private(db):
    assert db.home.stat().st_mode & 0o077 == db.path.stat().st_mode & 0o077 == 0


@given(st.lists(st.lists(st.tuples(st.integers(0, 100), st.integers(1, 480))), max_size=4))
def test_summaries_do_not_depend_on_batches_or_their_order(batches):
    fullest = {}
    with scratch_database() as db:
        for batch in batches:
            rows = [(window * 120_000, count, 0, 0, 0, 0, 0, 0) for window, count in batch]
            activity.add_summaries(db, "tag", np.array(rows, SUMMARY_DTYPE))
            for start_ms, count, *_ in rows:
                fullest[start_ms] = max(count, fullest.get(start_ms, 0))
        stored = activity.read_summaries(db, "tag")
    assert stored[["start_ms", "count"]].tolist() == sorted(fullest.items())


def test_new_home_can_be_opened_by_several_at_once(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for attempt in range(15):
            opened = pool.map(partial(Database, durable=False), [tmp_path / str(attempt)] * 4)
            assert all(activity.span(db, "tag") is None for db in opened)
