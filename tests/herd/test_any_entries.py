"""Random entries, slips and undos go to three books: by command, by the API and by import."""

from datetime import UTC
from random import Random

import pytest
from click.testing import CliRunner

from byre.cli.main import main
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.herd.status import herd_statuses
from byre.herd.tagging import assign_tags
from byre.herd.undoing import undo_change
from byre.records import SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.store import changes, herd, tags
from byre.store.database import Database
from byre.times import DAY_MS, to_local
from byre.transfer.herd_book import import_herd
from rig.herd_book import NOW_MS, client_of, contents, enrol, rows, stop_clock

SETTINGS = Settings(timezone="UTC")
SOWS = "1", "2", "3"
# What follows each entry on a good day, and how many days after it.
NEXT = {
    "served": (("due", 115), ("moved_in", 108), ("farrowed", 116), ("served", 21), ("aborted", 60)),
    "due": (("farrowed", 1), ("moved_in", -5)),
    "moved_in": (("farrowed", 6),),
    "farrowed": (("weaned", 27), ("piglets_died", 2), ("fostered_on", 1), ("farrowed", 0)),
    "weaned": (("served", 5), ("served", 6), ("culled", 3)),
}
KINDS = (*NEXT, "aborted", "piglets_died", "fostered_off", "died", "culled", "note")
SLIPS_DAYS = 0, 0, 0, 0, 0, 1, -1, 30, -30, -365


class ByCommand:
    def __init__(self, db):
        self.db = db

    def run(self, *words):
        return CliRunner().invoke(
            main,
            ["herd", *map(str, words)],
            env={"BYRE_HOME": str(self.db.home)},
            catch_exceptions=False,
        )

    def enter(self, sow, kind, at, fields, confirm, now_ms):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
        options += ["--yes"] * confirm
        return self.run("record", kind.replace("_", "-"), sow, "--at", at, *options).exit_code == 0

    def undo(self, now_ms):
        assert self.run("undo").exit_code == 0


class ByApi:
    def __init__(self, db):
        self.db, self.client = db, client_of(db)

    def enter(self, sow, kind, at, fields, confirm, now_ms):
        body = {"sow": sow, "event": kind, "at": at, "confirm": confirm, **fields}
        status = self.client.post("/api/sows/record", json=body).status_code
        assert status in (200, 400)
        return status == 200

    def undo(self, now_ms):
        assert self.client.post("/api/changes/undo").status_code == 200


class ByImport:
    def __init__(self, db):
        self.db = db

    def enter(self, sow, kind, at, fields, confirm, now_ms):
        cells = {"sow": sow, "event": kind, "date": at, **fields}
        path = self.db.home / "events.csv"
        path.write_text(f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n")
        try:
            import_herd(self.db, path, ReadOptions(UTC), now_ms, confirm=confirm)
        except ByreError:
            return False
        return True

    def undo(self, now_ms):
        undo_change(self.db, SETTINGS, None, now_ms)


def random_entry(random, events, now_ms):
    steps = [event for event in events if event.kind in NEXT]
    if steps and random.random() < 0.6:
        kind, days = random.choice(NEXT[steps[-1].kind])
        time_ms = steps[-1].time_ms + days * DAY_MS
    else:
        kind = random.choice(KINDS[: random.choice((2, 5, 5, None))])
        time_ms = now_ms - random.choice((0, 0, 2, 50, 110)) * DAY_MS + (kind == "due") * 9 * DAY_MS
    moment = to_local(time_ms + random.choice(SLIPS_DAYS) * DAY_MS, UTC)
    at = f"{moment:%Y-%m-%d}" + random.choice(("", "", "T03:20", "T12:00"))
    fields = {"note": random.choice("ab")} if kind == "note" else {}
    if kind == "farrowed" and random.random() < 0.5:
        fields["born_alive"] = random.randint(8, 20)
    if kind.startswith(("piglets", "fostered")):
        fields["piglets"] = random.randint(1, 3)
    return kind, at, fields


def watch_of(db, sow, now_ms):
    """Whether she is carrying, and whether her tag is being read for it."""
    status = {each.sow.name: each for each in herd_statuses(db, SETTINGS, now_ms)}.get(sow)
    carrying = bool(status and status.due_ms and status.due_ms > now_ms - 46 * DAY_MS)
    return carrying, carrying and status.outlook not in ("not_expecting", "no_tag")


def walk(seed, folder, clock, steps):
    random, ways = Random(seed), []
    for way in ByCommand, ByApi, ByImport:
        save_settings(home := folder / way.__name__, SETTINGS)
        ways.append(way(Database(home, durable=False)))
        enrol(ways[-1].db, *map(int, SOWS))
        for sow in SOWS:
            herd.save_sow(ways[-1].db, sow)
        herd.record_event(ways[-1].db, "1", SowEvent("served", NOW_MS - 90 * DAY_MS))
    db, before_each_change, seen = ways[0].db, [], set()
    for _ in range(steps):
        clock[0] = clock[0] // 1000 * 1000 + random.choice((0, 0, 1, 4, 12)) * DAY_MS + 5000
        now_ms, sow = clock[0], random.choice(SOWS)
        if before_each_change and changes.recent(db, 1) and random.random() < 0.15:
            if now_ms - changes.recent(db, 1)[0].time_ms < changes.KEPT_MS:
                for way in ways:
                    way.undo(now_ms)
                assert [rows(way.db) for way in ways] == before_each_change.pop()
                seen.add("undo")
            continue
        # A table adds sows, as typing does only when it is confirmed.
        is_gone = sow not in [each.name for each in herd.list_sows(db)]
        if not is_gone and not tags.wearer(db, f"{int(sow):08x}", now_ms):
            before_each_change.append([rows(way.db) for way in ways])
            for way in ways:
                assign_tags(way.db, SETTINGS, [(f"T{sow}", sow)], "", now_ms - 999)
        kind, at, fields = random_entry(random, herd.events_of(db, sow), now_ms)
        confirm = is_gone or random.random() < 0.25
        before, watch = [rows(way.db) for way in ways], watch_of(db, sow, now_ms)
        taken = [way.enter(sow, kind, at, fields, confirm, now_ms) for way in ways]

        entry = sow, kind, at, fields, confirm, to_local(now_ms, UTC), contents(db)
        assert taken == taken[:1] * 3, entry
        assert contents(db) == contents(ways[1].db) == contents(ways[2].db), entry
        if not taken[0]:
            assert [rows(way.db) for way in ways] == before, entry
        elif rows(db) != before[0]:
            before_each_change.append(before)
        if not confirm and kind != "farrowed":
            after = watch_of(db, sow, now_ms)
            assert after[0] >= watch[0] and after[1] >= watch[1], entry
        seen.add(("watched" if watch[1] else "not watched", taken[0]))
    for way in ways:
        way.db.close()
    return seen


@pytest.mark.parametrize("seed", range(2))
def test_every_way_gives_one_book_which_undo_restores_and_no_slip_ends_a_watch(
    seed, tmp_path, monkeypatch
):
    seen = walk(seed, tmp_path, stop_clock(monkeypatch), 70)
    assert {"undo", ("watched", True), ("watched", False)} <= seen
