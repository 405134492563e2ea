"""Models whose ξ and explained variance are known.

Those under `TUNING` set the constants of `explained`. Those under `SET_ASIDE` were only measured.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats


class Model(NamedTuple):
    """y given some columns z, of which the first `tested` are x and the others are `given`.

    The columns are normal, with a correlation of `link` between any two. `respond(z, noise)` gets
    one row for each column, and standard normal noise. The columns in `labels` are cut into 12
    levels, and `respond` must read them through `level`.
    """

    width: int
    tested: int
    respond: Callable[[Any, Any], Any]
    link: float = 0.0
    labels: tuple[int, ...] = ()
    is_classes: bool = False

    def covariance(self) -> Any:
        return self.link + (1 - self.link) * np.eye(self.width)

    def columns(self, rows: int, rng: np.random.Generator) -> Any:
        return np.linalg.cholesky(self.covariance()) @ rng.normal(size=(self.width, rows))

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, Any, pd.DataFrame]:
        rng = np.random.default_rng(seed)
        z = self.columns(rows, rng)
        y = self.respond(z, rng.normal(size=rows))
        table = pd.DataFrame(z.T).rename(columns=str)
        for at in self.labels:
            table[str(at)] = pd.Categorical(level(z[at]))
        y = pd.Categorical(y) if self.is_classes else y
        return table.iloc[:, : self.tested], y, table.iloc[:, self.tested :]


def level(z: Any) -> Any:
    return np.minimum(12 * special.ndtr(z), 11).astype(int)


def effect(z: Any) -> Any:
    """Unrelated effects of the levels."""
    return np.sin(level(z) ** 2 + 1.0)


def friedman(z: Any, e: Any) -> Any:
    u = special.ndtr(z)
    return 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4] + e


def counts(mean: Any, e: Any) -> Any:
    return stats.poisson.ppf(special.ndtr(e), mean)


TUNING = {
    "linear": Model(10, 10, lambda z, e: z.sum(axis=0) + 1.4 * e),
    "friedman": Model(10, 10, friedman),
    "steps": Model(10, 10, lambda z, e: 1.0 * (z[0] > 0) + (z[1] > 0.5) * (z[2] > 0) + 0.4 * e),
    "spread": Model(10, 10, lambda z, e: z[0] + np.exp(0.6 * z[1]) * e),
    "classes": Model(
        10, 10, lambda z, e: 2 * (z[0] + z[1] + 0.5 * e > 0) + (z[2] > 0.5 * e), is_classes=True
    ),
    "labels": Model(10, 10, lambda z, e: effect(z[0]) + z[2] + 0.5 * e, labels=(0, 1)),
    "conditional": Model(10, 1, lambda z, e: np.sin(2 * z[0]) + z[1] * z[2] + 0.5 * e, 0.5),
    "conditional, 3": Model(12, 3, lambda z, e: z[0] * z[3] + abs(z[1]) + z[4] + 0.7 * e, 0.5),
    "three": Model(3, 3, lambda z, e: z[0] * z[1] + z[2] + 0.5 * e),
    "weak": Model(5, 1, lambda z, e: 0.1 * z[0] + z[1] + e, 0.3),
    "nothing": Model(10, 1, lambda z, e: z[1] * z[2] + np.tanh(2 * z[3]) + 0.5 * e, 0.7),
}
SET_ASIDE = {
    "Linear, correlated": Model(20, 20, lambda z, e: z[:8].sum(axis=0) - z[8] + 2 * e, 0.3),
    "Interactions": Model(12, 12, lambda z, e: z[0] * z[1] + np.sin(z[2]) * z[3] + z[4] + 0.7 * e),
    "Steps": Model(15, 15, lambda z, e: np.sign(z[0]) + np.floor(z[1]) + (z[2] > 1) + 0.8 * e),
    "Changing spread": Model(10, 10, lambda z, e: z[0] + z[1] + (0.2 + abs(z[2])) * e),
    "Three classes": Model(
        10, 10, lambda z, e: np.argmax([z[0] + 0.6 * e, z[1], z[2] - 0.6 * e], axis=0), 0, (), True
    ),
    "Labels in x": Model(
        10, 10, lambda z, e: effect(z[0]) + effect(z[1]) + z[3] ** 2 / 2 + 0.6 * e, 0, (0, 1, 2)
    ),
    "Counts": Model(30, 30, lambda z, e: counts(np.exp(z[0] + np.tanh(z[1]) - 0.5), e)),
    "Cauchy noise": Model(
        10, 10, lambda z, e: z[0] + z[1] + 0.3 * np.tan(np.pi * (special.ndtr(e) - 0.5))
    ),
    "Conditional, linear": Model(10, 2, lambda z, e: 2 * z[0] + z[1:6].sum(axis=0) + e, 0.4),
    "Conditional, product": Model(15, 1, lambda z, e: z[0] * (1 + z[1]) + z[2] + 0.6 * e, 0.3),
    "Conditional, label": Model(4, 1, lambda z, e: effect(z[0]) + z[1] + 0.6 * e, 0.5, (0,)),
    "Three columns": Model(3, 3, lambda z, e: np.hypot(z[0], z[1]) + 0.3 * z[2] + 0.3 * e),
}


@cache
def truth(model: Model, measure: str, rows: int = 1_000_000) -> float:
    """By pairs of draws of y that share all columns, or only `given`. The error is about 0.001."""
    rng, covariance, cut = np.random.default_rng(0), model.covariance(), model.tested
    z, other = model.columns(rows, rng), model.columns(rows, rng)
    slopes = np.linalg.solve(covariance[cut:, cut:], covariance[cut:, :cut]).T
    redrawn = np.vstack([other[:cut] + slopes @ (z[cut:] - other[cut:]), z[cut:]])
    y, *copies = (model.respond(each, rng.normal(size=rows)) for each in (z, z, redrawn))
    if model.is_classes:
        joint, given = (np.mean(y != copy) for copy in copies)
    elif measure == "variance":
        joint, given = (np.mean((y - copy) ** 2) for copy in copies)
    else:
        rank = np.sort(y).searchsorted
        joint, given = (np.mean(abs(rank(y, "right") - rank(copy, "right"))) for copy in copies)
    return float(1 - joint / given)
