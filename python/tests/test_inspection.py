import matplotlib
import mne
import numpy as np
import pytest
from mne.decoding import get_coef
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import spdrmlr
from spdrmlr import SPDClassifier, SPDRegressor

NAMES = ["C3", "Cz", "C4", "Pz", "Fz", "Oz"]
GAINS = np.array([1, 0.5, 0.1, 0.2, 0.2, 0])


@pytest.fixture
def planted():
    """One source, which peaks at C3, is louder in the class "right"."""
    random, y = np.random.default_rng(0), np.array(["right", "left"] * 40)
    source = random.standard_normal((80, 1, 100)) * np.where(y == "right", 2, 0.5)[:, None, None]
    info = mne.create_info(NAMES, 100, "eeg").set_montage("easycap-M1")
    return mne.EpochsArray(1e-6 * (GAINS[:, None] * source + random.standard_normal((80, 6, 100))), info, verbose=False), y


@pytest.mark.parametrize("options", [{}, {"metric": "logchol", "l2": 0.01}, {"embedding": "bands", "metric": "riemann"}])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_coefficients_give_the_logits(trials, options, classes):
    X, y, _ = trials
    labels = np.array([10, 9, 2])[y % classes]
    model = SPDClassifier(**options).fit(X, labels)
    assert_allclose(np.squeeze(model.transform(X) @ model.coef_.T + model.intercept_), model.decision_function(X), atol=1e-8)
    assert len(set(model.get_feature_names_out())) == model.coef_.shape[1]


def test_a_regressor_has_flat_coefficients_and_a_network_has_none(trials):
    X, y, _ = trials
    model = SPDRegressor(metric="logeuclid", l2=0.01).fit(X, y * 2.5)
    assert_allclose(model.transform(X) @ model.coef_ + model.intercept_, model.predict(X), atol=1e-8)
    assert model.pattern_names_ == ["rises with target", "falls with target"]
    assert not hasattr(SPDClassifier(model="mdm").fit(X, y), "coef_")
    assert not hasattr(SPDClassifier(), "patterns_")


def test_the_patterns_find_a_planted_source_and_survive_saving(planted, quick, tmp_path):
    quick.fit(*planted).save(tmp_path / "model")
    for model in (quick, spdrmlr.load(tmp_path / "model")):
        assert model.pattern_names_ == ["stronger in left", "stronger in right"]
        assert list(model.patterns_confirmed_) == [False, True]
        assert_allclose(model.patterns_[1], GAINS, atol=0.1)
        assert_allclose(model.filters_ @ model.patterns_.T, np.eye(2), atol=1e-6)
    assert_allclose(get_coef(make_pipeline(quick), "patterns_"), quick.patterns_)
    assert_allclose(get_coef(quick, "filters_"), quick.filters_)
    assert list(quick.get_feature_names_out()[:2]) == ["C3×C3", "C3×Cz"]


def test_one_call_draws_the_scalp_maps(planted, quick):
    matplotlib.use("agg")
    epochs, y = planted
    figure = quick.fit(epochs, y).plot_patterns(epochs.copy().reorder_channels(NAMES[::-1]).rename_channels(str.upper).info, show=False)
    assert [axes.get_title() for axes in figure.axes] == ["stronger in left\n(unconfirmed)", "stronger in right"]
    image = figure.axes[1].images[0].get_array()
    assert np.unravel_index(np.ma.masked_invalid(image).argmax(), image.shape)[1] < image.shape[1] / 2  # C3 is on the left.
    with pytest.raises(ValueError, match="is missing"):
        quick.plot_patterns(epochs.copy().pick(NAMES[:3]).info)
