"""A tag's instructions a sample beside the release's, and the battery life that follows."""

import json

from benchmarks._instructions import RELEASE, count
from evaluation.battery import CAPACITY_MAH, CURRENTS, days, served_duty, wake_ms


def main(as_json: bool = False) -> None:
    ours, released = count(), count(released=True)
    life = days(served_duty("esp32c3", wake_ms(ours, released)), CURRENTS["esp32c3"])
    print(f"instructions a sample: {ours:,}; commit {RELEASE}: {released:,}")
    print(f"  {released / ours:.1f} times fewer, for a wake of {wake_ms(ours, released):.2f} ms")
    print(f"an ESP32-C3 on {CAPACITY_MAH} mAh, over a stay (modelled): {life:.1f} days")
    if as_json:
        figures = {
            "instructions_per_sample": ours,
            "released_instructions_per_sample": released,
            "days_on_500_mah": round(life, 2),
        }
        print(json.dumps(figures))
