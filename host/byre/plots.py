"""One look for every plot that a command writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from byre.errors import ByreError

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "date.converter": "concise",
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with a dollar sign stays text
}


@contextmanager
def plot_to(path: Path, width: float = 10, height: float = 6) -> Iterator[Figure]:
    """Yield a figure, sized in inches, and save it in the format of the path's ending."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), dpi=110, layout="constrained")
        if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
            raise ByreError(f"{path}: a plot's name must end in .png, .svg or .pdf")
        yield figure
        figure.savefig(path)
