"""No input makes a function panic, hang or answer with an impossible number."""

import contextlib
import warnings

import numpy as np
import pandas as pd
import pytest
from contract import FITTED, METHODS, QUADRATIC
from hypothesis import given, settings
from hypothesis import strategies as st

import condep

EXTREMES = [0.0, -0.0, 5e-324, 1e-300, 1.0, 1 + 2e-16, 1e300, 1.7e308, -1.7e308]
COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.standard_cauchy(n) ** 9,
    lambda rng, n: rng.choice(EXTREMES, n),
    lambda rng, n: rng.choice([*EXTREMES, np.inf, -np.inf], n),
    lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 307),
    lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
    lambda rng, n: np.zeros(n),
    lambda rng, n: np.arange(n),
    lambda rng, n: np.arange(n) == 0,
    lambda rng, n: rng.integers(3, size=n),
    lambda rng, n: rng.choice([-(2**63), -1, 0, 2**63 - 1], n),
    lambda rng, n: rng.choice(["a", "b", ""], n),
    lambda rng, n: rng.integers(max(n // 2, 1), size=n).astype(str),
    lambda rng, n: np.arange(n).astype(str),
]
kinds = st.sampled_from(range(len(COLUMNS)))


@pytest.mark.parametrize("method", [*METHODS, FITTED, QUADRATIC], ids=lambda method: method.name)
@settings(max_examples=250, derandomize=True, database=None, deadline=None)
@given(
    rows=st.one_of(st.integers(0, 15), st.integers(15, 70), st.integers(70, 300)),
    x=st.lists(kinds, min_size=1, max_size=4),
    y=kinds,
    known=st.lists(kinds, max_size=4),
    seed=st.integers(0, 2**32),
)
def test_answers_or_refuses(method, rows, x, y, known, seed):
    rng = np.random.default_rng(seed)

    def table(kinds):
        return pd.DataFrame({at: COLUMNS[kind](rng, rows) for at, kind in enumerate(kinds)})

    data = table(x), table([y]), table(known)
    with (
        warnings.catch_warnings(action="ignore", category=condep.DataWarning),
        contextlib.suppress(ValueError, TypeError),
    ):
        result = method(*data, nan_policy="omit")
        pvalue = np.asarray(getattr(result, "pvalue", 1))
        assert ((pvalue >= 0) & (pvalue <= 1)).all()
        if method.name not in ("chatterjee", "sobol"):
            assert not np.isnan(getattr(result, method.fields[0])).any()
