"""A digest of every method's results on a fixed corpus, for changes that must keep each bit.

Run it before and after the change, and compare the two outputs with `diff`.
"""

import dataclasses
import hashlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import condep

Case = tuple[pd.DataFrame, pd.Series, pd.DataFrame]


def cases() -> Iterator[tuple[str, Case]]:
    """Tables of each kind of column, at sizes on both sides of where threads start."""
    kinds: dict[str, Callable[[Any], Any]] = {
        "normal": lambda values: values,
        "skewed": np.exp,
        "rounded": lambda values: values.round(),
        "rare": lambda values: (values > 2.5).astype(int),
        "labels": lambda values: "level " + (2 * values).round().astype(int).astype(str),
    }
    for rows in (150, 2500):
        for seed, (name, kind) in enumerate(kinds.items()):
            rng = np.random.default_rng([rows, seed])
            given = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
            x = pd.DataFrame(rng.normal(size=(rows, 2)), columns=list("uv"))
            x["u"] += given.a * given.b
            y = np.sin(2 * given.a) + (given.c > 0.3) + 0.3 * x.u + rng.normal(size=rows)
            yield f"{name} y {rows}", (x, kind(y), given)
            yield f"{name} x {rows}", (x.assign(u=kind(x.u)), y, given.assign(c=kind(given.c)))


def fitted(x: pd.DataFrame, y: pd.Series, given: pd.DataFrame) -> Any:
    rows = slice(len(y) // 11)
    sampler = condep.samplers.Fitted(given, y)
    return condep.crt(x[rows], y[rows], given=given[rows], sampler=sampler, n_resamples=49, rng=0)


METHODS: dict[str, Callable[..., Any]] = {
    "xi": lambda x, y, given: condep.xi(x, y, given=given, k=3),
    "explained": lambda x, y, given: condep.explained(x, y, given=given),
    "importance": lambda x, y, given: condep.importance(x, y, given=given),
    "chatterjee": lambda x, y, _: condep.chatterjee(x, y),
    "xi_test": lambda x, y, _: condep.xi_test(x, y),
    "ci_test": lambda x, y, given: condep.ci_test(x, y, given=given),
    "crt": lambda x, y, _: condep.crt(x, y, sampler=condep.samplers.Permutation(), rng=0),
    "fitted": fitted,
    "binned_test": lambda x, y, given: condep.binned_test(x.u, y, given=given[["a", "c"]], rng=0),
    "foci": lambda x, y, given: condep.foci(x.join(given), y),
    "covariance": lambda x, y, _: condep.conditional_covariance(x, y),
    "sir": lambda x, y, given: condep.sir(x.join(given), y),
    "sobol": lambda x, y, given: condep.sobol(x.join(given), y),
}


def digest(result: Any) -> str:
    fields = [field.name for field in dataclasses.fields(result) if field.name[0] != "_"]
    values = [getattr(result, name) for name in fields]
    exact = [value.tolist() if isinstance(value, np.ndarray) else value for value in values]
    return hashlib.sha256(repr(exact).encode()).hexdigest()[:12]


if __name__ == "__main__":
    warnings.simplefilter("ignore", condep.DataWarning)
    for case_name, case in cases():
        for method_name, method in METHODS.items():
            try:
                outcome = digest(method(*case))
            except (TypeError, ValueError) as error:
                outcome = str(error)
            print(f"{method_name}, {case_name}: {outcome}")
