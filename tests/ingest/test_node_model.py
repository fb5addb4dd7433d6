import msgspec
import numpy as np
import pytest

from byre.activity.model import ActivityModel
from byre.errors import ByreError
from byre.statespace.bank import Bank
from byre.statespace.integer_check import IntegerCheck, check_integers
from byre.store import node_model
from byre.transfer.node_model import send_model

NOISES_MG = {"still": 5, "resting": 15, "stirring": 60, "active": 200}


def saved(tmp_path, noises_mg=NOISES_MG, **changes):
    V = [(np.eye(3) * noise_mg**2).tolist() for noise_mg in noises_mg.values()]
    bank = Bank(labels=list(noises_mg), V=V, W=[np.eye(3).tolist()] * 4)
    check = check_integers(bank, np.random.default_rng(0).normal(0, 60, (4, 40, 3)).round())
    model = ActivityModel(
        byre_version="", method="mpkf", seed=0, window_ms=10_000, bank=bank, integer_check=check
    )
    (tmp_path / "model").write_bytes(msgspec.json.encode(msgspec.structs.replace(model, **changes)))
    return tmp_path / "model"


def classes(pen):
    return [label for _, label in node_model.read_classes(pen.db, pen.id)]


def test_tag_adds_the_class_until_the_model_is_withdrawn(make_pen, tmp_path):
    pen = make_pen(minutes=12)
    pen.mg[828:1308] = pen.mg[828:1308] // 16 * 4
    send_model(pen.db, saved(tmp_path))
    pen.visit(1, 8)
    assert classes(pen) == ["stirring", "resting", "stirring"]
    node_model.choose(pen.db, node_model.NodeModel())
    pen.drain(13)
    assert len(classes(pen)) == 3 and pen.node.recorder.segments.model_check == 0


def test_class_of_an_earlier_model_is_not_given_the_new_ones_name(make_pen, tmp_path):
    pen = make_pen(minutes=6)
    send_model(pen.db, saved(tmp_path))
    pen.visit(1)
    send_model(pen.db, saved(tmp_path, {"a": 9, "b": 20, "c": 70, "d": 300}))
    pen.drain(7)
    assert classes(pen) == []


def test_switching_it_on_says_what_it_costs(byre, tmp_path):
    assert "costs 5 days of battery" in byre("nodes", "model", saved(tmp_path)).stderr
    assert not byre("nodes", "model", "--off").stderr


def test_model_that_was_not_shown_to_work_in_integers_is_refused(db, tmp_path):
    with pytest.raises(ByreError, match="--method mpkf"):
        send_model(db, saved(tmp_path, integer_check=None))
    with pytest.raises(ByreError, match="does not agree"):
        send_model(db, saved(tmp_path, integer_check=IntegerCheck(3.0, 0.9, 1000, 4)))
    assert node_model.current(db).tables == b""
