"""Errors that a user can act on. Each says what failed, with which value, and what to do."""


class ByreError(Exception):
    """Stop and tell the user."""


class LinkUnavailable(ByreError):
    """A port, adapter or broker cannot be used now; trying later may work."""


class NotStored(ByreError):
    """Nothing of the failed write was kept, so it must not be acknowledged."""


class DiskFull(NotStored):
    """It can be stored once there is room."""


class Damaged(ByreError):
    """A database is not what was written to it. Trying again will not help."""


def refuse_newer(what: object, found: int, known: int) -> None:
    """Every stored format carries a version; one above the `known` is never guessed at."""
    if found > known:
        raise ByreError(f"{what} was written by a newer byre (format {found}); upgrade byre")
