"""Compares room-mates. All who are due are observed before any is judged."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from byre.monitors.looks import Look
from byre.records import Floats
from byre.store import forecasts, herd
from byre.store.database import Database
from byre.store.rooms import Room, place_of
from byre.times import HOUR_MS, MINUTE_MS, SECOND_MS

MOST_KEPT_HOURS = 200_000  # about 20 MB
# Our choices. A room's data comes in sow by sow, and the first would be judged alone, so her new
# alarm waits for theirs. Tags visit minutes apart, while a sender posts a room within seconds.
LONG_WAIT_MS, SHORT_WAIT_MS, LOOK_AGAIN_MS = 5 * MINUTE_MS, 15 * SECOND_MS, 5 * SECOND_MS
LATELY_H = 3 * 24


@dataclass(frozen=True)
class Company:
    """What her room adds to a look. The default is a sow alone."""

    stir: Floats | None = None
    wait_ms: int = 0  # the longest that a new alarm waits for her mates to catch up


@dataclass
class Mates:
    """Some sows of one room, each with the time from which to look at her again."""

    db: Database
    room: Room
    changed_ms: dict[str, int] = field(default_factory=dict)
    kept: dict[str, Look] = field(default_factory=dict)  # as many as are worth their memory

    def share(self, looks: Iterable[Look]) -> None:
        """Store their unrest. Whoever's stir that changes is looked at again from that hour."""
        unrests, hours = {}, 0
        for look in looks:
            unrests[look.sow] = look.unrest
            hours += len(look.seen.hours.up) if look.seen else 0
            if hours < MOST_KEPT_HOURS:
                self.kept[look.sow] = look
        with self.db.transaction():
            for sow, hour in self.room.update(unrests).items():
                forecasts.request_recheck(self.db, sow, hour * HOUR_MS)
                if sow in self.changed_ms:
                    self.changed_ms[sow] = min(self.changed_ms[sow], hour * HOUR_MS)
                if sow in self.kept and hour * HOUR_MS < self.kept[sow].since_ms:
                    del self.kept[sow]

    def company(self, look: Look) -> Company:
        if not (look.seen and self.room.is_named):
            return Company()
        first, end = look.seen.span
        stir = self.room.stir(first, end)
        mates_end = self.room.others_end(look.sow, end - LATELY_H, end)
        if mates_end == end:
            return Company(stir)
        if mates_end == end - LATELY_H:
            has_mates = herd.room_mates(self.db, herd.get_sow(self.db, look.sow))
            return Company(stir, SHORT_WAIT_MS if has_mates else 0)
        was_stirred = self.room.stir(mates_end - 1, mates_end)[0] > 0
        is_long = was_stirred or look.seen.hours.from_tag[-1]
        return Company(stir, LONG_WAIT_MS if is_long else SHORT_WAIT_MS)


def by_room(db: Database, due: Iterable[tuple[str, int]]) -> Iterable[Mates]:
    """One at a time, so that a room's looks are freed before the next is read."""
    places: dict[tuple[str, str], dict[str, int]] = {}
    for sow, changed_ms in due:
        places.setdefault(place_of(herd.get_sow(db, sow)), {})[sow] = changed_ms
    return (Mates(db, Room(db, *place), sows) for place, sows in places.items())
