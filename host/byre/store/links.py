"""The state of each link, as the daemon last saw it. Names are those of byre.links.names."""

from collections.abc import Callable
from dataclasses import dataclass

from byre.store import documents
from byre.store.database import Database

DOCUMENT = "links"


@dataclass(frozen=True)
class LinkState:
    problem: str | None  # None: it works
    since_ms: int  # when it began to work, or to fail


def states(db: Database) -> dict[str, LinkState]:
    return documents.load(db, DOCUMENT, dict[str, LinkState]) or {}


def set_state(db: Database, link: str, problem: str | None, now_ms: int) -> None:
    with db.transaction():
        known = states(db)
        before = known.get(link)
        goes_on = before is not None and (before.problem is None) == (problem is None)
        known[link] = LinkState(problem, before.since_ms if before and goes_on else now_ms)
        documents.save(db, DOCUMENT, known)


def forget(db: Database, chosen: Callable[[str], bool]) -> None:
    with db.transaction():
        kept = {link: state for link, state in states(db).items() if not chosen(link)}
        documents.save(db, DOCUMENT, kept)
