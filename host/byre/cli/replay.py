"""`byre replay`: findings from recordings."""

import json
from collections import Counter
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from byre.cli.lean import run_lean
from byre.cli.reading import read_and_tell, recording_options
from byre.cli.site import INPUT_FILE, JSON_LINES, telling_api_log
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.times import iso

if TYPE_CHECKING:
    from byre.activity.model import ActivityModel
    from byre.files.recordings import Recording
    from byre.flap.passages import Passage
    from byre.records import Alarm
    from byre.replay import Extent


@click.command()
@click.argument("files", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--sows", type=INPUT_FILE, help="A table of animal,due; or a whole herd book.")
@click.option("--model", type=INPUT_FILE, help="Also count this model's activity types.")
@JSON_LINES
@recording_options
def replay(
    files: tuple[Path, ...],
    sows: Path | None,
    model: Path | None,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Find alarms and flap passages in recordings.

    FILES are link captures, reed digits, samples (time,x,y,z), activity shares
    (animal,time,active) or manifests. Each is run on its own; nothing is stored or sent.
    """
    run_lean()
    from byre import api
    from byre.api.replaying import run_replay

    classifier = api.load_model(model) if model else None
    problems = []
    for path in files:
        try:
            with telling_api_log():
                found = run_replay(path, sows, options, partial(read_and_tell, labels=False))
        except ByreError as error:
            problems.append(str(error))
            continue
        minutes = _minutes(found.recording, classifier) if found.recording and classifier else {}
        show = _show_json if as_json else _show_text
        show(path, found.findings, found.extent, minutes, options.zone)
        if found.extent.damage:
            problems.append(found.extent.damage)
    if problems:
        raise ByreError("\n".join(dict.fromkeys(problems)))


Minutes = dict[str, dict[str, float]]


def _minutes(recording: "Recording", classifier: "ActivityModel") -> Minutes:
    from byre.activity.classify import classify_samples

    minutes = {}
    for animal, samples in recording.samples.items():
        windows = Counter(classify_samples(samples, classifier).label.tolist())
        each = classifier.window_ms / 60_000
        minutes[animal] = {label: round(n * each, 2) for label, n in sorted(windows.items())}
    return minutes


def _show_json(
    path: Path, findings: "list[Passage | Alarm]", extent: "Extent", minutes: Minutes, zone: tzinfo
) -> None:
    from byre.alarms.wording import alarm_json
    from byre.flap.passages import Passage, passage_json

    objects: list[dict[str, Any]] = [
        passage_json(found, zone) if isinstance(found, Passage) else alarm_json(found, zone)
        for found in findings
    ]
    summary = {"type": "summary", "rows": extent.rows, "skipped": extent.skipped}
    summary |= dict(zip(("start", "end"), _ends(extent, zone), strict=True))
    objects.append(summary | {"activity_minutes": minutes} if minutes else summary)
    click.echo("\n".join(json.dumps(each | {"source": str(path)}) for each in objects))


def _show_text(
    path: Path, findings: "list[Passage | Alarm]", extent: "Extent", minutes: Minutes, zone: tzinfo
) -> None:
    from byre.alarms.wording import alarm_line
    from byre.flap.passages import Passage, headline

    for found in findings:
        if isinstance(found, Passage):
            click.echo(f"{iso(found.time_ms, zone)}  {headline(found)} ({found.confidence:.0%})")
        else:
            click.echo(alarm_line(found, found.subject, zone))
    for animal, types in minutes.items():
        click.echo(f"{animal}: " + ", ".join(f"{name} {n:.0f} min" for name, n in types.items()))
    start, end = _ends(extent, zone)
    span = f", {start} to {end}" if start else ""
    count = f"{len(findings)} finding{'s' * (len(findings) != 1)}"
    click.echo(f"{path}: {count} in {extent.rows:,} rows ({extent.skipped:,} skipped){span}")


def _ends(extent: "Extent", zone: tzinfo) -> list[str | None]:
    return [None if ms is None else iso(ms, zone) for ms in (extent.start_ms, extent.end_ms)]
