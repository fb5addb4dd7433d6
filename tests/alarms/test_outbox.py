"""Seeded nights of alarms, answers and failing servers, judged by a record kept apart."""

from collections import Counter
from dataclasses import replace
from datetime import time
from random import Random

import pytest

from byre.monitors.reconcile import reconcile
from byre.notify.outcomes import Outcome
from byre.records import Alarm
from byre.settings.sections import Destination, Notify, Settings
from byre.store import alarms, outbox
from byre.store.database import scratch_database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from rig.phones import PHONE, SENT, receive

START_MS = 20_000 * DAY_MS
PHONES = [Destination(name, PHONE.url) for name in ("a", "b")]
SETTINGS = Settings(timezone="UTC", notify=Notify(tuple(PHONES), time(22), time(6), evening=False))
FAULTS = [Outcome(fate, fate) for fate in ("passing", "busy", "lasting")]


class Night:
    """Each alarm has a sow of its own, so a name says which alarm a message is about."""

    def __init__(self, db, seed):
        self.db, self.random = db, Random(seed)
        self.now_ms = START_MS + self.random.randrange(24) * HOUR_MS
        self.found, self.states = {}, {}
        self.servers = {"a": SENT, "b": SENT}
        self.raised, self.withdrawn = Counter(), Counter()

    def happen(self):
        choice, standing = (
            self.random.random(),
            [s for s in self.states if self.states[s] == "open"],
        )
        if choice < 0.3 or not standing:
            sow, kind = f"s{len(self.found)}x", self.random.choice(["farrowing", "overdue"])
            self.find(sow, Alarm(kind, sow, self.now_ms, "Its reason."), "open")
        elif choice < 0.55:
            self.servers[self.random.choice("ab")] = self.random.choice([SENT, SENT, *FAULTS])
        else:
            self.change(self.random.choice(standing))

    def change(self, sow):
        alarm = self.found[sow]
        match self.random.choice(["moved", "closed", "withdrawn", "seen"]):
            case "moved":
                self.find(sow, replace(alarm, time_ms=alarm.time_ms - MINUTE_MS), "open")
            case "closed":
                self.find(sow, replace(alarm, ended_ms=self.now_ms), "closed")
            case "withdrawn":
                reconcile(self.db, sow, [alarm.kind], [], 0, self.now_ms)
                self.states[sow] = "withdrawn"
            case "seen":
                (logged,) = (e for e in alarms.open_alarms(self.db) if e.alarm.subject == sow)
                alarms.acknowledge(self.db, logged.id, self.now_ms)
                self.states[sow] = "seen"

    def find(self, sow, alarm, state):
        reconcile(self.db, sow, [alarm.kind], [alarm], 0, self.now_ms)
        self.found[sow], self.states[sow] = alarm, state

    def deliver(self, minutes):
        self.now_ms += minutes * MINUTE_MS
        for message in receive(self.db, SETTINGS, self.now_ms, self.servers):
            text = f"{message.title}\n{message.body}"
            for sow in (sow for sow in self.found if f"Sow {sow}:" in text):
                is_withdrawal = f"Withdrawn: Sow {sow}:" in text
                assert self.states[sow] == ("withdrawn" if is_withdrawal else "open")
                assert self.raised[message.to, sow] == is_withdrawal
                is_night = not 6 <= self.now_ms % DAY_MS // HOUR_MS < 22
                assert not is_night or self.found[sow].kind == "farrowing"
                if self.servers[message.to] is SENT:
                    (self.withdrawn if is_withdrawal else self.raised)[message.to, sow] += 1


@pytest.mark.parametrize("seed", range(12))
def test_each_open_alarm_arrives_once_and_no_message_is_stale_or_out_of_order(seed):
    with scratch_database() as db:
        night = Night(db, seed)
        for _ in range(80):
            night.happen()
            if night.random.random() < 0.7:
                night.deliver(night.random.choice([0, 1, 5, 20]))
        night.servers = {"a": SENT, "b": SENT}
        night.find("lastx", Alarm("farrowing", "lastx", night.now_ms, "Its reason."), "open")
        for _ in range(10):
            night.deliver(60)

        for sow, state in night.states.items():
            for phone in "ab":
                assert state != "open" or night.raised[phone, sow] == 1
                assert (
                    night.withdrawn[phone, sow] == (state == "withdrawn") * night.raised[phone, sow]
                )
        assert night.withdrawn and not outbox.backlogs(db)
