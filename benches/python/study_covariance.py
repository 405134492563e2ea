"""Measure the statistical behaviour of `conditional_covariance`, `sir` and `sobol`.

`study_covariance.py [runs [sizes [pattern]]]` prints the docs' tables. A pattern also matches the
models that were used in tuning.
"""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from covariance_models import (
    FUNCTIONS,
    MODELS,
    SET_ASIDE_FUNCTIONS,
    SET_ASIDE_MODELS,
    Floats,
    Function,
    Model,
)
from statsmodels.regression.dimred import SlicedInverseReg
from study_tables import header, row

import condep

SEED = 2027


def cell(values: Iterable[float], digits: int = 2) -> str:
    return " ".join(f"{value:.{digits}f}" if np.isfinite(value) else "–" for value in values)


def mean(values: Floats) -> float:
    return float(values.mean()) if values.size else np.nan


def subspace_error(found: Floats, span: Floats) -> float:
    """The squared distance between the projections on two spans."""
    padded = np.vstack([span, np.zeros((len(found) - len(span), span.shape[1]))])
    return float(np.sum((found @ np.linalg.pinv(found) - padded @ np.linalg.pinv(padded)) ** 2))


def one_run(model: Model, sigma: Floats, n: int, rng: np.random.Generator) -> Iterator[object]:
    x, y = model.draw(rng, n)
    for method in "auto", "paper":
        result = condep.conditional_covariance(x, y, method=method, rng=rng, workers=1)
        low, high = result.confidence_interval()
        yield np.sum((result.covariance - sigma) ** 2)
        yield (low <= sigma) & (sigma <= high)
    count = model.span.shape[1]
    ours = condep.sir(x, y, n_directions=max(count, 1), workers=1)
    peer = SlicedInverseReg(y, x).fit(slice_n=n // 10).params
    yield subspace_error(ours.directions[:, :count], model.span)
    yield subspace_error(peer[:, :count], model.span)
    yield np.argmax(ours.pvalues > 0.05) == count


def model_figures(model: Model, runs: int, sizes: list[int]) -> Iterator[list[float]]:
    sigma, bound = model.truth()
    is_regular = bound > 1e-2 * bound.max() if bound.any() else bound > 0
    for n in sizes:
        rng = np.random.default_rng([SEED, n])
        results = zip(*(one_run(model, sigma, n, rng) for _ in range(runs)), strict=True)
        error, covered, paper_error, paper_covered, ours, peer, right = (
            np.mean(values, axis=0) for values in results
        )
        scale = n / bound.sum() if bound.any() else np.nan
        yield [
            error * scale,
            mean(np.diag(covered)[np.diag(sigma) > 0]),
            mean(covered[is_regular]),
            mean(covered[~is_regular]),
            paper_error * scale,
            mean(paper_covered[is_regular]),
            ours / peer if peer else np.nan,
            right if model.is_gaussian else np.nan,
        ]


def function_figures(function: Function, runs: int, sizes: list[int]) -> Iterator[list[float]]:
    bound, truth = function.bound().sum(), function.indices
    for n in sizes:
        rng = np.random.default_rng([SEED, n])
        errors, covered = [], []
        for _ in range(runs):
            x = rng.random((n, function.width))
            result = condep.sobol(x, function.evaluate(x), workers=1)
            low, high = result.confidence_interval()
            errors.append(np.sum((result.first_order - truth) ** 2))
            covered.append((low <= truth) & (truth <= high))
        coverage = np.mean(covered, axis=0)
        yield [
            n * np.mean(errors) / bound,
            coverage.min(),
            coverage.max(),
            coverage[truth.argmin()],
        ]


def print_table(headings: list[str], rows: Iterable[tuple[str, Iterable[list[float]]]]) -> None:
    print()
    header(*headings)
    for name, figures in rows:
        row(name, *map(cell, zip(*figures, strict=True)))


def main(runs: str = "1000", sizes: str = "500,2000", pattern: str = "") -> None:
    warnings.simplefilter("ignore", condep.DataWarning)
    rows = [int(size) for size in sizes.split(",")]
    print(f"Each cell holds n = {sizes}, from {runs} runs.")
    print_table(
        ["Function", "n·MSE / bound", "Least coverage", "Greatest", "Of the smallest index"],
        (
            (name, function_figures(function, int(runs), rows))
            for name, function in (SET_ASIDE_FUNCTIONS | (FUNCTIONS if pattern else {})).items()
            if re.search(pattern, name)
        ),
    )
    coverage = ["Coverage: signal variances", "Entries with signal", "Other entries"]
    paper = ["Paper: n·MSE / bound", "Paper: coverage"]
    print_table(
        ["Model", "n·MSE / bound", *coverage, *paper, "Subspace error / peer's", "Right dimension"],
        (
            (f"{name} ({model.width})", model_figures(model, int(runs), rows))
            for name, model in (SET_ASIDE_MODELS | (MODELS if pattern else {})).items()
            if re.search(pattern, name)
        ),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
