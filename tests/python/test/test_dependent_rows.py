"""`ci_test` on panels and time series: `clusters`, `serial`, and the warning without them."""

import numpy as np
import pandas as pd
import pytest
from level import assert_level
from scipy import signal, stats

from condep import DataWarning, ci_test


def panel(rng, count, effect=0.0, sizes=None):
    """A coin for each person, and wages that differ by person and follow two covariates."""
    person = np.repeat(np.arange(count), 8 if sizes is None else sizes)
    given = np.column_stack([rng.normal(size=count)[person], rng.normal(size=len(person))])
    x = (rng.random(count) < 0.5)[person]
    y = given.sum(axis=1) + rng.normal(size=count)[person] + rng.normal(size=len(person))
    return x, y + effect * x, given, person


def walks(rng, rows, count=2):
    return rng.normal(size=(count, rows)).cumsum(axis=1)


def pvalue(x, y, given=None, clusters=None, **options):
    return ci_test(x, y, given=given, clusters=clusters, workers=1, **options).pvalue


def clustered_least_squares(x, y, given, person):
    design = np.column_stack([x, np.ones(len(y)), given])
    solver, count = np.linalg.pinv(design), person.max() + 1
    scores = np.bincount(person, solver[0] * (y - design @ (solver @ y)))
    t = solver[0] @ y / np.sqrt(scores @ scores * count / (count - 1))
    return 2 * stats.t.sf(abs(t), count - 1)


@pytest.mark.parametrize("count", [30, 120])
@pytest.mark.parametrize("is_balanced", [True, False])
def test_clusters_hold_the_level(count, is_balanced):
    rng = np.random.default_rng(count)
    sizes = None if is_balanced else rng.geometric(1 / 8, size=count)
    assert_level([pvalue(*panel(rng, count, sizes=sizes)) for _ in range(500)], at_least=0.01)


def test_clusters_have_most_of_the_power_of_least_squares():
    rng = np.random.default_rng(1)
    samples = [panel(rng, 60, effect=0.8) for _ in range(300)]
    tests = pvalue, clustered_least_squares
    ours, peer = (np.mean([test(*data) <= 0.05 for data in samples]) for test in tests)
    assert 0.6 < peer < 0.95
    assert ours > 0.8 * peer


def test_thirty_clusters_can_pay_for_their_covariates():
    rng = np.random.default_rng(9)
    assert np.mean([pvalue(*panel(rng, 30, effect=1.4)) <= 0.05 for _ in range(200)]) > 0.7


def test_one_large_cluster_does_not_raise_the_level():
    rng, person = np.random.default_rng(10), np.repeat(np.arange(40), [400] + [10] * 39)
    samples = (
        rng.normal(size=(2, 40))[:, person] + rng.normal(size=(2, 790)) / 2 for _ in range(500)
    )
    assert_level([pvalue(x, y, clusters=person) for x, y in samples])


def test_clusters_that_are_also_given_are_not_paid_for_twice():
    rng, person = np.random.default_rng(2), np.arange(400) // 2

    def draw():
        x, y = rng.normal(size=(2, 200))[:, person] + rng.normal(size=(2, 400))
        return pvalue(x, y, pd.Categorical(person), person)

    assert_level([draw() for _ in range(600)], at_least=0.025)


@pytest.mark.parametrize("number", [np.positive, np.square])
def test_the_clusters_own_numbers_in_given_are_labels(number):
    x, y, given, person = panel(np.random.default_rng(12), 40)
    table = pd.DataFrame({"id": number(person), "z": given[:, 1]})
    expected = pvalue(given[:, 1] ** 2 + y, x + y, table.astype({"id": "category"}), person)
    assert pvalue(given[:, 1] ** 2 + y, x + y, table, table.id) == expected
    assert (
        pvalue(given[:, 1] ** 2 + y, x + y, table.assign(id=person), person.astype(str)) == expected
    )


def test_the_order_of_rows_and_the_names_of_clusters_change_nothing():
    rng = np.random.default_rng(3)
    x, y, given, person = panel(rng, 40, effect=0.5)
    order, names = rng.permutation(len(y)), rng.permutation(40).astype(str)[person]
    expected = ci_test(x, y, given=given, clusters=person)
    assert ci_test(x[order], y[order], given=given[order], clusters=names[order]) == expected


def garch(rng, rows):
    values, variance = rng.normal(size=(rows, 2)), np.ones(2)
    for row in values:
        row *= np.sqrt(variance)
        variance = 0.05 + 0.15 * row**2 + 0.8 * variance
    return values.T


def driven(rng, rows):
    """Both follow last step's `given`."""
    given = signal.lfilter([1], [1, -0.7], rng.normal(size=rows + 1))
    return *(given[:-1] + signal.lfilter([1], [1, -0.8], rng.normal(size=(2, rows)))), given[1:]


SERIES = {
    "random walks": walks,
    "trend": lambda rng, n: np.arange(n) + walks(rng, n),
    "shared trend": lambda rng, n: np.arange(n) / 50 + rng.normal(size=(2, n)),
    "shared season": lambda rng, n: 2 * np.sin(np.arange(n) * np.pi / 6) + rng.normal(size=(2, n)),
    "yearly echo": lambda rng, n: signal.lfilter(
        [1], [1, *[0] * 11, -0.8], rng.normal(size=(2, n))
    ),
    "moving averages": lambda rng, n: signal.lfilter(np.ones(5), [1], rng.normal(size=(2, n))),
    "spells of variance": garch,
    "spells of a state": lambda rng, n: (rng.random((2, n)) < 0.1).cumsum(axis=1) % 2,
    "driven": driven,
}


