"""`tools/soak site`."""

import json
import re
from collections import Counter
from functools import partial
from itertools import count, islice

import click

from byre.cli.site import print_table
from byre.times import HOUR_MS
from soaking.site.fixes import FIXES
from soaking.site.trial import trial, trial_with
from soaking.site.world import DAYS, START_MS, describe

MOST_TRIES = 25


@click.command(context_settings={"show_default": True})
@click.option("--days", type=click.IntRange(1), default=30, help=f"Site-days; a run has {DAYS}.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the first run.")
@click.option(
    "--without",
    type=click.Choice(["each", *FIXES]),
    multiple=True,
    help="Take this defence out, and look for a run that fails.",
)
@click.option("--messages", is_flag=True, help="Show what reached the phone.")
@click.option("--json", "as_json", is_flag=True)
def site(days: int, seed: int, without: tuple[str, ...], messages: bool, as_json: bool) -> None:
    """Run whole sites on virtual time, with faults of host and tags drawn at random.

    Fails if a farrowing is missed or a sow goes unwatched without a word, or if data is lost or
    moved wrongly.
    """
    if without:
        names = FIXES if "each" in without else without
        unnoticed = [name for name in names if not _is_noticed(name, seed)]
        raise SystemExit(bool(unnoticed))
    totals = Counter(dict.fromkeys(("site_days", "faults", "alarmed", "explained", "missed"), 0))
    totals["failed_runs"] = 0
    for number in range(seed, seed - (-days // DAYS)):
        result = trial(number)
        totals.update(result.verdicts)
        totals.update(site_days=DAYS, faults=len(result.faults), failed_runs=bool(result.breaches))
        if result.breaches or messages:
            click.echo(
                "\n  ".join([f"seed {number}: {describe(number)}", *result.breaches]), err=True
            )
        for heard in result.heard if messages else ():
            hours = (heard.time_ms - START_MS) / HOUR_MS
            click.echo(f"  {hours:5.1f} h  {' '.join(heard.text.split())}", err=True)
    if as_json:
        click.echo(json.dumps(totals))
    else:
        print_table(["simulated", ""], totals.items())
    raise SystemExit(bool(totals["failed_runs"]))


def _is_noticed(name: str, first_seed: int) -> bool:
    """Whether a run that passes with the defence fails without it."""
    fix = FIXES[name]
    seeds = (seed for seed in count(first_seed) if re.search(fix.against, describe(seed)))
    runs = (
        [(fix.against, partial(trial_with, *fix.staged))]
        if fix.staged
        else ((f"seed {seed}", partial(trial, seed)) for seed in islice(seeds, MOST_TRIES))
    )
    for label, run in runs:
        breaches = run(fix).breaches
        if breaches and not run().breaches:
            click.echo(f"without {name}, {label} fails: {breaches[0]}")
            return True
    click.echo(f"without {name}, NO RUN FAILS")
    return False
