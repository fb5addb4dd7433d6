"""A farm with no tag, against the real daemon: a camera posts, a phone rings, a page explains."""

from datetime import UTC
from zoneinfo import ZoneInfo

import httpx2

from byre.settings.file import save_settings
from byre.settings.sections import Destination, Notify, Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import ONE_FEED
from byre.times import DAY_MS, HOUR_MS, iso, wall_clock_ms
from rig.daemon import Running
from rig.smtp import MailServer


def zone_at(now_ms):
    """The farm is wherever it is 22:00 now."""
    return ZoneInfo(f"Etc/GMT{(now_ms // HOUR_MS - 10) % 24 - 12:+}")


def shares_of(seed, now_ms, nesting):
    """The room was stirred 30 to 22 h ago. A nesting sow has been up for the last 9 h."""
    shares = SimulatedSow(
        "", now_ms - 4 * DAY_MS, now_ms, zone_at(now_ms), seed, feeds=ONE_FEED
    ).shares()
    ago_h = (now_ms - shares.start_ms) / HOUR_MS
    shares.active[((ago_h > 22) & (ago_h <= 30)) | (nesting & (ago_h <= 9))] = 0.7
    return {"time": [iso(ms, UTC) for ms in shares.start_ms], "active": shares.active.tolist()}


def test_posted_shares_ring_a_phone_and_the_page_explains_a_stirred_room(home):
    now_ms = wall_clock_ms() // HOUR_MS * HOUR_MS
    with MailServer() as mail:
        notify = Notify((Destination("phone", mail.url()),))
        save_settings(home, Settings(timezone=zone_at(now_ms).key, notify=notify))
        with Running("run", "--port", 0) as daemon, httpx2.Client(base_url=daemon.url()) as site:

            def post(path, **fields):
                answer = site.post(f"/api/{path}", json=fields, timeout=60)
                assert answer.status_code == 200, answer.text
                return answer.json()["message"]

            post("sows/add", sow=["1", "2", "3", "4"], room="A")
            for sow in 1, 2, 3, 4:
                shares = shares_of(sow, now_ms, nesting=sow == 4)
                assert "Stored 384 of 384" in post("activity", animal=sow, **shares)
            daemon.wait_for(lambda: any("Sow 4" in str(each) for each in mail.mails))
            assert not any(f"Sow {n}" in str(each) for n in "123" for each in mail.mails)
            daemon.wait_for(lambda: {a["animal"] for a in site.get("/api/alarms").json()} == {"4"})
            assert {sow["outlook"] for sow in site.get("/api/sows").json()} == {"watching"}
            assert "The whole room was stirred" in site.get("/sow?name=1", timeout=60).text

            assert "Next check" in post("sows/check", sow="4", piglets=2)
            assert "2 piglets" in site.get("/").text
            post("sows/check", sow="4", piglets=11, finished=True)
            listed = site.get("/api/farrowings").json()
            assert listed["farrowing"] == [] and [f["animal"] for f in listed["fresh"]] == ["4"]
            assert "Fresh sows" in site.get("/").text
            daemon.stop()
