"""No input makes a function panic, hang or answer with an impossible number."""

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
EXAMPLES = 250
# Methods that use only ranks answer most inputs. The rest must refuse infinite values, data out of
# bounds or a small reference sample.
USUAL_ANSWERS = 170
FEWER_ANSWERS = {
    "ci_test": 90,
    "covariance-auto": 90,
    "covariance-paper": 90,
    "explained": 90,
    "importance": 90,
    "sir": 90,
    "sobol": 90,
    "Fitted": 12,
    "quadratic_functional": 12,
}


@pytest.mark.parametrize("method", [*METHODS, FITTED, QUADRATIC], ids=lambda method: method.name)
def test_answers_or_refuses(method):
    answered = []

    @settings(max_examples=EXAMPLES, derandomize=True, database=None, deadline=None)
    @given(
        rows=st.one_of(st.integers(0, 15), st.integers(15, 70), st.integers(70, 300)),
        x=st.lists(kinds, min_size=1, max_size=4),
        y=kinds,
        known=st.lists(kinds, max_size=4),
        seed=st.integers(0, 2**32),
    )
    def attempt(rows, x, y, known, seed):
        answered.append(answers(method, rows, (x, [y], known), np.random.default_rng(seed)))

    attempt()
    assert sum(answered) >= FEWER_ANSWERS.get(method.name, USUAL_ANSWERS)


def answers(method, rows, tables, rng):
    """Whether the method answers for tables of these kinds of column. Its answer must be sane."""
    data = [
        pd.DataFrame({at: COLUMNS[kind](rng, rows) for at, kind in enumerate(table)})
        for table in tables
    ]
    try:
        with warnings.catch_warnings(action="ignore", category=condep.DataWarning):
            result = method(*data, nan_policy="omit")
    except ValueError, TypeError:
        return False
    pvalue = np.asarray(getattr(result, "pvalue", 1))
    assert ((pvalue >= 0) & (pvalue <= 1)).all()
    if method.name not in ("chatterjee", "sobol"):
        assert not np.isnan(getattr(result, method.fields[0])).any()
    return True
