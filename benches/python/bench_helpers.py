"""The estimators, models and constants around the main functions."""

from collections.abc import Iterator

import baseline
import scipy.stats
from harness import Case
from inputs import size, table

from condep import simulate, theory
from condep.sklearn import FOCISelector, SlicedInverseRegression, xi_score


def estimators(n: int, width: int) -> Iterator[Case]:
    x, y = table("normal", n, width)
    data, by_column = f"normal, {size(n, width)}", x.T.copy()
    yield Case(
        "FOCISelector(k=1).fit, 4 steps",
        data,
        lambda workers: FOCISelector(k=1, max_features=4, stop=None, n_jobs=workers or -1).fit(
            x, y
        ),
        "cKDTree loop",
        [lambda: baseline.foci(x, y, 4)],
        5,
    )
    yield Case(
        "SlicedInverseRegression().fit",
        data,
        lambda workers: SlicedInverseRegression(n_jobs=workers or -1).fit(x, y),
    )
    yield Case(
        "xi_score",
        data,
        lambda _: xi_score(x, y),
        "SciPy",
        [lambda: scipy.stats.chatterjeexi(by_column, y, axis=1)],
        10,
        takes_workers=False,
    )


def cases() -> Iterator[Case]:
    yield from estimators(20_000, 30)
    for model in (simulate.rotation, simulate.farlie, simulate.holder, simulate.ishigami):
        name = f"simulate.{model.__name__}"
        yield Case(name, "100,000 rows", lambda _, f=model: f(10**5, rng=0), takes_workers=False)
    for constant in (theory.mutual_neighbors, theory.shared_neighbors, theory.null_variance):
        name = f"theory.{constant.__name__}"
        yield Case(name, "5 columns", lambda _, f=constant: f(5), takes_workers=False)
