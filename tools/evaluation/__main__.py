from pathlib import Path

import click

from environment import ROOT
from topics import chosen_topics


@click.command()
@click.argument("names", nargs=-1, metavar="[DATA] [TOPIC]...")
def evaluate(names: tuple[str, ...]) -> None:
    """Score byre on the data sets in the folder DATA, by default ../shared/data."""
    data = ROOT.parent / "shared" / "data"
    if names and Path(names[0], "farrowing").is_dir():
        data, names = Path(names[0]), names[1:]
    if not data.is_dir():
        raise click.UsageError("give the folder of data sets; docs/figures.md lists them")
    for topic in chosen_topics("evaluation", names):
        topic.main(data)


evaluate(prog_name="tools/evaluate")
