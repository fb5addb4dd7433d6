"""What is usual for a herd. The defaults hold until the farm's own records refit them."""

import msgspec


class HerdModel(msgspec.Struct, frozen=True):
    version: int = 1
    # From 6,500 litters in github.com/mcrowls/jsr_pigs.
    gestation_days: float = 114.6
    litters: int = 0  # the farm's own litters that the gestation length rests on
    sows: int = 0  # the farm's own farrowings that the rhythm rests on
