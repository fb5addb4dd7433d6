"""`byre import`: recordings into the site's store."""

from pathlib import Path

import click

from byre.cli.reading import progress_bar, read_and_tell, recording_options
from byre.cli.site import open_site, tell
from byre.errors import ByreError, DiskFull
from byre.files.options import ReadOptions
from byre.times import DAY_MS, wall_clock_ms


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@recording_options
def import_files(files: tuple[Path, ...], options: ReadOptions) -> None:
    """Store recordings from files, or a whole export.

    FILES are tables of time,x,y,z or animal,time,active, logger exports, manifests
    (file,animal,start,end) or folders from `byre export`. What is stored already stays as it is,
    so a second import changes nothing. Alarms found in imported data are logged, not sent.
    """
    from byre.files.opening import holds_reed_digits
    from byre.monitors.flaps import check_flaps
    from byre.monitors.sows import check_sows
    from byre.transfer.flap_tables import import_flaps
    from byre.transfer.herd_book import import_herd
    from byre.transfer.importing import Exported, exported_files, import_recording

    db, settings = open_site()
    now_ms, kept_days = wall_clock_ms(), settings.storage.keep_raw_days
    recordings: list[Path] = []
    for path in files:
        found = exported_files(path) if path.is_dir() else Exported(None, [path], {})
        if book := found.herd_book:
            click.echo(f"{book}: {import_herd(db, book, options, now_ms, without_tags=True)}")
        if found.flap_files:
            # Reeds that have just been set as swapped must turn the old passages, not the new.
            check_flaps(db, settings, now_ms)
            click.echo(import_flaps(db, settings.cat, found.flap_files, options))
            check_flaps(db, settings, now_ms)
        recordings += found.recordings

    no_room = 0
    for path in recordings:
        if holds_reed_digits(path, options.encoding):
            raise ByreError(f"{path} holds reed digits, which have no times; use `byre replay`")
        recording = read_and_tell(path, options, labels=False)
        if recording.end_ms > now_ms + DAY_MS:
            tell(f"{path}: warning: it ends in the future; was the logger's clock set?")
        if recording.samples and kept_days and recording.start_ms < now_ms - kept_days * DAY_MS:
            tell(f"{path}: warning: this site keeps raw samples for only {kept_days} days")
        with progress_bar(f"Storing {path.name}") as progress:
            for outcome in import_recording(db, recording, progress):
                no_room += outcome.no_room
                click.echo(outcome)
    check_sows(db, settings, now_ms)
    if no_room:
        raise DiskFull(
            f"the disk has no room for {no_room:,} raw samples, so only their summaries were "
            "stored; free some space and import again"
        )
