import json
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from random import Random

import click

from byre.cli.reading import progress_bar
from byre.cli.site import INPUT_FILE, print_table
from byre.errors import ByreError
from byre.store.database import Database
from soaking import herd, host
from soaking.audit import Tally
from soaking.barn import Barn
from soaking.network import Network

SHARE = click.FloatRange(0, 0.9)
COUNT = click.IntRange(0)


@click.command(context_settings={"show_default": True})
@click.option("--tags", type=click.IntRange(1, 10_000), default=10)
@click.option("--hours", type=click.FloatRange(0, 24 * 31, min_open=True), default=2)
@click.option("--gateways", type=click.IntRange(0, 100), default=0, help="0: no broker.")
@click.option("--loss", type=SHARE, default=0, help="Share of packets lost, in bursts.")
@click.option("--corruption", type=SHARE, help="Share damaged. [default: a thirtieth of the loss]")
@click.option("--power-cuts", type=COUNT, default=0, help="In all; about half are in mid-write.")
@click.option(
    "--kills",
    type=COUNT,
    help="Of the host; with gateways, of broker, gateway and host in turn."
    " [default: 3 with gateways, loss or power cuts, else 0]",
)
@click.option("--mtu", type=click.IntRange(23, 517), default=247)
@click.option("--source", type=INPUT_FILE, multiple=True, help="Samples to loop. [default: a sow]")
@click.option("--history-days", type=click.IntRange(0, 60), default=0, help="For the monitors.")
@click.option("--seed", type=COUNT, default=0)
@click.option("--json", "as_json", is_flag=True)
def main(
    tags: int,
    hours: float,
    gateways: int,
    loss: float,
    corruption: float | None,
    power_cuts: int,
    kills: int | None,
    mtu: int,
    source: tuple[Path, ...],
    history_days: int,
    seed: int,
    as_json: bool,
) -> None:
    """Drive simulated tags into the real host, and compare the store with what the sensors gave.

    Fails if a sample is stored twice or wrongly, or is missing outside a reported gap.
    `tools/soak site` asks another question: whether the farmer is told.
    """
    random = Random(seed)
    try:
        rows = herd.source_rows(source, seed)
    except ByreError as error:
        raise click.ClickException(str(error)) from None
    radio = {
        "mtu": mtu,
        "loss": loss,
        "corruption": loss / 30 if corruption is None else corruption,
    }

    with tempfile.TemporaryDirectory(prefix="byre-soak-") as folder:
        db = Database(Path(folder))
        fitted = herd.make_tags(db, tags, hours, rows, max(gateways, 1), radio, random)
        if history_days:
            herd.add_history(db, fitted, history_days, seed)
        disk_before = herd.disk_bytes(db)

        with ExitStack() as stack, progress_bar("Soaking") as progress:
            network = Network(db.home, gateways, stack, random)
            barn = Barn(fitted, network, random)
            for _ in range(power_cuts):
                barn.plan_power_cut(random.choice(fitted))
            barn.plan_kills(3 * bool(gateways or loss or power_cuts) if kills is None else kills)
            barn.run(progress)

        tally = Tally()
        for tag in fitted:
            herd.audit_tag(db, tag, rows, tally)
        stored = max(tally.stored, 1)
        result = asdict(tally) | {
            "bytes_per_sample": round(sum(tag.meter.bytes for tag in fitted) / stored, 3),
            "host_cpu_s": round(network.shared[host.CPU_S], 3),
            "of_which_monitors_s": round(network.shared[host.MONITORS_CPU_S], 3),
            "host_peak_mb": round(network.shared[host.PEAK_MB]),
            "disk_bytes_per_sample": round((herd.disk_bytes(db) - disk_before) / stored, 3),
            "power_cuts": sum(tag.node.power_cuts for tag in fitted),
            "kills": network.kills,
        }

    if as_json:
        click.echo(json.dumps(result))
    else:
        print_table(["simulated", ""], result.items())
    if tally.duplicates or tally.mismatched or tally.unaccounted:
        raise SystemExit(1)


if __name__ == "__main__":
    if sys.argv[1:2] == ["site"]:
        from soaking.site.command import site

        site(sys.argv[2:], prog_name="tools/soak site")
    main(prog_name="tools/soak")
