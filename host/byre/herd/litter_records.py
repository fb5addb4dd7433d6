"""Each litter of a sow from service to the next service, gathered from the lines of her book."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from byre.herd.life_cycle import CYCLE_MS, PIGLET_LINES, in_order
from byre.litters.book import parities_of
from byre.records import SowEvent
from byre.times import to_local


@dataclass
class LitterRecord:
    farrowed: SowEvent
    parity: int | None
    served: SowEvent | None
    gestation_days: int | None
    lines: list[SowEvent] = field(default_factory=list)  # of piglets dead and fostered
    weaned: SowEvent | None = None
    suckling_days: int | None = None
    days_to_service: int | None = None  # from weaning

    @property
    def fostered(self) -> int:
        """On, less off."""
        return self._piglets("fostered_on") - self._piglets("fostered_off")

    @property
    def nursed(self) -> int | None:
        born_alive = self.farrowed.born_alive
        return None if born_alive is None else born_alive + self.fostered

    @property
    def piglets_weaned(self) -> int | None:
        return self.weaned.piglets if self.weaned else None

    @property
    def died(self) -> int | None:
        """Before weaning. Piglets that are missing at the weaning count, entered as dead or not."""
        entered = self._piglets("piglets_died")
        if self.nursed is not None and self.piglets_weaned is not None:
            return max(entered, self.nursed - self.piglets_weaned)
        return entered or (None if self.weaned or self.nursed is None else 0)

    @property
    def lost_beyond_nursed(self) -> int:
        """More than none shows a slip, or a fostering that was not entered."""
        return 0 if self.nursed is None else max(0, self._piglets("piglets_died") - self.nursed)

    def _piglets(self, kind: str) -> int:
        return sum(line.piglets or 0 for line in self.lines if line.kind == kind)


def litter_records(events: Sequence[SowEvent], zone: tzinfo) -> list[LitterRecord]:
    """Oldest first."""

    def days(first: SowEvent, then: SowEvent) -> int:
        return (to_local(then.time_ms, zone).date() - to_local(first.time_ms, zone).date()).days

    events = in_order(events, zone)
    parities = iter(parities_of([event for event in events if event.kind == "farrowed"]))
    records: list[LitterRecord] = []
    service = None
    for event in events:
        last = records[-1] if records else None
        suckling = last and not last.weaned and event.time_ms - last.farrowed.time_ms < CYCLE_MS
        if event.kind == "farrowed":
            parity = next(parities)
            gestation_days = days(service, event) if service else None
            records.append(
                LitterRecord(event, int(parity) if parity > 0 else None, service, gestation_days)
            )
            service = None
        elif event.kind == "served":
            if last and last.weaned and last.days_to_service is None:
                last.days_to_service = days(last.weaned, event)
            # A sow is served on two days running, and her gestation counts from the first.
            service = service if service and days(service, event) <= 3 else event
        elif last and suckling and event.kind == "weaned":
            last.weaned, last.suckling_days = event, days(last.farrowed, event)
        elif last and suckling and event.kind in PIGLET_LINES:
            last.lines.append(event)
    return records
