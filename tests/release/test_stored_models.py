"""What a released home holds beside its tables."""

import pytest

from byre.monitors.sows import herd_model
from byre.settings.file import load_settings
from byre.store import flap_models, node_model, outbox
from byre.store.database import Database
from rig.release import unpack_home


@pytest.fixture
def released(tmp_path):
    return Database(unpack_home(tmp_path / "released"), durable=False)


def test_learned_models_are_kept(released):
    assert (herd_model(released).gestation_days, herd_model(released).litters) == (115.2, 40)
    assert flap_models.load_model(released, "1a1b1c1d").weights
    assert list(node_model.current(released).labels) == ["lying", "walking"]


def test_waiting_message_and_destinations_are_kept(released):
    assert outbox.backlogs(released)["phone"].waiting == 1
    destinations = load_settings(released.home).notify.destinations
    assert [each.url for each in destinations] == [
        "json://127.0.0.1:9/phone",
        "json://127.0.0.1:9/neighbour",
    ]
