"""True nulls that each need one mechanism of `ci_test`, whose comments name them.

`NULLS[name](rng)` returns `(x, y, given)`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from problems import Floats, Sample

Null = Callable[[Generator], Sample]


def shared(
    function: Callable[[Floats], Any],
    width: int,
    rows: int = 600,
    noise: float = 0.7,
    law: Callable[[Floats], Floats] = np.positive,
    link: Callable[[Floats], Any] = np.positive,
) -> Null:
    """x and y are `link(function(given) + noise)`, where `given` is `law` of normal columns."""

    def draw(rng: Generator) -> Sample:
        given = law(rng.normal(size=(rows, width)))
        x, y = function(given.T) + noise * rng.normal(size=(2, rows))
        return link(x), link(y), given

    return draw


def slopes(rng: Generator) -> Sample:
    group, z = rng.integers(30, size=600), rng.normal(size=600)
    given = pd.DataFrame({"group": pd.Categorical(group), "z": z})
    return *(rng.normal(size=30)[group] * z + rng.normal(size=(2, 600))), given


def panel(link: Callable[[Floats], Any], rng: Generator) -> Sample:
    group, z = np.arange(1200) // 4, rng.normal(size=1200)
    latent = rng.normal(size=300)[group] + 1.5 * z + rng.normal(size=(2, 1200))
    return *map(link, latent), pd.DataFrame({"group": pd.Categorical(group), "z": z})


def spread(function: Callable[[Floats], Floats], width: int, rng: Generator) -> Sample:
    given = rng.normal(size=(600, width))
    return *(function(given.T) * rng.normal(size=(2, 600))), given


def jump_beside_a_flag(rng: Generator) -> Sample:
    given, (u, v) = rng.normal(size=(600, 6)), rng.normal(size=(2, 600))
    shift = 3 * given[:, 0] * given[:, 1] * given[:, 2] + 3 * (given[:, 3] > 0.4)
    return shift + u, shift + v > 1, given


def sharing(effect: Floats, given: Any, rng: Generator) -> Sample:
    return *(effect + rng.normal(size=(2, len(effect)))), given


def two_labels(rng: Generator) -> Sample:
    shop, item = rng.integers(40, size=1200), rng.integers(25, size=1200)
    given = pd.DataFrame({"shop": shop, "item": item}, dtype="category")
    return sharing(rng.normal(size=(40, 25))[shop, item], given, rng)


def ids(width: int, rng: Generator) -> Sample:
    unit, others = np.arange(800) // 4, rng.normal(size=(800, width))
    effect = rng.normal(size=200)[unit] + others.sum(axis=1)
    return sharing(effect, np.column_stack([unit, others]), rng)


def patchwork(rng: Generator) -> Sample:
    """An effect for each of 400 patches of two columns among four."""
    given = rng.random((1500, 4))
    effect = 0.6 * rng.normal(size=(20, 20))[*(20 * given.T[:2]).astype(int)]
    return sharing(effect, given, rng)


def copied_bands(rng: Generator) -> Sample:
    """Two labels that each give the band of `given`, one of 200, in half of the rows."""
    given = rng.random(2000)
    bands = np.where(rng.random((2, 2000)) < 0.5, 200 * given, rng.integers(200, size=(2, 2000)))
    return *map(pd.Categorical, bands.astype(int)), given


def weekdays(rng: Generator) -> Sample:
    day = np.flatnonzero(np.arange(700) % 7 < 5)
    return sharing(rng.normal(size=7)[day % 7] + day / 300, day, rng)


def skewed(z: Floats) -> Floats:
    return np.exp(2 * z)


def heavy(z: Floats) -> Floats:
    return np.sinh(1.3 * z)


def staggered(z: Floats) -> Floats:
    return z + np.linspace(0, 2, z.shape[1])


def rescaled_maximum(rng: Generator, rows: int = 3000) -> Sample:
    """Each column has its own unit, so no order statistic of `given` is the confounder."""
    x, y, given = shared(lambda z: 2 * z.max(axis=0), 8, rows, noise=1)(rng)
    return x, y, given * 10.0 ** np.arange(8)


NULLS: dict[str, Null] = {
    "jump": shared(lambda z: 4.0 * (z[0] > 0.2), 1),
    "cliff": shared(lambda z: 30.0 * (z[0] > 0.2), 2, 300),
    "checkerboard": shared(lambda z: 1.5 * np.sign(z[0] * z[1]), 3),
    "product of signs": shared(lambda z: np.sign(z[0] * z[1]), 3),
    "fast wave": shared(lambda z: np.sin(20 * z[0]), 1),
    "faster wave": shared(lambda z: np.sin(40 * z[0]), 1, 2000),
    "index": shared(lambda z: np.cos(z.sum(axis=0) / 2), 10),
    "wavy index": shared(lambda z: z.sum(axis=0) + 2 * np.sin(z.sum(axis=0)), 8),
    "product among many": shared(lambda z: z[4] * z[17], 30),
    "triple product": shared(lambda z: z[0] * z[1] * z[2], 6),
    "weak curves": shared(lambda z: 0.2 * np.cos(2 * z).sum(axis=0), 8, 200),
    "hills among many": shared(lambda z: 2 * np.sin(2 * z[0]) * np.sin(1.5 * z[1]), 12),
    "skewed hills": shared(lambda z: 2 * np.sin(np.log(z)).prod(axis=0), 2, 1000, law=skewed),
    "logarithms": shared(lambda z: np.log(z).sum(axis=0), 10, noise=1, law=skewed),
    "outlying slope": shared(lambda z: z.sum(axis=0), 3, law=heavy),
    "outlying cube": shared(lambda z: z[0] ** 3, 2, law=heavy),
    "threshold of a product": shared(lambda z: 2 * z[0] * z[1], 20, link=lambda t: t > 0),
    "coarse rounding": shared(lambda z: 3 * z[0], 1, noise=0.3, link=np.rint),
    "slopes": slopes,
    "binary panel": partial(panel, lambda t: t > 0),
    "rated panel": partial(panel, lambda t: np.rint(t).clip(-2, 2)),
    "spread of a product": partial(spread, lambda z: np.exp(np.tanh(z[0] * z[1])), 20),
    "jump beside a flag": jump_beside_a_flag,
    "two labels": two_labels,
    "ids": partial(ids, 0),
    "ids and more": partial(ids, 2),
    "season": lambda rng: sharing(1.5 * np.sin(np.arange(240) * np.pi / 6), np.arange(240), rng),
    "weekdays": weekdays,
    "nearly determined": shared(lambda z: 50 * np.sin(2 * z[0]) * z[1], 2, 500, noise=1),
    "steep logarithms": shared(lambda z: 4 * np.log(z).sum(axis=0), 10, noise=1, law=skewed),
    "row maximum": shared(lambda z: 2 * z.max(axis=0), 8, 2000, noise=1),
    "row median": shared(lambda z: 3 * np.median(z, axis=0), 9, noise=1, link=lambda t: t > 0),
    "unlike maximum": shared(lambda z: 1.5 * z.max(axis=0), 10, 1000, noise=1, law=staggered),
    "rescaled maximum": rescaled_maximum,
    "any flag": shared(lambda z: 2.0 * (z > 1.5).any(axis=0), 10, 2000, noise=0.5),
    "patchwork": patchwork,
    "copied bands": copied_bands,
}
