"""`explained`, against closed forms and naive sums."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import condep
from condep import explained

labels = pd.Categorical


def normal(seed, count, rows=2000):
    return np.random.default_rng(seed).normal(size=(count, rows))


def gaussian_xi(share):
    """ξ for jointly normal data with this R²."""
    return 3 / np.pi * np.arcsin((1 + share) / 2) - 0.5


def naive_loss(cells, y):
    """Σₜ Σᵢ Var(y ≥ t | row i's cell), over the values t that y takes in its rows."""
    reached = pd.DataFrame(y[:, None] >= np.unique(y)).astype(float)
    within = (reached - reached.groupby(cells).transform("mean")) ** 2
    return within.sum().to_numpy() @ np.unique(y, return_counts=True)[1]


def rejections(draw, runs, **options):
    samples = (draw(np.random.default_rng(seed)) for seed in range(runs))
    return sum(explained(x, y, given=z, **options).pvalue <= 0.05 for x, y, z in samples)


def covers(result, value):
    low, high = result.confidence_interval()
    return low <= value <= high


def test_ten_columns_get_a_sixth_of_the_error_of_xi():
    true, errors = gaussian_xi(10 / 12), []
    for seed in range(8):
        *x, noise = normal(seed, 11)
        x, y = np.transpose(x), sum(x) + np.sqrt(2) * noise
        errors.append([explained(x, y).estimate - true, condep.xi(x, y).statistic - true])
    own, plain = np.sqrt(np.mean(np.square(errors), axis=0))
    assert own < min(plain / 6, 0.02)


@pytest.mark.parametrize("measure", ["xi", "variance"])
def test_conditional_intervals_cover_and_are_not_needlessly_wide(measure):
    # R² is 4/6 with given alone, and 5/6 with x too.
    true = 1 - (1 - gaussian_xi(5 / 6)) / (1 - gaussian_xi(4 / 6)) if measure == "xi" else 0.5
    results = []
    for seed in range(40):
        z, own, noise = normal(seed, 3, 1000)
        results.append(explained(z + own, 2 * z + own + noise, given=z, measure=measure))
    estimates = np.array([result.estimate for result in results])
    assert abs(estimates.mean() - true) < 0.012
    assert sum(covers(result, true) for result in results) >= 36
    assert np.mean([np.ptp(result.confidence_interval()) for result in results]) < 0.17
    assert 0.7 < np.mean([result.standard_error for result in results]) / estimates.std() < 1.5


TIED = {
    "binary": lambda latent, rng: latent > 0.5,
    "rare": lambda latent, rng: latent > 3,
    "counts": lambda latent, rng: rng.poisson(np.exp(latent / 2)),
    "zero-inflated": lambda latent, rng: np.maximum(latent - 1, 0).round(2),
    "censored": lambda latent, rng: np.minimum(latent, 0).round(2),
}


@pytest.mark.parametrize("kind", TIED)
def test_a_y_with_ties_gets_the_xi_of_its_own_law(kind):
    rng = np.random.default_rng(0)
    x, z = rng.integers(4, size=(2, 20_000))
    y = 1.0 * TIED[kind](np.array([-2, 2, 0, -1])[x] + z / 2 + rng.normal(size=len(x)), rng)
    expected = 1 - naive_loss(4 * x + z, y) / naive_loss(z, y)
    assert explained(labels(x), y, given=z).estimate == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("classes", [2, 5, 100])
def test_labels_that_are_copied_half_the_time_have_a_share_of_a_quarter(classes):
    rng = np.random.default_rng(1)
    x, other = rng.integers(classes, size=(2, 6000))
    result = explained(labels(x), labels(np.where(rng.random(6000) < 0.5, x, other)))
    assert result.estimate == pytest.approx(0.25, abs=0.03)


def test_the_spread_counts_for_xi_but_not_for_the_variance():
    size, noise = normal(2, 2)
    y = np.abs(size) * np.sign(noise)
    # Two draws of y differ half the time, and then by ½ in rank on average: ξ = 1 − ¼ / ⅓.
    assert explained(np.abs(size), y).estimate == pytest.approx(0.25, abs=0.05)
    assert explained(np.abs(size), y, measure="variance").estimate < 0.02


def test_the_columns_of_y_count_equally_whatever_their_units():
    x, a, b = normal(3, 3, 5000)
    y = pd.DataFrame({"told": x + a / 2, "untold": 1000 * b, "label": labels(b > 0), "same": 1})
    assert explained(x, y, measure="variance").estimate == pytest.approx(0.8 / 3, abs=0.015)


def test_steps_are_not_understated_as_the_fit_is():
    results = []
    for seed in range(12):
        *x, noise = normal(seed, 9, 500)
        y = 1.0 * (x[0] > 0) + 2.0 * (x[1] > 0) * (x[2] > 0) + noise / 2
        results.append(explained(np.transpose(x), y, measure="variance"))
    assert np.mean([result.estimate for result in results]) == pytest.approx(0.8, abs=0.025)
    assert sum(covers(result, 0.8) for result in results) >= 11


def test_the_interval_holds_a_weak_share_that_the_fit_misses():
    samples = (normal(seed, 2, 500) for seed in range(30))
    results = [explained(x, 0.1 * x + noise, measure="variance") for x, noise in samples]
    assert any(result.estimate == 0 for result in results)
    assert all(covers(result, 0.01 / 1.01) for result in results)


def test_identity_and_parity():
    a, b = normal(4, 2)
    assert covers(explained(a, a), 1)
    for a, b in (normal(seed, 2, 500) > 0 for seed in range(10)):
        result = explained(a, a ^ b, given=b)
        assert result.estimate > 0.99
        assert result.pvalue < 1e-10


def row_maximum(rng):
    """No fit finds all of what x and y share, so x helps it."""
    given = rng.normal(size=(1000, 10))
    return *(given.max(axis=1) + 0.3 * rng.normal(size=(2, 1000))), given


def near_copy(rng):
    z, u, v = rng.normal(size=(3, 500))
    return z + u / 10, np.sin(2 * z) + v / 10, z


NULLS = {
    "noise": (lambda rng: (rng.normal(size=(200, 3)), rng.normal(size=200), None), 200),
    "tiny": (lambda rng: (rng.normal(size=20), rng.normal(size=20), None), 300),
    "rare events": (lambda rng: (labels(np.arange(999) % 9), rng.random(999) < 0.015, None), 200),
    "ids": (lambda rng: (labels(np.arange(500)), rng.normal(size=500), None), 20),
    "near copy": (near_copy, 60),
    "row maximum": (row_maximum, 12),
}


@pytest.mark.parametrize("name", NULLS)
def test_the_pvalue_holds_its_level(name):
    draw, runs = NULLS[name]
    assert rejections(draw, runs) <= 0.05 * runs + 2.5 * np.sqrt(0.05 * runs)


def pairs(rng):
    pair = np.arange(2000) // 2
    x = rng.normal(size=1000)[pair]
    return x, x + rng.normal(size=2000) / 2, labels(pair)


def angle(rng):
    a, b, noise = rng.normal(size=(3, 2000))
    return np.arctan(a / b), np.arctan(a / b) + noise / 5, np.c_[a, b]


@pytest.mark.parametrize("draw", [pairs, angle])
def test_a_function_of_given_that_the_learner_misses_adds_nothing(draw):
    x, y, given = draw(np.random.default_rng(0))
    result = explained(x, y, given=given, measure="variance")
    assert result.estimate == 0
    assert result.pvalue > 0.05
    assert covers(result, 0)


def test_obesity_is_determined_by_height_and_weight():
    a, b = normal(0, 2)
    height, weight = 1.7 + a / 10, 75 + 15 * b
    index = weight / height**2
    with pytest.warns(condep.DataWarning, match="nearly a function"):
        result = explained(index, index > 30, given=np.c_[height, weight])
    assert result.estimate == 0
    assert result.pvalue > 0.05


@pytest.mark.parametrize("measure", ["xi", "variance"])
def test_an_exact_function_keeps_its_tiny_pvalue(measure):
    a, b = normal(12, 2)
    result = explained(a, a + b, given=b, measure=measure)
    assert result.estimate > 0.95
    assert result.pvalue < 1e-50


@pytest.mark.parametrize("events", [2, 3, 8])
def test_few_events_cannot_rule_out_a_large_share(events):
    y = np.arange(2000) < events
    assert covers(explained(y, y), 1)


def test_a_moderate_effect_is_found():
    def draw(rng):
        z, u, v = rng.normal(size=(3, 500))
        return z + u, z + 0.3 * u + v, z

    assert rejections(draw, 20) >= 18


def test_one_product_among_many_columns_is_found():
    def draw(rng):
        x, (z, noise) = rng.normal(size=(2000, 30)), rng.normal(size=(2, 2000))
        return x, 0.6 * x[:, 3] * x[:, 17] + z + noise, z

    assert rejections(draw, 6) == 6


def test_clusters_keep_the_level_and_widen_the_interval():
    person = np.arange(800) // 20

    def draw(rng):
        x, effect = rng.normal(size=(2, 40))[:, person]
        return x, effect + rng.normal(size=800) / 2, None

    assert rejections(draw, 10) == 10
    assert rejections(draw, 60, clusters=person) <= 7
    x, noise, _ = draw(np.random.default_rng(0))
    result = explained(x, 2 * x + noise, clusters=person, measure="variance")
    assert (
        result.standard_error > 2 * explained(x, 2 * x + noise, measure="variance").standard_error
    )
    assert covers(result, 4 / 5.25)
    order = np.random.default_rng(1).permutation(800)
    renamed = np.array([f"p{-at}" for at in person])[order]
    assert (
        explained(x[order], (2 * x + noise)[order], clusters=renamed, measure="variance") == result
    )
    with pytest.raises(ValueError, match="at least 10"):
        explained(x, noise, clusters=person % 9)


def test_a_gap_can_be_what_tells():
    x, noise = normal(5, 2)
    holed, y = np.where(x > 0, np.nan, noise[::-1]), (x > 0) + noise / 2
    result = explained(holed, y, measure="variance", nan_policy="keep")
    assert result.n == 2000
    assert result.estimate == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("measure", ["xi", "variance"])
def test_a_given_that_determines_y_leaves_nothing(measure):
    z, x = normal(6, 2)
    with pytest.warns(condep.DataWarning, match="nearly a function"):
        result = explained(x + z, np.tanh(z), given=z, measure=measure)
    assert result.estimate < 0.02
    assert result.pvalue > 0.05


def test_one_wild_row_is_pointed_out_for_the_variance():
    x, y = normal(7, 2)
    y[17] = 1e6
    with pytest.warns(condep.DataWarning, match="row 17"):
        explained(x, y, measure="variance")


def test_a_learner_is_what_fits_y():
    x, noise = normal(8, 2)
    table = pd.DataFrame({"x": x, "kind": np.where(noise[::-1] > 0, "a", "b")})
    y = x + x**2 / np.sqrt(2) + 2 * (table.kind == "a") + noise
    found = [
        explained(table, y, measure="variance", learner=learner)
        for learner in (DummyRegressor(), DecisionTreeRegressor(min_samples_leaf=40))
    ]
    assert found[0].estimate < 0.01
    assert found[0].pvalue > 0.05
    assert found[1].estimate == pytest.approx(0.75, abs=0.05)


def test_a_forest_with_no_seed_gives_the_same_bits_and_is_left_unfitted():
    x, noise = normal(9, 2, 100)
    forest = RandomForestRegressor(3)
    first, second = (explained(x, x + noise, learner=forest, workers=count) for count in (1, 2))
    assert first == second
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_a_learner_that_fits_noise_keeps_the_level():
    def draw(rng):
        return rng.normal(size=(300, 40)), rng.normal(size=300), None

    assert rejections(draw, 200, learner=LinearRegression(), measure="variance") <= 17


class Broken(RegressorMixin, BaseEstimator):
    def __init__(self, answer=None):
        self.answer = answer

    def fit(self, x, y):
        return self

    def predict(self, x):
        return self.answer(len(x))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"measure": "r2"}, ValueError, "'xi', 'variance'"),
        ({"learner": LinearRegression}, TypeError, "instance"),
        ({"learner": LogisticRegression()}, TypeError, "regressor"),
        ({"learner": KMeans(3)}, TypeError, "regressor"),
        ({"learner": Broken(lambda rows: 1 / 0)}, ZeroDivisionError, "zero"),
        ({"learner": Broken(lambda rows: [np.nan] * rows)}, ValueError, "finite"),
        ({"learner": Broken(lambda rows: [0.0])}, ValueError, "for each of the"),
        ({"clusters": np.zeros((100, 2))}, ValueError, "one column"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        explained(*normal(10, 2, 100), **options)


def test_the_frame_and_the_plot_show_the_interval():
    x, noise = normal(11, 2, 300)
    result = explained(pd.Series(x, name="dose"), x + noise)
    interval = result.confidence_interval(0.8)
    assert result.confidence_interval().low < interval.low < float(result) < interval.high
    assert tuple(result.to_frame(0.8).loc["dose", ["low", "high"]]) == interval
    assert (
        tuple(result.plot(confidence_level=0.8).collections[0].get_segments()[0][:, 0]) == interval
    )
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.confidence_interval(95)
