"""What statsmodels makes of a model, its observations (ticks, channels), a start and weights."""

import numpy as np
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother


def oracle(model, observed, start, weights):
    peer = KalmanSmoother(model.channels, model.states, tolerance=0)
    peer.bind(observed.copy())
    peer["design"] = np.moveaxis(model.F, 0, -1) if model.F.ndim == 3 else model.F
    V = np.diag(model.V) if model.V.ndim == 1 else model.V
    peer["obs_cov"] = V[:, :, None] / np.sqrt(weights.T[:, None] * weights.T[None, :])
    peer["transition"], peer["state_cov"] = model.G, model.W
    peer["selection"] = np.eye(model.states)
    peer.initialize_known(model.G @ start.mean, model.G @ start.cov @ model.G.T + model.W)
    return peer.smooth()
