"""The multi-process filter over onset times: one model for each hour in which she may farrow.

Each model says that her restlessness is her usual, lifted by nest building before that onset and
lowered after it. The start, end and height of the nest building are uncertain, so each model is a
mixture over a grid of them. The due date is the prior over the models.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from byre.records import Floats
from byre.sow.herd_model import HerdModel
from byre.sow.hours import Hours
from byre.sow.usual import Usual
from byre.times import HOUR_MS, MINUTE_MS

# A model differs from her usual from this long before its onset, and is dropped this long after.
BEFORE_H, AFTER_H = 48, 12
HORIZON_H = 14 * 24
DUE_SD_H = 38  # gestation has an SD of 1.3 days, and a date has no time of day
# Beside the peak of the due date's bell. They keep a sow with a wrong date under watch. Once the
# bell has passed any floor does that, and a high one would only compete with the coming day.
ANY_DAY_BEFORE, ANY_DAY_AFTER = 0.15, 0.01

# The grid, in hours before the onset and in shares of the way from her usual to always restless.
# HerdModel holds the weights. The grid and the next four values were chosen on the real sows.
STARTS_H, ENDS_H, HEIGHTS = (7, 11, 15, 22), (-1, 2, 7), (0.5, 0.72)
UNREST, UNREST_H = 0.25, 16  # a weaker rise that leads up to the start, and how fast it grows
CALM = 0.7  # the share of her usual restlessness that goes once she is farrowing
# Hours are not independent: this is nearly twice the variance of one hour's error.
ERROR_VARIANCE = 0.07
# An error in her usual lasts for many hours, so its variance counts this many times.
DOUBT_WEIGHT = 4
# The wide error variance makes the posterior a little too wide as well: this much of it holds about
# 80% of the onsets, in real and in simulated sows.
WINDOW_PERCENT = 77

GRID = [
    (start, end, height)
    for start, end, height in product(*(range(len(axis)) for axis in (STARTS_H, ENDS_H, HEIGHTS)))
    if STARTS_H[start] > ENDS_H[end]
]


def _shape_terms() -> Floats:
    """Shape (hours, 5, grid): what turns a row of `evidence` into a log-likelihood ratio."""
    start, end, height = (
        np.array(axis)[picks]
        for axis, picks in zip((STARTS_H, ENDS_H, HEIGHTS), np.transpose(GRID), strict=True)
    )
    hour = np.arange(-BEFORE_H, AFTER_H)[:, None] + 0.5
    begun = 1 / (1 + np.exp(-(hour + start) / (start / 8)))
    unrest = UNREST * np.exp(np.minimum(hour + start, 0) / UNREST_H)
    nest = height * (begun + (1 - begun) * unrest) / (1 + np.exp((hour + end) / 0.8))
    calm = CALM / (1 + np.exp(-(hour + np.minimum(end, 0)) / 0.8))
    return np.stack([nest, -(nest**2) / 2, -calm, -(calm**2) / 2, nest * calm], axis=1)


SHAPE_TERMS = _shape_terms()


def evidence(hours: Hours, usual: Usual) -> Floats:
    """Shape (hours, 5): the parts of a normal log-likelihood ratio that no model changes.

    A model expects usual + nest * (1 - usual) - calm * usual. A missing hour is all zeros.
    Nor does a stirred one say much, even if she sleeps through it.
    """
    normal, room = usual.restless, 1 - usual.restless
    error = np.nan_to_num(hours.restless - normal)
    seen = hours.coverage * ~hours.settling * (1 - usual.stir)
    # Part of an hour is noisier than all of it, but the doubt about her usual stays the same.
    weight = seen / (ERROR_VARIANCE * (1 + hours.coverage * DOUBT_WEIGHT * usual.doubt))
    parts = [error * room, room * room, error * normal, normal * normal, normal * room]
    return np.asarray(np.transpose(weight * np.array(parts)))


def grid_weights(model: HerdModel) -> Floats:
    weights = np.array(
        [
            model.nest_starts[start] * model.nest_ends[end] * model.nest_heights[height]
            for start, end, height in GRID
        ]
    )
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class Onsets:
    """The posterior over the models at the end of each hour from `first`, not yet normalised."""

    first: int
    near: Floats  # (hours, AFTER_H + BEFORE_H): onsets from AFTER_H - 1 hours ago on
    prior: Floats  # by the hour of the onset, from the first hour's first model on

    def chance_within(self, hours_ahead: int) -> Floats:
        """The chance that she has begun by that long after the end of each hour."""
        count, models = self.near.shape
        far = np.convolve(self.prior[models:], np.ones(HORIZON_H), "valid")[:count]
        within = self.near[:, : AFTER_H + hours_ahead].sum(axis=1)
        return np.asarray(within / (self.near.sum(axis=1) + far))

    def window_ms(self, index: int) -> tuple[int, int, int]:
        """The median, and the ends of the shortest 80% window.

        Equal tails would stretch it over days, to take in the chance that the signs are false.
        An onset that may have passed counts as in the coming hour.
        """
        near = self.near[index]
        far = self.prior[index + len(near) :][:HORIZON_H]
        by_then = np.append(0, np.append(near, far).cumsum()[AFTER_H:])
        points_h = np.interp(np.linspace(0, by_then[-1], 101), by_then, range(len(by_then)))
        low = int((points_h[WINDOW_PERCENT:] - points_h[:-WINDOW_PERCENT]).round(6).argmin())
        now_ms = (self.first + index + 1) * HOUR_MS
        expected, earliest, latest = (
            now_ms + round(60 * ahead_h) * MINUTE_MS
            for ahead_h in points_h[[50, low, low + WINDOW_PERCENT]]
        )
        return expected, earliest, latest


def filter_onsets(evidence: Floats, first: int, due_ms: int | None, model: HerdModel) -> Onsets:
    """Run every model over the rows of `evidence`, of which the first is for hour `first`."""
    count, weights = len(evidence), grid_weights(model)
    ratios = np.empty((len(SHAPE_TERMS), count))
    # A model's row stays the same as time moves on, and its place in the shapes advances.
    log_ratio = np.zeros((count + len(SHAPE_TERMS), len(GRID)))
    for age, terms in enumerate(SHAPE_TERMS):
        models = log_ratio[len(SHAPE_TERMS) - age :][:count]
        models += evidence @ terms
        ratios[age] = np.exp(models) @ weights

    onset_h = first + 1 - AFTER_H + np.arange(count + len(SHAPE_TERMS) + HORIZON_H) + 0.5
    prior = np.ones(len(onset_h))
    if due_ms is not None:
        late_h = onset_h - due_ms / HOUR_MS
        floor = np.where(late_h < 0, ANY_DAY_BEFORE, ANY_DAY_AFTER)
        prior = np.maximum(np.exp(-0.5 * (late_h / DUE_SD_H) ** 2), floor)
    near_prior = np.lib.stride_tricks.sliding_window_view(prior, len(SHAPE_TERMS))[:count]
    return Onsets(first, ratios[::-1].T * near_prior, prior)
