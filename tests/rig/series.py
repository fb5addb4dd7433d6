"""Simulated tables of co-evolving series, and ways to hide parts of them."""

import numpy as np


def dynamics(rng, pairs):
    """Damped rotations, with periods of 8 to 80 ticks."""
    G = np.zeros((2 * pairs, 2 * pairs))
    for at, angle in enumerate(2 * np.pi / np.exp(rng.uniform(np.log(8), np.log(80), pairs))):
        turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        G[2 * at : 2 * at + 2, 2 * at : 2 * at + 2] = 0.99 * np.array(turn)
    return G


def switching(lengths, channels, seed, pairs=2, noise=0.1):
    """The dynamics change after each of `lengths`. The state carries on, at the same variance."""
    rng = np.random.default_rng(seed)
    state, states = rng.normal(size=2 * pairs), []
    for length in lengths:
        G = dynamics(rng, pairs)
        for push in rng.normal(0, np.sqrt(1 - 0.99**2), (length, 2 * pairs)):
            states.append(state := G @ state + push)
    mixing = rng.normal(size=(2 * pairs, channels)) / np.sqrt(2 * pairs)
    return np.array(states) @ mixing + rng.normal(0, noise, (len(states), channels))


def waves(ticks, channels, seed, pairs=2, noise=0.1):
    return switching([ticks], channels, seed, pairs, noise)


def hide(shape, length, seed, width=1, share=0.1):
    """Gaps of about `length` ticks in `width` channels at a time; True = hidden."""
    rng, hidden = np.random.default_rng(seed), np.zeros(shape, bool)
    while hidden.sum() < share * hidden.size:
        for _ in range(max(int(share * hidden.size / (length * width) / 20), 1)):
            start, first = rng.integers(shape[0] - length), width * rng.integers(shape[1] // width)
            hidden[start : start + max(rng.poisson(length), 1), first : first + width] = True
    return hidden


def matched(found, true, within):
    """How many true cuts have a found one that near."""
    return sum(bool(len(found)) and np.abs(found - cut).min() <= within for cut in true)
