"""`sir`, `sobol`, `conditional_covariance` and `quadratic_functional`, beside their peers."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
from harness import Case
from inputs import SHAPES, Floats, size, table
from SALib.analyze import rbd_fast
from statsmodels.regression.dimred import SlicedInverseReg

import condep

# Skewed columns do have dominant rows, and rounded normals have rare labels.
warnings.filterwarnings(
    "ignore", ".*(carries most|is constant but|occur only once)", condep.DataWarning
)


def sir_case(data: str, x: object, y: object, numbers: tuple[Floats, Floats] | None = None) -> Case:
    """`numbers` is the peer's input, if it cannot read ours."""
    peer_x, peer_y = numbers or (x, y)
    return Case(
        "sir",
        data,
        lambda workers: condep.sir(x, y, workers=workers),
        "statsmodels, 10 slices",
        [lambda: SlicedInverseReg(peer_y, peer_x).fit(slice_n=len(peer_y) // 10)],
        target=2,
    )


def sobol_case(data: str, x: object, y: Floats, numbers: Floats | None = None) -> Case:
    peer_x = np.asarray(x if numbers is None else numbers)
    problem = {"num_vars": peer_x.shape[1], "names": [f"x{at}" for at in range(peer_x.shape[1])]}
    return Case(
        "sobol",
        data,
        lambda workers: condep.sobol(x, y, workers=workers),
        "SALib rbd_fast, 2 resamples",
        [lambda: rbd_fast.analyze(problem, peer_x, y, num_resamples=2)],
        target=5,
    )


def covariance_case(method: str, n: int, d: int) -> Case:
    x, y = table("normal", n, d)
    return Case(
        f"conditional_covariance({method=})",
        f"normal, {size(n, d)}",
        lambda workers: condep.conditional_covariance(x, y, method=method, workers=workers),
    )


def quadratic_case(n: int) -> Case:
    data = np.random.default_rng(n).random((3, n))
    return Case(
        "quadratic_functional",
        f"uniform, {n:,} rows",
        lambda workers: condep.quadratic_functional(
            *data, lambda a, b, y: a * b * y, workers=workers
        ),
    )


def cases() -> Iterator[Case]:
    for n, d in (500, 5), (500, 30), (5000, 10), (300_000, 30), (1_000_000, 3), (5000, 400):
        x, y = table("normal", n, d)
        yield sir_case(f"normal, {size(n, d)}", x, y)
        yield sobol_case(f"normal, {size(n, d)}", x, y)
    n, d = 100_000, 10
    for shape in SHAPES:
        x, y = table(shape, n, d)
        # The peer fails on collinear columns.
        full_rank = x[:, :-1] if shape == "one-hot" else x
        yield sir_case(f"{shape}, {size(n, d)}", x, y, (full_rank, y))
        yield sobol_case(f"{shape}, {size(n, d)}", x, y)
    x, y = table("normal", n, d)
    forms = {"Fortran order": np.asfortranarray, "pandas": pd.DataFrame, "polars": pl.DataFrame}
    for name, form in forms.items():
        yield sir_case(f"{name}, {size(n, d)}", form(x), y, (x, y))
        yield sobol_case(f"{name}, {size(n, d)}", form(x), y, x)
    yield sir_case(f"rounded y, {size(n, d)}", x, y.round(2))
    yield sir_case(f"class labels, {size(n, d)}", x, pd.Categorical(y.round()), (x, y.round()))
    labels = pd.DataFrame(x.round()).astype("category")
    yield sobol_case(f"categorical, {size(n, d)}", labels, y, x.round())
    for n, d in (500, 5), (300_000, 30), (1_000_000, 3):
        yield covariance_case("auto", n, d)
        yield covariance_case("paper", n, d)
    yield from map(quadratic_case, (500, 100_000, 1_000_000))
