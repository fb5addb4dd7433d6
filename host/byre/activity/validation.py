"""The integer-against-float check on recordings, with a trained model's bank or a made-up one."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from byre.activity.model import ActivityModel
from byre.activity.windows import cut_windows
from byre.records import Floats, Samples
from byre.statespace.bank import Bank, fit_bank
from byre.statespace.integer_check import IntegerCheck, check_integers

OWN_WINDOW_MS = 10_000
OWN_MODELS = 5
LEAST_APART = 1.5  # in variance, from each of those models to the next
WINDOWS_AT_ONCE = 5000
FITTED_WINDOWS = 60  # for each model: the lecture's ten minutes


def validate_recordings(recordings: Sequence[Samples], model: ActivityModel | None) -> IntegerCheck:
    window_ms = model.window_ms if model else OWN_WINDOW_MS
    windows = np.concatenate(
        [part.mg for one in recordings for part in cut_windows(one, window_ms)]
    )
    bank = model.bank if model else _own_bank(windows)
    # Whole windows are checked apart from the rest, since they share their gains.
    whole = ~np.isnan(windows[..., 0]).any(axis=1)
    checks = (
        check_integers(bank, windows[rows[first : first + WINDOWS_AT_ONCE]])
        for rows in (np.flatnonzero(whole), np.flatnonzero(~whole))
        for first in range(0, len(rows), WINDOWS_AT_ONCE)
    )
    return reduce(IntegerCheck.join, checks)


def _own_bank(windows: Floats) -> Bank:
    """Models of the recording's windows, in fifths by how much they move."""
    usable = windows[(~np.isnan(windows[..., 0])).sum(axis=1) > OWN_MODELS]
    if not len(usable):
        return fit_bank({"still": [np.zeros(windows.shape[1:])]})
    order = np.nanvar(usable, axis=1).sum(axis=1).argsort()
    shares = np.array_split(order, min(OWN_MODELS, len(order)))
    examples = [list(usable[share[:: -(-len(share) // FITTED_WINDOWS)]]) for share in shares]
    fitted = fit_bank({str(rank): series for rank, series in enumerate(examples)})
    # A recording of one activity would give five copies of one model, and only ties to compare.
    V, W = fitted.arrays()
    size = np.linalg.slogdet(V + W)[1] / 3 - np.log(LEAST_APART) * np.arange(len(V))
    stretch = np.exp(np.maximum.accumulate(size) - size)[:, None, None]
    return Bank(fitted.labels, (V * stretch).tolist(), (W * stretch).tolist())
