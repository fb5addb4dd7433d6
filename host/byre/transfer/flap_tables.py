"""The flaps' tables in an export, and reading them back.

Reeds are written as they were meant to be wired, so the tables need no settings to be understood.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any, get_args

import numpy as np

from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.tables import Table
from byre.files.writing import Columns, repeated, text_column, time_column
from byre.flap.decoder import Cause, Direction, decode
from byre.flap.model import features_of
from byre.flap.passages import Passage
from byre.flap.presence import HandSetting, Place
from byre.flap.runs import BOTH, Runs, swapped
from byre.records import Pattern, Verdict
from byre.settings.sections import Cat
from byre.store import flaps, passages
from byre.store.database import Database
from byre.times import DAY_MS

FLAP_TABLES = ("reeds", "passages", "presence")
LONGEST_MS = 365 * DAY_MS
MOST_CATS = 1000

# A flap, and the start of one of its patterns.
PatternKey = tuple[str, int]


def reed_columns(db: Database, cat: Cat, flap: str, span_ms: tuple[int, int]) -> Columns:
    rows = []
    for pattern in flaps.read_patterns(db, flap, *span_ms):
        time_ms = pattern.start_ms
        for state, duration_ms in _rewired(pattern.runs, flap, cat):
            rows.append((time_ms, state, duration_ms, pattern.start_ms))
            time_ms += duration_ms
    starts_ms, states, durations_ms, patterns_ms = np.array(rows, np.int64).reshape(-1, 4).T.copy()
    return {
        "flap": repeated(flap, len(rows)),
        "time": time_column(starts_ms, UTC),
        "state": states,
        "duration_ms": durations_ms,
        "pattern": time_column(patterns_ms, UTC),
    }


def passage_columns(found: Sequence[Passage]) -> Columns:
    return {
        "flap": text_column([each.flap for each in found]),
        "time": time_column([each.time_ms for each in found], UTC),
        "verdict": text_column([each.verdict for each in found]),
        "decoded": text_column([each.decoded for each in found]),
        "corrected": text_column([each.corrected for each in found]),
        "confidence": np.array([each.confidence for each in found], float),
        "hesitation_s": np.array([each.hesitation_ms for each in found], float) / 1000,
        "open_s": np.array([each.open_ms for each in found], float) / 1000,
        "side": text_column([each.side for each in found]),
        "cause": text_column([each.cause for each in found]),
        "end": time_column([each.end_ms for each in found], UTC),
        "pattern": time_column([each.pattern_ms for each in found], UTC),
        "reason": text_column([each.reason for each in found]),
    }


def presence_columns(db: Database, span_ms: tuple[int, int]) -> Columns:
    said = [each for each in passages.hand_settings(db, span_ms[0]) if each.time_ms < span_ms[1]]
    return {
        "time": time_column([each.time_ms for each in said], UTC),
        "state": text_column([each.state for each in said]),
        "home": text_column([None if each.home is None else str(each.home) for each in said]),
        "cats": np.array([each.cats for each in said], np.int64),
    }


def import_flaps(db: Database, cat: Cat, files: dict[str, Path], options: ReadOptions) -> str:
    """Verdicts are taken as they stand, so that corrections and learning hold and none is sent.

    A pattern that comes without one is left for the monitor to judge.
    """
    tables = {name: read_table(path, options) for name, path in files.items()}
    patterns = _read_patterns(tables["reeds"]) if "reeds" in tables else {}
    verdicts = defaultdict(list)
    for passage in _read_passages(tables["passages"]) if "passages" in tables else ():
        verdicts[passage.flap, passage.pattern_ms].append(passage)
    said = _read_presence(tables["presence"]) if "presence" in tables else []

    new = 0
    with db.transaction():
        for (flap, start_ms), runs in patterns.items():
            if any(flaps.read_patterns(db, flap, start_ms, start_ms + 1)):
                continue
            new += 1
            flaps.put_pattern(db, flap, Pattern(start_ms, _rewired(runs, flap, cat)))
            if own := verdicts[flap, start_ms]:
                flaps.note_judged(db, flap, start_ms, features_of(runs, decode(runs)))
                for passage in own:
                    passages.save(db, passage)
        known_ms = {each.time_ms for each in passages.hand_settings(db)}
        for each in said:
            if each.time_ms not in known_ms:
                passages.add_hand_setting(db, each)
    return f"flaps: {new:,} new patterns, {len(patterns) - new:,} already stored"


def _rewired(runs: Runs, flap: str, cat: Cat) -> Runs:
    return swapped(runs) if flap in cat.swapped_reeds else runs


def _read_patterns(table: Table) -> dict[PatternKey, Runs]:
    table = table.take(np.argsort(table.times("time"), kind="stable"))
    table.refuse(table.missing("flap"), "flap", "names no flap")
    keys = zip(table.text("flap").tolist(), table.times("pattern").tolist(), strict=True)
    states = table.numbers_within("state", 0, BOTH).tolist()
    durations_ms = table.numbers_within("duration_ms", 0, LONGEST_MS).tolist()
    runs = defaultdict(list)
    for key, state, duration_ms in zip(keys, states, durations_ms, strict=True):
        runs[key].append((round(state), round(duration_ms)))
    return {key: tuple(own) for key, own in runs.items()}


def _read_passages(table: Table) -> Iterator[Passage]:
    hesitations_s = table.numbers("hesitation_s").clip(0, LONGEST_MS / 1000).tolist()
    fields = {
        "flap": table.text("flap").tolist(),
        "pattern_ms": table.times("pattern").tolist(),
        "time_ms": table.times("time").tolist(),
        "end_ms": table.times("end").tolist(),
        "decoded": _words(table, "decoded", get_args(Verdict)),
        "corrected": _words(table, "corrected", ("", *get_args(Verdict))),
        "confidence": table.numbers_within("confidence", 0, 1).tolist(),
        "side": _words(table, "side", ("", *get_args(Direction))),
        "cause": _words(table, "cause", get_args(Cause)),
        "hesitation_ms": [None if np.isnan(s) else round(s * 1000) for s in hesitations_s],
    }
    for row in zip(*fields.values(), strict=True):
        yield Passage(passages.NEW_ID, final=True, **dict(zip(fields, row, strict=True)))


def _read_presence(table: Table) -> list[HandSetting]:
    """A table without counts is of one cat."""
    states = np.array(_words(table, "state", get_args(Place)))
    home, cats = 1.0 * (states == "in"), np.ones(len(table))
    if table.has("cats"):
        home, cats = table.numbers("home"), table.numbers_within("cats", 1, MOST_CATS)
        is_count = (home >= 0) & (home <= cats)
        table.refuse((states != "unknown") & ~is_count, "home", "is not 0 to the number of cats")
    return [
        HandSetting(time_ms, None if state == "unknown" else round(count), round(total))
        for time_ms, state, count, total in zip(
            table.times("time").tolist(), states, home.tolist(), cats.tolist(), strict=True
        )
    ]


def _words(table: Table, column: str, known: Sequence[str]) -> list[Any]:
    words = table.keywords(column)
    table.refuse(~np.isin(words, known), column, f"is none of {', '.join(filter(None, known))}")
    return [word or None for word in words.tolist()]
