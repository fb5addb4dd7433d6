"""Passages, corrections and settings at random: the past stays put, and no message is stale."""

from datetime import time
from random import Random

import pytest

from byre.flap.passages import Passage
from byre.store import alarms, passages
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from rig.flap_site import IN, OUT, PEEK_OUT, Site

STEPS = 120
KINDS = {"Out too long": "cat_out_long", "Out past curfew": "cat_curfew"}


class Household:
    """Keeps a record of its own: what was seen or said at each time, and each time's settings."""

    def __init__(self, db, seed):
        self.random = Random(seed)
        self.cats = 1 + seed % 2
        self.site = Site(db, names=("Mika", "Isis")[: self.cats], out_too_long_hours=6)
        self.rules = [(0, self.site.settings.cat)]
        self.events = {self.site.set("in").time_ms: self.cats}  # a verdict, or a count by hand

    def passage(self):
        runs, verdict = self.random.choice([(OUT, "out"), (IN, "in")] * 3 + [(PEEK_OUT, "peek")])
        self.site.play(runs)
        self.events[passages.recent_passages(self.site.db, 1)[0].time_ms] = verdict

    def by_hand(self):
        home = self.random.randint(0, self.cats)
        self.events[self.site.set(home).time_ms] = home

    def correction(self):
        db, random = self.site.db, self.random
        event = random.choice(passages.latest_events(db, random.choice([2, 40])))
        if isinstance(event, Passage):
            verdict = random.choice(["in", "out", "peek", None])
            passages.correct(db, event.id, verdict)
            self.events[event.time_ms] = verdict or event.decoded
        elif event.time_ms != min(self.events):
            passages.undo_hand_setting(db, event.time_ms)
            del self.events[event.time_ms]

    def setting(self):
        start = self.random.choice([None, time(17), time(22), time(1)])
        hours = self.random.choice([2, 6, 12])
        self.site.change(curfew_start=start, curfew_end=start and time(6), out_too_long_hours=hours)
        self.rules.append((self.site.now_ms, self.site.settings.cat))

    def seen(self):
        for logged in alarms.open_alarms(self.site.db):
            alarms.acknowledge(self.site.db, logged.id, self.site.now_ms)

    def counts(self):
        home = 0
        for time_ms, event in sorted(self.events.items()):
            step = {"in": 1, "out": -1}.get(event, 0)
            home = event if isinstance(event, int) else min(max(home + step, 0), self.cats)
            yield time_ms, event, home

    def is_somebody_out(self, at_ms):
        return [home for time_ms, _, home in self.counts() if time_ms <= at_ms][-1] < self.cats

    def evidence(self, at_ms):
        """From the last entry that brought every cat home, until they were all home again."""
        found = []
        for time_ms, event, home in self.counts():
            if time_ms <= at_ms and (event, home) == ("in", self.cats):
                found = []
            found.append((time_ms, event))
            if time_ms > at_ms and home == self.cats:
                break
        return found

    def was_due(self, alarm):
        cat = [cat for since_ms, cat in self.rules if since_ms <= alarm.time_ms][-1]
        if alarm.kind == "cat_out_long":
            limit_ms = cat.out_too_long_hours * HOUR_MS
            return all(
                map(
                    self.is_somebody_out,
                    range(alarm.time_ms - limit_ms, alarm.time_ms, MINUTE_MS * 20),
                )
            )
        if cat.curfew_start is None:
            return False
        start_ms = cat.curfew_start.hour * HOUR_MS
        return (alarm.time_ms - start_ms) % DAY_MS < (6 * HOUR_MS - start_ms) % DAY_MS

    def log(self):
        found = alarms.recent(self.site.db)
        return {each.id: each for each in found if each.alarm.kind in KINDS.values()}


@pytest.mark.parametrize("seed", range(6))
def test_closed_alarm_changes_only_with_its_own_evidence(home, seed):
    house = Household(Database(home, durable=False), seed)
    site, sent = house.site, 0
    acts = [house.passage] * 4 + [house.correction] * 2 + [house.by_hand, house.setting, house.seen]
    for _ in range(STEPS):
        before = house.log()
        evidence = {id: house.evidence(each.alarm.time_ms) for id, each in before.items()}
        for act in house.random.choice(acts), None:
            if act:
                act()
            site.wait(0 if act else house.random.randint(1, 400) * MINUTE_MS)
            sent += check_messages(house)
        assert site.presence.home == [*house.counts()][-1][2]
        for id, now in house.log().items():
            alarm, old = now.alarm, before.get(id)
            if now.withdrawn_ms is None:
                assert house.is_somebody_out(alarm.time_ms)
                assert house.was_due(alarm)
            if old and old.alarm.ended_ms and evidence[id] == house.evidence(alarm.time_ms):
                assert (alarm, now.withdrawn_ms) == (old.alarm, old.withdrawn_ms)
    assert sent > 10


def check_messages(house):
    """One that says that a cat is out is sent only while one is, and that alarm is open."""
    lines = [line for message in house.site.messages() for line in message.splitlines()]
    standing = {each.alarm.kind for each in alarms.open_alarms(house.site.db)}
    said = [
        k
        for line in lines
        for title, k in KINDS.items()
        if title in line and "Withdrawn" not in line
    ]
    for kind in said:
        assert kind in standing
        assert house.is_somebody_out(house.site.now_ms)
    return len(said)
