"""Errors that a user can act on. Each says what failed, with which value, and what to do."""


class ByreError(Exception):
    """Stop and tell the user."""


class LinkUnavailable(ByreError):
    """A port, adapter or broker cannot be used now; trying later may work."""


class DiskFull(ByreError):
    """Nothing of the failed write was kept, so it must not be acknowledged."""
