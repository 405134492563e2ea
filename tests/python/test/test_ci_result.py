"""What `ci_test` reports beside its p-value: the partial correlation and the shape."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from condep import DataWarning, ci_test


def gaussian(rng, rows, correlation):
    given, (u, v) = rng.normal(size=(rows, 3)), rng.normal(size=(2, rows))
    noise = correlation * u + np.sqrt(1 - correlation**2) * v
    return given @ [1, 1, 0] + u, given @ [1, -0.5, 2] + noise, given


def covers(result, truth):
    low, high = result.confidence_interval()
    return low < truth < high


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("correlation", [0, -0.4, 0.9])
def test_the_interval_covers_the_gaussian_partial_correlation(rows, correlation):
    rng = np.random.default_rng(rows)
    samples = (gaussian(rng, rows, correlation) for _ in range(600))
    results = (ci_test(x, y, given=given, workers=1) for x, y, given in samples)
    assert 0.92 <= np.mean([covers(result, correlation) for result in results]) <= 0.98


def test_the_interval_allows_for_clusters():
    rng, person = np.random.default_rng(1), np.arange(400) // 8

    def draw():
        between, within = gaussian(rng, 50, 0.5), gaussian(rng, 400, 0.5)
        x, y, given = (a[person] + b for a, b in zip(between, within, strict=True))
        return ci_test(x, y, given=given, clusters=person, workers=1)

    assert 0.92 <= np.mean([covers(draw(), 0.5) for _ in range(600)]) <= 0.98


def test_rare_events_that_never_coincide_do_not_give_a_sure_negative_correlation():
    rng = np.random.default_rng(10)
    assert np.mean([covers(ci_test(*rng.random((2, 800)) < 0.03), 0) for _ in range(300)]) >= 0.92


def test_it_is_close_to_the_correlation_of_least_squares_residuals():
    x, y, given = gaussian(np.random.default_rng(2), 5000, -0.3)
    design = np.column_stack([np.ones(5000), given])
    residuals = [v - design @ np.linalg.lstsq(design, v, rcond=None)[0] for v in (x, y)]
    found = ci_test(x, y, given=given).partial_correlation
    assert found == pytest.approx(np.corrcoef(residuals)[0, 1], abs=0.005)
    assert ci_test(y, x, given=given).partial_correlation == found


@pytest.mark.parametrize("seed", range(4))
def test_the_later_of_two_levels_counts_as_the_higher(seed):
    x, y, given = gaussian(np.random.default_rng(seed), 400, 0.6)
    expected = ci_test(x > 0, y, given=given).partial_correlation
    words = np.where(x > 0, "yes", "no")
    assert expected > 0.2
    assert ci_test(words, y, given=given).partial_correlation == pytest.approx(expected, abs=0.03)
    turned = pd.Categorical(words, ["yes", "no"])
    assert ci_test(y, turned, given=given).partial_correlation == pytest.approx(-expected, abs=0.03)


def test_with_gaps_it_is_that_of_the_values_that_are_there():
    x, y, given = gaussian(np.random.default_rng(3), 400, 0.5)
    x[::5] = np.nan
    kept, omitted = (ci_test(x, y, given=given, nan_policy=way) for way in ("keep", "omit"))
    assert kept.partial_correlation == omitted.partial_correlation


def test_several_columns_or_levels_have_no_partial_correlation():
    x, y, given = gaussian(np.random.default_rng(4), 200, 0.5)
    for other in given, np.array(["a", "b", "c"])[np.digitize(x, [-1, 1])]:
        result = ci_test(other, y)
        assert result.partial_correlation is None
        with pytest.raises(ValueError, match="one ordered or two-level column"):
            result.confidence_interval()
    with pytest.raises(ValueError, match="between 0 and 1"):
        ci_test(x, y).confidence_interval(95)


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z.sum(axis=0),
        lambda z: np.sin(2 * z[0]),
        lambda z: z[0] / (1 + z[1] ** 2),
        lambda z: np.abs(z[0] - z[1]),
        lambda z: z[0] > 0,
    ],
)
def test_the_result_says_when_nothing_was_left_to_test(function):
    _, y, given = gaussian(np.random.default_rng(5), 2000, 0)
    result = ci_test(function(given.T), y, given=given)
    assert (result.pvalue, result.kind, result.partial_correlation) == (1, None, None)
    assert "nothing was left to test" in repr(result)
    assert not result.plot(Figure().subplots()).patches


def test_a_trace_of_noise_is_still_tested():
    rng = np.random.default_rng(6)
    given, (u, v) = rng.normal(size=(2000, 3)), rng.normal(size=(2, 2000))
    x = given[:, 0] / (1 + given[:, 1] ** 2) + 0.004 * u
    assert ci_test(x, u + v, given=given).pvalue < 1e-9


def test_the_plot_follows_a_curve():
    rng = np.random.default_rng(7)
    given, u, v = rng.normal(size=(3, 4000))
    result = ci_test(pd.Series(given + u, name="$dose$"), given + u**2 + v, given=given)
    ax = pickle.loads(pickle.dumps(result)).plot(Figure().subplots())
    positions, means = ax.containers[0].lines[0].get_data()
    assert np.corrcoef(np.square(positions, dtype=float), means.astype(float))[0, 1] > 0.95
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"residual of \$dose\$", "residual of y")


def test_a_varying_slope_is_shown_along_the_column_that_moves_it():
    rng = np.random.default_rng(8)
    given = pd.DataFrame({"other": rng.normal(size=3000), "age": rng.uniform(20, 80, 3000)})
    x, noise = rng.normal(size=(2, 3000))
    profile = ci_test(x, noise + x * (given.age - 50) / 60, given=given).profile
    assert (profile.along, profile.is_product, profile.sizes.sum()) == ("age", True, 3000)
    assert profile.means == pytest.approx((profile.positions - 50) / 60, abs=0.25)


def test_a_label_is_shown_level_by_level():
    rng = np.random.default_rng(9)
    codes = rng.integers(3, size=900)
    result = ci_test((codes == 1) + rng.normal(size=900), np.array(["ash", "elm", "oak"])[codes])
    assert result.profile.positions[result.profile.means.argmax()] == "elm"
    ticks = result.plot(Figure().subplots()).get_xticklabels()
    assert sorted(tick.get_text() for tick in ticks) == ["ash", "elm", "oak"]


@pytest.mark.parametrize("rows", [50, 200, 500])
def test_a_strong_dependence_is_never_taken_for_what_the_fits_missed(rows):
    rng = np.random.default_rng(rows)
    samples = (gaussian(rng, rows, 0.9) for _ in range(500))
    assert max(ci_test(x, y, given=given, workers=1).pvalue for x, y, given in samples) < 0.1


def test_an_interval_holds_0_if_near_copies_of_rows_leave_nothing_to_learn_from():
    rng, town = np.random.default_rng(11), np.arange(500) // 10
    for _ in range(20):
        x, y, tax = rng.normal(size=(3, 50))[:, town]
        given = np.column_stack([tax, rng.normal(size=500)])
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            result = ci_test(x, y, given=given)
        assert result.kind is None or covers(result, 0) or result.pvalue < 0.5
