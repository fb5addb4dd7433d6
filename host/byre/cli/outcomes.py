"""`byre score` and `byre refit`: what the farm's own records say about the alarms."""

import click

from byre.cli.site import open_site, print_table
from byre.times import wall_clock_ms


@click.command("score")
def score() -> None:
    """Score the last year's alarms against the recorded farrowings."""
    from byre.herd.scores import farm_score
    from byre.kinds import KINDS

    found = farm_score(*open_site(), wall_clock_ms())
    scored = found.farrowing
    if scored.farrowings:
        rows = [
            ("First alarm in the last 24 h", str(scored.on_time)),
            ("First alarm earlier than that", str(scored.early)),
            ("No alarm in time", str(scored.missed)),
            *scored.details(),
        ]
        print_table(("Farrowings of watched sows", str(scored.farrowings)), rows)
    else:
        click.echo("No farrowing of a watched sow is recorded yet: byre herd record farrowed SOW")
    if found.judged:
        click.echo()
        marks = ((KINDS[kind].title, *counts) for kind, counts in found.judged.items())
        print_table(("Alarms marked", "right", "wrong"), marks)


@click.command("refit")
@click.option("--reset", is_flag=True, help="Go back to the defaults.")
def refit(reset: bool) -> None:
    """Fit the daily rhythm and gestation length to this farm."""
    from byre.herd.scores import refit_herd, use_model
    from byre.sow.herd_model import HerdModel

    db, settings = open_site()
    if reset:
        use_model(db, model := HerdModel(), wall_clock_ms())
    else:
        model = refit_herd(db, settings, wall_clock_ms())
    click.echo(f"Gestation: {model.gestation_days:.1f} days, from {model.litters} litters here.")
    if fixed_days := settings.herd.gestation_days:
        click.echo(f"The setting herd.gestation_days, {fixed_days:g}, is used instead.")
    click.echo(
        f"Daily rhythm: liveliest from {model.rhythm.index(max(model.rhythm)):02}:00, "
        f"from {model.farrowings} farrowings here."
    )
