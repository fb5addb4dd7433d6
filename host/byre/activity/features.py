"""Numbers that describe a window of samples. Models name them by place, so new ones go last."""

import numpy as np

from byre.records import Floats

FLOOR_MG = 2.0  # keeps the logarithm of a still sensor finite
LAGS = 6  # up to 1.5 s, which takes in a stride or a bite
BANDS = 5
# Measured along and across gravity, so that they stay the same however a collar sits.
TURNED = slice(0, 62)
# Gravity's direction and the axes' own values. They tell postures apart, but also let a classifier
# learn each collar's tilt, so training uses them only where they help on left-out animals.
OWN = slice(62, 97)
FEATURES = OWN.stop
DIRECTION = slice(62, 65)


def describe(mg: Floats, wanted: slice = slice(0, FEATURES)) -> Floats:
    """From (windows, samples, 3), each with half its samples or more, to (windows, wanted.stop).

    Features that are not wanted may be left as 0.
    """
    features = np.zeros((len(mg), FEATURES))
    gravity = np.nanmean(np.ascontiguousarray(mg.transpose(0, 2, 1), float), axis=-1)
    up = gravity / np.linalg.norm(gravity, axis=1, keepdims=True).clip(FLOOR_MG)
    features[:, DIRECTION] = up
    if wanted.start < TURNED.stop:
        features[:, TURNED] = _motion(mg, gravity, up)
    if wanted.stop > DIRECTION.stop:
        features[:, DIRECTION.stop :] = _own_values(mg)
    return features[:, : wanted.stop]


def _own_values(mg: Floats) -> Floats:
    """Where each axis and the vector's length lie, in g, and how much they move."""
    axes = np.ascontiguousarray(mg.transpose(0, 2, 1), float)
    series = np.concatenate([axes, np.linalg.norm(axes, axis=1, keepdims=True)], axis=1)
    mean = np.nanmean(series, axis=-1)
    steps = np.abs(np.diff(series))
    step = np.nansum(steps, axis=-1) / (~np.isnan(steps)).sum(axis=-1).clip(1)
    # NaN sorts last.
    last = (~np.isnan(series[:, :1])).sum(axis=-1, keepdims=True) - 1
    ranks = np.rint(np.linspace(0, 1, 5) * last).astype(int)
    quartiles = np.take_along_axis(np.sort(series), ranks, axis=-1).reshape(len(mg), 20)
    sizes = np.hstack([np.nanstd(series, axis=-1), step]) + FLOOR_MG
    return np.hstack([mean / 1000, quartiles / 1000, np.log(sizes)])


def _motion(mg: Floats, gravity: Floats, up: Floats) -> Floats:
    axes = np.ascontiguousarray(mg.transpose(0, 2, 1), float)
    present = ~np.isnan(axes[:, :1])
    pairs = present[..., 1:] & present[..., :-1]

    def mean(values: Floats, counted: np.ndarray = present) -> Floats:
        return np.asarray(values.sum(axis=-1) / counted.sum(axis=-1).clip(1))

    def steps(series: Floats) -> Floats:
        return np.asarray(np.abs(np.diff(series)) * pairs)

    motion = np.nan_to_num(axes - gravity[..., None])
    turned = _along_and_across(motion, up)

    sd = np.sqrt(mean(turned**2)) + FLOOR_MG
    turned_steps = steps(turned)
    step = mean(turned_steps, pairs) + FLOOR_MG
    unit = turned / sd[..., None]
    square = unit * unit
    sizes = [
        sd,
        step,
        _step_quantiles(turned_steps.sum(axis=1), pairs[:, 0]) + FLOOR_MG,
        sd[:, [0, 2]] / sd[:, [1]],
        step / sd,
        step[:, [0]] / step[:, 1:],
        mean(square * square) + 0.1,
        np.sqrt(mean(motion**2)) + FLOOR_MG,
        mean(steps(motion), pairs) + FLOOR_MG,
    ]
    shapes = [mean(unit[..., lag:] * unit[..., :-lag]) for lag in range(1, LAGS + 1)]
    shapes.append(np.abs(mean(unit[:, :1] * unit[:, 1:2])))
    described = [np.log(np.hstack(sizes)), *shapes, _band_shares(turned), np.abs(up)]
    return np.hstack(described)


def _along_and_across(motion: Floats, up: Floats) -> Floats:
    """The motion along gravity, then in the main and the lesser direction across it."""
    along = up[:, None] @ motion
    across = motion - up[..., None] * along
    _, directions = np.linalg.eigh(across @ across.transpose(0, 2, 1))
    return np.concatenate([along, directions.transpose(0, 2, 1)[:, :0:-1] @ across], axis=1)


def _step_quantiles(steps: Floats, pairs: np.ndarray) -> Floats:
    # Missing pairs are zeros, and so sort first.
    counted = pairs.sum(axis=1, keepdims=True).clip(1)
    ranks = steps.shape[1] - counted + (np.array([0.1, 0.5, 0.9]) * counted).astype(int)
    return np.take_along_axis(np.sort(steps), ranks, axis=1)


def _band_shares(turned: Floats) -> Floats:
    length = turned.shape[-1]
    power = np.abs(np.fft.rfft(turned * np.hanning(length))[..., 1:]) ** 2
    bands = np.stack([band.sum(axis=-1) for band in np.array_split(power, BANDS, axis=-1)], -1)
    bands += FLOOR_MG * length
    return np.asarray(bands / bands.sum(axis=-1, keepdims=True)).reshape(len(turned), 3 * BANDS)
