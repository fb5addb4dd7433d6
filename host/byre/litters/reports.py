"""Results laid out for people: tables, columns and sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from byre.litters.history import Doubts, Litters
from byre.litters.markov import CHART_PARITY, StateCheck
from byre.litters.model import LitterModel
from byre.litters.predict import predict
from byre.litters.ranking import RankedSow
from byre.litters.replacement import Policy
from byre.settings.sections import Prices

Table = tuple[Sequence[str], list[Sequence[object]]]
Columns = dict[str, Any]

SIGNIFICANCE = 0.01  # not 0.05, since a dozen states are tested at once
CHECK_LEGEND = f"""\
variance: of litter {CHART_PARITY}, given the state.  states: for each parity.
slope: piglets in the next litter for each piglet in the history that the state leaves out.
A state is rejected as Markov when the slope differs from 0 with p under {SIGNIFICANCE}."""
SHOWN_PARITIES = range(1, 9)
SHOWN_PLACES = 3


def describe_doubts(doubts: Doubts) -> list[str]:
    notes = []
    for cause, records in doubts.items():
        places = [f"line {r.line}" if r.line else f"sow {r.sow}" for r in records[:SHOWN_PLACES]]
        more = f" and {len(records) - len(places):,} more" if len(records) > len(places) else ""
        notes.append(f"{', '.join(places)}{more} {cause}")
    return notes


def fit_tables(model: LitterModel) -> list[Table]:
    parameters: list[Sequence[object]] = [
        (name.replace("_", " "), f"{getattr(values, name):.3f}", f"{getattr(errors, name):.3f}")
        for values, errors in (
            (model.curve, model.curve_errors),
            (model.variation, model.variation_errors),
        )
        for name in values.__struct_fields__
    ]
    typical = np.mean([farm.young_mean for farm in model.farms.values()])
    farms: list[Sequence[object]] = [
        (
            name or "herd",
            farm.litters,
            f"{farm.young_mean - typical:+.2f}",
            f"{farm.young_mean_error:.2f}",
            f"{model.variation_on(name).total_variance ** 0.5:.2f}",
            *(f"{farm.means[parity - 1]:.1f}" for parity in SHOWN_PARITIES),
        )
        for name, farm in model.farms.items()
    ]
    by_parity = [f"parity {n}" if n == 1 else str(n) for n in SHOWN_PARITIES]
    return [
        (("parameter", "estimate", "standard error"), parameters),
        (("farm", "litters", "effect", "standard error", "litter sd", *by_parity), farms),
    ]


def prediction_columns(litters: Litters, model: LitterModel, memory: int | None) -> Columns:
    following, rows = predict(litters, model, memory), np.flatnonzero(~litters.gone).tolist()
    columns: Columns = {
        "sow": [litters.sows[row] for row in rows],
        "parity": litters.last_parity[rows] + 1,
        "expected": following.expected[rows].round(2),
        "sd": following.sd[rows].round(2),
    }
    if len(set(columns["sow"])) < len(rows):
        columns["farm"] = [litters.farm_of(row) for row in rows]
    return columns


def check_table(checks: list[StateCheck]) -> Table:
    header = ("state", "variance", "states", "litters", "slope", "p", "Markov property")
    return header, [_check_row(check) for check in checks]


def _check_row(check: StateCheck) -> Sequence[object]:
    names = {None: "filtered effect", 0: "parity alone", 1: "last litter"}
    name = names.get(check.memory, f"last {check.memory} litters")
    test = check.test
    start = (name, f"{check.variance:.3f}", f"{check.states:,}", test.litters)
    if test.p_value is None:
        return (*start, None, None, "too few litters")
    return (
        *start,
        f"{test.slope:+.3f} ± {test.slope_error:.3f}",
        f"{test.p_value:.3f}" if test.p_value >= 0.001 else "<0.001",
        "rejected" if test.p_value < SIGNIFICANCE else "not rejected",
    )


def describe_prices(prices: Prices) -> str:
    listed = (
        f"weaned piglet {prices.piglet:g}, gilt {prices.gilt:g}, cull sow {prices.cull_sow:g}, "
        f"cycle {prices.cycle_cost:g}, interest {100 * prices.interest:g}%."
    )
    if prices == Prices():
        return f"Example prices: {listed} Give your own with --piglet, --gilt and --cull-sow."
    return f"Prices: {listed}"


def describe_policy(farm: str, policy: Policy) -> str:
    return (
        f"{f'Farm {farm}' if farm else 'The herd'} under this policy: "
        f"{policy.litters_per_sow:.1f} litters a sow, and {policy.margin:,.0f} a place each cycle."
    )


def ranking_columns(ranked: list[RankedSow], with_farm: bool) -> Columns:
    columns = {
        "sow": [sow.sow for sow in ranked],
        "parity": [sow.parity for sow in ranked],
        "expected": [round(sow.expected, 2) for sow in ranked],
        "sd": [round(sow.sd, 2) for sow in ranked],
        "value_over_gilt": [round(sow.value_over_gilt, 2) for sow in ranked],
        "decision": ["keep" if sow.keep else "cull" for sow in ranked],
    }
    return columns | ({"farm": [sow.farm for sow in ranked]} if with_farm else {})
