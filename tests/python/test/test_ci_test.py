"""`ci_test`: its level and power, its invariances and awkward input."""

import pickle
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from level import assert_level
from scipy import stats

from condep import DataWarning, ci_test

sys.path.append(str(Path(__file__).parents[3] / "benches" / "python"))
import hard_nulls
import problems

# Studies of level and power count the p-value whether or not this comes with it.
pytestmark = pytest.mark.filterwarnings("ignore:given acts on both x and y through many columns")


def sample(n=300, effect=0.3, seed=0):
    rng = np.random.default_rng(seed)
    given, (u, v) = rng.normal(size=(n, 2)), rng.normal(size=(2, n))
    return np.sin(given[:, 0]) + u, given.prod(axis=1) + given[:, 0] + v + effect * u, given


def pvalues(draw, runs):
    rng = np.random.default_rng(11)
    samples = (draw(rng) for _ in range(runs))
    return np.array([ci_test(x, y, given=given, workers=1).pvalue for x, y, given in samples])


def test_the_level_holds_on_every_problem():
    found = {
        name: pvalues(lambda rng, name=name: problems.draw(name, 200, 0, rng), 150)
        for name in problems.PROBLEMS
    }
    # At a true level of 0.05, 19 or more of 150 has a chance of 2 in 10,000.
    assert {name: p for name, p in found.items() if (p <= 0.05).sum() >= 19} == {}
    pooled = np.concatenate(list(found.values()))
    assert 0.025 < np.mean(pooled <= 0.05) < 0.06
    assert np.mean(pooled <= 0.01) < 0.015


def test_the_mean_power_on_the_fifteen():
    power = [
        np.mean(pvalues(lambda rng, name=name: problems.draw(name, 500, 1, rng), 60) <= 0.05)
        for name in problems.FIFTEEN
    ]
    assert np.mean(power) > 0.76


def test_the_far_tail_holds():
    found = pvalues(lambda rng: problems.draw("linear1", 100, 0, rng), 10_000)
    assert np.mean(found <= 0.001) < 0.0025


@pytest.mark.parametrize("name", problems.PROBLEMS)
def test_the_level_holds_on_each_problem_at_500_rows(name):
    assert_level(pvalues(lambda rng: problems.draw(name, 500, 0, rng), 600))


@pytest.mark.parametrize("name", hard_nulls.NULLS)
def test_the_level_holds_under_hard_confounders(name):
    assert_level(pvalues(hard_nulls.NULLS[name], 500))


@pytest.mark.parametrize("name", ["strong", "interaction", "spread", "wiggle", "insurance"])
def test_the_power_that_single_parts_give(name):
    assert np.mean(pvalues(lambda rng: problems.draw(name, 600, 1, rng), 200) <= 0.05) > 0.85


def test_a_dependence_that_shows_only_in_cells_of_two_columns_is_found():
    rng = np.random.default_rng(14)
    given, x = rng.random((1000, 2)), rng.random(1000)
    assert ci_test(x, (2 * given.sum(axis=1) + x) % 1, given=given).pvalue < 1e-6


LINKS = {
    "binary": lambda latent: latent > 0,
    "ratings": lambda latent: np.rint(latent).clip(-2, 2),
    "labels": lambda latent: pd.Categorical(np.digitize(latent, [-1, 1])),
}


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_small_groups_and_a_covariate_may_act_through_a_link(link):
    def draw(rng):
        group, z = np.arange(2000) // 4, rng.normal(size=2000)
        latent = rng.normal(size=500)[group] + z + rng.normal(size=(2, 2000))
        return *map(link, latent), pd.DataFrame({"group": pd.Categorical(group), "z": z})

    assert_level(pvalues(draw, 500))


