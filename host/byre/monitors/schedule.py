"""All of a site's monitors, each at its own pace. The time is handed in, so it may be simulated."""

from collections.abc import Callable

from byre.monitors.checks import check_timers
from byre.monitors.feeds import check_feeds
from byre.monitors.flaps import check_flaps
from byre.monitors.nodes import check_nodes
from byre.monitors.sows import check_sows
from byre.monitors.storage import check_storage
from byre.settings.sections import Settings
from byre.store.database import Database
from byre.times import MINUTE_MS

Check = Callable[[Database, Settings, int], object]

PACES_MS: dict[Check, int] = {
    check_flaps: 0,
    check_sows: 0,
    check_nodes: MINUTE_MS,
    check_timers: MINUTE_MS,
    check_feeds: MINUTE_MS,
    check_storage: 10 * MINUTE_MS,
}


class Monitors:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_ms: dict[Check, int] = {}

    def run(self, settings: Settings, now_ms: int) -> None:
        """Run each monitor whose turn has come."""
        for check in PACES_MS:
            self.run_one(check, settings, now_ms)

    def run_one(self, check: Check, settings: Settings, now_ms: int) -> None:
        # A clock that was set back must not put the next turn off.
        if not 0 <= now_ms - self._last_ms.get(check, 0) < PACES_MS[check]:
            check(self._db, settings, now_ms)
            self._last_ms[check] = now_ms
