"""What herd software calls the columns and events of a herd book. The first name is byre's own."""

from byre.files.litters import BORN_ALIVE, FARROWED, PARITY
from byre.records import EventKind


def _dated(own: str, *words: str) -> tuple[str, ...]:
    """`Service`, `Service date`, `Date of service` and so on."""
    forms = "{}", "{} date", "date {}", "date of {}", "last {}", "last {} date"
    return tuple(form.format(word) for form in forms for word in (own, *words))


def _counted(own: str, *words: str) -> tuple[str, ...]:
    forms = (
        "{}",
        "no {}",
        "number {}",
        "numbers {}",
        "total {}",
        "piglets {}",
        "pigs {}",
        "{} count",
    )
    return (own, *(form.format(word) for form in forms for word in words))


PLACES = {
    "room": ("room", "section", "room no"),
    "pen": ("pen", "crate", "stall", "pen no", "crate no"),
    "batch": ("batch", "group", "batch no"),
}
# As a column of dates, or as a cell of a list's column of events.
EVENTS: dict[EventKind, tuple[str, ...]] = {
    "served": _dated(
        *("served", "service", "serve", "mated", "mating", "mate", "bred", "breed", "breeding"),
        *("inseminated", "insemination", "ai", "repeat service", "remated"),
    ),
    "due": _dated(
        *("due", "due to farrow", "due farrow", "farrow due", "farrowing due", "expected"),
        *(
            f"{a} {b}"
            for a in ("expected", "exp", "estimated", "est")
            for b in ("farrowing", "farrow")
        ),
    ),
    "moved_in": _dated("moved_in", "move in"),
    "farrowed": (*_dated("farrowed", "farrowing", "farrow"), *(n for n in FARROWED if n != "date")),
    "aborted": _dated("aborted", "abortion", "abort"),
    "piglets_died": _dated(
        "piglets_died", "piglet death", "piglet deaths", "piglet loss", "pig death"
    ),
    "fostered_on": _dated("fostered_on", "foster on", "foster in", "fostered in"),
    "fostered_off": _dated("fostered_off", "foster off", "foster out", "fostered out"),
    "weaned": _dated("weaned", "weaning", "wean", "complete wean"),
    "died": _dated("died", "death", "sow died", "sow death", "euthanised", "euthanized"),
    "culled": _dated("culled", "cull", "culling", "sold", "slaughtered", "removed", "removal"),
    "note": ("note", "comment", "remark"),
}
# The events that may have a column of dates.
DATES: tuple[EventKind, ...] = (
    *("served", "due", "moved_in", "farrowed", "weaned", "died", "culled", "aborted"),
)
LITTER = {
    "parity": PARITY,
    "born_alive": ("born_alive", *BORN_ALIVE, "alive", "live", "live births"),
    "stillborn": _counted("stillborn", "stillborn", "stillborns", "stillbirths", "born dead", "sb"),
}
WEANED = (*(n for n in _counted("piglets_weaned", "weaned") if n != "weaned"), "weaned piglets")
FITTING = ("tag", "tag_on", "tag_off")

# Of a list of events.
EVENT = ("event", "event type", "event name", "activity", "action")
DATE = ("date", "event date", "day", "datetime", "timestamp")
TIME = ("time", "event time", "time of day", "farrowing time", "time farrowed")
PIGLETS = ("piglets", "count", "quantity", "qty", "number of piglets", "pigs", "head")
NOTE = ("note", "notes", "comment", "comments", "remark", "remarks", "reason")

# Release 0.1.0 wrote these, and so they come first.
FIRST_HEADER = ("sow", *PLACES, *DATES[:-1], *LITTER, *FITTING)
HEADER = (*FIRST_HEADER, "aborted", "piglets_weaned", "event", "date", "piglets", "note")
