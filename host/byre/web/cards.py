"""Alarms as the pages show them: gathered by whom they are about, in walking order."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from byre.alarms.life import LoggedAlarm, State
from byre.kinds import KINDS
from byre.links.names import spoken
from byre.store import herd, outbox, tags
from byre.store.herd import Sow
from byre.store.subjects import name_of
from byre.web.rendering import link
from byre.web.routing import Visit
from byre.web.words import sentence

GRAVEST_FIRST = list(KINDS)


@dataclass(frozen=True)
class Card:
    who: str
    href: str
    sow: Sow | None
    alarms: list[LoggedAlarm] = field(default_factory=list)

    def in_state(self, now_ms: int, *states: State) -> list[int]:
        return [logged.id for logged in self.alarms if logged.state(now_ms) in states]


def card_of(visit: Visit, logged: LoggedAlarm) -> Card:
    """A worn tag's alarm belongs to its sow, since that is where the farmer must go."""
    alarm, about = logged.alarm, KINDS[logged.alarm.kind].about
    name = alarm.subject if about == "sow" else None
    if about == "node":
        name = tags.wearer(visit.db, alarm.subject, alarm.ended_ms or visit.now_ms)
    if name and (sow := herd.find_sow(visit.db, name)):
        return Card(f"Sow {sow.name}", link("/sow", name=sow.name), sow, [logged])
    if alarm.kind in ("link_down", "gateway_down"):
        return Card(sentence(spoken(alarm.subject)) or "Receiver", "/nodes", None, [logged])
    who = name_of(visit.db, visit.settings, alarm)
    panel = "backup" if alarm.kind == "backup_stale" else "disk"
    href = {"cat": "/cat", "node": link("/node", id=alarm.subject)}.get(about, f"/settings#{panel}")
    return Card(who or "This computer", href, None, [logged])


def cards_of(visit: Visit, alarms: Iterable[LoggedAlarm]) -> list[Card]:
    """Those that concern no sow come first: a dead receiver hides all the others."""
    cards: dict[tuple[str, str], Card] = {}
    for logged in sorted(alarms, key=lambda logged: GRAVEST_FIRST.index(logged.alarm.kind)):
        card = card_of(visit, logged)
        if (known := cards.setdefault((card.who, card.href), card)) is not card:
            known.alarms.append(logged)
    return sorted(
        cards.values(), key=lambda card: (herd.walking_order(card.sow),) if card.sow else ()
    )


def delivery_problems(visit: Visit) -> dict[str, outbox.Backlog]:
    return {name: waiting for name, waiting in outbox.backlogs(visit.db).items() if waiting.error}
