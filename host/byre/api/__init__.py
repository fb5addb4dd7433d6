"""byre from Python: the work of the researcher's commands, on polars data frames.

Each function takes a frame or the path of a file, and raises `byre.errors.ByreError` on bad input.
What was read, and how, is logged to the logger `byre`.
"""

from byre.activity.model import ActivityModel
from byre.api.classifying import bouts, budget, classify
from byre.api.labelling import label
from byre.api.reading import read
from byre.api.replaying import replay
from byre.api.training import Report, load_model, save_model, score, train

__all__ = [
    "ActivityModel",
    "Report",
    "bouts",
    "budget",
    "classify",
    "label",
    "load_model",
    "read",
    "replay",
    "save_model",
    "score",
    "train",
]
