import json
from urllib.request import urlopen

import pytest

from byre.demo.site import build_site
from byre.store import alarms, flaps, passages, raw
from byre.times import HOUR_MS, SECOND_MS
from rig.daemon import Running


@pytest.mark.parametrize("hour", [3, 14])
def test_demo_has_a_farrowing_alarm_at_any_hour_and_goes_on_live(db, hour):
    now_ms = 1_800_000_000_000 + hour * HOUR_MS
    live = build_site(db, now_ms)
    assert alarms.open_alarms(db, ["farrowing"])
    assert len(passages.read_passages(db)) > 1000
    for second in range(0, 250, 10):
        live.step(now_ms + second * SECOND_MS)
    assert len(raw.sources(db)) == 20
    assert flaps.pattern_before(db, *flaps.list_flaps(db)).start_ms > now_ms


def test_demo_serves_its_alarms_and_leaves_the_home_alone(home):
    with Running("demo", "--port", 0) as demo:
        with urlopen(demo.url() + "/api/alarms") as answer:
            assert "farrowing" in {alarm["kind"] for alarm in json.load(answer)}
        demo.stop()
        assert "simulated" in demo.stderr and "Farrowing expected" in demo.stdout
    assert {path.suffix for path in home.iterdir()} == {".toml"}