@pytest.mark.parametrize("name", LINKS)
def test_a_link_leaves_power_in_small_groups(name):
    def draw(rng):
        group, (z, u, v) = np.arange(4000) // 4, rng.normal(size=(3, 4000))
        shared = rng.normal(size=1000)[group] + z
        given = pd.DataFrame({"group": pd.Categorical(group), "z": z})
        return LINKS[name](shared + u), LINKS[name](shared + 0.15 * u + v), given

    assert np.mean(pvalues(draw, 40) <= 0.05) > 0.7


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("summary", [np.min, np.median, np.ptp])
def test_order_statistics_of_some_columns_are_removed_and_leave_power(summary, dtype):
    rng = np.random.default_rng(3)
    given = np.rint(100 * rng.normal(size=(4000, 12)) + 20 * np.arange(12)).astype(dtype)
    shared, (u, v) = (
        summary(given[:, :9], axis=1) / 20 + given[:, 10] / 200,
        rng.normal(size=(2, 4000)),
    )
    assert abs(ci_test(shared + u, shared + v, given=given).partial_correlation) < 0.04
    assert ci_test(shared + u, shared + v + u / 10, given=given).pvalue < 1e-4


def test_a_confounder_that_no_fit_captures_brings_a_warning():
    # The maximum of 80 columns, which is more than the search for order statistics takes.
    x, y, given = hard_nulls.shared(lambda z: 2.5 * z.max(axis=0), 80, 2000, noise=0.5)(
        np.random.default_rng(4)
    )
    with pytest.warns(DataWarning, match="could explain"):
        ci_test(x, y, given=given)


def test_a_strong_dependence_stands_beside_many_correlated_columns():
    def draw(rng):
        given = np.exp(rng.normal(size=(150, 1)) / 2 + rng.normal(size=(150, 14)) / 4)
        (u, v), size = rng.normal(size=(2, 150)), given.mean(axis=1)
        x = given @ rng.normal(size=14) + size * (4 + u / 3)
        return x, given @ rng.normal(size=14) + size * (4 + (u + v / 2) / 3), given

    rng = np.random.default_rng(5)
    with warnings.catch_warnings(action="error"):
        found = [ci_test(x, y, given=given).pvalue for x, y, given in map(draw, [rng] * 60)]
    assert np.mean(np.array(found) <= 0.05) > 0.95
    assert max(found) < 0.3


def test_the_order_statistics_of_huge_integers_ignore_the_order_of_rows():
    rng = np.random.default_rng(6)
    small = rng.normal(size=(1000, 6)) * 1000
    given = small.astype(np.int64) + 2**62
    (x, y), order = small.max(axis=1) / 300 + rng.normal(size=(2, 1000)), rng.permutation(1000)
    assert (
        ci_test(x, y, given=given).pvalue
        == ci_test(x[order], y[order], given=given[order]).pvalue
        > 0.01
    )


@pytest.mark.parametrize("groups", [1, 3])
def test_an_irrelevant_given_costs_little_power(groups):
    def draw(rng):
        given, (u, v) = rng.normal(size=(500, 3)), rng.normal(size=(2, 500))
        given[:, 0] = rng.integers(groups, size=500)
        return given[:, 0] + u, given[:, 0] + v + 0.2 * u**2, given

    assert np.mean(pvalues(draw, 100) <= 0.05) > 0.8


@pytest.mark.parametrize(("rows", "width"), [(200, 60), (200, 400)])
def test_no_column_of_a_wide_x_is_ignored(rows, width):
    x = np.random.default_rng(12).normal(size=(rows, width))
    assert ci_test(x, x[:, -1]).pvalue < 1e-9
    assert ci_test(x, x[:, -1] ** 2).pvalue < 1e-9


@pytest.mark.parametrize(("name", "kind"), [("sign", "varying"), ("modular", "local")])
def test_a_late_column_is_tested_for_dependence_that_cancels_overall(name, kind):
    rng = np.random.default_rng(13)
    x, y, given = problems.draw(name, 3000, 1, rng)
    result = ci_test(np.column_stack([rng.normal(size=(3000, 7)), x]), y, given=given)
    assert dict(result.components)[kind] < 1e-6


def test_the_level_holds_with_more_columns_than_rows():
    def draw(rng):
        z = rng.normal(size=(60, 1))
        return z + rng.normal(size=(60, 80)) + rng.normal(size=(60, 1)), rng.normal(z), z

    assert_level(pvalues(draw, 500))


def test_coarse_rounding_is_not_dependence():
    def draw(rng):
        z = rng.normal(size=500)
        return *np.rint(3 * z + rng.normal(size=(2, 500)) / 2), z

    assert_level(pvalues(draw, 500))


