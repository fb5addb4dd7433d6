"""Which of a recipient's letters are still news, and which go next."""

from byre.alarms.life import is_quiet
from byre.notify import urgency
from byre.settings.sections import Settings
from byre.store import alarms, calls, outbox
from byre.store.database import Database
from byre.store.outbox import Letter
from byre.times import DAY_MS, HOUR_MS

RAISES = "alarm", "escalation"
# How long a letter is news. One that raises an alarm is news for as long as that is open.
NEWS_FOR_MS = {"withdrawal": DAY_MS, "digest": 12 * HOUR_MS, "evening": 8 * HOUR_MS, "text": DAY_MS}
# A refusal is not repeated, yet an urgent alarm must not be lost to a server's mistake.
URGENT_AGAIN_MS = HOUR_MS
# Better twice than never, but no more than that until the destination is edited.
MOST_UNANSWERED = 2
MOST_IN_ONE = 50


def current_letters(db: Database, key: tuple[str, str], now_ms: int) -> list[Letter]:
    """Oldest first. Those that are no longer news, or that say a thing twice, are removed."""
    kept, dropped, said = [], [], set()
    for letter in outbox.waiting(db, *key):
        gist = letter.id if letter.says == "text" else letter.alarm_id or letter.says
        if gist not in said and _is_news(db, letter, key[0], now_ms):
            said.add(gist)
            kept.append(letter)
        else:
            dropped.append(letter)
    outbox.remove(db, dropped)
    return kept


def next_letters(
    db: Database, settings: Settings, letters: list[Letter], now_ms: int
) -> list[Letter]:
    """Those for one message. Urgent subjects go first, but no letter passes one of its subject."""
    letters = [
        letter
        for letter in letters
        if letter.unanswered < MOST_UNANSWERED and not _waits(db, settings, letter, now_ms)
    ]
    ready = {_subject(letter) for letter in letters if _may_be_tried(letter, now_ms)}
    urgent = {_subject(letter) for letter in letters if letter.urgent}
    ordered = sorted(
        (letter for letter in letters if _subject(letter) in ready),
        key=lambda letter: _subject(letter) not in urgent,
    )
    if not ordered or ordered[0].alarm_id is None:
        return ordered[:1]
    chosen, blocked = [], set()
    for letter in ordered:
        is_alike = letter.alarm_id and (letter.says in RAISES) == (ordered[0].says in RAISES)
        if is_alike and _subject(letter) not in blocked:
            chosen.append(letter)
        else:
            blocked.add(_subject(letter))
    return chosen[:MOST_IN_ONE]


def _subject(letter: Letter) -> str | int:
    return letter.subject or letter.id


def _is_news(db: Database, letter: Letter, destination: str, now_ms: int) -> bool:
    if letter.says in RAISES:
        return alarms.get(db, letter.alarm_id or 0).state(now_ms) == "open"
    if letter.alarm_id and not calls.has_reached(db, letter.alarm_id, destination):
        return False
    return letter.urgent or now_ms - letter.queued_ms < NEWS_FOR_MS[letter.says]


def _waits(db: Database, settings: Settings, letter: Letter, now_ms: int) -> bool:
    """A letter that was held up must not ring in the quiet hours either."""
    if letter.subject == "passage":
        return is_quiet("passage", settings.notify, settings.zone, now_ms)
    if letter.alarm_id is None:
        return False
    alarm = alarms.get(db, letter.alarm_id).alarm
    if letter.says in RAISES and urgency.waits_for_flap(db, settings, alarm, now_ms):
        return True
    return not letter.urgent and urgency.waits_for_morning(db, settings, alarm, now_ms)


def _may_be_tried(letter: Letter, now_ms: int) -> bool:
    if letter.refused_ms is None:
        return True
    return letter.urgent and not 0 <= now_ms - letter.refused_ms < URGENT_AGAIN_MS
