import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import condep
from condep.samplers import Normal, Permutation
from condep.simulate import holder, power

binned = partial(condep.binned_test, n_resamples=99, rng=0)
GIVEN, X, NOISE = np.random.default_rng(0).normal(size=(3, 600))
Y = GIVEN + np.abs(X) + NOISE / 2


def test_small_bins_give_the_plain_sum_over_quadruples():
    """With under eight rows in a bin nothing is split off, so all the weights are 1."""
    rng = np.random.default_rng(1)
    given = np.repeat(list("abcdefgh"), [3, 4, 5, 6, 7, 7, 6, 5])
    x, y = rng.integers(3, size=(2, len(given)))
    expected = 0.0
    for level in "bcdefgh":
        u, v = np.eye(3)[x[given == level]], np.eye(3)[y[given == level]]
        terms = [
            np.sum(np.outer(u[a], v[a] - v[b]) * np.outer(u[c], v[c] - v[d]))
            for a, b, c, d in itertools.permutations(range(len(u)), 4)
        ]
        expected += len(u) * 3 * np.mean(terms)
    assert binned(x, y, given=given).statistic == pytest.approx(expected)


def test_crt_has_the_same_statistic_for_any_sampler():
    found = binned(X, Y, given=GIVEN)
    crt = partial(condep.crt, X, Y, given=GIVEN, statistic="binned", rng=0)
    for sampler in (Normal(GIVEN + 0.8, 0.8), Permutation(GIVEN > 0)):
        assert crt(sampler=sampler).statistic == found.statistic
    assert (crt(sampler=np.tile(np.exp(Y), (3, 1))).null_distribution == found.statistic).all()
    assert found.pvalue == 0.01


def steep(n, effect, rng):
    given, u, v = rng.normal(size=(3, n))
    return 2 * given + u / 4, given**3 + np.exp(given / 2) * (v + effect * u) / 4, given


def surface(n, effect, rng):
    given, (u, v) = rng.random((n, 2)), rng.normal(size=(2, n))
    shared = np.sin(3 * given[:, 0]) + 2 * given[:, 1] ** 2
    return shared + u / 2, rng.poisson(np.exp(1 + shared + effect * u + v / 9)), given


def sorted_cells(n, effect, rng):
    given, x = np.arange(n) % 3, np.arange(n) % 2
    y = rng.random(n) < 0.2 + 0.2 * given + effect * x / 3
    order = np.argsort(y, kind="stable")
    return x[order], y[order], given[order]


@pytest.mark.parametrize("model", [steep, surface, sorted_cells])
@pytest.mark.filterwarnings("ignore::condep.DataWarning")
def test_level_and_power_when_both_depend_on_given(model):
    test = partial(condep.binned_test, n_resamples=39)
    assert 0.02 < power(test, model, n=400, n_runs=800, rng=0).power.item() < 0.075
    assert power(test, model, n=800, effect=1, n_runs=30, rng=0).power.item() > 0.9


@pytest.mark.parametrize(
    "ids",
    [
        np.arange(900) // 2,
        np.random.default_rng(1).integers(25, size=60),
        np.arange(900) // 3 * 0.37,
        *(np.random.default_rng(0).integers(count, size=900) for count in (300, 900, 3000)),
    ],
)
@pytest.mark.filterwarnings("ignore:few rows are close:condep.DataWarning")
def test_level_when_given_holds_ids_of_small_groups(ids):
    def model(n, effect, rng):
        shared = rng.normal(size=n)[np.unique(ids, return_inverse=True)[1]]
        return shared + rng.normal(size=n), shared + rng.normal(size=n), ids

    test = partial(condep.binned_test, n_resamples=39)
    assert power(test, model, n=len(ids), n_runs=800, rng=0).power.item() < 0.075


def wave(n, effect, rng):
    given, u, v = rng.normal(size=(3, n))
    return 3 * np.sin(8 * given) + u, 3 * np.sin(8 * given) + v, given


def season(n, effect, rng):
    return *(1.5 * np.sin(np.arange(n) * np.pi / 6) + rng.normal(size=(2, n))), np.arange(n)


def flags(n, effect, rng):
    given = rng.normal(size=(n, 2))
    return *(2 * given.sum(axis=1) + rng.logistic(size=(2, n)) > 0), given


def ids_beside_a_number(n, effect, rng):
    unit, z = np.arange(n) // 6, rng.normal(size=n)
    return *(rng.normal(size=n)[unit] + z + rng.normal(size=(2, n))), np.c_[unit, z]


@pytest.mark.parametrize("model", [wave, season, flags, ids_beside_a_number])
@pytest.mark.filterwarnings("ignore::condep.DataWarning")
def test_level_when_nearest_rows_still_differ_in_both(model):
    test = partial(condep.binned_test, n_resamples=39)
    assert power(test, model, n=480, n_runs=800, rng=0).power.item() < 0.075