def test_rare_events_that_never_coincide_are_not_dependent():
    rows = np.arange(500)
    assert ci_test(rows < 20, rows >= 480).pvalue > 0.05


def test_the_monotone_part_agrees_with_a_correlation_of_normal_scores():
    x, noise = np.random.default_rng(1).normal(size=(2, 20_000))
    y = 0.02 * x + noise
    scores = [stats.norm.ppf((stats.rankdata(v) - 0.5) / len(v)) for v in (x, y)]
    expected = stats.pearsonr(*scores)
    result = ci_test(x, y)
    assert expected.pvalue < 0.05
    assert dict(result.components)["monotone"] == pytest.approx(expected.pvalue, rel=0.15)
    assert result.effect_size == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(stats.cauchy.sf(result.statistic))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("linear5", "monotone"),
        ("interaction", "smooth"),
        ("wiggle", "y oscillates"),
        ("sign", "varying"),
        ("modular", "local"),
    ],
)
def test_the_kind_of_dependence_is_named(name, kind):
    x, y, given = problems.draw(name, 3000, 1, np.random.default_rng(2))
    assert ci_test(x, y, given=given).kind == kind
    assert ci_test(y, x, given=given).kind == kind.replace("y osc", "x osc")


def test_columns_that_matter_only_together_are_found():
    rng = np.random.default_rng(3)
    x = rng.integers(2, size=(300, 2))
    assert ci_test(x, (x[:, 0] ^ x[:, 1]) + rng.normal(size=300)).pvalue < 1e-6


def test_labels_with_many_levels():
    rng = np.random.default_rng(4)
    level, (noise, other) = rng.integers(200, size=2000), rng.normal(size=(2, 2000))
    y = rng.normal(size=200)[level] + noise
    assert ci_test(level.astype(str), y).pvalue < 1e-6
    assert ci_test(y - noise + other, y, given=level.astype(str)).pvalue > 0.01


def test_fifty_columns_in_given():
    rng = np.random.default_rng(5)
    given, (u, v) = rng.normal(size=(1000, 50)), rng.normal(size=(2, 1000))
    shared = given.sum(axis=1) / 5
    assert ci_test(shared + u, shared + v, given=given).pvalue > 0.01
    assert ci_test(shared + u, shared + v + 0.3 * u, given=given).pvalue < 1e-6


def test_tiny_pvalues_keep_their_order():
    found = [ci_test(x, y, given=z).pvalue for x, y, z in (sample(n, 1) for n in (500, 1000, 2000))]
    assert 1e-15 > found[0] > found[1] > found[2] > 0


def test_no_given_and_a_given_without_columns_agree():
    x, y, _ = sample()
    assert ci_test(x, y) == ci_test(x, y, given=np.empty((300, 0)))


def test_sorted_ties_are_not_dependence():
    rng = np.random.default_rng(6)
    x, given = rng.integers(3, size=(2, 2000))
    assert ci_test(x, np.sort(rng.normal(size=2000)), given=given).pvalue > 0.01


@pytest.mark.parametrize("seed", range(3))
def test_repeated_rows_warn(seed):
    x, y, given = (np.concatenate([part, part]) for part in sample(seed=seed))
    with pytest.warns(DataWarning, match="300 rows repeat"):
        ci_test(x, y, given=given)


def test_constants():
    x, y, given = sample()
    for pair in (x, np.ones(300)), (["a"] * 300, y), (np.ones(300), np.ones(300)):
        result = ci_test(*pair, given=given)
        assert (result.pvalue, result.kind, result.components) == (1, None, ())
    padded = [np.column_stack([np.ones(300), part]) for part in (x, given)]
    assert ci_test(padded[0], y, given=padded[1]) == ci_test(x, y, given=given)


@pytest.mark.parametrize("function", [np.positive, np.square, np.exp, np.sign, np.sin, np.rint])
def test_a_function_of_given_is_independent_of_everything(function):
    _, y, given = sample(1000)
    assert ci_test(function(given[:, 0]), y, given=given).pvalue > 0.01


