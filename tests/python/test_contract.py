"""Data as users hold it gives the result of clean data, or an error that names the cause."""

import dataclasses
import datetime
import decimal
import pickle
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from contract import FITTED, METHODS, QUADRATIC, TEST

import condep

N = 600


def over(keep=lambda method: True, also=()):
    methods = [*filter(keep, METHODS), *also]
    return pytest.mark.parametrize("method", methods, ids=lambda method: method.name)


def normal(seed, count=3):
    return np.random.default_rng(seed).normal(size=(count, N))


def dependent():
    """Whole numbers from 0 to 100, which every dtype holds. y depends on x, and not on `given`."""
    rng = np.random.default_rng(0)
    x, given = rng.integers(70, size=(2, N)).astype(float)
    return x, x + rng.integers(30, size=N), given


def same(actual, expected, rtol=1e-7):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=1e-10)


def read_only(values):
    values = values.copy()
    values.setflags(write=False)
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1)


HOLDERS = {
    "list": lambda values: values.tolist(),
    "float32": lambda values: values.astype(np.float32),
    "float16": lambda values: values.astype(np.float16),
    "uint8": lambda values: values.astype(np.uint8),
    "uint32": lambda values: values.astype(np.uint32),
    "int64": lambda values: values.astype(np.int64),
    "big-endian float": lambda values: values.astype(">f8"),
    "big-endian int": lambda values: values.astype(">i4"),
    "objects": lambda values: values.astype(object),
    "decimals": lambda values: [decimal.Decimal(value) for value in values],
    "strided": lambda values: np.repeat(values, 3)[::3],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "one column": lambda values: values[:, None],
    "unmasked": np.ma.masked_array,
    "series": pd.Series,
    "frame": lambda values: pd.DataFrame({"only": values}),
    "nullable int": lambda values: pd.Series(values, dtype="Int16"),
    "nullable float": lambda values: pd.Series(values, dtype="Float32"),
    "arrow": lambda values: pd.Series(values, dtype="int64[pyarrow]"),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"only": values.astype(np.uint16)}),
}

# Each keeps the order and the even spacing of whole numbers.
LARGE = {
    "int64": lambda values: values.astype(np.int64) + 2**62,
    "uint64": lambda values: values.astype(np.uint64) + np.uint64(2**63 + 5),
    "python ints": lambda values: [10**30 + int(value) for value in values],
    "datetimes": lambda values: np.datetime64("2026-01-01", "ns") + values.astype("m8[ns]"),
    "timedeltas": lambda values: values.astype("m8[s]"),
    "zoned": lambda values: pd.Series(pd.to_datetime(values.astype(int) + 17 * 10**17, utc=True)),
    "dates": lambda values: [datetime.date.fromordinal(730_000 + int(day)) for day in values],
    "polars datetimes": lambda values: pl.Series(values.astype(int) + 17 * 10**17).cast(
        pl.Datetime("ns")
    ),
    "offset": lambda values: values + 1.7e9,
    "huge": lambda values: values * 2.0**400,
    "tiny": lambda values: values * 2.0**-400,
}


@over(also=[FITTED])
def test_finds_dependence_and_not_noise(method):
    x, y, given = normal(1)
    assert method.finds(method(x, x + 0.3 * y, given))
    assert not method.finds(method(x, y, given))


@over(also=[FITTED, QUADRATIC])
@pytest.mark.parametrize("holder", HOLDERS)
def test_the_container_and_dtype_do_not_matter(method, holder):
    data = dependent()
    same(method.answer(*map(HOLDERS[holder], data)), method.answer(*data))


@over(also=[FITTED, QUADRATIC])
def test_booleans_are_zero_and_one(method):
    x, y, given = dependent()
    data = x > 30, y > 50, given > 30
    expected = method.answer(*(1.0 * column for column in data))
    for hold in (np.asarray, pl.Series, lambda values: pd.Series(values, dtype="boolean")):
        same(method.answer(*map(hold, data)), expected)


@over(lambda method: "binned" not in method.name, also=[FITTED])
def test_memory_order_does_not_scramble_columns(method):
    x, y, given = normal(2, 3).T, normal(3)[0], normal(4, 2).T
    y = y + x[:, 1]
    expected = method.answer(np.ascontiguousarray(x), y, np.ascontiguousarray(given))
    for hold in (np.asfortranarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist):
        same(method.answer(hold(x), y, hold(given)), expected)


@over(also=[FITTED])
@pytest.mark.parametrize("unit", LARGE)
def test_units_and_offsets_do_not_matter(method, unit):
    x, y, given = dependent()
    convert = LARGE[unit]
    # A covariance has the units of x.
    is_rescaled = unit in ("dates", "huge", "tiny") and method.name.startswith("covariance")
    same(
        method.answer(x if is_rescaled else convert(x), convert(y), convert(given)),
        method.answer(x, y, given),
    )


