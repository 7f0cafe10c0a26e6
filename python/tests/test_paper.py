"""The numbers for a paper, against those who are trusted for them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.classification import MDM
from pyriemann.tangentspace import TangentSpace
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import spdrmlr


def noisy_study(people, classes, each=12):
    random = np.random.default_rng(people)
    y, signals = np.arange(people * each) % classes, random.standard_normal((people * each, 4, 20))
    signals[np.arange(len(y)), y] *= 1.25
    return signals @ signals.transpose(0, 2, 1) / 20, y, np.repeat(np.arange(people), each)


@pytest.fixture(scope="module")
def clinic():
    random, site = np.random.default_rng(0), np.arange(80) % 2
    y, signals = (np.arange(80) // 2 % 7 == 0) == site, random.standard_normal((80, 4, 200))
    signals[:, 1] += site[:, None] * signals[:, 2]
    signals[y, 0] *= 1.5
    people = pd.DataFrame({"site": np.array(["A", "B"])[site], "age": random.uniform(20, 70, 80)})
    return signals @ signals.transpose(0, 2, 1) / 200, y, people


@pytest.mark.parametrize(("people", "classes"), [(8, 2), (12, 3), (30, 2), (60, 3)])
def test_scores_and_comparisons_agree_with_the_peers(quick, people, classes):
    X, y, groups = noisy_study(people, classes)
    result = spdrmlr.cross_validate(quick.set_params(metric="LCM", l2=0.3), X, y, groups, baselines=True)
    held = result.predictions
    assert_array_equal(held[["true", "group"]], np.c_[y, groups])
    assert_allclose(result["kappa"], metrics.cohen_kappa_score(y, held["predicted"]))
    assert_allclose(result["brier"], metrics.brier_score_loss(y, held.filter(like="probability_")))
    ours = result.groups["accuracy"]
    assert_allclose([result["over_groups"][key]["accuracy"] for key in ("mean", "std")], [ours.mean(), ours.std()])

    for baseline, peer in zip(result["baselines"], [MDM(), make_pipeline(TangentSpace(), LogisticRegression(tol=1e-8))], strict=True):
        predicted = cross_val_predict(peer, X, y, cv=PredefinedSplit(held["fold"]))
        assert_allclose(baseline["accuracy"], np.mean(predicted == y), atol=1.5 / len(y))
        theirs, difference = [group["accuracy"] for group in baseline["groups"]], baseline["difference"]
        assert_allclose(difference["p_value"], stats.wilcoxon(ours, theirs).pvalue)
        assert_allclose([difference["low"], difference["high"]], stats.ttest_rel(ours, theirs).confidence_interval(), atol=1e-9)
    assert list(result.baselines.index) == ["mdm", "tangent_space"]


def test_a_regression_is_compared_by_its_errors():
    X, _, groups = noisy_study(20, 2)
    y = np.log(X[:, 0, 0]) + np.random.default_rng(0).normal(0, 0.2, len(X))
    result = spdrmlr.cross_validate(spdrmlr.SPDRegressor(metric="LEM", l2=1e-2), X, y, groups, baselines=True)
    (baseline,) = result["baselines"]
    theirs = [group["mae"] for group in baseline["groups"]]
    assert_allclose(baseline["difference"]["p_value"], stats.wilcoxon(result.groups["mae"], theirs).pvalue)
    assert_allclose(result["mae"], np.abs(result.predictions["predicted_target"] - y).mean())


def test_confounds_are_a_table(quick, clinic, tmp_path):
    X, y, people = clinic
    result = spdrmlr.cross_validate(quick, X, y, confounds=people, baselines=True)
    assert result["accuracy"] > 0.9 > result["confounds_only"]["accuracy"] > 0.8
    assert result.patterns["True", "strongest"].idxmax() == "0"
    assert "age (numeric), site (categorical)" in result.methods
    assert "confounds alone" in repr(result)
    assert spdrmlr.cross_validate(quick, X, y, confounds=people, baselines=True, n_jobs=2).json == result.json
    result.save_figures(tmp_path / "figures")
    assert len(pd.read_csv(tmp_path / "figures" / "scatter.csv")) == len(X)

    quick.fit(X, y, confounds=people)
    assert_array_equal(quick.predict_proba(X, confounds=people), quick.predict_proba(X, confounds=people.to_dict("list")))
    assert quick.score(X, y, confounds=people) > 0.9
    for wrong, phrase in [(None, "as a column of confounds"), (people[:3], "3 values, but X has 80"), ("site", "not their names")]:
        with pytest.raises(ValueError, match=phrase):
            quick.predict(X, confounds=wrong)
