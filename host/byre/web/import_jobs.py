"""Importing an upload, or trying it first: its columns, and what it would change."""

import re
from pathlib import Path
from typing import Any

import msgspec

from byre.errors import ByreError
from byre.files.account import MOST_LISTED, Account, counted
from byre.files.options import Pairs, ReadOptions
from byre.herd.entries import Unconfirmed
from byre.settings.sections import Settings
from byre.store.database import Database
from byre.times import wall_clock_ms
from byre.transfer.mappings import remembered_columns
from byre.transfer.read_options import read_options

MOST_COLUMNS_SHOWN = 100
# The reader's advice names the command's options; on the page they are boxes and choices.
ON_THE_PAGE = {
    r"--columns(, as| \w+=HEADER)\S*( \w+=HEADER\S*)?": "the choice beside each column",
    r"--columns '(\w+)=([^']*)'": r"'\2' the choice \1",
    r"--only '": "only rows with '",
    r"(?<!\S)--([a-z]+)-([a-z]+)-": r"\1 \2 ",
    r"(?<!\S)--([a-z]+)-": r"\1 ",
    r"(?<!\S)--(?=[a-z])": "",
}

Answer = dict[str, Any]


class Upload(msgspec.Struct, tag=True):
    """A file, and what the person said of how to read it."""

    path: str
    given: dict[str, Any]
    dry_run: bool
    confirm: bool = False
    events: Pairs = ()

    def run(self, db: Database, settings: Settings) -> Answer:
        """A refusal is an answer too, since it comes with the columns that can settle it."""
        pairs = {key: tuple(map(tuple, self.given.get(key, ()))) for key in ("columns", "only")}
        given: dict[str, Any] = {"zone": settings.zone.key} | self.given | pairs
        options = read_options(**given)
        try:
            with remembered_columns(db, options, dry_run=self.dry_run) as own:
                answer = self.enter(db, settings, own)
        except Unconfirmed as error:
            answer = {"error": str(error), "unconfirmed": list(error.held)}
        except ByreError as error:
            answer = {"error": str(error)}
        account = (options.accounts or {}).get(Path(self.path))
        if account and "error" not in answer:
            answer["account"] = list(map(self._for_the_page, account.notes()))
            answer["warnings"] += [] if self.dry_run else account.warnings
        answer["warnings"] = [self._for_the_page(line) for line in answer.get("warnings", ())]
        answer |= {key: self._for_the_page(answer[key]) for key in {"error"} & answer.keys()}
        return answer | (self._shown(account) if account and self.dry_run else {})

    def enter(self, db: Database, settings: Settings, options: ReadOptions) -> Answer:
        raise NotImplementedError

    def names(self) -> tuple[str, ...]:
        """What a column can be taken as."""
        raise NotImplementedError

    def _for_the_page(self, text: str) -> str:
        for option, box in ON_THE_PAGE.items():
            text = re.sub(option, box, text)
        return text.replace(self.path, Path(self.path).name)

    def _shown(self, account: Account) -> Answer:
        from byre.files.layout import name_key

        names = {name_key(name): name for name in self.names()}
        used = {at: name_key(role.split(" in UTC")[0]) for at, role in account.used.items()}
        columns = [
            {
                "header": header,
                "cells": [row[at] for row in account.first_rows],
                "name": names.get(used.get(at, ""), account.used.get(at, "")),
            }
            for at, header in enumerate(account.header[:MOST_COLUMNS_SHOWN])
        ]
        return {
            "columns": columns,
            "names": self.names(),
            "named": account.named,
            "sheets": account.sheets,
        }


class ImportHerd(Upload):
    def enter(self, db: Database, settings: Settings, options: ReadOptions) -> Answer:
        from byre.transfer.herd_book import import_herd

        imported = import_herd(
            *(db, Path(self.path), options, wall_clock_ms()),
            confirm=self.confirm,
            dry_run=self.dry_run,
            settings=settings,
            event_words=self.events,
        )
        read, changed, *warnings = imported.lines()
        return {
            "message": f"{read}\n{changed}",
            "warnings": warnings,
            "unconfirmed": imported.held,
            "change": imported.change,
        }

    def names(self) -> tuple[str, ...]:
        from byre.transfer.herd_columns import HEADER

        return (*HEADER, "time")


class ImportRecording(Upload):
    def enter(self, db: Database, settings: Settings, options: ReadOptions) -> Answer:
        from byre.transfer.importing import import_file

        recording, outcomes = import_file(
            *(db, settings, Path(self.path), options, wall_clock_ms()),
            manifests=False,
            dry_run=self.dry_run,
        )
        lines = [f"{each}{'; she joins the herd book' * each.joins}" for each in outcomes]
        if any(each.no_room for each in outcomes):
            raise ByreError("\n".join([*lines, "Free some space and import again."]))
        then = " It would store:" if self.dry_run else ""
        more = [f"and {len(lines) - MOST_LISTED:,} more"] * (len(lines) > MOST_LISTED)
        message = f"Read {counted(recording.rows)}.{then}"
        return {"message": message, "warnings": [*lines[:MOST_LISTED], *more]}

    def names(self) -> tuple[str, ...]:
        return "time", "date", "animal", "x", "y", "z", "unit", "active"
