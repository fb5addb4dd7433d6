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
        0.039, 0.081, 0.137, 0.194, 0.309, 0.483, 0.681, 0.602, 0.437, 0.370, 0.297, 0.241,
        0.276, 0.275, 0.189, 0.232, 0.215, 0.169, 0.152, 0.070, 0.055, 0.041, 0.054, 0.065,
    )  # fmt: skip
    # Weights on the grid in byre.sow.onset.
    nest_starts: tuple[float, ...] = (0.075, 0.408, 0.412, 0.104)
    nest_ends: tuple[float, ...] = (0.346, 0.472, 0.182)
    nest_heights: tuple[float, ...] = (0.291, 0.709)
    litters: int = 0  # the farm's own, behind the gestation length
    farrowings: int = 0  # the farm's own with activity data, behind the rest


UNFITTED = HerdModel(
    rhythm=(0.2,) * 24, nest_starts=(1 / 4,) * 4, nest_ends=(1 / 3,) * 3, nest_heights=(1 / 2,) * 2
)