def test_small_groups_keep_power_and_a_few_ties_cost_none():
    assert binned(X, X + NOISE, given=np.arange(600) // 2).pvalue == 0.01
    for given in (GIVEN.round(3), np.maximum(GIVEN, 0)):
        assert binned(X, Y, given=given).pvalue == 0.01


def test_empty_bins_are_pointed_out():
    wide = np.random.default_rng(1).normal(size=(600, 10))
    for x, given in [(X, (np.arange(600) // 3).astype(str)), (np.c_[X, wide], GIVEN)]:
        with pytest.warns(condep.DataWarning, match="share their bins.*little power"):
            binned(x, X, given=given)
        with pytest.warns(condep.DataWarning, match="share their bins.*little power"):
            condep.crt(x, X, given=given, sampler=condep.samplers.Normal(), statistic="binned")


def test_finds_what_xi_misses_on_example_a1():
    crt = partial(condep.crt, scale="none", n_resamples=39)
    tests = {name: partial(crt, statistic=name) for name in ("xi", "binned")}
    found = power(tests, partial(holder, bumps=1), n=4000, effect=0.6, n_runs=40, rng=0)
    assert found.power[0, 0] < 0.5 < 0.9 < found.power[1, 0]


def test_order_of_rows_and_names_of_levels_change_nothing():
    labels, order = np.digitize(NOISE, [-1, 0, 1]), np.random.default_rng(0).permutation(600)
    given = pd.DataFrame({"z": GIVEN.round(1), "site": np.array(["p", "q"])[np.arange(600) % 2]})
    expected = binned(X, np.array(list("abcd"))[labels], given=given)
    assert (
        binned(X[order], np.array(list("zbya"))[labels][order], given=given.iloc[order]) == expected
    )
    assert binned(X[order], Y[order], given=GIVEN[order]) == binned(X, Y, given=GIVEN)


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v * 1e200,
        lambda v: v * 1e-200,
        lambda v: v + 1.7e6,
        lambda v: np.where(v == v.max(), np.inf, v),
        lambda v: v.argsort().argsort() + 2**60,
        lambda v: v.argsort().argsort().astype("datetime64[ns]"),
        lambda v: v.astype(">f4")[:, None],
    ],
)
def test_only_ranks_matter(change):
    assert binned(change(X), change(Y), given=change(GIVEN)) == binned(X, Y, given=GIVEN)


def test_constant_columns_have_no_effect():
    def padded(values):
        return np.column_stack([values, np.ones(600)])

    assert binned(padded(X), Y, given=padded(GIVEN)) == binned(X, Y, given=GIVEN)
    assert binned(X, Y, given=np.ones(600)) == binned(X, Y)


def test_nothing_to_find_gives_one():
    levels = np.digitize(GIVEN, [-1, 1])
    for x, y, given in [
        (X, 0 * Y, GIVEN),
        (0 * X, Y, GIVEN),
        (GIVEN, Y, GIVEN),
        (X, levels, levels),
    ]:
        assert binned(x, y, given=given).pvalue == 1
    with pytest.warns(condep.DataWarning, match="function of given"):
        assert binned(np.sin(GIVEN), GIVEN**3, given=GIVEN).pvalue == 1


def test_doubts_are_raised():
    wide = np.random.default_rng(1).normal(size=(600, 8))
    with pytest.warns(condep.DataWarning, match="little power"):
        binned(X, Y, given=wide)
    plane = np.random.default_rng(2).random((600, 2))
    shared = np.sin(25 * plane[:, 0] + 9 * plane[:, 1] ** 2) * np.sin(25 * plane[:, 1])
    with pytest.warns(condep.DataWarning, match="both vary"):
        binned(shared + 0.3 * X, shared + 0.3 * NOISE, given=plane)
    with pytest.warns(condep.DataWarning, match="repeat"):
        binned(np.tile(X, 2), np.tile(NOISE, 2), given=np.tile(GIVEN, 2))


def test_bad_input_is_explained():
    gaps = np.where(np.arange(600) < 5, np.nan, X)
    assert binned(gaps, Y, given=GIVEN, nan_policy="omit") == binned(X[5:], Y[5:], given=GIVEN[5:])
    for options, message in [
        ({"x": gaps}, "x has missing"),
        ({"smoothness": 0}, "smoothness"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"x": X[:3], "y": Y[:3]}, "at least 4 rows"),
        ({"x": [], "y": []}, "at least 4 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            binned(**{"x": X, "y": Y} | options)


def test_any_small_table_gives_a_p_value():
    rng = np.random.default_rng(0)
    for _ in range(400):
        n, width = rng.integers(4, 60), rng.integers(4)
        table = rng.integers(rng.choice([1, 2, 5, 1000], 2 + width), size=(n, 2 + width))
        frame = pd.DataFrame(table).astype(
            {at: "category" for at in range(2 + width) if rng.random() < 0.3}
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", condep.DataWarning)
            found = binned(
                frame[0], frame[1], given=frame.iloc[:, 2:], smoothness=rng.uniform(0.01, 2)
            )
        assert 0 < found.pvalue <= 1
