"""Herd tables as herd software and people write them."""

import pytest

from byre.store import alarms, herd, tags
from rig.herd_book import NOW_MS, contents, day, enrol, lines, rows, stop_clock
from rig.web_site import add_alarm

CYCLE = [("served", "2026-06-01"), ("due", "2026-09-24"), ("farrowed", "2026-09-25")]
CARRYING = [("served", "2026-09-18"), ("due", "2027-01-11")]
REUSED = """Sow,Served,Farrowed,Born alive,Culled
501,2025-06-01,2025-09-24,9,2025-10-30
501,2026-01-05,2026-04-30,14,2026-06-02
501,2026-09-18,,,
"""


@pytest.fixture
def read(byre, db, tmp_path, monkeypatch):
    stop_clock(monkeypatch)

    def run(text, *options, fails=False):
        (tmp_path / "herd.csv").write_text(text, "utf-8")
        before = rows(db)
        told = byre("herd", "import", tmp_path / "herd.csv", *options, fails=fails).output
        assert not fails or rows(db) == before
        return told

    return run


@pytest.mark.parametrize(
    ("text", "options", "wanted"),
    [
        ("Sow,Parity,Bred,Est. Farrow\n1,3,2026-09-18,2027-01-11", "", CARRYING),
        ("Sow,Breed,Service,Date of service,Due\n1,Duroc,2,2026-09-18,2027-01-11", "", CARRYING),
        ("Sow,Served,Due\n1,26-09-18,27-01-11", "--date-order ymd", CARRYING),
        ("Sow,Served,Due\n1,180926,110127", "--time-format %d%m%y", CARRYING),
        ("Sow,Served,Due\n1,20-080,20-195", "--time-format pig:1971-09-27", CARRYING),
        ("Sow,Served,Due\n1,20080,20195", "--time-format pig:2027-01-04=20-188", CARRYING),
        ("Sow,Served,Due\n1,950,65", "--time-format pig:2027-01-04=58", CARRYING),
        ("Sow,Served,Due\n1,2026-09-18,2027-01-11\nTotal sows: 1,,\nPage 1 of 1,,", "", CARRYING),
        (
            "Nr;Løbet;Faring\n1;18-09-2026;11-01-2027",
            "--columns sow=Nr,served=Løbet,due=Faring",
            CARRYING,
        ),
        ("Farm,Sow,Due\nHill,1,2027-01-11\nDale,1,2027-01-25", "--only Farm=Hill", CARRYING[1:]),
        ("ID,Event,Date\n1,Farrow,2026-09-25\n1,Mating,2026-06-01\n1,Due,2026-09-24", "", CYCLE),
        ("Sow,Event,Date\n1,Løbning,2026-09-18", "--events served=Løbning", CARRYING[:1]),
        ("Sow,Date,Born alive\n1,2026-09-25,14", "", CYCLE[2:]),
    ],
)
def test_table_gives_her_dates(db, read, text, options, wanted):
    read(text, *options.split())
    assert [sow.name for sow in herd.list_sows(db)] == ["1"] and lines(db, "1") == wanted
    before = rows(db)
    assert "Changed: nothing" in read(text, *options.split()) and rows(db) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Farm,Sow,Due\nHill,101,2027-01-11\nDale,101,2027-01-25", "several farms"),
        ("Sow,Served,Due\n1,26-09-18,27-01-11", "--date-order"),
        ("Sow,Served,Due\n1,031026,050227", "--time-format"),
        ("Sow,Served,Due\n1,20-080,20-195", "--time-format"),
        ("Sow,Served,Due\n1,2026-09-18,2026-01-11", "is before Served"),
        ("Sow,Event,Date\n1,Due,2026-01-11\n1,Served,2026-09-18", "is before her service"),
        ("Sow,Farrowed\n1,2062-01-03", "is in the future"),
        ("Sow,Event,Date\n1,Wean,2027-01-05", "is in the future"),
        ("Sow,Tag,Tag on\n1,T1,2027-02-01", "is in the future"),
        ("Sow,Due\n1,2062-01-03", "check its year"),
        ("Sow,Pen,Termin\n1,7,2027-01-11", "--columns 'due=Termin'"),
        ("Sow,Weight\n1,250", "needs a column of dates"),
        ("Sow,Event,Date\n1,Løbning,2026-09-18", "--events 'served=Løbning'"),
        ("Sow,Event,Date\n1,Farrow,", "is needed"),
        ("Sow,Farrowed,Born alive\n1,2026-09-25,14\n1,2026-09-25,9", "they differ"),
        ("Sow,Served,Farrowed\n1,2026-09-14,2026-09-25", "11 days after her service"),
        ("Sow,Due\n1,2027-01-11\n1,2027-01-25", "two due dates"),
    ],
)
def test_table_that_cannot_be_right_is_refused(read, text, cause):
    assert cause in read(text, fails=True)


