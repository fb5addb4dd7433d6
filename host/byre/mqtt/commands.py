"""What others send to byre through the broker: a cat's whereabouts, and activity shares."""

import msgspec

from byre.errors import ByreError
from byre.flap.presence import parse_place
from byre.monitors.feeds import post_activity
from byre.mqtt.devices import CAT
from byre.settings.sections import Settings
from byre.store import passages
from byre.store.database import Database

SET_TOPIC = f"{CAT.topic}/set"
ACTIVITY_TOPIC = "byre/activity"
RESULT_TOPIC = f"{ACTIVITY_TOPIC}/result"
MOST_BYTES = 1_000_000


class Activity(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of `POST /api/activity`."""

    animal: str | int
    time: str | list[str]
    active: float | list[float]
    minutes: float = 15


def set_cat(db: Database, settings: Settings, payload: bytes, now_ms: int) -> None:
    place = parse_place(payload[:100].decode(errors="replace"))
    passages.set_presence(db, settings.cat, place, now_ms)


def take_activity(db: Database, settings: Settings, payload: bytes, now_ms: int) -> str:
    if len(payload) > MOST_BYTES:
        raise ByreError(f"that is over the limit of {MOST_BYTES // 10**6} MB")
    try:
        sent = msgspec.json.decode(payload, type=Activity, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ByreError(
            f"send a JSON object of animal, time, active and minutes: {error}"
        ) from None
    times = sent.time if isinstance(sent.time, list) else [sent.time]
    shares = sent.active if isinstance(sent.active, list) else [sent.active]
    return post_activity(db, settings, str(sent.animal), times, shares, sent.minutes, now_ms)
