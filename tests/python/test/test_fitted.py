import multiprocessing
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from level import assert_level
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import condep
from condep.samplers import Fitted

N = 200
GIVEN, X, NOISE = np.random.default_rng(0).normal(size=(3, 21 * N))
Y = np.sin(2 * GIVEN) + NOISE


def run(y=Y, given=GIVEN, x=X, regressor=None, n=N, **options):
    """Test the first n rows, and learn from the others."""
    options = {
        "sampler": Fitted(given[n:], y[n:], regressor),
        "n_resamples": 99,
        "rng": 0,
    } | options
    return condep.crt(x[:n], y[:n], given=given[:n], **options)


def draws(y, given, **options):
    seen = []
    run(y, given, y, statistic=lambda x, y, given: seen.append(y) or 0.0, **options)
    return np.array(seen[1:])


def test_draws_have_each_rows_centre_spread_and_shape():
    rng = np.random.default_rng(1)
    given = rng.uniform(-1, 1, (20_000, 2))
    law = scipy.stats.gamma(2, 6 * given[:, 0] * given[:, 1], np.exp(given[:, 1]))
    y = law.rvs(random_state=rng)
    drawn = draws(y, given)
    levels = scipy.stats.gamma(2, *(parameter[:N] for parameter in law.args[1:])).cdf(drawn)
    for half in (given[:N, 1] > 0, given[:N, 1] < 0):
        assert scipy.stats.kstest(levels[:, half].ravel(), "uniform").statistic < 0.04
    assert np.isin(drawn, y[N:]).all()


def ridge(rng, n):
    given = rng.normal(size=(n, 6))
    shared = np.tanh(given[:, :4].sum(axis=1)) + given[:, 4] * given[:, 5]
    return shared, shared + rng.laplace(size=n) / 2, given


def amounts(rng, n):
    given = rng.lognormal(size=(n, 2))
    shared = np.log(given[:, 0] / given[:, 1])
    return shared, rng.exponential(given[:, 0]) * (rng.logistic(size=n) < shared), given


