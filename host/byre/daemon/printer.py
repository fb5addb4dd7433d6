"""Prints each finding once, across restarts too."""

import json

from byre.alarms.wording import alarm_json, alarm_line
from byre.flap.passages import Change, headline, passage_json
from byre.settings.sections import Settings
from byre.store import alarms, passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.store.subjects import name_of, node_name
from byre.times import iso


class Printer:
    """Text shows a verdict at once, and any correction. JSON has final verdicts only."""

    def __init__(self, db: Database, *, as_json: bool) -> None:
        self._db = db
        self._as_json = as_json
        self._changes = Cursor(db, "printed passages", passages.last_change(db))
        self._alarms = Cursor(db, "printed alarms", alarms.last_id(db))

    def print_news(self, settings: Settings) -> None:
        for change in passages.changes_after(self._db, self._changes.position):
            if line := self._passage_line(change, settings):
                print(line, flush=True)
            self._changes.move_to(change.number)
        for logged in alarms.after(self._db, self._alarms.position):
            alarm = logged.alarm
            if self._as_json:
                print(json.dumps(alarm_json(alarm, settings.zone)), flush=True)
            else:
                print(
                    alarm_line(alarm, name_of(self._db, settings, alarm), settings.zone), flush=True
                )
            self._alarms.move_to(logged.id)

    def _passage_line(self, change: Change, settings: Settings) -> str | None:
        passage = change.passage
        if self._as_json:
            is_verdict = passage.final and change.kind not in ("withdrawn", "relabelled")
            return json.dumps(passage_json(passage, settings.zone)) if is_verdict else None
        if change.kind == "confirmed":
            return None
        note = "" if change.kind == "new" else f" ({change.kind})"
        flap = node_name(self._db, passage.flap)
        return f"{iso(passage.time_ms, settings.zone)}  {flap}: {headline(passage)}{note}"
