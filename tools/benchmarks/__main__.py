import click

from topics import chosen_topics


@click.command()
@click.argument("names", nargs=-1, metavar="[TOPIC]...")
@click.option("--json", "as_json", is_flag=True, help="For `tag`: end with a line of JSON.")
def bench(names: tuple[str, ...], as_json: bool) -> None:
    """Time byre on generated input. Peers come from: .venv/bin/pip install -e '.[peers]'"""
    if as_json and names != ("tag",):
        raise click.UsageError("--json goes with the topic tag alone")
    for topic in chosen_topics("benchmarks", names):
        topic.main(as_json) if as_json else topic.main()


bench(prog_name="tools/bench")
