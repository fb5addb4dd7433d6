"""Lines of the herd book as a person types them, for several sows at once."""

from collections.abc import Sequence

from byre.config import Settings
from byre.errors import ByreError
from byre.records import EventKind, SowEvent
from byre.store import herd, tags
from byre.store.database import Database
from byre.times import iso, parse_entry


def enter_event(
    db: Database,
    settings: Settings,
    sows: Sequence[str],
    kind: EventKind,
    at: str,
    now_ms: int,
    **litter: int | None,
) -> int:
    """Record it for all of them or for none. Returns the time that `at` stood for."""
    if kind == "due" and not at:
        raise ByreError("a due date needs its date")
    if kind != "farrowed" and any(count is not None for count in litter.values()):
        raise ByreError("parity, born alive and stillborn belong to `farrowed`")
    time_ms, date_only = parse_entry(at, settings.zone, now_ms, ahead=kind == "due")
    with db.transaction():
        for name in sows:
            herd.record_event(db, name, SowEvent(kind, time_ms, **litter), date_only=date_only)
    return time_ms


def take_tags_off(
    db: Database, settings: Settings, sows: Sequence[str], at: str, now_ms: int
) -> int:
    """Returns how many of them wore one."""
    time_ms, _ = parse_entry(at, settings.zone, now_ms)
    with db.transaction():
        names = {herd.get_sow(db, name).name for name in sows}
        worn = [tag for tag in tags.worn(db, time_ms).values() if tag.sow in names]
        if not worn:
            raise ByreError(f"no tag was on {', '.join(sows)} at {iso(time_ms, settings.zone)}")
        for tag in worn:
            tags.fit(db, tag.node, None, time_ms)
    return len(worn)
