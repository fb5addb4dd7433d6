"""The two-minute summary that alarms rest on, in integers, for node and host alike.

The arithmetic has no branch, so the host runs the same lines on numpy arrays, one window a lane.
For samples within 16 g nothing reaches 2^30, so a node allocates nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SAMPLE_MS = 250
WINDOW_MS = 120_000
WINDOW_SAMPLES = WINDOW_MS // SAMPLE_MS

# Our choice: above what sensor noise and breathing give, below a standing animal's sway.
MOVING_MG = 120


class Summary:
    """Accumulates one window. Values are integers, or on the host arrays of them."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.count: Any = 0
        self.moving: Any = 0  # samples that changed by more than MOVING_MG
        self._change: Any = 0
        self._length: Any = 0
        self._sum_x: Any = 0
        self._sum_y: Any = 0
        self._sum_z: Any = 0
        self._x: Any = 0
        self._y: Any = 0
        self._z: Any = 0

    def add(self, x_mg: "Any", y_mg: "Any", z_mg: "Any", present: "Any" = 1) -> None:
        """Add a sample. `present` is 0 in the lanes whose window has run out of samples."""
        change = abs(x_mg - self._x) + abs(y_mg - self._y) + abs(z_mg - self._z)
        change *= present * (self.count > 0)
        self._change += change
        self.moving += change > MOVING_MG
        self._length += present * _length_mg(x_mg, y_mg, z_mg)
        self._sum_x += present * x_mg
        self._sum_y += present * y_mg
        self._sum_z += present * z_mg
        self.count += present
        self._x = x_mg
        self._y = y_mg
        self._z = z_mg

    def fields(self) -> "tuple[Any, ...]":
        """Return count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg; needs one sample.

        Movement is the mean change between samples, summed over the axes. The axes' means are
        the posture. The mean length of the vector is in tenths of a milli-g.
        """
        count = self.count
        steps = count - (count > 1)
        return (
            count,
            self.moving,
            self._change // steps,
            self._sum_x // count,
            self._sum_y // count,
            self._sum_z // count,
            self._length * 10 // count,
        )


def _length_mg(x: "Any", y: "Any", z: "Any") -> "Any":
    """Newton's square root. The start is within a factor of 1.3, so three steps are enough."""
    square = x * x + y * y + z * z
    root = (abs(x) + abs(y) + abs(z)) * 3 // 4 + 1
    for _ in range(3):
        root = (root + square // root + 1) >> 1
    return root
