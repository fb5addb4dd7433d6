"""Months of a cat's life through the node's logic and ingest, against a count of its own."""

from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from byre.flap.runs import swapped
from byre.monitors.habits import site_habits
from byre.store import passages
from byre.store.database import Database
from byre.times import MINUTE_MS, to_local
from byre.transfer.enrolments import remove_node
from rig.flap_site import OUT, Site

DAYS = 100  # with the start of summer time
DAY = 24 * 60
DASH_OUT = OUT[4:]


class Life:
    """Things happen at whole minutes. It keeps the truth, and what the flap or the owner saw."""

    def __init__(self, db, seed):
        self.random = Random(seed)
        self.site = Site(db, "Europe/Berlin", "2027-02-01T09:00")
        self.start_ms = self.site.now_ms
        self.node = self.site.enrol()
        self.outside = []  # for each minute so far
        self.unwatched = set()  # minutes
        self.seen = []  # (minute, is_out)
        self.is_out = False
        self.happened = Counter()

    def wait(self, minutes):
        self.outside += [self.is_out] * minutes
        self.site.now_ms = self.start_ms + len(self.outside) * MINUTE_MS

    def stay(self):
        self.wait(self.random.randint(20, 700))

    def cross(self):
        self.is_out = not self.is_out
        self.seen.append((len(self.outside), self.is_out))

    def passage(self, heard=True):
        self.cross()
        self.site.push(self.node, DASH_OUT if self.is_out else swapped(DASH_OUT))
        if heard:
            self.site.hear(self.node)

    def door(self):
        self.cross()
        self.site.set("out" if self.is_out else "in")

    def slip_of_the_finger(self):
        self.site.set("in" if self.is_out else "out")
        self.stay()
        passages.undo_hand_setting(self.site.db)

    def long_stay(self):
        for _ in range(3):
            self.wait(DAY)
            self.restart()

    def restart(self):
        self.site.hear(self.node)
        self.node.cut_power()
        self.wait(1)
        self.site.hear(self.node)

    def host_away(self):
        for _ in range(self.random.randint(1, 6)):
            self.passage(heard=False)
            self.stay()
        self.site.db = Database(self.site.db.home, durable=False)
        self.site.wait(0)
        self.site.hear(self.node)

    def flap_off(self):
        self.site.hear(self.node)
        stays = [self.random.randint(20, 900) for _ in range(self.random.randint(1, 4))]
        self.node.cut_power(sum(stays) * MINUTE_MS - 5000)
        self.unwatched.update(range(len(self.outside), len(self.outside) + sum(stays)))
        for number, minutes in enumerate(stays):
            self.is_out ^= number > 0
            self.wait(minutes)
        self.site.hear(self.node)
        self.stay()
        self.passage()

    def new_flap(self):
        self.site.hear(self.node)
        remove_node(self.site.db, self.node.id, self.site.now_ms)
        self.node = self.site.enrol()
        self.passage()

    def step(self):
        chances = {"passage": 60, "door": 8, "slip_of_the_finger": 3, "restart": 6}
        chances |= {"host_away": 3, "flap_off": 3, "long_stay": 1, "new_flap": 1}
        (name,) = self.random.choices(list(chances), list(chances.values()))
        self.happened[name] += 1
        getattr(self, name)()
        self.stay()

    def day_of(self, minute):
        return str(to_local(self.start_ms + minute * MINUTE_MS, self.site.settings.zone).date())

    def true_hours(self):
        """Of each day that the flap watched from end to end."""
        minutes = Counter()
        for hour in range(0, len(self.outside), 60):
            minutes[self.day_of(hour)] += sum(self.outside[hour : hour + 60])
        part_days = set(map(self.day_of, {0, len(self.outside), *self.unwatched}))
        return {day: count / 60 for day, count in minutes.items() if day not in part_days}

    def outings(self):
        """Their lengths in minutes: from an exit to the next thing seen, if that is a return."""
        return [
            end - start
            for (start, left), (end, left_again) in pairwise(self.seen)
            if left and not left_again and len(self.unwatched & {*range(start, end)}) < 23 * 60
        ]

    def habits(self):
        self.site.hear(self.node)
        return site_habits(self.site.db, self.site.settings, self.site.now_ms)


@pytest.mark.parametrize("seed", [1])
def test_outings_and_hours_outside_are_those_of_the_truth(home, seed):
    life = Life(Database(home, durable=False), seed)
    life.passage()
    life.stay()
    for days in DAYS // 3, DAYS:
        while len(life.outside) < days * DAY:
            life.step()
        habits, outings = life.habits(), sorted(life.outings())
        hours = {day.date: day.hours_outside for day in habits.daily if day.whole}
        assert hours == pytest.approx(life.true_hours(), abs=0.01)
        assert habits.outings == len(outings)
        middle = (outings[len(outings) // 2] + outings[(len(outings) - 1) // 2]) / 2
        assert habits.median_outing_minutes == pytest.approx(middle, abs=0.1)
        mean = sum(hours.values()) / len(hours)
        assert habits.overall.hours_outside_per_day == pytest.approx(mean, abs=0.01)
    assert len(life.happened) == 8
    assert DAYS / 2 < len(hours) < DAYS - 5