def classes(rng, n):
    site, z = rng.integers(5, size=n), rng.normal(size=n)
    shared = (site - 2) * z
    y = (np.outer(shared, [-1, 0, 1]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return shared, pd.Categorical(y), pd.DataFrame({"site": pd.Categorical(site), "z": z})


def sorted_cells(rng, n):
    given = rng.integers(2, size=n)
    y = given + rng.normal(size=n)
    order = np.r_[: n // 2, n // 2 + y[n // 2 :].argsort()]
    return given[order], y[order], given[order]


def ids(rng, n):
    unit = rng.integers(200, size=n)
    shared = rng.normal(size=200)[unit]
    return shared, shared + rng.normal(size=n), unit


def two_labels(rng, n):
    shop, item = rng.integers(12, size=(2, n))
    shared = rng.normal(size=(12, 12))[shop, item]
    given = pd.DataFrame({"shop": shop, "item": item}, dtype="category")
    return shared, shared + rng.normal(size=n), given


@pytest.mark.parametrize(
    ("model", "fits"),
    [(ridge, 30), (amounts, 30), (classes, 75), (sorted_cells, 30), (ids, 40), (two_labels, 40)],
)
def test_level(model, fits):
    rng, pvalues, half = np.random.default_rng(2), [], 20 * N
    for _ in range(fits):
        shared, y, given = model(rng, 2 * half)
        x, sampler = shared + rng.normal(size=2 * half), Fitted(given[half:], y[half:])
        for rows in (slice(start, start + N) for start in range(0, half, N)):
            options = {"sampler": sampler, "n_resamples": 39, "rng": rng}
            pvalues.append(condep.crt(x[rows], y[rows], given=given[rows], **options).pvalue)
    assert 0.025 < np.mean(np.array(pvalues) <= 0.05) <= 0.08


def pvalues_given_a_maximum(units):
    rng, pvalues = np.random.default_rng(3), []
    for _ in range(50):
        given = rng.normal(size=(15_000, 10))
        x, y = 2 * given.max(axis=1) + rng.normal(size=(2, 15_000))
        given *= float(units) ** np.arange(10)
        options = {"sampler": Fitted(given[5000:], y[5000:]), "n_resamples": 39, "rng": rng}
        for rows in np.arange(5000).reshape(10, 500):
            pvalues.append(condep.crt(x[rows], y[rows], given=given[rows], **options).pvalue)
    return np.array(pvalues)


def test_level_when_y_follows_the_largest_of_many_columns():
    assert_level(pvalues_given_a_maximum(units=1))


def test_the_learning_curve_allows_for_most_of_a_rescaled_maximum():
    # With no allowance the rate is 0.24.
    assert np.mean(pvalues_given_a_maximum(units=10) <= 0.05) < 0.12


@pytest.mark.parametrize("noise", [0.5, 0.15])
def test_level_when_y_is_rounded_and_nearly_determined(noise):
    rng, pvalues = np.random.default_rng(4), []
    for _ in range(120):
        given, (u, v) = rng.normal(size=(9000, 2)), rng.normal(size=(2, 9000))
        x, y = given[:, 0] + u / 10, np.round(3 * given[:, 0] + noise * v)
        options = {"sampler": Fitted(given[3000:], y[3000:]), "n_resamples": 39, "rng": rng}
        for rows in np.arange(3000).reshape(10, 300):
            pvalues.append(condep.crt(x[rows], y[rows], given=given[rows], **options).pvalue)
    assert_level(pvalues, at_least=0.025)


def test_the_columns_that_matter_place_the_donors_wherever_they_stand():
    rng = np.random.default_rng(5)
    given = rng.normal(size=(21 * N, 14))
    y = 3 * given[:, -1] + np.sign(given[:, -1]) * (rng.exponential(size=21 * N) - 1)
    skews = scipy.stats.skew(draws(y, given), axis=0)
    assert np.mean(np.sign(skews) == np.sign(given[:N, -1])) > 0.85


def test_a_spread_that_follows_many_columns_is_learnt():
    given = np.random.default_rng(6).normal(size=(21 * N, 8))
    spread = given.sum(axis=1) / 4
    drawn = draws(np.exp(spread) * NOISE, given)
    assert np.std(np.log(drawn.std(axis=0)) - spread[:N]) < 0.4


@pytest.mark.parametrize("decimals", [2, 12])
def test_an_inflated_zero_keeps_its_share(decimals):
    rng, seen = np.random.default_rng(9), []
    given = rng.normal(size=(10_500, 5))
    y = np.maximum(given.sum(1) / 5**0.5 + rng.normal(size=10_500), 0).round(decimals)
    options = {"given": given[:500], "sampler": Fitted(given[500:], y[500:]), "rng": 0}
    condep.crt(y[:500], y[:500], statistic=lambda x, y, _: seen.append(y) or 0, **options)
    shares = np.unique(seen, return_counts=True)[1] / np.size(seen)
    assert shares[0] == pytest.approx((y == 0).mean(), abs=0.03)
    assert shares[1:].max() < 0.01


def test_near_twins_among_the_reference_rows_do_not_take_the_noise_from_the_draws():
    def spread(rng):
        given, noise = rng.integers([1500, 100], size=(3000, 2)), rng.normal(size=3000)
        given[-400:] = given[N : N + 400]
        noise[-400:] = noise[N : N + 400] + rng.normal(size=400) / 10
        return draws(given[:, 0] / 500 + noise, given).std(axis=0).mean()

    rng = np.random.default_rng(12)
    assert np.mean([spread(rng) for _ in range(2)]) == pytest.approx(1, abs=0.15)


def test_power():
    assert run(Y + X / 2).pvalue == 0.01


def test_what_cannot_be_learnt_is_refused_and_a_regressor_mends_it():
    given = np.random.default_rng(3).normal(size=(21 * N, 4))

    def feature(given):
        return np.sin(2 * given.prod(axis=1, keepdims=True)) + np.sin(
            2 * given.sum(axis=1, keepdims=True)
        )

    y = feature(given)[:, 0] + NOISE / 4
    with pytest.raises(ValueError, match="cannot learn"):
        run(y, given)
    regressor = make_pipeline(FunctionTransformer(feature), LinearRegression())
    assert np.std(draws(y, given, regressor=regressor) - feature(given[:N])[:, 0]) < 0.3
    assert not hasattr(regressor[-1], "coef_")


def mean_error(given, **options):
    """Averaging 64 donors and 99 draws leaves 0.16; ignoring `given` would leave 0.7."""
    return np.sqrt(np.mean((draws(Y, given, **options).mean(axis=0) - (Y - NOISE)[:N]) ** 2))


def test_a_poor_regressor_is_mended():
    assert mean_error(GIVEN, regressor=DummyRegressor()) < 0.25


@pytest.mark.parametrize(
    ("y", "given", "message"),
    [(Y + 1, GIVEN, "does not follow"), (3 * Y, GIVEN, "does not follow"), (Y, 9 * GIVEN, "range")],
)
def test_another_population_is_refused(y, given, message):
    with pytest.raises(ValueError, match=message):
        run(y, given, sampler=Fitted(GIVEN[N:], Y[N:]))


def test_a_small_reference_is_doubted_or_refused():
    with pytest.warns(condep.DataWarning, match="only 3200 reference rows") as doubts:
        run(n=1000)
    assert doubts[0].filename == __file__
    with pytest.raises(ValueError, match="at least 4000 rows"):
        run(n=2000)
    with pytest.raises(ValueError, match="at least 100 rows"):
        Fitted(GIVEN[:50], Y[:50])


@pytest.mark.parametrize("y", [0 * Y, 2 * GIVEN, np.sin(GIVEN), GIVEN**2])
def test_a_function_of_given_gives_one(y):
    with pytest.warns(condep.DataWarning, match="function of given"):
        assert run(y, x=y + X / 100).pvalue == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v * 2.0**660,
        lambda v: v * 2.0**-660,
        lambda v: v + 1.7e9,
        lambda v: np.where(v == v[N:].max(), 1e9, v),
        lambda v: (v * 1e6).astype(np.int64) + 2**60,
        lambda v: (v * 1e6).astype(np.int64).astype("datetime64[s]"),
        lambda v: v.astype(">f4"),
        lambda v: np.column_stack([v, np.ones_like(v)]),
    ],
)
def test_units_and_dtypes_of_given_do_not_matter(change):
    assert mean_error(change(GIVEN)) < 0.25


def test_units_of_y_do_not_matter():
    for y in (Y * 2.0**660, Y * 2.0**-660):
        assert run(y) == run()
    whole = (10 * Y).astype(np.int64)
    assert run(whole + 2**60) == run(whole)
    assert (draws(whole + 2**60, GIVEN) == draws(whole, GIVEN) + 2**60).all()


def test_times_are_converted_to_the_unit_of_the_reference():
    given, y = ((1.7e9 + 1e5 * v).astype(np.int64).astype("M8[s]") for v in (GIVEN, Y))
    sampler = Fitted(given[N:].astype("M8[us]"), y[N:].astype("M8[us]"))
    expected = run(y.astype("M8[us]"), given.astype("M8[us]"))
    for unit in ("M8[s]", "M8[ns]"):
        assert run(y.astype(unit), given.astype(unit), sampler=sampler) == expected


def test_labels_are_matched_by_name_and_columns_by_label():
    site = np.array(["a", "b", "c"])[np.digitize(GIVEN, [-0.5, 0.5])]
    y = np.where(site == "a", np.where(NOISE > 0, "x", "y"), "z")
    frame = pd.DataFrame({"site": site, "noise": X})
    sampler = Fitted(frame[N:], y[N:], LogisticRegression())
    reordered = frame[["noise", "site"]].astype({"site": pd.CategoricalDtype(["c", "a", "b", "d"])})
    assert ((draws(y, reordered, sampler=sampler) == "z") == (site[:N] != "a")).all()
    with pytest.raises(ValueError, match="label 'new'"):
        run(y, frame.replace("a", "new"), sampler=sampler)


def test_ordered_categories_keep_their_order_and_labels():
    y = pd.cut(Y, [-9, -1, 1, 9], labels=["low", "mid", "high"])
    assert set(draws(y, GIVEN).ravel()) == {"low", "mid", "high"}
    assert run(y) == run(y.codes)


@pytest.mark.parametrize("width", [0, 1, 3, 9, 40])
def test_tied_and_one_hot_columns_at_any_width(width):
    rng = np.random.default_rng(width)
    given = np.eye(width + 1)[rng.integers(width + 1, size=60_000), 1:]
    y = given @ np.arange(1, width + 1) + rng.normal(size=60_000)
    assert draws(y, given).mean(axis=0) == pytest.approx(
        given[:N] @ np.arange(1, width + 1), abs=0.8
    )


def test_any_small_table_gives_a_result_or_a_reason():
    rng, results = np.random.default_rng(0), 0
    for _ in range(150):
        rows, width = rng.integers(110, 400), rng.integers(1, 5)
        table = pd.DataFrame(
            rng.geometric(rng.choice([1, 0.99, 0.5, 1e-6], 1 + width), (rows, 1 + width))
        )
        table = table.astype({at: "category" for at in table if rng.random() < 0.15})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", condep.DataWarning)
            try:
                results += 0 < run(table[0], table.iloc[:, 1:], n=10).pvalue <= 1
            except ValueError as error:
                assert "reference" in str(error) or "classes" in str(error)  # noqa: PT017
    assert results > 100


def test_threads_pickles_and_processes_change_no_bit():
    sampler = Fitted(GIVEN[N:], Y[N:], LinearRegression(), workers=1)
    expected = run(regressor=LinearRegression(), workers=2)
    assert run(sampler=pickle.loads(pickle.dumps(sampler)), workers=1) == expected
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert run(sampler=sampler, executor=pool) == expected


def test_bad_input_is_explained():
    gaps = np.where(np.arange(len(Y)) == N, np.nan, GIVEN)
    omitted = Fitted(gaps[N:], Y[N:], nan_policy="omit")
    assert run(sampler=omitted) == run(sampler=Fitted(GIVEN[N + 1 :], Y[N + 1 :]))
    for call, error, message in [
        (lambda: Fitted(gaps, Y), ValueError, "given has missing"),
        (lambda: Fitted(np.nan_to_num(gaps, nan=np.inf), Y), ValueError, "infinite"),
        (lambda: Fitted(GIVEN, Y[1:]), ValueError, "rows"),
        (lambda: Fitted([], []), ValueError, "at least 100"),
        (lambda: Fitted(GIVEN, Y, "forest"), TypeError, "regressor"),
        (lambda: Fitted(GIVEN, Y, DummyRegressor(strategy="no")), ValueError, "strategy"),
        (lambda: Fitted(GIVEN, pd.Categorical(Y.round(1))), ValueError, "at most 9"),
        (lambda: run(given=np.c_[GIVEN, X], sampler=omitted), ValueError, "2 columns"),
        (lambda: run(np.where(Y > 0, "a", "b"), sampler=omitted), TypeError, "labels"),
    ]:
        with pytest.raises(error, match=message):
            call()
