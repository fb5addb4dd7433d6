"""A trained activity model, and its file: versioned JSON that holds only numbers and labels."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from byre.errors import ByreError
from byre.records import Floats
from byre_shared.summary import SAMPLE_MS

FORMAT = "byre activity model"
VERSION = 1
MAX_MODEL_BYTES = 100_000_000
SHORTEST_WINDOW_S, LONGEST_WINDOW_S = 2, 3600

Method = Literal["combined", "mpkf"]
Matrix = list[list[float]]


class Bank(msgspec.Struct, frozen=True):
    """One local-level model for each label. V and W are 3 x 3, in milli-g squared."""

    V: list[Matrix]
    W: list[Matrix]

    def arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.V), np.array(self.W)


class IntegerCheck(msgspec.Struct, frozen=True):
    """How the bank in integers compared with the float one on the training windows."""

    passed: bool
    max_state_error_mg: float
    class_agreement: float
    max_abs_integer: int


class ActivityModel(msgspec.Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    byre_version: str
    method: Method
    seed: int
    window_ms: Annotated[
        int,
        msgspec.Meta(
            ge=SHORTEST_WINDOW_S * 1000, le=LONGEST_WINDOW_S * 1000, multiple_of=SAMPLE_MS
        ),
    ]
    labels: list[str]
    bank: Bank
    integer_check: IntegerCheck | None = None


class _Header(msgspec.Struct):
    format: Literal["byre activity model"]
    version: int


def save_model(path: Path, model: ActivityModel) -> None:
    path.write_bytes(msgspec.json.encode(model))


def load_model(path: Path) -> ActivityModel:
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ByreError(f"{path}: too large for a model; the limit is {MAX_MODEL_BYTES:,} bytes")
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Header).version > VERSION:
            raise ByreError(f"{path}: written by a newer byre; upgrade to use it")
        return msgspec.json.decode(content, type=ActivityModel)
    except ValueError as error:
        raise ByreError(f"{path}: not a model from `byre train`: {error}") from None
