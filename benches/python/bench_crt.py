"""`crt` with 999 draws beside NumPy on a thread pool."""

from collections.abc import Iterator

import baseline
import numpy as np
import scipy.stats
from harness import Case
from inputs import size, table

import condep
from condep import samplers


def case(law: str, n: int, k: int | None, shape: str = "normal") -> Case:
    """With no k, the adaptive statistic, whose peer is the baseline's test at k = 1."""
    columns, _ = table(shape, n, 3)
    x, given = columns[:, 2], columns[:, :2]
    mean = np.sin(given[:, 0])
    chance, rate, gamma = (1 + mean) / 2, 3 + mean, scipy.stats.gamma(2, loc=mean)
    half = chance / 2
    noise = np.random.default_rng(0).normal(size=n)
    sampler, draw = {
        "Normal": (samplers.Normal(mean, 1), lambda rng: mean + rng.standard_normal(n)),
        "Bernoulli": (samplers.Bernoulli(chance), lambda rng: 1.0 * (rng.random(n) < chance)),
        "Categorical": (
            samplers.Categorical(np.column_stack([half, half, 1 - chance])),
            lambda rng: ((uniform := rng.random(n)) > half) + 1.0 * (uniform > chance),
        ),
        "Poisson": (samplers.Poisson(rate), lambda rng: rng.poisson(rate)),
        "Permutation": (samplers.Permutation(), lambda rng: rng.permutation(noise)),
        "SciPy gamma": (gamma, lambda rng: gamma.rvs(n, random_state=rng)),
        "callable": (
            lambda rng, draws: mean + rng.standard_normal((draws, n)),
            lambda rng: mean + rng.standard_normal(n),
        ),
    }[law]
    y = draw(np.random.default_rng(1))
    options = {"statistic": "xi", "k": k} if k else {}
    is_builtin = isinstance(sampler, samplers.Sampler)
    return Case(
        f'crt(statistic="xi", k={k})' if k else "crt()",
        f"{shape}, {size(n, 3)}, {law} sampler",
        lambda workers: condep.crt(
            x, y, given=given, sampler=sampler, rng=0, workers=workers, **options
        ),
        "NumPy on threads" + ", k=1" * (not k),
        [lambda: baseline.crt(x, y, given, draw, k or 1)],
        {1: 6, 20: 8}.get(k) if is_builtin else 2,
    )


def cases() -> Iterator[Case]:
    for n in (100, 2000, 20_000, 200_000):
        yield case("Normal", n, 1)
    yield case("Normal", 20_000, 20)
    for n in (100, 2000, 20_000):
        yield case("Normal", n, None)
    for shape in ("clustered", "rounded", "binary"):
        yield case("Normal", 20_000, 1, shape)
    for law in ("Bernoulli", "Categorical", "Poisson", "Permutation", "SciPy gamma", "callable"):
        yield case(law, 20_000, 1)
