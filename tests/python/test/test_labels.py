"""Labels with many levels as x or y: the level, and the power of χ² and of the F test."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from level import assert_level
from scipy import stats

import condep

N = 600
CODES = {
    "ids": lambda rng: rng.permutation(N),
    "nearly ids": lambda rng: rng.permutation(N) % (N - 20),
    "pairs": lambda rng: rng.permutation(N) // 2,
    "equal": lambda rng: rng.permutation(N) // 10,
    "long tail": lambda rng: rng.zipf(1.5, N),
}
OTHERS = {
    "sorted numbers": lambda rng: np.sort(rng.normal(size=N)),
    "coin": lambda rng: rng.random(N) < 0.5,
    "long tail": lambda rng: pd.Categorical(rng.zipf(1.7, N)),
}


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("codes", CODES)
def test_ci_test_holds_its_level(codes, other):
    rng = np.random.default_rng(0)
    samples = ((pd.Categorical(CODES[codes](rng)), OTHERS[other](rng)) for _ in range(1000))
    pvalues = np.array([condep.ci_test(x, y).pvalue for x, y in samples])
    assert (pvalues <= 0.05).mean() < 0.075
    assert (pvalues <= 0.002).mean() < 0.006
    assert pvalues.min() > 1e-6


@pytest.mark.parametrize("y_is_label", [False, True])
def test_ci_test_holds_its_level_when_given_drives_both(y_is_label):
    rng, pvalues, alone = np.random.default_rng(1), [], []
    for _ in range(500):
        given, u, v = rng.normal(size=(3, N))
        x = pd.Categorical(np.floor(8 * (given + u)))
        y = pd.Categorical(np.floor(5 * (given + v))) if y_is_label else given + v
        pvalues.append(condep.ci_test(x, y, given=given).pvalue)
        alone.append(condep.ci_test(x, y).pvalue)
    assert np.median(alone) < 0.01
    assert_level(pvalues)


@pytest.mark.parametrize(("levels", "share"), [(6, 0.08), (7, 0.08), (40, 0.08), (150, 0.07)])
def test_a_partly_copied_label_is_found_as_often_as_by_chi_square(levels, share):
    rng, found = np.random.default_rng(2), []
    for _ in range(150):
        x, other = rng.integers(levels, size=(2, N))
        y = rng.permutation(levels)[np.where(rng.random(N) < share, x, other)]
        peer = stats.chi2_contingency(stats.contingency.crosstab(x, y).count).pvalue
        found.append([condep.ci_test(pd.Categorical(x), pd.Categorical(y)).pvalue, peer])
    ours, theirs = (np.array(found) <= 0.05).mean(axis=0)
    assert 0.3 < theirs < ours + 0.12


@pytest.mark.parametrize(("levels", "effect"), [(6, 0.16), (7, 0.16), (60, 0.23), (200, 0.32)])
def test_effects_of_levels_are_found_as_often_as_by_the_f_test(levels, effect):
    rng, found = np.random.default_rng(3), []
    for _ in range(150):
        x = np.arange(N) % levels
        y = effect * rng.normal(size=levels)[x] + rng.normal(size=N)
        peer = stats.f_oneway(*(y[level::levels] for level in range(levels))).pvalue
        found.append([condep.ci_test(pd.Categorical(x), y).pvalue, peer])
    ours, theirs = (np.array(found) <= 0.05).mean(axis=0)
    assert 0.3 < theirs < ours + 0.12


@pytest.mark.parametrize("y_is_long_tailed", [False, True])
def test_rare_levels_that_go_with_the_other_side_are_found(y_is_long_tailed):
    rng, pvalues = np.random.default_rng(7), []
    for _ in range(500):
        given = rng.random(N) < 0.3
        x, y = rng.zipf(np.where(given, 1.3, 2), (2, N))
        x, y = pd.Categorical(x), pd.Categorical(y) if y_is_long_tailed else y > 10
        pvalues.append([condep.ci_test(x, y).pvalue, condep.ci_test(x, y, given=given).pvalue])
    alone, conditional = np.transpose(pvalues)
    assert np.mean(alone <= 0.05) > 0.85
    assert_level(conditional)


@pytest.mark.parametrize("codes", CODES)
def test_names_order_and_roles_leave_no_trace(codes):
    rng = np.random.default_rng(4)
    x, y, given = CODES[codes](rng), rng.integers(30, size=N), rng.normal(size=N)
    expected = condep.ci_test(pd.Categorical(x), pd.Categorical(y), given=given).pvalue
    rows = rng.permutation(N)
    x, y = pd.Categorical(-x[rows]), pd.Categorical(rng.permutation(30)[y[rows]])
    assert condep.ci_test(y, x, given=given[rows]).pvalue == expected


def test_foci_takes_the_label_that_matters_and_no_other():
    rng, exact = np.random.default_rng(5), []
    for _ in range(20):
        table = pd.DataFrame({name: pd.Categorical(draw(rng)) for name, draw in CODES.items()})
        noise = rng.normal(size=N)
        y = rng.normal(size=60)[table.equal.cat.codes] + noise
        exact.append(
            [condep.foci(table, noise).names == (), condep.foci(table, y).names == ("equal",)]
        )
    assert np.mean(exact, axis=0).min() >= 0.9


def test_crt_holds_its_level_on_equal_levels_when_rows_are_sorted_by_y():
    rng, pvalues = np.random.default_rng(6), []
    for seed in range(500):
        x, y = (rng.permutation(200) // 2).astype(str), np.sort(rng.normal(size=200))
        sampler = condep.samplers.Permutation()
        pvalues.append(condep.crt(x, y, sampler=sampler, n_resamples=99, rng=seed).pvalue)
    assert_level(pvalues)


@pytest.mark.parametrize("levels", [30, 300])
def test_a_label_of_noise_does_not_drown_the_column_beside_it(levels):
    rng, pvalues = np.random.default_rng(8), []
    for _ in range(100):
        x, noise = rng.normal(size=(2, N))
        table = pd.DataFrame({"x": x, "label": pd.Categorical(rng.integers(levels, size=N))})
        pvalues.append(condep.ci_test(table, 0.17 * x + noise).pvalue)
    assert np.mean(np.array(pvalues) <= 0.05) > 0.8


@pytest.mark.parametrize("bands", [2, 8])
def test_a_label_that_bands_given_has_nothing_left_to_tell(bands):
    rng = np.random.default_rng(9)
    for _ in range(40):
        given, noise = rng.normal(size=(2, N))
        x = pd.Categorical(np.round(bands * given))
        assert condep.ci_test(x, given + noise, given=given).pvalue > 0.002


def test_a_label_that_barely_refines_given_keeps_the_tail_of_one_degree():
    rng, rows = np.random.default_rng(10), np.arange(N)
    given = pd.Categorical(rows % 10)
    x = pd.Categorical(np.where((rows % 10 == 0) & (rows < N / 2), 10, rows % 10))
    pvalues = np.array(
        [condep.ci_test(x, y, given=given).pvalue for y in rng.normal(size=(2000, N))]
    )
    assert (pvalues <= 0.002).mean() < 0.004
    assert condep.ci_test(x, rng.normal(size=N) + 2 * (x == 10), given=given).pvalue < 1e-4


def choices(counts, rng):
    given = rng.normal(size=(N, 4))
    scores = (0.6 * given @ rng.normal(size=(4, k)) + rng.gumbel(size=(N, k)) for k in counts)
    return [score.argmax(axis=1) for score in scores], given


def bands(width, slope, levels, rng):
    given = rng.normal(size=(800, width))
    scores = slope * given.sum(axis=1) / width**0.5 + rng.normal(size=(2, 800))
    return scores.argsort().argsort() * levels // 800, given


def partial_copies(rng):
    given, (gate, other) = rng.random(800), rng.random((2, 2, 800))
    return (100 * np.where(gate < 0.4, given, other)).astype(int), given


def favourites(rng):
    """Each of 30 groups favours three levels, beside a number that says nothing."""
    group, liked = rng.integers(30, size=N), rng.integers(50, size=(30, 3))
    own, other = liked[group, rng.integers(3, size=(2, N))], rng.integers(50, size=(2, N))
    given = pd.DataFrame({"group": pd.Categorical(group), "z": rng.normal(size=N)})
    return np.where(rng.random((2, N)) < 0.6, own, other), given


def raters(classes, copied, rng, rows=1000):
    """Both mostly name the true class, and the second sometimes copies the first."""
    truth, (gate, other) = rng.integers(classes, size=rows), rng.random((2, 2, rows))
    x, y = np.where(gate < 0.2, (classes * other).astype(int), truth)
    return (x, np.where(rng.random(rows) < copied, x, y)), pd.Categorical(truth)


CONFOUNDED = {
    "raters": partial(raters, 50, 0),
    **{f"choices {k}": partial(choices, k) for k in [(8, 8), (8, 60), (60, 60)]},
    **{f"bands {k}": partial(bands, *k) for k in [(1, 4, 100), (12, 4, 100), (15, 0.7, 30)]},
    "partial copies": partial_copies,
    "favourites": favourites,
}


@pytest.mark.parametrize("name", CONFOUNDED)
def test_two_large_labels_that_both_follow_given_hold_the_level(name):
    rng = np.random.default_rng(11)
    samples = (CONFOUNDED[name](rng) for _ in range(500))
    found = [condep.ci_test(*map(pd.Categorical, xy), given=given).pvalue for xy, given in samples]
    assert_level(found)
    assert min(found) > 1e-5


def test_two_large_labels_that_both_follow_given_keep_power():
    rng, pvalues = np.random.default_rng(15), []
    for _ in range(30):
        (x, y), given = bands(3, 1, 30, rng)
        x, y = pd.Categorical(x), pd.Categorical(np.where(rng.random(800) < 0.12, x, y))
        pvalues.append(condep.ci_test(x, y, given=given).pvalue)
    assert np.mean(np.array(pvalues) <= 0.05) > 0.85


@pytest.mark.parametrize("classes", [10, 50])
def test_labels_that_given_mostly_determines_keep_power(classes):
    rng = np.random.default_rng(16)
    samples = (raters(classes, 0.15, rng) for _ in range(30))
    found = [condep.ci_test(*map(pd.Categorical, xy), given=given).pvalue for xy, given in samples]
    assert np.mean(np.array(found) <= 0.05) > 0.85


@pytest.mark.parametrize("levels", [300, 2000])
def test_two_large_labels_in_a_long_table_keep_level_and_power(levels):
    rng = np.random.default_rng(17)
    (x, other), given = rng.integers(levels, size=(2, 100_000)), rng.normal(size=100_000)
    y = np.where(rng.random(100_000) < 0.01, x, other)
    assert condep.ci_test(pd.Categorical(x), pd.Categorical(y), given=given).pvalue < 1e-4
    x, y = (given + rng.normal(size=(2, 100_000))).argsort().argsort() * levels // 100_000
    assert condep.ci_test(pd.Categorical(x), pd.Categorical(y), given=given).pvalue > 0.01


def test_long_labels_that_are_nested_in_given_are_independent():
    rng = np.random.default_rng(18)
    region = rng.random(60_000) < 0.2
    for _ in range(3):
        x, y = map(pd.Categorical, 600 * region + rng.integers(600, size=(2, 60_000)))
        assert condep.ci_test(x, y, given=pd.Categorical(region)).pvalue > 0.01


def test_a_tiny_stratum_with_levels_of_its_own_is_not_dependence():
    x, y = np.random.default_rng(20).integers(2000, size=(2, 100_000))
    x[:8] = y[:8] = 2000
    assert condep.ci_test(*map(pd.Categorical, (x, y)), given=np.arange(100_000) < 8).pvalue > 0.01


def test_the_tail_holds_when_raters_confuse_one_class():
    rng, pvalues = np.random.default_rng(19), []
    for _ in range(4000):
        truth = rng.integers(10, size=1000)
        errs = rng.random((2, 1000)) < np.where(truth == 0, 0.5, 0.005)
        x, y, given = map(pd.Categorical, [*(truth + errs) % 10, truth])
        pvalues.append(condep.ci_test(x, y, given=given).pvalue)
    assert np.mean(np.array(pvalues) <= 0.002) < 0.004


def test_balanced_labels_give_one_answer_in_any_order():
    rng = np.random.default_rng(12)
    for _ in range(10):
        x, y = (pd.Categorical(rng.permutation(120) % 10) for _ in range(2))
        assert condep.ci_test(x, y).pvalue == condep.ci_test(y[::-1], x[::-1]).pvalue


def test_an_irrelevant_given_costs_two_large_labels_no_power():
    rng = np.random.default_rng(13)
    for _ in range(8):
        x, other = rng.normal(100, 45, (2, 2000)).clip(0, 199).astype(int)
        x, y = pd.Categorical(x), pd.Categorical(np.where(rng.random(2000) < 0.1, x, other))
        assert condep.ci_test(x, y, given=rng.normal(size=2000)).pvalue < 1e-4
