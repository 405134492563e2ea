"""The level, power and time of `ci_test` and of its peers, on the nulls of `real_tables.py`.

study_real_tables.py rates --rows 2000 10000 --runs 100
study_real_tables.py rates --rows 2000 --runs 10 --tests rcit gcm kci
study_real_tables.py times --tuning
"""

import argparse
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from problems import Floats, Sample
from real_tables import KINDS, SET_ASIDE, TUNING, real_null
from scipy import stats
from study_ci_test import causal_learn, ours
from study_tables import header, row
from threadpoolctl import threadpool_limits


def kernel_test(method: str, x: Floats, y: Floats, given: pd.DataFrame) -> float:
    numbers = pd.get_dummies(given, drop_first=True, dtype=float).astype(float)
    return causal_learn(method, x, y, numbers.loc[:, numbers.std() > 0].to_numpy())


def gcm(x: Floats, y: Floats, given: pd.DataFrame) -> float:
    """Shah and Peters' generalised covariance measure, with LightGBM in five folds."""
    from lightgbm import LGBMRegressor
    from sklearn.model_selection import cross_val_predict

    small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 5}
    model = LGBMRegressor(n_estimators=200, num_leaves=15, n_jobs=1, verbose=-1).set_params(**small)
    products = np.prod([v - cross_val_predict(model, given, v) for v in (x, y)], axis=0)
    return float(2 * stats.norm.sf(abs(products.sum()) / np.linalg.norm(products)))


TESTS: dict[str, Callable[[Any, Any, Any], float]] = {
    "condep": ours,
    "rcit": partial(kernel_test, "rcit"),
    "kci": partial(kernel_test, "kci"),
    "gcm": gcm,
}


def samples(name: str, kind: str, rows: int, effect: float, runs: int) -> Iterator[Sample]:
    """Every test sees the same ones."""
    rng = np.random.default_rng([2027, rows, int(effect), zlib.crc32(f"{name} {kind}".encode())])
    null = real_null(name, kind)
    return (null.draw(rows, effect, rng) for _ in range(runs if rows <= len(null.given) else 0))


def rate(test: str, found: Iterator[Sample]) -> float:
    pvalues = [TESTS[test](*sample) for sample in found]
    return float(np.mean(np.less_equal(pvalues, 0.05))) if pvalues else np.nan


def seconds(test: str, sample: Sample) -> float:
    start = time.perf_counter()
    TESTS[test](*sample)
    return time.perf_counter() - start


def print_rates(names: list[str], options: argparse.Namespace) -> None:
    columns = [(t, n, e) for t in options.tests for n in options.rows for e in options.effects]
    header("Rejections at 0.05", *(f"{t}, n = {n}, effect {e}" for t, n, e in columns))
    found = {}
    for name in names:
        for kind in KINDS:
            draws = partial(samples, name, kind, runs=options.runs)
            found[name, kind] = [rate(test, draws(rows, effect)) for test, rows, effect in columns]
            row(f"`{name}`, {kind}", *(f"{value:.2f}" for value in found[name, kind]))
    for kinds in (*zip(KINDS), KINDS):
        means = np.nanmean([found[key] for key in found if key[1] in kinds], axis=0)
        row(f"Mean, {' and '.join(kinds)}", *(f"{value:.3f}" for value in means))


def print_times(names: list[str], options: argparse.Namespace) -> None:
    header("Median of three at 10,000 rows, in ms", *options.tests)
    for name in names:
        for kind in KINDS:
            if found := list(samples(name, kind, 10_000, 0, 3)):
                times = (np.median([seconds(t, sample) for sample in found]) for t in options.tests)
                row(f"`{name}`, {kind}", *(f"{1000 * value:.0f}" for value in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["rates", "times"])
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 10_000])
    parser.add_argument("--effects", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=["condep"])
    parser.add_argument("--tables", nargs="+", choices=TUNING | SET_ASIDE)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    names = options.tables or list(TUNING if options.tuning else SET_ASIDE)
    np.random.seed(0)  # noqa: NPY002 (RCIT draws from the global generator)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        (print_rates if options.measure == "rates" else print_times)(names, options)


if __name__ == "__main__":
    main()
