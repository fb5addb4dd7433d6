"""`byre monitor`: any column through a control chart, a DLM or the multi-process filter."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from byre.cli.lean import run_lean
from byre.cli.reading import table_options
from byre.cli.site import INPUT_FILE, OUT, PLOT, NumberRange, refuse_overwriting, tell
from byre.files.options import ReadOptions

CHARTS = ("shewhart", "moving-average", "ewma", "cusum", "v-mask")
FORECASTERS = ("ewma-predictor", "dlm")
# The methods and charts that each option means something to.
APPLIES = {
    "chart": FORECASTERS,
    "target": ("constant",),
    "baseline": ("constant",),
    "run_length": CHARTS,
    "limit": CHARTS,
    "weights": CHARTS,
    "side": CHARTS,
    "borrow": CHARTS,
    "slack": ("cusum", "v-mask"),
    "weight": ("ewma", "ewma-predictor"),
    "span": ("moving-average",),
    "trend": ("dlm", "mpkf"),
    "season": ("dlm",),
    "harmonics": ("dlm",),
    "inputs": ("dlm",),
    "discount": ("dlm",),
    "drift": ("mpkf",),
}
POSITIVE = NumberRange(0, min_open=True)
SHARE = NumberRange(0.01, 1)


@click.command("monitor", context_settings={"show_default": True})
@click.argument("file", type=INPUT_FILE)
@click.option(
    "--column", required=True, multiple=True, metavar="NAME", help="To watch; repeat to combine."
)
@click.option(
    "--side",
    type=click.Choice(["high", "low", "both"]),
    multiple=True,
    help="Where to raise alarms; once, or for each column. [default: both]",
)
@click.option("--method", type=click.Choice([*CHARTS, *FORECASTERS, "mpkf"]), default="dlm")
@click.option("--by", metavar="NAME", help="Watch each animal or herd of this column on its own.")
@click.option("--time", metavar="NAME", help="Order by it, or `none`. [default: time, day...]")
@click.option("--every", metavar="LENGTH", help="Watch the means of intervals, such as 6h or 1d.")
@click.option("--borrow", is_flag=True, help="Start each animal from how the others began.")
@click.option("--events", type=INPUT_FILE, help="Score the alarms against a table of animal,time.")
@click.option(
    "--window", metavar="LENGTH", help="How long before an event an alarm counts. [default: 24h]"
)
@click.option("--log", is_flag=True, help="Work on the logarithm, as for cell counts.")
@OUT
@PLOT
@click.option(
    "--show", multiple=True, metavar="NAME", help="Series to draw. [default: most alarms]"
)
@click.option(
    "--chart", type=click.Choice(CHARTS), default="cusum", help="For the forecast errors."
)
@click.option(
    "--false-alarm-every",
    "run_length",
    type=POSITIVE,
    default=500,
    metavar="N",
    help="Set the limit for one false alarm in N observations.",
)
@click.option("--limit", type=POSITIVE, metavar="SD", help="Or set it yourself; h of a cusum.")
@click.option("--target", type=float, multiple=True, metavar="X", help="The expected value.")
@click.option(
    "--sd",
    type=POSITIVE,
    multiple=True,
    metavar="X",
    help="Of the noise; with --log, of its logarithm.",
)
@click.option(
    "--baseline", type=click.IntRange(3), metavar="N", help="Learn from the first N only."
)
@click.option("--slack", type=NumberRange(0.01, 3), default=0.5, help="k of a cusum or V-mask.")
@click.option("--weight", type=SHARE, default=0.2, help="Of the newest value in an EWMA.")
@click.option("--span", type=click.IntRange(1, 1000), default=5, help="Of a moving average.")
@click.option("--trend/--no-trend", default=None, help="Model a slope. [default: only in mpkf]")
@click.option("--season", type=NumberRange(2, 1e6), metavar="STEPS", help="A rhythm's length.")
@click.option(
    "--harmonics", type=click.IntRange(1, 50), help="Waves in the rhythm. [default: up to 6]"
)
@click.option("--input", "inputs", multiple=True, metavar="NAME", help="A column that explains it.")
@click.option("--discount", type=SHARE, default=0.9, help="Lower lets a DLM's level move faster.")
@click.option("--drift", type=NumberRange(0, 100), help="mpkf's normal W / V. [default: fitted]")
@click.option("--weights", metavar="NAME", help="A column of weights, such as animals weighed.")
@click.option("--interval", type=NumberRange(0.5, 0.999), default=0.9, help="From low to high.")
@table_options
def monitor(file: Path, options: ReadOptions, method: str, **given: Any) -> None:
    """Watch any column of a table for changes.

    \b
    Values against a target, given or learned from the earlier ones:
      shewhart, moving-average, ewma, cusum, v-mask
    Errors of a forecast, on the --chart of your choice, for values that wander:
      ewma-predictor, dlm
    The chance of an outlier, a level shift or a slope change, revised as more is seen:
      mpkf

    Prints a table with a row for each value: its forecast and interval, the chart, and any alarm.
    With --events it prints the scores at several limits instead, and --out takes that table.
    """
    if method in CHARTS:
        in_use = {"constant", method}
    else:
        in_use = {method, given["chart"]} if method in FORECASTERS else {method}
    _refuse_idle_options(method, in_use, given)
    given |= _for_each_column(method, given)
    refuse_overwriting([file, given["events"]], given["plot"], given["out"])
    run_lean()
    from byre.series.monitor_report import report

    report(file, options, method, given | ({"chart": method} if method in CHARTS else {}), tell)


def _for_each_column(method: str, given: dict[str, Any]) -> dict[str, list[Any]]:
    count = len(given["column"])
    if method == "mpkf" and count > 1:
        raise click.UsageError(
            "--method mpkf takes one --column; the other methods combine several"
        )
    sides = list(given["side"] or ["both"])
    each = {"side": sides * count if len(sides) == 1 else sides}
    each |= {name: list(given[name] or [None] * count) for name in ("target", "sd")}
    for name, values in each.items():
        if len(values) != count:
            raise click.UsageError(f"give one --{name} for each --column, in the same order")
    return each


def _refuse_idle_options(method: str, in_use: set[str], given: dict[str, Any]) -> None:
    context = click.get_current_context()
    flags = {
        option.name: option.opts[0]
        for option in context.command.params
        if option.name and context.get_parameter_source(option.name) != ParameterSource.DEFAULT
    }
    for name, flag in flags.items():
        if name in APPLIES and in_use.isdisjoint(APPLIES[name]):
            raise click.UsageError(f"{flag} has no effect with --method {method} as it is set")
        values = given[name] if name in ("target", "sd") else [given.get(name)]
        if any(isinstance(value, float) and not abs(value) < 1e100 for value in values):
            raise click.UsageError(f"{flag} must be an ordinary number")
    if {"limit", "run_length"} <= flags.keys():
        raise click.UsageError("give --limit or --false-alarm-every, not both")
    for name, needed in (("harmonics", "season"), ("show", "plot"), ("window", "events")):
        if name in flags and needed not in flags:
            raise click.UsageError(f"--{name} needs --{needed}")
