"""`byre backup` and `byre restore`."""

from pathlib import Path

import click

from byre.cli.reading import progress_bar
from byre.cli.site import INPUT_FILE, NumberRange, open_site, site_settings, tell
from byre.errors import ByreError
from byre.times import iso, spoken_duration, wall_clock_ms


@click.command("backup")
@click.argument("place", type=click.Path(path_type=Path), required=False)
@click.option(
    "--every",
    type=NumberRange(0, 10_000),
    metavar="HOURS",
    help="From now on let `byre run` back up to this folder so often; 0 stops it.",
)
@click.option("--no-raw", is_flag=True, help="Leave out the raw samples, which are the bulk.")
def backup(place: Path | None, every: float | None, no_raw: bool) -> None:
    """Back up data, settings, models and node keys, even while running.

    PLACE is a folder, or a file ending in .zip. By default it is the folder of the scheduled
    backups, or else the current one. Only you can read the file.
    """
    from msgspec.structs import replace

    from byre.settings.file import find_home, save_settings
    from byre.store.space import spoken_size
    from byre.transfer.backup import backup_name, make_backup

    if every is None and not find_home().is_dir():
        raise ByreError(f"there is no site to back up: {find_home()} does not exist")
    db, settings = open_site()
    storage, now_ms = settings.storage, wall_clock_ms()
    if every == 0:
        save_settings(db.home, replace(settings, storage=replace(storage, backup_folder="")))
        tell("Scheduled backups are off.")
        return
    is_file = place is not None and not place.is_dir() and bool(place.suffix)
    if every and (is_file or not (place or storage.backup_folder)):
        raise ByreError("--every needs a folder, as in `byre backup /mnt/usb --every 24`")
    if place and not is_file:
        place.mkdir(0o700, exist_ok=True)
    place = place or Path(storage.backup_folder).expanduser()
    path = place if is_file else place / backup_name(now_ms)
    if path.exists() and path.suffix.lower() != ".zip":
        raise ByreError(f"{path} exists and is no backup; name a folder, or a file ending in .zip")

    with progress_bar("Backing up") as progress:
        whole = make_backup(db, path, now_ms, with_raw=not no_raw, progress=progress)
    click.echo(path)
    if not whole:
        tell("The raw samples are damaged, so they were left out. All else is in the backup.")
    tell(f"Wrote {spoken_size(path.stat().st_size)}. It holds node keys and passwords.")
    if path.stat().st_dev == db.home.stat().st_dev:
        tell("It is on the same disk as the data, so keep a copy elsewhere too.")
    if every:
        storage = replace(storage, backup_folder=str(place.resolve()), backup_every_hours=every)
        save_settings(db.home, replace(settings, storage=storage))
        tell(f"`byre run` will back up every {every:g} h and keep the last {storage.backups_kept}.")


@click.command("restore")
@click.argument("file", type=INPUT_FILE)
@click.option("--replace", is_flag=True, help="Move the site that is there now aside.")
def restore(file: Path, replace: bool) -> None:
    """Bring a site back from a backup; nodes need no flashing.

    Stop `byre run` first. The time since the backup shows as a gap, except for what the nodes
    still hold.
    """
    from byre.daemon.lock import sole_use
    from byre.settings.file import find_home
    from byre.transfer.restore import restore_backup

    home, now_ms = find_home(), wall_clock_ms()
    home.mkdir(0o700, parents=True, exist_ok=True)
    with sole_use(home), progress_bar("Restoring") as progress:
        restored = restore_backup(file, home, now_ms, replace=replace, progress=progress)
    made = iso(restored.made_ms // 1000 * 1000, site_settings().zone)
    age = spoken_duration(max(now_ms - restored.made_ms, 0))
    click.echo(f"Restored {home} as it was at {made} ({age} ago), with {restored.nodes} nodes.")
    if restored.set_aside:
        click.echo(f"What was there before is in {restored.set_aside}; delete it once all is well.")