def test_two_functions_of_given_are_not_dependent():
    given = sample(1000)[2]
    assert ci_test(given[:, 0], given[:, 0], given=given).pvalue == 1
    both = np.sin(given[:, 0]) * given[:, 1]
    with pytest.warns(DataWarning, match="both nearly functions of given"):
        assert ci_test(both, both, given=given).pvalue == 1


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_functions_of_given_leave_the_other_columns_to_be_tested(order):
    rng = np.random.default_rng(0)
    given, (u, v) = np.exp(rng.normal(size=(500, 2))), rng.normal(size=(2, 500))
    x, y = (np.column_stack([given[:, 0] / given[:, 1], noise])[:, order] for noise in (u, v))
    with pytest.warns(DataWarning, match="both nearly functions of given"):
        independent, dependent = (ci_test(x, other, given=given).pvalue for other in (y, x))
    assert independent > 0.01
    assert dependent < 1e-9


def test_collinear_columns_in_given():
    x, y, given = sample(effect=0)
    assert ci_test(x, y, given=np.column_stack([given, given, given.sum(axis=1)])).pvalue > 0.01


@pytest.mark.parametrize(("rows", "width", "needed"), [(0, 0, 20), (19, 0, 20), (100, 50, 120)])
def test_too_few_rows_says_how_many_are_needed(rows, width, needed):
    table = np.random.default_rng(7).normal(size=(needed, width + 2))
    with pytest.raises(ValueError, match=f"at least {needed} rows, but there are {rows}"):
        ci_test(table[:rows, 0], table[:rows, 1], given=table[:rows, 2:])
    assert ci_test(table[:, 0], table[:, 1], given=table[:, 2:]).n == needed


def test_an_identifier_in_given_is_refused():
    x, y, _ = sample()
    with pytest.raises(ValueError, match="300 groups"):
        ci_test(x, y, given=np.arange(300).astype(str))


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1e200, 0), (1e-200, 0), (1, 1.7e9)])
def test_units_do_not_matter(factor, shift):
    x, y, given = sample()
    moved = ci_test(x * factor + shift, y * factor + shift, given=given * factor + shift)
    assert moved.pvalue == pytest.approx(ci_test(x, y, given=given).pvalue, rel=1e-3)


@pytest.mark.parametrize("seed", [29, 94, 126])
def test_no_search_starts_from_rounding_errors(seed):
    rng = np.random.default_rng(seed)
    given = rng.normal(size=(600, 6))
    total, (a, b, c) = given.sum(axis=1), given.T[:3]
    x, y = total + a * b * c + a * b + np.sin(total) + rng.normal(size=(2, 600))
    expected = ci_test(x, y, given=given).pvalue
    assert ci_test(x, y, given=3 * given).pvalue == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("outlier", [1e9, 1e300, np.inf])
@pytest.mark.parametrize("argument", range(3))
def test_one_outlier_changes_no_conclusion(argument, outlier):
    for effect in (0, 0.4):
        x, y, given = data = sample(600, effect)
        data[argument].flat[0] = outlier
        pvalue = ci_test(x, y, given=given).pvalue
        assert pvalue < 1e-6 if effect else pvalue > 0.01


def test_dtypes_and_layouts_give_the_result_of_their_values():
    x, y, given = (np.rint(1000 * part) for part in sample())
    expected = ci_test(x, y, given=given)
    assert ci_test(x.astype("f4"), y.astype(">f8")[:, None], given=given.copy("F")) == expected
    assert ci_test(pd.array(x, "Int64"), pl.Series(y), given=pl.DataFrame(given)) == expected
    assert ci_test(x.astype("i8") + 2**60, y.astype("m8[s]"), given=given.tolist()) == expected


def test_ordered_levels_keep_their_order():
    x, y, given = sample()
    codes = np.digitize(x, [-1, 0, 1])
    ordered = pd.Categorical.from_codes(codes, ["low", "fair", "good", "best"], ordered=True)
    assert ci_test(ordered, y, given=given) == ci_test(codes, y, given=given)


