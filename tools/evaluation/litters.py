"""Predicting hidden litters (real), recovering parameters and comparing policies (simulated)."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

import numpy as np

from byre.files.litters import read_farrowings
from byre.files.options import ReadOptions
from byre.litters.fit import fit
from byre.litters.history import Farrowing, collect
from byre.litters.model import PARITIES, Curve, LitterModel, Variation
from byre.litters.predict import INTERVAL_SDS, predict
from byre.litters.replacement import solve
from byre.settings.sections import Prices
from byre.sim.litters import decisions, draw_lives, simulate_margin, simulate_records

Split = tuple[list[Farrowing], list[Farrowing]]


def hide_last(records: list[Farrowing]) -> Split:
    """The last litter of each sow that has two or more."""
    counts = Counter(record.sow for record in records)
    last = {record.sow: record for record in sorted(records, key=lambda record: record.parity)}
    hidden = {record for sow, record in last.items() if counts[sow] > 1}
    return [record for record in records if record not in hidden], sorted(hidden)


def hide_later(records: list[Farrowing], shown: float) -> Split:
    cut_ms = np.quantile([record.time_ms for record in records], shown)
    return [r for r in records if r.time_ms < cut_ms], [r for r in records if r.time_ms >= cut_ms]


def score(name: str, shown: list[Farrowing], hidden: list[Farrowing]) -> None:
    litters, _ = collect(shown)
    following = predict(litters, fit(litters))
    rows = {key: n for n, key in enumerate(zip(litters.sows, litters.last_parity + 1, strict=True))}
    by_cell = defaultdict(list)
    for record in shown:
        by_cell[record.farm, record.parity].append(record.born_alive)
    means = {cell: fmean(sizes) for cell, sizes in by_cell.items()}
    # The plain mean has nothing to say of a parity that the farm has not had.
    scored = [r for r in hidden if (r.sow, r.parity) in rows and (r.farm, r.parity) in means]
    index = [rows[record.sow, record.parity] for record in scored]
    actual = np.array([record.born_alive for record in scored])
    errors = actual - following.expected[index]
    plain_errors = actual - [means[record.farm, record.parity] for record in scored]
    rmse, plain = (np.sqrt(np.mean(e**2)) for e in (errors, plain_errors))
    held = np.mean(abs(errors) <= INTERVAL_SDS * following.sd[index])
    print(
        f"{name:34} {len(scored):5} litters  RMSE {rmse:.3f} against {plain:.3f} "
        f"({1 - rmse / plain:.1%} under)  80% interval holds {held:.1%}"
    )


def recover() -> None:
    curve, variation = Curve(3.0, 0.25, 17.0, 0.4), Variation(3.5, 7.0, 0.2)
    rng = np.random.default_rng(1)
    litters, _ = collect(simulate_records(25_000, curve, variation, {"a": -1, "b": 1}, rng))
    model = fit(litters)
    print(f"\nSimulated, {litters.count:,} litters with culling: true, fitted, standard error")
    for true, *fitted in (
        (variation, model.variation, model.variation_errors),
        (curve, model.curve, model.curve_errors),
    ):
        for field in true.__struct_fields__:
            print(f"{field:15}", *(f"{getattr(part, field):7.3f}" for part in (true, *fitted)))
    fitted_mean = fmean(farm.means[5] for farm in model.farms.values())
    average = np.nanmean(litters.born_alive[:, 5])
    print(f"parity 6: true {curve.means()[5]:.2f}, fitted {fitted_mean:.2f}, average {average:.2f}")


def compare_policies(model: LitterModel, farm: str) -> None:
    prices, means = Prices(), np.array(model.farm(farm).means)
    lives = draw_lives(200_000, model.variation_on(farm), np.random.default_rng(2))
    print(f"\nMargin per place and cycle, farm {farm}'s model, default prices: computed, simulated")
    for memory in (None, 3, 2, 1):
        policy = solve(model, farm, prices, memory)
        margin = simulate_margin(lives, means, prices, decisions(policy, lives))
        state = f"last {memory} litters" if memory else "filtered effect"
        print(f"{state:22} {policy.margin:7.2f} {margin:7.2f}")
    every = np.ones((len(lives.effects), 1), bool)
    margin, last = max(
        (simulate_margin(lives, means, prices, every & (PARITIES[:-1] < last)), last)
        for last in PARITIES[:12]
    )
    print(f"best fixed parity, {last:<3} {solve(model, farm, prices, 0).margin:7.2f} {margin:7.2f}")


def main(data: Path) -> None:
    records = read_farrowings(data / "litters" / "litters.csv", ReadOptions(zone=ZoneInfo("UTC")))
    farms = sorted({record.farm for record in records})
    herds = {f"farm {farm}": [r for r in records if r.farm == farm] for farm in farms}
    for name, herd in ({"all farms": records} | herds).items():
        score(f"{name}, each sow's last hidden", *hide_last(herd))
        score(f"{name}, later half hidden", *hide_later(herd, 0.5))
    model = fit(collect(records)[0])
    total = model.variation.total_variance
    print(
        f"{model.variation}: the sow is {model.variation.sow_variance / total:.0%} of the variance"
    )
    recover()
    compare_policies(model, farms[-1])
