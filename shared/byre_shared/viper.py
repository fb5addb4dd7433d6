"""Marks the few functions that `byre flash` compiles to machine code, with MicroPython's viper.

As written they are plain Python, and that is how the host and an unknown board run them. To mean
the same in viper, where an integer is 32 bits on a board and 64 on a PC, such a function:

- keeps every value below 2^30, and stores none that is negative through a pointer;
- passes what it takes from an object or another function through `word`;
- does no arithmetic on comparisons, but takes `value >> 31`, which is -1 if negative and else 0;
- has its signature on one line, without defaults, and quotes every annotation but `Word`.
"""

import sys
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")
    Word = Any  # an integer, or on the host an array of them
else:
    Word = int


def viper(same: "T") -> "T":
    return same


const = word = ptr8 = ptr32 = viper


def words(count: int) -> "Any":
    """Zeros for `ptr32`. The host gets a list, which can hold arrays."""
    zeros = [0] * count
    return array("i", zeros) if sys.implementation.name == "micropython" else zeros
