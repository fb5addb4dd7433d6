"""Ways to take one of byre's defences out. The simulation is worth something only if it notices."""

from dataclasses import dataclass
from unittest import mock

from byre.clock import ClockState
from byre.monitors import sows
from byre.store import activity
from byre.times import HOUR_MS, MINUTE_MS
from soaking.site.world import START_MS, Fault

CAT_OUT_MS = START_MS + 375 * MINUTE_MS
BACK_MS = CAT_OUT_MS + 14 * HOUR_MS


@dataclass(frozen=True)
class Fix:
    against: str  # words that a run's faults must hold, for it to be worth trying
    replaced: dict[str, object]
    staged: tuple[int, list[Fault]] | None = None  # a barn and faults, where chance is too slow

    def taken_out(self):
        return [mock.patch(f"byre.{name}", stand_in) for name, stand_in in self.replaced.items()]


def _gives(value):
    return lambda *_, **__: value


def _believes_any_clock(_state, reading, **_):
    return ClockState(reading.system_ms, reading.steady_ms)


def _together(_db, _type, _name, _now_ms, work):
    work()
    return True


def _muted_by_any_file(db, sow, kinds, found, since_ms, now_ms, *_, reconcile=sows.reconcile):
    _, end_ms = activity.span(db, activity.file_source(sow)) or (0, 0)
    return reconcile(db, sow, kinds, found, since_ms, now_ms, end_ms)


FIXES = {
    "site clock": Fix("clock", {"clock._follow": _believes_any_clock}),
    "nodes as witnesses": Fix("outage.*clock resumes", {"clock.SiteClock.hear": _gives(0)}),
    "moving rows": Fix("outage.*clock.*nodes too", {"ingest.intake.move_data": _gives(None)}),
    "no deleting in doubt": Fix("days ahead", {"store.clock.doubt": _gives(None)}),
    "still tag is no evidence": Fix(
        "tag falls|sticks", {"sow.watch.believed": lambda history: (history, None)}
    ),
    "still tag alarm": Fix("tag falls|sticks", {"monitors.nodes.stillness": _gives(None)}),
    "restart alarm": Fix(
        "reboot loop",
        {"monitors.nodes.MANY_RESTARTS": 10**6, "monitors.nodes.is_thin": _gives(False)},
    ),
    "ringing when unwatched": Fix("tag falls|sticks|dies", {"monitors.stakes.PRESSING": ()}),
    "failing alone": Fix("bad page|sow fails", {"monitors.sows.run_alone": _together}),
    "failure alarm": Fix("bad page|sow fails", {"monitors.host.failure_alarms": _gives([])}),
    "message past the outbox": Fix(
        "log damaged", {"daemon.watchman.Watchman._tell_directly": _gives(None)}
    ),
    "raw set aside": Fix("raw damaged", {"store.raw.is_damage": _gives(False)}),
    "last good backup": Fix("raw damaged", {"transfer.upkeep._has_lost_data_since": _gives(False)}),
    "emptied is not new": Fix(
        "database emptied", {"store.database._has_held_a_site": _gives(False)}
    ),
    "failed start is told": Fix(
        "database emptied", {"daemon.duties.tell_of_failed_start": _gives(None)}
    ),
    "last good settings": Fix("settings emptied", {"settings.file._is_lost": _gives(False)}),
    "held space": Fix("disk full", {"transfer.upkeep.hold_space": _gives(None)}),
    "future row": Fix("future row", {"monitors.sows.reconcile": _muted_by_any_file}),
    "outage message": Fix("^outage[^;]*$", {"daemon.duties.check_outage": _gives(None)}),
    "who farrowed": Fix("^outage[^;]*$", {"monitors.outage.probably_farrowed": _gives([])}),
    "flap's backlog first": Fix(
        "a power cut of 14 h while the cat is out",
        {"monitors.absence._awaits_flap": _gives(False)},
        (3, [Fault("outage", CAT_OUT_MS, BACK_MS, "Alba", BACK_MS)]),
    ),
}
