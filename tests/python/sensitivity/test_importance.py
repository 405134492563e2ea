"""`importance`, against closed forms and on real columns with a known y."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression

import condep
from condep import importance


def table(seed, width, rows=1000):
    values = np.random.default_rng(seed).normal(size=(rows, width + 1))
    return pd.DataFrame(values[:, 1:], columns=list("abcdefgh"[:width])), values[:, 0]


def found(result):
    return {name for name, q in zip(result.names, result.qvalue, strict=True) if q <= 0.1}


@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_correlated_columns_get_their_squared_partial_correlations(learner):
    covariance, slopes = 0.6 + 0.4 * np.eye(4), np.array([2.0, 1.0, 0.5, 0.0])
    own = slopes**2 / np.diag(np.linalg.inv(covariance))
    true, estimates, covered = own / (own + 1), [], []
    for rng in map(np.random.default_rng, range(10)):
        x = rng.multivariate_normal(np.zeros(4), covariance, 2000)
        y = x @ slopes + rng.normal(size=2000)
        result = importance(x, y, measure="variance", learner=learner)
        low, high = result.confidence_interval()
        estimates.append(result.estimate)
        covered.append((low <= true) & (true <= high))
    np.testing.assert_allclose(np.mean(estimates, axis=0), true, atol=0.02)
    assert np.mean(covered) >= 0.9


def test_each_entry_is_explained_given_the_rest():
    x, noise = table(0, 4, 4000)
    x["b"] = pd.Categorical((2 * (x.a + x.b)).round().clip(-3, 3))
    x["c"] = x.c.mask(x.d + noise[::-1] > 1)
    y = x.a * x.d + np.sin(2.0 * x.b.cat.codes) + x.c.fillna(2) + noise
    result = importance(x[["a", "b", "c"]], y, given=x.d, nan_policy="keep")
    for name, estimate in zip(result.names, result.estimate, strict=True):
        alone = condep.explained(x[name], y, given=x.drop(columns=name), nan_policy="keep")
        assert estimate == pytest.approx(alone.estimate, abs=0.03)
        assert estimate > 0.1


@pytest.mark.filterwarnings("ignore:some columns tell")
def test_false_discoveries_and_power_on_the_columns_of_brca():
    x, rates = load_breast_cancer().data, []
    for rng in map(np.random.default_rng, range(12)):
        chosen = rng.permutation(30)[:5]
        a, b, c, d, e = special.ndtri((stats.rankdata(x[:, chosen], axis=0) - 0.5) / len(x)).T
        y = abs(a) + np.sin(2 * b) + c * d.clip(-2, 2) + np.tanh(2 * e) + rng.normal(size=569) / 2
        result = importance(x, y)
        np.testing.assert_allclose(result.qvalue, stats.false_discovery_control(result.pvalue))
        hits, count = (result.qvalue[chosen] <= 0.1).sum(), (result.qvalue <= 0.1).sum()
        rates.append([hits / 5, (count - hits) / max(count, 1)])
    power, false = np.mean(rates, axis=0)
    assert power > 0.45
    assert false <= 0.1


def test_a_column_that_shares_a_rough_function_with_y_is_no_discovery():
    false = 0
    for rng in map(np.random.default_rng, range(8)):
        given = rng.normal(size=(1000, 6))
        x, y = given.max(axis=1) + 0.3 * rng.normal(size=(2, 1000))
        false += importance(np.c_[x, given], y).qvalue[0] <= 0.1
    assert false <= 2


@pytest.mark.parametrize("slope", [0, 0.2])
def test_on_a_circle_either_coordinate_stands_in_for_the_other(slope):
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 2000)
    x = np.c_[np.sin(angle), np.cos(angle)]
    y = np.cos(2 * angle) + slope * x[:, 0] + 0.3 * rng.normal(size=2000)
    result = importance(x, y, measure="variance")
    own = slope**2 / 2
    np.testing.assert_allclose(result.estimate, [own / (own + 0.09), 0], atol=0.05)
    assert found(result) == ({"x0"} if slope else set())


def test_donors_that_mislead_in_only_some_folds_are_caught():
    rng = np.random.default_rng(3)
    angle = rng.uniform(0, 2 * np.pi, 2000)
    y = np.cos(2 * angle) + 0.2 * np.cos(angle) + 0.3 * rng.normal(size=2000)
    result = importance(np.c_[np.sin(angle), np.cos(angle)], y, measure="variance")
    assert result.estimate[1] == pytest.approx(0.02 / 0.11, abs=0.05)


def test_the_column_that_a_determined_y_does_not_need_is_named():
    x, _ = table(6, 3)
    with pytest.warns(condep.DataWarning, match="other columns without .*'c'"):
        result = importance(x, x.a + x.b, measure="variance")
    assert result.qvalue[:2].max() < 1e-50
    assert result.estimate[2] == 0


def test_suggested_positions_are_not_taken_for_integer_names():
    x, noise = table(7, 2)
    y, x = x.a + noise, pd.DataFrame(np.c_[x.a, x.a, x.b], columns=[2, 1, 1])
    with pytest.warns(condep.DataWarning, match="near-copies"):
        groups = importance(x, y).suggested_groups
    assert (importance(x, y, groups=groups).qvalue <= 0.1).tolist() == [True, False]


@pytest.mark.parametrize("seed", range(2))
def test_a_wide_table(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(100, 1000))
    result = importance(x, x[:, 500] + x[:, 900] + rng.normal(size=100) / 2)
    assert found(result) == {"x500", "x900"}
    assert len(result.plot().get_yticklabels()) == 30


@pytest.mark.parametrize("distance", [0, 0.01])
def test_copies_are_pointed_out_and_found_as_a_group(distance):
    x, noise = table(1, 6)
    x = x.assign(b=x.a + distance * x.b, c=np.exp(x.a + distance * x.c), f=x.e)
    y = x.a + x.d + noise / 2
    with pytest.warns(condep.DataWarning, match=r"a \+ b \+ c.*suggested_groups"):
        result = importance(x, y, measure="variance")
    assert found(result) == {"d"}
    assert result.estimate[:3].max() < 0.02
    assert result.hidden == (("a", "b", "c"),)
    assert result.to_frame().hidden.tolist() == [True] * 3 + [False] * 3
    grouped = importance(x, y, groups=result.suggested_groups, measure="variance")
    assert found(grouped) == {"a + b + c", "d"}
    assert grouped.estimate[0] == pytest.approx(0.8, abs=0.04)


def test_a_label_and_its_renamed_copy_hide_each_other_beside_a_group():
    x, noise = table(2, 3)
    codes = np.arange(1000) % 7
    x = x.assign(code=pd.Categorical(codes), word=np.array(list("tuvwxyz"))[codes])
    with pytest.warns(condep.DataWarning, match="near-copies"):
        result = importance(x, np.sin(3 * codes) + noise / 2, groups={"pair": ["a", "b"]})
    assert result.suggested_groups == {"pair": ["a", "b"], "code + word": ["code", "word"]}


def test_groups_go_by_name_or_position_and_leave_other_columns_alone():
    x, noise = table(3, 5)
    y = x.a + x.b + noise
    result = importance(x, y, groups={"both": ["b", 0], "one": "b", 7: [-1]}, measure="variance")
    assert result.names == ("both", "one", 7, "c", "d")
    np.testing.assert_allclose(result.estimate, [2 / 3, 1 / 2, 0, 0, 0], atol=0.05)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([["a"]], "must map"),
        ({"g": []}, "no columns"),
        ({"g": ["z"]}, "'z'"),
        ({"g": [3]}, "no name or position"),
        ({"g": [True, False, True]}, "mask"),
        ({"a": ["b"]}, "rename"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises((TypeError, ValueError), match=message):
        importance(*table(4, 3), groups=groups)


def test_columns_that_describe_clusters_are_not_false_discoveries():
    person, discoveries = np.arange(1000) // 10, []
    for rng in map(np.random.default_rng, range(10)):
        *x, effect = rng.normal(size=(5, 100))[:, person]
        y = 2 * x[0] + effect + rng.normal(size=1000) / 2
        discoveries.append(importance(np.transpose(x), y, clusters=person).qvalue <= 0.1)
    assert np.all(discoveries, axis=0)[0]
    assert np.sum(discoveries, axis=0)[1:].sum() <= 3


def test_the_plot_is_sorted_and_marks_the_discoveries():
    x, noise = table(5, 3)
    result = importance(x, x.b + 2 * x.c + noise)
    ax = result.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "b", "a"]
    marks = {line.get_label(): line.get_xdata().tolist() for line in ax.lines}
    assert marks == {
        "discovery (q ≤ 0.1)": result.estimate[[2, 1]].tolist(),
        "not found": [result.estimate[0]],
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_acts_only_with_a_weak_partner_is_found(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([-1.0, 1.0], size=(2000, 8))
    y = 2 * x[:, :6].sum(axis=1) + x[:, 6] * x[:, 7] + rng.normal(size=2000) / 2
    result = condep.importance(x, y, measure="variance")
    assert result.estimate[6:] == pytest.approx([0.8, 0.8], abs=0.08)
    assert result.qvalue.max() < 1e-6
