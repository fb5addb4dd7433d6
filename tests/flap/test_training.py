import json
from dataclasses import replace

import numpy as np
import pytest

from byre.errors import ByreError
from byre.flap.clusters import find_clusters
from byre.flap.model import FlapModel
from byre.flap.training import Examples, self_train
from byre.store import flap_models, passages
from byre.times import DAY_MS, MINUTE_MS
from rig.flap_site import OUT, Site
from rig.flap_year import FAULTY, Owner, count_wrong, deep_peek, live_through, year_of_traces


def test_clusters_are_real_only_where_features_hang_together():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(300, 3))
    assert not find_clusters(noise, 2, rng).are_real
    found = find_clusters(noise + 6 * (np.arange(300) < 60)[:, None], 2, rng)
    assert found.are_real
    assert (found.members == found.members[0]).tolist() == [True] * 60 + [False] * 240


def test_year_with_wrong_corrections_never_gets_worse():
    # Flaps with the talk's 3,600 patterns are tried by `tools/evaluate flap_training`.
    year = year_of_traces(1, 900, FAULTY)
    before = count_wrong(year, None)
    for model in live_through(year, Owner(notices=0.5, blunders=0.03), retrain_every=300):
        assert count_wrong(year, model) <= before


@pytest.mark.parametrize(("neighbours", "takes_over"), [(4, False), (-4, True)])
def test_without_the_owner_unsure_patterns_never_become_passages(neighbours, takes_over):
    log_odds = np.repeat([0, neighbours, -neighbours], [3, 200, 200])
    shapes = np.repeat([0, 0, 1], [3, 200, 200])[:, None] * np.ones(7)
    features = np.column_stack(
        [log_odds, shapes + np.random.default_rng(0).normal(0, 0.1, (403, 7))]
    )
    trial = self_train(Examples(np.arange(403), features, np.full(403, np.nan)), None)
    assert trial.settled + trial.overturned == 3
    assert trial.is_better == takes_over


def test_corrections_teach_a_flaps_quirk_overnight_and_survive(db, byre):
    site = Site(db)
    traces = year_of_traces(2, 400, (deep_peek,), faulty_share=0.15)
    for trace in traces[:250]:
        site.play(trace.runs)
        site.wait(MINUTE_MS)
        if not trace.passages:
            byre("cat", "correct", passages.recent_passages(db, 1)[0].id, "peek")
    corrected = passages.read_passages(db)
    site.wait(DAY_MS)
    assert passages.read_passages(db) == corrected
    model = flap_models.load_model(db, "door")
    assert count_wrong(traces[250:], model) < count_wrong(traces[250:], None) / 3

    site.play(next(trace.runs for trace in traces[250:] if not trace.passages))
    assert site.feed[-1] == ("new", "peek")
    assert "tighter than chance" in byre("cat", "clusters").stdout
    byre("cat", "retrain", "--forget")
    assert flap_models.load_model(db, "door") is None
    assert "takes over" in byre("cat", "retrain").stdout


def test_newer_model_is_refused(db):
    flap_models.save_model(db, "door", replace(FlapModel([], [], [], 1), format=2))
    with pytest.raises(ByreError, match="newer byre"):
        flap_models.load_model(db, "door")


def test_owner_at_the_terminal(db, byre):
    assert "unknown" in byre("cat").stdout
    assert "no flap" in byre("cat", "retrain", fails=True).output
    Site(db, start="2026-01-10T12:00").play(OUT)
    assert json.loads(byre("cat", "--json").stdout)["since"] == "2026-01-10T12:00:06.380+00:00"
    passage = json.loads(byre("cat", "passages", "--json").stdout)
    assert "The cat: in" in byre("cat", "correct", passage["id"], "in").stdout
    assert "Corrected by hand" in byre("cat", "passages").stdout
    assert "The cat: out" in byre("cat", "correct", passage["id"], "undo").stdout
    assert "Set by hand" in byre("cat", "set", "in").stdout
    assert "no passage 99" in byre("cat", "correct", 99, "in", fails=True).output
    assert "too few" in byre("cat", "retrain").stdout
    byre("settings", "cat.swapped_reeds=dor")
    assert "'dor' is not among the flaps' ids: door" in byre("cat").stderr
