import click

from topics import chosen_topics


@click.command()
@click.argument("names", nargs=-1, metavar="[TOPIC]...")
def bench(names: tuple[str, ...]) -> None:
    """Time byre on generated input. Peers come from: .venv/bin/pip install -e '.[peers]'"""
    for topic in chosen_topics("benchmarks", names):
        topic.main()


bench(prog_name="tools/bench")
