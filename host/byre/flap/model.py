"""What one flap has taught: a shift in the decoder's odds that a pattern holds a passage."""

import math
from dataclasses import dataclass, replace

import numpy as np

from byre.flap.clusters import squared_distances
from byre.flap.decoder import SURE_FROM, Decoded, Reading, confidence_of
from byre.flap.runs import Runs, contacts_of
from byre.flap.talk import anatomy
from byre.records import Floats
from byre_shared.observer import READING_MS

FORMAT = 1
# Our choice: odds beyond 50 to 1 say more about the decoder's assumptions than about a flap.
MOST_LOG_ODDS = 4.0
# How far, in standard deviations of the features, a lesson reaches from its centre.
REACH = 1.2
# Column 0 of the features is the decoder's log odds; these are the talk's three.
TALK_FEATURES = slice(1, 4)


@dataclass(frozen=True)
class FlapModel:
    """Logistic regression on the nearness to some typical patterns. Far from them it is silent."""

    scale: list[float]
    centres: list[list[float]]
    weights: list[float]
    format: int

    def nearness(self, features: Floats) -> Floats:
        distances = squared_distances(features / self.scale, np.array(self.centres))
        return np.asarray(np.exp(-distances / (2 * REACH**2)))

    def log_odds(self, features: Floats) -> Floats:
        return np.asarray(features[:, 0] + self.nearness(features) @ self.weights)


def features_of(runs: Runs, decoded: Decoded) -> list[float] | None:
    """None for a pattern with no gap that could be an opening. Lengths are logarithms."""
    opening = decoded.likeliest
    if opening is None:
        return None
    contacts = contacts_of(runs)
    push = next(contact for contact in contacts if contact.end_ms == opening.start_ms)
    fall = next(contact for contact in contacts if contact.start_ms == opening.end_ms)
    lengths_ms = [
        *anatomy(runs).lengths_ms,
        push.end_ms - push.start_ms,
        opening.end_ms - opening.start_ms,
        fall.end_ms - fall.start_ms,
    ]
    odds = max(decoded.opened, 1e-9) / max(1 - decoded.opened, 1e-9)
    log_odds = max(-MOST_LOG_ODDS, min(MOST_LOG_ODDS, math.log(odds)))
    logs = [math.log(max(length_ms, READING_MS)) for length_ms in lengths_ms]
    return [round(value, 3) for value in (log_odds, *logs, math.log(len(contacts)))]


def chance_of(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def adapt(runs: Runs, decoded: Decoded, model: FlapModel | None) -> tuple[Reading, ...]:
    """The decoder's readings, unless the model is sure that they are wrong."""
    features = features_of(runs, decoded) if model else None
    if model is None or features is None or decoded.likeliest is None:
        return decoded.readings
    chance = float(chance_of(model.log_odds(np.array([features])))[0])
    verdicts = {reading.verdict for reading in decoded.readings}
    if chance >= SURE_FROM and not verdicts & {"in", "out"}:
        return (replace(decoded.likeliest, confidence=confidence_of(chance), cause="learned"),)
    if 1 - chance >= SURE_FROM and verdicts & {"in", "out", "unsure"}:
        first, last = decoded.readings[0], decoded.readings[-1]
        confidence = confidence_of(1 - chance)
        return (Reading("peek", confidence, first.side, "learned", first.start_ms, last.end_ms),)
    return decoded.readings
