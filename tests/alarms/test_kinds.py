from typing import get_args

from byre.kinds import KINDS, AlarmKind
from byre.records import Alarm
from byre.store import alarms


def test_every_kind_has_its_row():
    assert set(get_args(AlarmKind)) == set(KINDS)


def test_a_gateway_and_a_sow_of_one_name_keep_their_own_alarms(db, byre):
    byre("herd", "add", "2")
    alarms.add(db, Alarm("gateway_down", "2", 1_700_000_000_000, "It is silent."), 0)
    alarms.add(db, Alarm("overdue", "2", 1_700_000_000_000, "She is late."), 0)
    shown = byre("herd", "show", "2").stdout
    assert "Overdue" in shown and "Gateway" not in shown
