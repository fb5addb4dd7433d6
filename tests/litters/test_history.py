import numpy as np
import pytest

from byre.litters.book import from_herd_book, herd_outlook
from byre.litters.history import Farrowing, collect
from byre.records import SowEvent
from byre.settings.sections import Prices
from byre.times import DAY_MS


def day(number):
    return (20_000 + number) * DAY_MS


def known(litters):
    return [
        {int(n) + 1: row[n] for n in np.flatnonzero(np.isfinite(row))} for row in litters.born_alive
    ]


def test_repeat_counts_once_and_a_later_row_corrects():
    rows = [(1, 12), (1, 12), (2, 41), (2, 4), (2, 14), (2, np.nan)]
    litters, doubts = collect(Farrowing("", "a", *row) for row in rows)
    assert known(litters) == [{1: 12, 2: 14}]
    assert sorted(map(len, doubts.values())) == [1, 1, 2]


@pytest.mark.parametrize("size", [-1, 99, 12.5, np.nan, np.inf])
def test_impossible_size_still_tells_the_parity(size):
    litters, doubts = collect([Farrowing("", "a", 1, 0), Farrowing("", "a", 2, size)])
    assert (known(litters), litters.last_parity, len(doubts)) == ([{1: 0}], [2], 1)


@pytest.mark.parametrize("parity", [0, -1, 99, 1.5, np.nan])
def test_impossible_parity_is_left_out(parity):
    litters, doubts = collect([Farrowing("", "a", 1, 12), Farrowing("", "a", parity, 14)])
    assert (known(litters), litters.last_parity, len(doubts)) == ([{1: 12}], [1], 1)


def test_one_name_on_two_farms_is_two_sows():
    litters, doubts = collect([Farrowing("y", "7", 1, 12), Farrowing("x", "7", 1, 16)])
    assert (known(litters), litters.farm_of(0), doubts) == ([{1: 12}, {1: 16}], "y", {})


def test_reused_ear_number_starts_a_new_sow_whatever_the_order_of_rows():
    rows = [(2, 17, day(550)), (5, 9, day(0)), (1, 15, day(400)), (6, 8, day(150))]
    litters, _ = collect(Farrowing("", "7", *row) for row in rows)
    assert known(litters) == [{5: 9, 6: 8}, {1: 15, 2: 17}]
    assert litters.gone.tolist() == [True, False]


def test_sow_long_overdue_is_not_present_and_a_mistyped_year_harms_nobody():
    days = {"left": 0, "slow": 120, "recent": 300, "mistyped": 4000}
    litters, _ = collect(Farrowing("", sow, 1, 14, day(n)) for sow, n in days.items())
    assert litters.present.tolist() == [False, True, True, True]


def farrowed(number, parity, born_alive):
    return SowEvent("farrowed", day(number), parity, born_alive)


def test_herd_book_parities_are_counted_from_one_that_was_entered():
    events = [farrowed(0, None, 11), farrowed(150, 3, 12), farrowed(320, None, 13)]
    litters, doubts = from_herd_book(
        {"a": [*events, farrowed(620, None, 14)], "no parity": [farrowed(0, None, 15)]}
    )
    assert (litters.sows, known(litters)) == (["a"], [{2: 11, 3: 12, 4: 13, 6: 14}])
    assert [record.sow for records in doubts.values() for record in records] == ["no parity"]


def test_outlook_learns_from_departed_sows_but_does_not_list_them():
    events = {
        "culled": [farrowed(0, 1, 5), SowEvent("culled", day(30))],
        "gilt": [SowEvent("served", day(0))],
        "kept": [farrowed(0, 2, 18)],
    }
    outlook = herd_outlook(events, Prices())
    (sow,) = outlook.sows
    assert (outlook.litters, sow.sow, sow.parity, sow.keep) == (2, "kept", 3, True)
    assert sow.interval[0] + 3 < sow.expected < sow.interval[1] - 3
    assert herd_outlook({}, Prices()).sows == []