def test_counts_and_times_are_read_beside_their_dates(db, read):
    read(
        "Sow ID,Parity,Service Date,Farrow Date,Time,Liveborn,Stillborns,Weaned,Wean Date,Pen\n"
        "201,3,2026-06-01,2026-09-25,03:20,14,2,12,2026-10-20,7.0\n"
        "202,2,2026-09-20,,,,,,,n/a\n"
    )
    _, born, weaned = herd.events_of(db, "201")
    assert (born.time_ms % 86_400_000, born.parity, born.born_alive, born.stillborn) == (
        12_000_000,
        3,
        14,
        2,
    )
    assert weaned.piglets == 12 and [sow.pen for sow in herd.list_sows(db)] == ["7", ""]


def test_list_of_events_adds_up_deaths_and_names_what_it_passes_over(db, read):
    told = read(
        "Sow,Event,Date,Qty,Reason\n1,Farrowing,2026-09-25,14,\n"
        "1,Piglet death,2026-09-26,1,weak\n1,Piglet death,2026-09-26,1,\n"
        "1,Piglet death,2026-09-26,2,weak\n1,Vaccination,2026-10-01,,\n1,Wean,2026-10-20,11,\n"
    )
    born, *lost, weaned = herd.events_of(db, "1")
    assert (born.born_alive, weaned.piglets) == (14, 11)
    assert [(event.piglets, event.note) for event in lost] == [(1, ""), (3, "weak")]
    assert "'Vaccination'" in told


def test_counts_without_their_date_are_named(read):
    told = read("Sow,Farrowed,Parity,Born alive\n1,2026-12-01,2,14\n2,,3,\n3,,1,12")
    assert "'Born alive' is not used in 1 row with no farrowing date (from line 4)" in told
    assert "'Parity' is not used" not in told


def test_number_that_three_sows_had_gives_three_sows_once(db, read):
    read(REUSED)
    names = [sow.name for sow in herd.list_sows(db, departed=True)]
    assert names == ["501", "501 (left 2025-10-30)", "501 (left 2026-06-02)"]
    assert [len(lines(db, name)) for name in names] == [1, 3, 3]
    assert "Changed: nothing" in read(REUSED)


