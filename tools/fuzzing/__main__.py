import resource
import signal
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import click

from fuzzing.targets import TARGETS

LONGEST_CASE_CPU_S = 5
MOST_GROWTH_MB = 50


def _peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


def _hang(*_: object) -> None:
    raise SystemExit(f"a case took over {LONGEST_CASE_CPU_S} s of CPU")


@click.command(context_settings={"show_default": True})
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--minutes", type=click.FloatRange(0), default=10, help="For each target.")
@click.option("--seed", type=int, default=0)
def main(targets: tuple[str, ...], minutes: float, seed: int) -> None:
    """Fuzz the targets named, or all. Fails on a crash, a hang or growing memory."""
    signal.signal(signal.SIGPROF, _hang)
    for name in targets or TARGETS:
        with tempfile.TemporaryDirectory(prefix="byre-fuzz-") as folder:
            cases = TARGETS[name](Random(seed), Path(folder))
            next(cases)
            count, before_mb, cpu_s = 0, _peak_mb(), time.process_time()
            until = time.monotonic() + 60 * minutes
            while time.monotonic() < until:
                signal.setitimer(signal.ITIMER_PROF, LONGEST_CASE_CPU_S)
                next(cases)
                count += 1
            signal.setitimer(signal.ITIMER_PROF, 0)
        growth_mb, cpu_s = _peak_mb() - before_mb, time.process_time() - cpu_s
        click.echo(
            f"{name}: {count:,} cases in {cpu_s:.0f} s of CPU; memory grew {growth_mb:.0f} MB"
        )
        if growth_mb > MOST_GROWTH_MB:
            raise SystemExit(f"{name}: that is over {MOST_GROWTH_MB} MB")


main(prog_name="tools/fuzz")