@over(lambda method: not method.name.startswith("covariance"), also=[FITTED])
@pytest.mark.parametrize("factor", [1000, 1e200, 1e-200])
def test_extreme_factors_neither_overflow_nor_vanish(method, factor):
    x, noise, given = normal(5)
    y = x + noise
    expected = method.answer(x, y, given)
    same(method.answer(x * factor, y * factor, given), expected)
    # A nearly collinear basis magnifies rounding in `given`, as ci_test's page says.
    same(method.answer(x, y, given * factor), expected, 1e-4 if method.name == "ci_test" else 1e-7)


@over()
def test_an_outlier_moves_a_rank_or_is_pointed_out(method):
    x, noise, given = normal(6)
    y = x + 0.3 * noise
    wild_x, wild_y = np.where(x == x.max(), 1e9, x), np.where(y == y.max(), 1e9, y)
    if method.name in ("ci_test", "explained", "importance"):
        assert method.finds(method(wild_x, wild_y, given))
    elif method.ranks_x and method.ranks_y:
        same(method.answer(wild_x, wild_y, given), method.answer(x, y, given))
    else:
        with pytest.warns(condep.DataWarning, match="row"):
            method(wild_x, wild_y, given)


@over(lambda method: method.name != "ci_test")
def test_infinity_is_fine_only_where_ranks_are_used(method):
    x, noise, given = normal(7)
    y = x + noise
    for is_fine, data in [
        (method.ranks_x, (np.where(x == x.max(), np.inf, x), y, given)),
        (method.ranks_y, (x, np.where(y == y.min(), -np.inf, y), given)),
    ]:
        if is_fine:
            same(method.answer(*data), method.answer(x, y, given))
        else:
            with pytest.raises(ValueError, match="infinite"):
                method(*data)


@over(also=[FITTED])
def test_labels_are_categories_whatever_their_names(method):
    rng = np.random.default_rng(8)
    x, given = rng.integers(4, size=(2, N))
    y = np.where(rng.random(N) < 0.8, x, rng.integers(4, size=N))

    def answer(label):
        x_held = label(x) if method.takes_x_labels else x
        return method.answer(x_held, label(y) if method.takes_y_labels else y, label(given))

    expected = answer(lambda codes: np.array(list("abcd"))[codes])
    for label in (
        lambda codes: [["z", "m", "", "$q$"][code] for code in codes],
        lambda codes: pd.Series(np.array([30, 10, 40, 20])[codes], dtype="category"),
        lambda codes: pd.Series(np.array(list("cadb"))[codes], dtype="string"),
        lambda codes: pl.Series(np.array(list("dacb"))[codes]),
        lambda codes: pl.Series(np.array(list("bdac"))[codes]).cast(pl.Categorical),
    ):
        same(answer(label), expected)


@over(also=[FITTED, QUADRATIC])
def test_ordered_categories_keep_their_order(method):
    x, y, given = (column.astype(int) // 25 for column in dependent())
    levels = np.array(["low", "medium", "high", "extreme"])
    for order in (
        lambda codes: pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True)),
        lambda codes: pl.Series(levels[codes], dtype=pl.Enum(levels)),
    ):
        same(method.answer(order(x), order(y), order(given)), method.answer(x, y, given))


GAPS = {
    "nan": lambda values, gaps: pd.Series(values, name="dose").mask(gaps),
    "none": lambda values, gaps: pd.Series(np.where(gaps, None, values), name="dose"),
    "na": lambda values, gaps: pd.Series(values, name="dose", dtype="Int64").mask(gaps),
    "nat": lambda values, gaps: pd.Series(values.astype("M8[s]"), name="dose").mask(gaps),
    "null": lambda values, gaps: pl.Series("dose", values.astype(int)).scatter(
        gaps.nonzero()[0], None
    ),
    "masked": lambda values, gaps: np.ma.masked_array(values.astype([("dose", int)]), gaps),
}


@over(also=[QUADRATIC])
@pytest.mark.parametrize("kind", GAPS)
def test_missing_values_are_named_or_omitted(method, kind):
    data, gaps = dependent(), np.arange(N) % 50 == 3
    expected = method.answer(*(column[~gaps] for column in data))
    for at, argument in enumerate([method.x_name, "y", "given"][: 2 + method.is_conditional]):
        holed = [*data[:at], GAPS[kind](data[at], gaps), *data[at + 1 :]]
        with pytest.raises(ValueError, match=f"{argument} column 'dose' has missing.*omit"):
            method(*holed)
        assert method(*holed, nan_policy="omit").n == N - 12
        same(method.answer(*holed, nan_policy="omit"), expected)


@over(also=[FITTED, QUADRATIC])
def test_misaligned_indexes_are_refused(method):
    x, y, given = map(pd.Series, dependent())
    with pytest.raises(ValueError, match="align"):
        method(x, y.sample(frac=1, random_state=0), given)


