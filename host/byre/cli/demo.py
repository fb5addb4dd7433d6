"""`byre demo`: the whole product on simulated animals."""

import click

from byre.cli.site import log_to_stderr, site_settings, tell

STEP_S = 0.5


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The dashboard's port [default: 8420].")
@click.option("--web/--no-web", default=True, help="Serve the dashboard, or only print findings.")
def demo(port: int | None, web: bool) -> None:
    """Try byre on a simulated barn and cat flap.

    It starts with days of sows and months of a cat, then goes on live. Your own data is not
    touched, and nothing is kept.
    """
    from byre.alarms.wording import alarm_line
    from byre.daemon.daemon import Daemon, Options
    from byre.demo.site import build_site
    from byre.settings.file import load_settings, save_settings
    from byre.settings.sections import Settings
    from byre.store import alarms
    from byre.store.database import scratch_database
    from byre.store.subjects import name_of
    from byre.times import wall_clock_ms

    log_to_stderr()
    tell("Everything here is simulated. Stop with Ctrl-C.")
    with scratch_database() as db:
        save_settings(db.home, Settings(timezone=site_settings().timezone))
        live = build_site(db, wall_clock_ms())
        settings = load_settings(db.home)
        for logged in alarms.open_alarms(db):
            click.echo(alarm_line(logged.alarm, name_of(db, settings, logged.alarm), settings.zone))
        daemon = Daemon(db, Options(web=web, port=port))
        daemon.add_job("simulation", STEP_S, lambda: live.step(wall_clock_ms()))
        daemon.run()
