"""The dynamic linear model, and the blocks that it is composed from.

y[t] = F state[t] + noise(V)        state[t] = G state[t-1] + noise(W)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.arrays import as_floats

# Our choice, in units of the noise variance: the square root of float64's precision balances
# what the vague start adds to a result against what rounding takes from it.
VAGUE = 1e8
# A variance above this, in the same units, still belongs to the vague start.
UNINFORMED = 1e5


@dataclass(frozen=True)
class Belief:
    """What is known of the state: `mean` is (..., states), `cov` is (..., states, states)."""

    mean: Floats
    cov: Floats

    @property
    def stack(self) -> tuple[int, ...]:
        return np.shape(self.mean)[:-1]


class Dlm:
    """`F` is (channels, states), or (ticks, channels, states) where it changes with time.

    `V` is (channels, channels), or (channels,) for independent noise, which is far quicker with
    many channels. `discount` is (states, states): G C G' is divided by it, cell by cell.
    """

    def __init__(
        self, F: ArrayLike, G: ArrayLike, V: ArrayLike, W: ArrayLike, discount: ArrayLike = 1.0
    ) -> None:
        self.F: Floats = np.atleast_2d(np.asarray(F, float))
        self.G: Floats = np.atleast_2d(np.asarray(G, float))
        self.V: Floats = np.atleast_1d(np.asarray(V, float))
        self.W: Floats = np.atleast_2d(np.asarray(W, float))
        self.discount: Floats = np.asarray(discount, float)
        self.channels, self.states = self.F.shape[-2:]
        self._check()
        self.noise: Floats = self.V if self.V.ndim == 1 else np.diag(self.V)
        reach = np.square(self.F).reshape(-1, self.channels, self.states).max(axis=0)
        self.scale = float((self.noise + reach @ np.diag(self.W)).max())
        largest = reach.max(axis=0)
        self.state_scale: Floats = self.scale / np.where(largest > 0, largest, 1)
        self._inflation = np.zeros(self.G.shape) + 1 / self.discount - 1

    def _check(self) -> None:
        square = (self.states, self.states)
        if self.F.ndim > 3 or self.G.shape != square or self.W.shape != square:
            raise ByreError(
                f"F {self.F.shape}, G {self.G.shape} and W {self.W.shape} do not fit together: "
                "F is (channels, states), and G and W are (states, states)"
            )
        if self.discount.shape not in ((), (1,), (self.states,), square):
            raise ByreError(f"the discount is {self.discount.shape}; give one number, or {square}")
        if self.V.shape not in ((self.channels,), (self.channels, self.channels)):
            raise ByreError(f"V is {self.V.shape}, but F has {self.channels} channels")
        if not all(np.isfinite(part).all() for part in (self.F, self.G, self.V, self.W)):
            raise ByreError("F, G, V and W must be finite; only observations may be missing")
        check_noise(self.V, self.W)
        if not ((self.discount > 0) & (self.discount <= 1)).all():
            raise ByreError("a discount factor must be above 0 and at most 1")

    @property
    def drift(self) -> tuple[Floats, Floats, Floats]:
        """What a tick adds to the state's covariance, as `add_drift` takes it."""
        return self.W, self._inflation, UNINFORMED * self.state_scale

    def observe(self, state: Floats) -> Floats:
        """The expected observations, (..., ticks, channels), of states (..., ticks, states)."""
        if self.F.ndim == 2:
            rows = state.reshape(-1, self.states)
            return (rows @ self.F.T).reshape(*state.shape[:-1], self.channels)
        expected: Floats = np.einsum("tcs,...ts->...tc", self.F, state)
        return expected

    def vague_start(self, observed: Floats) -> Belief:
        """Knows nothing. It is centred on each series' first values only to limit rounding."""
        first = observed[..., 0, :]
        if np.isnan(first).any():
            at = np.isnan(observed).argmin(axis=-2, keepdims=True)
            first = np.take_along_axis(observed, at, axis=-2)[..., 0, :]
            first[np.isnan(first)] = 0
        return Belief(first @ self._unobserve, np.diag(VAGUE * self.state_scale))

    @cached_property
    def _unobserve(self) -> Floats:
        design, spread = self.F if self.F.ndim == 2 else self.F[0], np.sqrt(self.state_scale)
        return np.asarray(np.linalg.pinv(design @ self.G * spread).T * spread)


def check_noise(V: Floats, W: Floats) -> None:
    """Refuse what are not covariance matrices, or stacks of them. V may be a diagonal."""
    if (V if V.ndim == 1 else np.linalg.eigvalsh(V)).min() <= 0:
        raise ByreError("V must be positive definite")
    if np.linalg.eigvalsh(W).min() < -1e-9 * np.abs(W).max():
        raise ByreError("W must be positive semi-definite")


def symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.mT) * 0.5


@dataclass(frozen=True)
class Block:
    """Some states of a one-channel model. `design` is (states,) or (ticks, states)."""

    design: Floats
    G: Floats
    W: Floats
    discount: float


def level(variance: float = 0.0, discount: float = 1.0) -> Block:
    """A level that wanders, by `variance` a tick or by losing 1 - `discount` of what is known."""
    return Block(np.ones(1), np.eye(1), np.array([[variance]]), discount)


def trend(level_variance: float = 0.0, slope_variance: float = 0.0, discount: float = 1.0) -> Block:
    """A level and its slope a tick."""
    G = np.array([[1.0, 1.0], [0.0, 1.0]])
    return Block(np.array([1.0, 0.0]), G, np.diag([level_variance, slope_variance]), discount)


def seasonal(
    period: float, harmonics: int | None = None, variance: float = 0.0, discount: float = 1.0
) -> Block:
    """A rhythm of `period` ticks, as sine waves. With all harmonics it can take any shape."""
    most = int(period // 2)
    count = most if harmonics is None else harmonics
    if not 1 <= count <= most:
        raise ByreError(f"a period of {period:g} ticks has room for {most} harmonics, not {count}")
    turns = []
    for harmonic in range(1, count + 1):
        angle = 2 * np.pi * harmonic / period
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turns.append(turn[:1, :1] if 2 * harmonic == period else turn)
    design = np.concatenate([np.eye(len(turn))[0] for turn in turns])
    return Block(design, _block_diagonal(turns), variance * np.eye(len(design)), discount)


def regression(inputs: ArrayLike, variance: float = 0.0, discount: float = 1.0) -> Block:
    """The effect of known inputs, (ticks,) or (ticks, inputs)."""
    design = as_floats(inputs)
    design = design.reshape(len(design), -1)
    identity = np.eye(design.shape[1])
    return Block(design, identity, variance * identity, discount)


def compose(*blocks: Block, V: float = 1.0) -> Dlm:
    """The one-channel model whose observation is the sum of the blocks, with noise `V`."""
    ticks = np.broadcast_shapes(*(block.design.shape[:-1] for block in blocks))
    designs = [np.broadcast_to(block.design, (*ticks, len(block.G))) for block in blocks]
    lost = [np.full(block.G.shape, 1 - block.discount) for block in blocks]
    return Dlm(
        F=np.concatenate(designs, axis=-1)[..., None, :],
        G=_block_diagonal([block.G for block in blocks]),
        V=V,
        W=_block_diagonal([block.W for block in blocks]),
        discount=1 - _block_diagonal(lost),
    )


def _block_diagonal(parts: list[Floats]) -> Floats:
    ends = np.cumsum([len(part) for part in parts])
    whole = np.zeros((ends[-1], ends[-1]))
    for part, end in zip(parts, ends, strict=True):
        whole[end - len(part) : end, end - len(part) : end] = part
    return whole