@over()
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.arange(N) * 1j, "complex"),
        ([[1.0]] * (N - 1) + [[1.0, 2.0]], "ragged"),
        (pd.Series([[1.0]] * N), "ragged"),
        (scipy.sparse.eye(N, format="csr"), "sparse"),
        ([1, "a"] * (N // 2), "mixes"),
        (np.zeros((N, 2, 2)), "1-D or 2-D"),
        (np.zeros((N, 0)), "columns"),
        (np.arange(N - 1), "rows"),
        (None, "columns"),
        (3.0, "array"),
        (np.broadcast_to(0.0, 2**32), "rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_input_gets_a_clear_error(method, x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        method(x, *dependent()[1:])


@over(also=[FITTED, QUADRATIC])
@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_states_the_minimum(method, rows):
    with pytest.raises(ValueError, match=r"at least \d+ rows"):
        method(*normal(9)[:, :rows])


@over()
def test_sorted_rows_with_ties_show_no_dependence(method):
    rng = np.random.default_rng(10)
    levels, given = rng.integers(3, size=(2, N))
    ascending = np.sort(rng.normal(size=N))
    assert not method.finds(method(levels, ascending, given))
    assert not method.finds(method(ascending, levels == 0, given))


@over(lambda method: not method.is_random, also=[QUADRATIC])
def test_the_order_of_rows_does_not_matter(method):
    data, order = dependent(), np.random.default_rng(11).permutation(N)
    same(method.answer(*(column[order] for column in data)), method.answer(*data))


@over(also=[FITTED, QUADRATIC])
def test_threads_change_no_bit(method):
    x, noise, given = np.random.default_rng(12).normal(size=(3, 30_000))
    assert method(x, x + noise, given, workers=1) == method(x, x + noise, given, workers=3)


@over(also=[QUADRATIC])
def test_repeated_rows_are_pointed_out(method):
    with pytest.warns(
        condep.DataWarning, match=f"{N} rows repeat.*row {N} repeats row 0"
    ) as caught:
        # Given copies, ξ's denominator is zero.
        method(*np.tile(normal(13), 2)[: 2 if method.name == "xi" else 3])
    assert "condep" not in caught[0].filename.rpartition("python")[2]


@over()
def test_constant_y(method):
    x, _, given = normal(14)
    try:
        result = method(x, np.ones(N), given)
    except ValueError as error:
        assert method.fields != TEST
        assert "constant" in str(error)  # noqa: PT017
    else:
        assert method.name not in ("xi", "explained", "importance")
        assert result.pvalue == 1 if "pvalue" in method.fields else not method.finds(result)


@over(lambda method: method.name != "sir", also=[FITTED])
def test_constant_x_shows_no_dependence(method):
    _, y, given = normal(15)
    assert not method.finds(method(np.ones(N), y, given))


@over(lambda method: method.is_conditional and not method.name.startswith("crt"))
def test_copies_and_functions_of_given_show_no_dependence(method):
    x, noise, given = normal(16)
    assert not method.finds(method(given, given + noise, given))
    with warnings.catch_warnings(action="ignore", category=condep.DataWarning):
        assert not method.finds(method(x + given, np.exp(given), given))


@over()
def test_a_constant_column_has_no_effect(method):
    x, noise, given = normal(17)
    y, ones = x + noise, np.ones(N)
    alone, beside = method(x, y, given), method(np.c_[x, ones], y, np.c_[ones, given])
    for field in method.fields:
        same(np.ravel(getattr(beside, field))[0], np.ravel(getattr(alone, field))[0])


@over(lambda method: method.is_conditional, also=[FITTED])
def test_no_given_and_an_empty_one_are_the_same(method):
    x, y, _ = dependent()
    for empty in (np.empty((N, 0)), pd.DataFrame(), []):
        assert method(x, y, empty) == method(x, y, None)


@over(also=[QUADRATIC])
def test_results_are_immutable_picklable_and_brief(method):
    result = method(*dependent())
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert copy.n == N
    assert len(repr(result)) < 200
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.n = 0
    arrays = [value for value in vars(copy).values() if isinstance(value, np.ndarray)]
    assert not any(array.flags.writeable for array in arrays)


@over(also=[QUADRATIC])
def test_names_stay_plain_text(method):
    x, y, given = dependent()
    result = method(pd.DataFrame({"$\\oops{$ <b> \"'": x}), pd.Series(y, name="$_^$"), given)
    if hasattr(result, "plot"):
        # Mathematics as broken as this would fail to draw.
        result.plot().figure.canvas.draw()
        plt.close("all")
    if hasattr(result, "to_frame"):
        assert "<b>" not in result.to_frame().to_html()
    assert result.n == N
