"""The messages that tell an owner of each coming and going."""

import json

import pytest
from msgspec.structs import replace

from byre.mqtt.states import cat_messages, site_messages
from byre.notify.passages import plan_passages
from byre.settings.sections import Destination, Notify
from byre.store import nodes
from byre.store.cursors import Cursor
from byre.times import HOUR_MS
from rig.flap_site import IN, KNOCKS, OUT, PEEK_OUT, Site
from rig.phones import receive


@pytest.fixture
def site(db):
    site = Site(db, names=("Mika",), inner_flaps=("cellar",), announce_passages=True)
    site.settings = replace(site.settings, notify=Notify((Destination("phone", ""),)))
    return site


def sent(site):
    plan_passages(site.db, site.settings, Cursor(site.db, "announced", 0), site.now_ms)
    return receive(site.db, site.settings, site.now_ms)


def test_late_messages_come_once_each_with_their_flap_and_true_time(site):
    for runs, flap in ((OUT, "door"), (IN, "patio")):
        site.play(runs, flap)
        site.wait(HOUR_MS)
    assert [(message.title, message.body) for message in sent(site)] == [
        ("Mika: Went out", "At door, Sun 10 Jan 12:00."),
        ("Mika: Came in", "At patio, Sun 10 Jan 13:00."),
    ]
    assert sent(site) == []


def test_of_a_long_backlog_only_the_latest_passage_is_news(site):
    for runs in (OUT, IN) * 3:
        site.play(runs)
        site.wait(4 * HOUR_MS)
    site.play(PEEK_OUT)
    assert [message.title for message in sent(site)] == ["Mika: Came in"]


def test_neither_a_peek_nor_an_inner_flap_says_that_the_cat_went_out(site):
    site.play(PEEK_OUT)
    site.play(OUT, "cellar")
    assert sent(site) == []


def test_wrong_message_is_corrected_once(site):
    list(site.stream(KNOCKS))
    assert [message.title for message in sent(site)] == [
        "Mika: Went out",
        "Correction. Mika: Flap moved, nobody passed",
    ]


def test_cat_and_flap_go_unavailable_with_the_host(site):
    """The broker sets `byre/status` to offline when the host dies."""
    nodes.enrol(site.db, nodes.Enrolment("0a0b0c0d", bytes(32), "flap"))
    site.play(OUT, "0a0b0c0d")
    given = site.db, site.settings, site.now_ms
    sent = cat_messages(*given) | site_messages(*given)
    devices = [json.loads(text) for topic, text in sent.items() if topic.endswith("/config")]
    assert [device["availability_topic"] for device in devices] == ["byre/status"] * 3
