"""What a link needs from the machine that it runs on, be that the central host or a gateway."""

from contextlib import AbstractContextManager
from typing import Protocol

from byre.links.conversation import Conversation


class Station(Protocol):
    """`link` is a name such as `ble` or `serial:/dev/ttyACM0`."""

    def talk(self, link: str) -> AbstractContextManager[Conversation]:
        """The conversation with a node that has just been connected."""

    def heard(self, link: str, node: str, signal_dbm: int, now_ms: int) -> bool:
        """Note an advertisement, and return whether that node is one of ours."""

    def report(self, link: str, problem: str | None, now_ms: int) -> None:
        """The link's state, None if it works. The same state may be reported again and again."""

    def warn(self, message: str) -> None:
        """Tell the user, but only once."""