def test_import_passes_over_a_watched_sow_and_is_undone_whole(db, byre, read):
    read(f"Sow,Pen,Due\n1,1,{day(2)}\n2,2,{day(3)}")
    before, text = rows(db), f"Sow,Pen,Due,Culled\n1,8,,{day(0)}\n2,9,{day(4)},\n3,4,{day(9)},"
    told = read(text, "--dry-run")
    assert "would change: 1 new sow, 1 sow moved, 1 new entry, 1 entry corrected" in told
    assert "Sow 1 is passed over" in told and rows(db) == before
    read(text)
    assert [sow.pen for sow in herd.list_sows(db)] == ["1", "4", "9"]
    byre("herd", "undo")
    assert rows(db) == before


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
def test_own_export_loads_with_all_its_oddities_and_without_its_tags(
    db, byre, read, tmp_path, name
):
    read(REUSED)
    enrol(db, 1)
    for words in (
        "assign T1 501 --at 2026-09-20T09:15",
        "record farrowed 501 --at 2026-09-29T12:00 --born-alive 3 --note =odd --yes",
        "record piglets-died 501 --at 2026-09-30 --piglets 3",
        "record note 501 --at 2026-09-30 --note lame",
        "record weaned 501 --at 2026-10-01 --piglets 0",
    ):
        byre("herd", *words.split())
    before = contents(db)
    byre("herd", "export", tmp_path / name)
    assert "Changed: nothing" in byre("herd", "import", tmp_path / name).output
    for table in "fittings", "sow_events", "sows", "nodes":
        db.execute(f"DELETE FROM {table}")
    assert "not enrolled: tags 00000001" in byre("herd", "import", tmp_path / name).output
    assert tags.assignment_cells(db) == []
    enrol(db, 1)
    byre("herd", "import", tmp_path / name)
    assert contents(db) == before


def test_table_that_gives_a_sows_tag_to_another_says_so(db, read):
    enrol(db, 1)
    read("Sow,Tag,Tag on\n1,T1,2027-01-01")
    assert "leaves sow 1 without a tag" in read("Sow,Tag\n2,T1")


def test_old_table_does_not_take_the_tag_of_a_carrying_sow(db, read):
    enrol(db, 1, 2)
    read(f"Sow,Due,Tag,Tag on\n1,{day(2)},T1,2027-01-01")
    assert "Sow 2 is passed over: Sow 1 is carrying" in read("Sow,Tag\n2,T1\n3,T2")
    assert [tag.sow for tag in tags.worn(db, NOW_MS + 10**6).values()] == ["1", "3"]
    assert "passed over" not in read("Sow,Tag\n2,T1\n1,T2")


def test_slips_typed_into_an_export_are_not_taken_in_silence(db, byre, read):
    header = byre("herd", "export").stdout.strip()
    cells = "1,,,,,,,2062-01-04", "2,,,,2026-11-15,,,2026-11-26"
    told = read("\n".join([header, *(row + "," * 15 for row in cells)]))
    assert "Sow 1 is passed over: The farrowing of 4 Jan 2062 is in the future" in told
    assert "11 days after her service" in told and list(herd.all_events(db)) == ["2"]


def test_import_is_undone_although_its_tag_has_raised_an_alarm(db, byre, read):
    enrol(db, 1)
    read("Sow,Tag\n1,T1")
    add_alarm(db, "farrowing", "1")
    byre("herd", "undo")
    assert not herd.has_sows(db) and alarms.open_alarms(db) == []


def test_litters_are_dated_by_the_pig_calendar(byre, tmp_path):
    litters = [
        f"{sow},{n},14,{cycle}-{100 + 150 * n}\n"
        for sow, cycle in ((1, 19), (2, 19), (3, 19), (4, 17))
        for n in (1, 2)
    ]
    (tmp_path / "litters.csv").write_text("Sow,Parity,Born alive,Farrow date\n" + "".join(litters))
    ranked = byre("litters", "replace", tmp_path / "litters.csv", "--time-format", "pig:1971-09-27")
    assert [line[0] for line in ranked.stdout.splitlines()[1:]] == ["1", "2", "3"]


def test_one_table_serves_for_several_recordings(byre, tmp_path):
    (tmp_path / "sows.csv").write_text("animal,due\n1,2026-03-09\n")
    shares = "".join(f"1,2026-03-05T{hour:02}:00,0.2\n" for hour in range(24))
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"animal,time,active\n{shares}")
    byre("replay", tmp_path / "a.csv", tmp_path / "b.csv", "--sows", tmp_path / "sows.csv")