def test_bad_input_is_named():
    x, y, given = sample()
    gappy = pd.DataFrame(given, columns=["a", "b"])
    gappy.loc[0, "b"] = np.nan
    with pytest.raises(ValueError, match="given column 'b'"):
        ci_test(x, y, given=gappy)
    assert ci_test(x, y, given=gappy, nan_policy="omit") == ci_test(x[1:], y[1:], given=given[1:])
    with pytest.raises(ValueError, match="align"):
        ci_test(pd.Series(x), pd.Series(y)[::-1])
    with pytest.raises(ValueError, match="y has no columns"):
        ci_test(x, np.empty((300, 0)))
    with pytest.raises(TypeError, match="complex"):
        ci_test(x + 1j, y)


def test_millions_of_independent_rows():
    assert ci_test(*np.random.default_rng(8).normal(size=(2, 4_000_000))).pvalue > 0.01


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_an_interrupt_stops_the_work_and_the_next_call_succeeds():
    x, y, given = problems.draw("wide", 200_000, 0, np.random.default_rng(9))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            ci_test(x, y, given=given, workers=1)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert ci_test(x[:500], y[:500], given=given[:500]).n == 500


def test_the_result_pickles_tabulates_and_plots():
    from matplotlib.figure import Figure

    x, y, given = sample()
    result = ci_test(x, y, given=given)
    assert pickle.loads(pickle.dumps(result)) == result
    assert "kind='monotone'" in repr(result)
    assert list(result.to_frame().itertuples(index=False)) == list(result.components)
    widths = [bar.get_width() for bar in result.plot(Figure().subplots(), show="evidence").patches]
    assert widths[::-1] == pytest.approx(-np.log10(result.to_frame()["pvalue"]))


def test_the_last_pair_of_two_wide_sides_is_tested():
    x, y = np.random.default_rng(21).normal(size=(2, 400, 120))
    assert ci_test(x, y).pvalue > 0.01
    y[:, -1] = x[:, -1]
    assert ci_test(x, y).pvalue < 1e-6


@pytest.mark.parametrize("levels", [600, 602, 900])
def test_two_large_labels_may_act_by_their_sum(levels):
    rng = np.random.default_rng(levels)
    codes, (u, v) = rng.integers(levels, size=(2, 8000)), rng.normal(size=(2, 8000))
    effect = rng.normal(size=(2, levels))[[[0], [1]], codes].sum(axis=0)
    given = pd.DataFrame(codes.T, dtype="category")
    assert ci_test(effect + u, effect + v, given=given).pvalue > 0.01
    assert ci_test(effect + u, effect + v + 0.1 * u, given=given).pvalue < 1e-6


@pytest.mark.parametrize("name", ["two labels", "ids", "ids and more", "season", "patchwork"])
def test_allowing_for_rough_confounders_leaves_power(name):
    def draw(rng):
        x, y, given = hard_nulls.NULLS[name](rng)
        noise = rng.normal(size=len(x)) * (12 / np.sqrt(len(x))) ** 0.5
        return x + noise, y + noise, given

    assert np.mean(pvalues(draw, 40) <= 0.05) > 0.8


@pytest.mark.parametrize("name", ["outlying slope", "outlying cube"])
def test_outlying_values_of_given_leave_power(name):
    def draw(rng):
        x, y, given = hard_nulls.NULLS[name](rng)
        noise = 0.35 * rng.normal(size=len(x))
        return x + noise, y + noise, given

    assert np.mean(pvalues(draw, 200) <= 0.05) > 0.9


def test_pairs_of_rows_with_effects_of_their_own_leave_power():
    def pairs(rng):
        unit, (z, u, v) = np.arange(2000) // 2, rng.normal(size=(3, 2000))
        shared = rng.normal(size=1000)[unit] + z
        given = pd.DataFrame({"unit": pd.Categorical(unit), "z": z})
        return shared + u, shared + v + 0.2 * u, given

    assert np.mean(pvalues(pairs, 20) <= 0.05) > 0.9


def test_bands_that_two_labels_copy_do_not_hide_their_dependence():
    def draw(rng):
        x, y, given = hard_nulls.copied_bands(rng)
        return x, pd.Categorical(np.where(rng.random(2000) < 0.2, x, y)), given

    assert np.mean(pvalues(draw, 10) <= 0.05) > 0.8
