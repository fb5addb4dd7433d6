"""What is usual for a herd. The defaults hold until the farm's own records refit them."""

import msgspec


class HerdModel(msgspec.Struct, frozen=True):
    """The rhythm and the nest building are `refit` on 68 sows, from UNFITTED.

    Their posture records are from github.com/rhodges11/Farrowing-Behavior-Github. The gestation
    length is that of 6,500 litters in github.com/mcrowls/jsr_pigs.
    """

    gestation_days: float = 114.6
    # Restlessness by the hour on the local clock.
    rhythm: tuple[float, ...] = (
        0.041, 0.083, 0.141, 0.201, 0.313, 0.482, 0.680, 0.600, 0.434, 0.368, 0.293, 0.239,
        0.277, 0.279, 0.191, 0.234, 0.218, 0.171, 0.155, 0.072, 0.056, 0.043, 0.056, 0.067,
    )  # fmt: skip
    # Weights on the grid in byre.sow.onset.
    nest_starts: tuple[float, ...] = (0.075, 0.409, 0.407, 0.109)
    nest_ends: tuple[float, ...] = (0.396, 0.434, 0.17)
    nest_heights: tuple[float, ...] = (0.3, 0.7)
    litters: int = 0  # the farm's own, behind the gestation length
    farrowings: int = 0  # the farm's own with activity data, behind the rest


UNFITTED = HerdModel(
    rhythm=(0.2,) * 24, nest_starts=(1 / 4,) * 4, nest_ends=(1 / 3,) * 3, nest_heights=(1 / 2,) * 2
)
