"""Words letters at the moment of sending, within the room that a service gives."""

from byre.alarms.wording import clock_words, headline, message_body
from byre.kinds import KINDS
from byre.notify.urgency import UNREADABLE
from byre.settings.sections import Settings
from byre.store import alarms, calls
from byre.store.database import Database
from byre.store.outbox import Letter, Message
from byre.store.subjects import name_of
from byre.times import spoken_duration


def about_alarms(
    db: Database, settings: Settings, letters: list[Letter], room: int, now_ms: int
) -> tuple[Message, int]:
    """One message for as many of the first letters as fit, and how many that is."""
    worded = [_words(db, settings, letter, now_ms) for letter in letters]
    urgent = any(letter.urgent for letter in letters)
    gravities = [_gravity(db, letter) for letter in letters]
    for count in range(len(letters), 1, -1):
        gravest = gravities.index(min(gravities[:count]))
        title = f"{worded[gravest][0]}, and {count - 1} more"
        in_full = "\n\n".join(f"{head}\n{body}" for head, body, _ in worded[:count])
        in_brief = "\n".join(brief for _, _, brief in worded[:count])
        for body in in_full, in_brief:
            if _size(labelled(Message(title, body), settings)) <= room:
                return Message(title, body, urgent), count
    return Message(worded[0][0], worded[0][1], letters[0].urgent), 1


def labelled(message: Message, settings: Settings) -> Message:
    site = "Simulated" if settings.simulated else settings.site
    label = f"[{site}] " if site else ""
    # What release 0.1.0 left in the outbox has it already.
    title = label + message.title.removeprefix(label)
    # A title becomes a mail header, where a line break would start another.
    return Message(" ".join(title.split()), message.body, message.urgent)


def fitted(message: Message, room: int) -> Message:
    """Shorten the longest lists until it fits, so that each keeps its heading and its count."""
    lists = [part.split("\n- ") for part in message.body.split("\n\n")]
    shown = [len(lines) for lines in lists]
    while _size(message) > room and max(shown) > 1:
        shown[shown.index(max(shown))] -= 1
        body = "\n\n".join(map(_shortened, lists, shown))
        message = Message(message.title, body, message.urgent)
    if (excess := _size(message) - room) > 0:
        kept = message.body.encode()[: -excess - len("...")].decode(errors="ignore")
        return Message(message.title, kept + "...", message.urgent)
    return message


def _shortened(lines: list[str], shown: int) -> str:
    left_out = len(lines) - shown
    return "\n- ".join(lines[:shown] + [f"and {left_out} more on the dashboard"] * bool(left_out))


def _size(message: Message) -> int:
    return len(f"{message.title}\r\n{message.body}".encode())


def _gravity(db: Database, letter: Letter) -> tuple[bool, int]:
    return not letter.urgent, list(KINDS).index(alarms.get(db, letter.alarm_id or 0).alarm.kind)


def _words(db: Database, settings: Settings, letter: Letter, now_ms: int) -> tuple[str, str, str]:
    """A headline, the text under it, and both in one line."""
    logged = alarms.get(db, letter.alarm_id or 0)
    alarm, zone = logged.alarm, settings.zone
    try:
        who = name_of(db, settings, alarm)
    except UNREADABLE:
        who = alarm.subject
    head, body = headline(alarm, who), message_body(alarm, zone)
    if letter.says == "withdrawal":
        head = f"Withdrawn: {head}"
        return head, f"{logged.withdrawn_reason}\n\n{body}", head
    if letter.says == "escalation" and not calls.has_reached(db, logged.id):
        body = f"Those who are called first could not be reached.\n{body}"
    elif letter.says == "escalation":
        waited = spoken_duration(max(now_ms - (logged.told_ms or now_ms), 0))
        body = f"Nobody has acknowledged this for {waited}.\n{body}"
    around = f", around {clock_words(alarm.expected_ms, zone)}" if alarm.expected_ms else ""
    return head, body, head + around
