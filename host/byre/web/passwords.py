"""The dashboard's one password: its hash, the sessions that it signs, and slowed guessing."""

import hashlib
import hmac
import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from byre.errors import ByreError
from byre.settings.file import load_settings, save_settings, write_private
from byre.settings.sections import Web
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, spoken_duration

SHORTEST, LONGEST = 8, 1000
EVERY_ADDRESS = "0.0.0.0"
SESSION_MS = 180 * DAY_MS
SIGNED_OUT_FOLDER = "signed-out"

# Our choices: a few slips cost nothing, and then the wait doubles.
FREE_GUESSES = 5
LONGEST_WAIT_MS = 15 * MINUTE_MS
FORGIVEN_AFTER_MS = 12 * HOUR_MS
MOST_CLIENTS = 1000


class TooManyGuesses(ByreError):
    """The password was not even looked at."""


def set_password(home: Path, password: str, *, lan: bool | None = None) -> Web:
    """This signs every browser out. `lan` opens or closes the dashboard to other machines."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise ByreError(f"a password has {SHORTEST} to {LONGEST} characters")
    settings = load_settings(home)
    web = replace(settings.web, password_hash=_hashed(password, secrets.token_hex(16)))
    if lan is not None:
        web = replace(web, listen=EVERY_ADDRESS if lan else Web().listen)
    save_settings(home, replace(settings, web=web))
    return web


def remove_password(home: Path) -> None:
    """Without one, the dashboard is for this machine only."""
    settings = load_settings(home)
    web = replace(settings.web, password_hash="", listen=Web().listen)
    save_settings(home, replace(settings, web=web))


def sign_out(home: Path, token: str, now_ms: int) -> None:
    """A copy of the cookie stops working too. The note is kept for as long as the cookie lasts."""
    for note in (home / SIGNED_OUT_FOLDER).glob("*.ended"):
        if int(note.name.partition(".")[0]) < now_ms:
            note.unlink(missing_ok=True)
    write_private(_sign_out_note(home, token), b"")


def is_signed_out(home: Path, token: str) -> bool:
    """Of a token that `is_session`."""
    return _sign_out_note(home, token).exists()


def _sign_out_note(home: Path, token: str) -> Path:
    return home / SIGNED_OUT_FOLDER / f"{token[:32]}.ended"


def new_session(password_hash: str, now_ms: int) -> str:
    return _signed(password_hash, str(now_ms + SESSION_MS))


def is_session(token: str, password_hash: str, now_ms: int) -> bool:
    until = token.partition(".")[0]
    genuine = hmac.compare_digest(token.encode(), _signed(password_hash, until).encode())
    return genuine and now_ms < int(until)


@dataclass(frozen=True)
class _Failures:
    count: int = 0
    last_ms: int = 0

    def wait_ms(self, now_ms: int) -> int:
        if self.count < FREE_GUESSES or now_ms < self.last_ms:
            return 0
        wait_ms = min(2 * SECOND_MS << self.count - FREE_GUESSES, LONGEST_WAIT_MS)
        return max(self.last_ms + wait_ms - now_ms, 0)


class Doorkeeper:
    """Checks passwords one at a time, so that guessing in parallel gains nothing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, _Failures] = {}
        self._accepted = ""  # spares a script the slow hash at each call

    def admits(self, client: str, password: str, password_hash: str, now_ms: int) -> bool:
        with self._lock:
            failures = self._failures.get(client, _Failures())
            if now_ms - failures.last_ms > FORGIVEN_AFTER_MS:
                failures = _Failures()
            if wait_ms := failures.wait_ms(now_ms):
                wait = spoken_duration(wait_ms + SECOND_MS // 2)
                raise TooManyGuesses(f"too many wrong passwords; try again in {wait}")
            quick = _signature(password_hash, password)
            if hmac.compare_digest(quick, self._accepted) or _matches(password, password_hash):
                self._accepted = quick
                return True
            self._failures[client] = _Failures(failures.count + 1, now_ms)
            if len(self._failures) > MOST_CLIENTS:
                del self._failures[next(iter(self._failures))]
            return False


def _hashed(password: str, salt: str) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1)
    return f"scrypt1${salt}${key.hex()}"


def _matches(password: str, password_hash: str) -> bool:
    salt = password_hash.partition("$")[2].partition("$")[0]
    return hmac.compare_digest(_hashed(password, salt).encode(), password_hash.encode())


def _signed(key: str, text: str) -> str:
    return f"{text}.{_signature(key, text)}"


def _signature(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()