@pytest.mark.parametrize("draw", SERIES.values(), ids=SERIES)
def test_serial_holds_the_level(draw):
    rng = np.random.default_rng(4)
    assert_level([pvalue(*draw(rng, 300), serial=True) for _ in range(500)], at_least=0.01)


def test_serial_has_most_of_the_power_of_a_correlation_of_differences():
    rng = np.random.default_rng(5)
    samples = [(x, y + 0.17 * x) for x, y in (walks(rng, 300) for _ in range(300))]
    peer = np.mean([stats.pearsonr(*np.diff(data)).pvalue <= 0.05 for data in samples])
    assert np.mean([pvalue(*data, serial=True) <= 0.05 for data in samples]) > 0.8 * peer > 0.5


@pytest.mark.parametrize("count", [3, 29, 30])
def test_serial_reads_each_cluster_as_a_series_of_its_own(count):
    rng, length = np.random.default_rng(count), 360 // count
    # Year by year, so that the series are interleaved.
    unit = np.tile(np.arange(count), length)

    def draw():
        x, y = (walks(rng, length, count) + 5 * np.arange(count)[:, None] for _ in "xy")
        return ci_test(x.T.ravel(), y.T.ravel(), clusters=unit, serial=True, workers=1)

    results = [draw() for _ in range(500)]
    assert_level([result.pvalue for result in results], at_least=0.01)
    assert max(result.n for result in results) == count * (length - 1)


@pytest.mark.parametrize(("period", "rows"), [(12, 60), (7, 56), (96, 600)])
def test_a_season_is_removed_from_a_few_cycles(period, rows):
    rng = np.random.default_rng(period)

    def draw():
        return np.resize(3 * rng.normal(size=period), rows) + rng.normal(size=(2, rows))

    assert_level([pvalue(*draw(), serial=True) for _ in range(500)])


def test_a_covariate_of_the_clusters_does_not_hide_a_strong_dependence():
    rng, person = np.random.default_rng(15), np.arange(600) // 20

    def draw():
        x, noise, covariate = rng.normal(size=(3, 30))[:, person]
        x = x + rng.normal(size=600) / 3
        return x, x + (noise + rng.normal(size=600)) / 4, covariate, person

    assert np.mean([pvalue(*draw()) <= 0.05 for _ in range(200)]) > 0.95


def test_drifting_walks_keep_their_power_and_either_may_be_x():
    rng = np.random.default_rng(13)
    for _ in range(20):
        x, y = walks(rng, 500) + np.arange(500)
        assert pvalue(x, y + 0.4 * x, serial=True) == pvalue(y + 0.4 * x, x, serial=True) < 0.01


@pytest.mark.parametrize("count", [29, 30])
def test_a_treatment_of_whole_series_is_tested_between_them(count):
    rng, unit = np.random.default_rng(14), np.arange(10 * count) // 10
    y = 2 * (unit % 2) + rng.normal(size=count)[unit] / 2 + rng.normal(size=len(unit))
    assert pvalue(unit % 2, y, clusters=unit, serial=True) < 0.05


def test_rows_before_a_gap_are_no_past_to_those_after_it():
    x, y = walks(np.random.default_rng(11), 400)
    y += x / 2
    gaps = np.arange(400) % 50 == 49
    expected = ci_test(x, y, serial=True)
    found = ci_test(np.where(gaps, np.nan, x), y, serial=True, nan_policy="omit")
    # Each of the eight spells of 49 rows loses its first.
    assert found.n == 8 * 48
    assert found.partial_correlation == pytest.approx(expected.partial_correlation, abs=0.03)
    assert expected.partial_correlation == pytest.approx(0.5 / np.sqrt(1.25), abs=0.1)


def test_plainly_dependent_rows_are_pointed_out():
    rng = np.random.default_rng(6)
    for x, y in walks(rng, 200), panel(rng, 60)[:2]:
        with pytest.warns(DataWarning, match="serial=True.*clusters="):
            ci_test(x, y)


@pytest.mark.parametrize("keys", ["x", "y", "z", "kx", "ky", "gx", "gky", "zx"])
@pytest.mark.parametrize("given", [[], ["z"], ["g", "z"]])
@pytest.mark.filterwarnings("error")
def test_a_sorted_table_is_not_serial(keys, given):
    rng = np.random.default_rng(7)
    x, y, z = rng.normal(size=(3, 1000))
    table = pd.DataFrame({"x": x, "y": y + x + x**2, "z": z, "k": np.rint(x)})
    table = table.assign(g=pd.Categorical(rng.integers(5, size=1000))).sort_values([*keys])
    tested = "k" if "k" in keys else "x"
    assert ci_test(table[tested], table.y, given=table[given]).pvalue < 1e-9


def test_bad_options_are_named():
    x, y, _, person = panel(np.random.default_rng(8), 12)
    assert ci_test(x, y, clusters=person // 2).n == 96
    with pytest.raises(ValueError, match="at least 6 clusters but has 5"):
        ci_test(x, y, clusters=person % 5)
    with pytest.raises(ValueError, match="clusters must be one column"):
        ci_test(x, y, clusters=np.column_stack([person, person]))
    with pytest.raises(ValueError, match="clusters"):
        ci_test(x, y, clusters=np.where(person > 0, person, np.nan))
    with pytest.raises(TypeError, match="serial must be True or False"):
        ci_test(x, y, serial="yes")
