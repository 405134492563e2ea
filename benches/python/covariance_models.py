"""Simulated models with known Cov(E[x|y]) or Sobol indices, and the efficiency bound of each.

`MODELS` and `FUNCTIONS` were used in tuning. Those that are set aside were only measured.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Draw = Callable[[Generator, int], tuple[Floats, Floats]]
TRUTH_ROWS = 4_000_000


@dataclass(frozen=True)
class Model:
    """`active` draws y and the columns that depend on it; noise fills x up to `width` columns.

    The true directions span the columns of `span`, which has one row for each active column.
    """

    width: int
    active: Draw
    span: Floats
    is_regular: bool = True
    is_gaussian: bool = True

    def draw(self, rng: Generator, n: int) -> tuple[Floats, Floats]:
        x, y = self.active(rng, n)
        return np.column_stack([x, rng.normal(size=(n, self.width - x.shape[1]))]), y

    def truth(self) -> tuple[Floats, Floats]:
        """Σ, and Var(H₁) for each entry."""
        x, y = self.active(np.random.default_rng(1), TRUTH_ROWS)
        signal, noise = signal_and_noise(x, y)
        active = x.shape[1]
        # Entries with no signal are exactly zero, and so are those of the noise columns.
        has_signal = np.flatnonzero(self.span.any(axis=1))
        sigma, bound = np.zeros((2, self.width, self.width))
        for i in has_signal:
            for j in range(active):
                influence = signal[:, i] * (signal[:, j] + noise[:, j]) + noise[:, i] * signal[:, j]
                sigma[i, j] = influence.mean() * (j in has_signal)
                bound[i, j] = bound[j, i] = influence.var()
            bound[i, active:] = bound[active:, i] = sigma[i, i]
        return sigma, bound


def signal_and_noise(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """E[x|y] and the rest, from narrow bins of a very large sample, each row left out in turn."""
    levels = np.sin(np.linspace(0, np.pi / 2, 802)[1:-1]) ** 2
    edges = np.unique(np.quantile(y, levels[4:-4]))
    ordered = np.unique(y)
    tied = ordered if len(ordered) < 100 else edges
    bins = np.searchsorted(tied, y)
    x = x - x.mean(axis=0)
    sums = np.column_stack([np.bincount(bins, column) for column in x.T])
    signal = (sums[bins] - x) / np.maximum(np.bincount(bins) - 1, 1)[bins, None]
    return signal, x - signal


def _forward(columns: int, response: Callable[[Floats, Generator], Floats]) -> Draw:
    def draw(rng: Generator, n: int) -> tuple[Floats, Floats]:
        x = rng.normal(size=(n, columns))
        return x, response(x.T, rng)

    return draw


def _additive(columns: int, signal: Callable[[Floats], Floats], noise: float) -> Draw:
    return _forward(columns, lambda x, rng: signal(x) + rng.normal(0, noise, x.shape[1]))


def _inverse(curve: Callable[[Floats], list[Floats]], noise: Callable[[Floats], object]) -> Draw:
    def draw(rng: Generator, n: int) -> tuple[Floats, Floats]:
        y = rng.random(n)
        return np.column_stack([m + noise(y) * rng.normal(size=n) for m in curve(y)]), y

    return draw


def _uniform(rng: Generator, n: int) -> tuple[Floats, Floats]:
    x = rng.uniform(-(3**0.5), 3**0.5, size=(n, 4))
    return x, x[:, 0] + x[:, 1] / 2 + rng.uniform(0, 2, n)


def _classes(rng: Generator, n: int) -> tuple[Floats, Floats]:
    means = np.array([[1, 0], [-1, 1], [0, -1], [1, 1], [-1, -1]])
    y = rng.choice(5, size=n, p=[0.3, 0.3, 0.2, 0.1, 0.1])
    return rng.normal(means[y]), y.astype(float)


def _student(rng: Generator, n: int) -> tuple[Floats, Floats]:
    x = rng.normal(size=(n, 5)) * np.sqrt(3 / rng.chisquare(5, size=(n, 1)))
    return x, x[:, 0] + x[:, 1] + rng.normal(0, 0.5, n)


_ONE, _SUM, _PLANE = np.ones((1, 1)), np.ones((2, 1)), np.eye(2)
_IRREGULAR = {"is_regular": False, "is_gaussian": False}

MODELS = {
    "linear": Model(5, _additive(4, lambda x: x.sum(axis=0), 1), np.ones((4, 1))),
    "uniform": Model(4, _uniform, np.array([[1], [0.5], [0], [0]]), is_gaussian=False),
    "cubic": Model(10, _additive(2, lambda x: (x[0] + x[1]) ** 3 / 8**0.5, 1), _SUM),
    "Li's quadratic": Model(10, _additive(2, lambda x: x[0] * (x[0] + x[1] + 1), 0.5), _PLANE),
    "Li's rational": Model(
        10, _additive(2, lambda x: x[0] / (0.5 + (x[1] + 1.5) ** 2), 0.5), _PLANE
    ),
    "Cauchy noise": Model(
        10, _forward(2, lambda x, rng: x[0] + x[1] + rng.standard_cauchy(x.shape[1])), _SUM
    ),
    "Poisson": Model(
        5, _forward(2, lambda x, rng: 1.0 * rng.poisson(np.exp(0.7 * (x[0] + x[1])))), _SUM
    ),
    "half tied": Model(5, _forward(2, lambda x, rng: rng.normal(x[0] + x[1], 0.5).clip(0)), _SUM),
    "5 classes": Model(5, _classes, _PLANE, is_gaussian=False),
    "t₅ predictors": Model(5, _student, np.array([[1.0], [1], [0], [0], [0]]), is_gaussian=False),
    "index and scale": Model(
        6, _forward(2, lambda x, rng: 2 * x[0] + rng.normal(0, np.exp(1.2 * x[1]))), _PLANE
    ),
    "rounded sigmoid": Model(
        8,
        _forward(3, lambda x, rng: rng.normal(3 * np.tanh(x[0] - x[1] + x[2]), 1).round(1)),
        np.array([[1.0], [-1], [1]]),
    ),
    "noisy arc": Model(
        4,
        _inverse(lambda y: [np.cos(4 * y), np.sin(4 * y)], lambda y: 0.3 + y),
        _PLANE,
        is_gaussian=False,
    ),
    "jumps": Model(
        5, _inverse(lambda y: [1.5 * (abs(y - 0.59) < 0.22)], lambda y: 0.7), _ONE, **_IRREGULAR
    ),
    "oscillating": Model(
        5, _inverse(lambda y: [np.sin(10 * np.pi * y)], lambda y: 0.7), _ONE, **_IRREGULAR
    ),
    "weak signal": Model(5, _additive(1, lambda x: 0.2 * x[0], 1), _ONE, is_regular=False),
    "no signal": Model(5, _additive(1, lambda x: 0 * x[0], 1), np.ones((1, 0)), is_regular=False),
}

SET_ASIDE_MODELS = {
    "log-normal": Model(6, _forward(2, lambda x, rng: rng.lognormal((x[0] + x[1]) / 2, 0.6)), _SUM),
    "logistic": Model(8, _forward(2, lambda x, rng: 1.0 * (rng.logistic(x[0] + x[1]) > 0.5)), _SUM),
    "censored times": Model(
        5, _forward(2, lambda x, rng: rng.exponential(np.exp(x[0] + x[1])).clip(max=3)), _SUM
    ),
    "ratings": Model(
        7, _forward(2, lambda x, rng: rng.normal(x[0] + x[1]).round().clip(-2, 2)), _SUM
    ),
    "dose and slope": Model(10, _additive(2, lambda x: np.exp(x[0] / 2) * x[1], 0.4), _PLANE),
    "spiral": Model(
        5,
        _inverse(lambda y: [2 * y * np.cos(7 * y), 2 * y * np.sin(7 * y)], lambda y: 0.6),
        _PLANE,
        is_gaussian=False,
    ),
    "sawtooth": Model(4, _inverse(lambda y: [2 * (3 * y % 1)], lambda y: 0.8), _ONE, **_IRREGULAR),
    "chirp": Model(6, _inverse(lambda y: [np.cos(20 * y**2)], lambda y: 0.8), _ONE, **_IRREGULAR),
    "faint curve": Model(6, _additive(1, lambda x: np.tanh(x[0]) / 4, 1), _ONE, is_regular=False),
}


@dataclass(frozen=True)
class Function:
    """A function of uniform inputs, with its centred main effects and its mean in closed form."""

    width: int
    evaluate: Callable[[Floats], Floats]
    effects: Callable[[Floats], Floats]
    mean: float
    indices: Floats

    def bound(self) -> Floats:
        """The variance of each index's efficient influence function."""
        x = np.random.default_rng(1).random((TRUTH_ROWS // 4, self.width))
        y, effects = (self.evaluate(x) - self.mean)[:, None], self.effects(x)
        return np.asarray(
            ((effects * (2 * y - effects) - self.indices * y**2) / y.var()).var(axis=0)
        )


def _ishigami(x: Floats) -> Floats:
    a, b, c = np.pi * (2 * x.T - 1)
    return np.asarray(np.sin(a) * (1 + c**4 / 10) + 7 * np.sin(b) ** 2)


def _ishigami_effects(x: Floats) -> Floats:
    a, b, c = np.pi * (2 * x.T - 1)
    return np.column_stack([np.sin(a) * (1 + np.pi**4 / 50), 7 * np.sin(b) ** 2 - 3.5, 0 * c])


def _g_effects(x: Floats) -> Floats:
    return (abs(4 * x - 2) - 1) / (1 + _G_WEIGHTS)


def _product(effects: Callable[[Floats], Floats], parts: Floats) -> Function:
    """Π(1 + effect), for centred effects whose variances are these `parts`."""
    indices = parts / ((1 + parts).prod() - 1)
    return Function(len(parts), lambda x: (1 + effects(x)).prod(axis=1), effects, 1, indices)


_G_WEIGHTS = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
_G_PARTS = 1 / (3 * (1 + _G_WEIGHTS) ** 2)
_ISHIGAMI_PARTS = np.array([(1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, 0])

FUNCTIONS = {
    "Ishigami": Function(
        3,
        _ishigami,
        _ishigami_effects,
        3.5,
        _ISHIGAMI_PARTS / (_ISHIGAMI_PARTS.sum() + 8 * np.pi**8 / 22_500),
    ),
    "g-function": _product(_g_effects, _G_PARTS),
}

_SIZES = np.array([1.2, 0.8, 0.5, 0.2, 0])

SET_ASIDE_FUNCTIONS = {
    "Product of squares": _product(lambda x: _SIZES * (3 * x**2 - 1), 0.8 * _SIZES**2),
    "Product of waves": _product(
        lambda x: _SIZES * np.cos(np.pi * x * np.arange(1, 6)), _SIZES**2 / 2
    ),
    "Product of switches": _product(lambda x: _SIZES * ((x > 0.7) - 0.3), 0.21 * _SIZES**2),
}
