import mne
import numpy as np
import pytest
from moabb.datasets.fake import FakeDataset
from moabb.evaluations import CrossSubjectEvaluation, CrossSubjectMode, WithinSessionEvaluation
from moabb.paradigms import FilterBankLeftRightImagery, LeftRightImagery
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from spdrmlr import BySubject

NAMES = ["C3", "Cz", "C4", "Pz", "Fz"]


def epochs_of(signals, y):
    """The trigger channel holds the labels."""
    info = mne.create_info([*NAMES, "STI"], 100, ["eeg"] * 5 + ["stim"])
    trigger = np.random.default_rng(0).standard_normal((len(y), 1, 80)) * 10.0 ** y[:, None, None]
    events = np.c_[np.arange(len(y)) * 100, np.zeros(len(y), int), y + 1]
    return mne.EpochsArray(np.hstack([signals * 1e-6, trigger]), info, events, event_id={"left": 1, "right": 2, "feet": 3}, verbose=False)


def test_epochs_are_read_by_channel_name(trials, quick):
    signals, y, _ = trials
    epochs = epochs_of(signals, y)
    expected = quick.fit(epochs).predict_proba(epochs)
    assert list(quick.classes_) == ["feet", "left", "right"]
    assert quick.spec_["conditioning"]["channels"] == NAMES
    assert_allclose(quick.predict_proba(epochs.copy().reorder_channels(NAMES[::-1])), expected, atol=1e-9)
    with pytest.raises(ValueError, match="Cz"):
        quick.predict(epochs.copy().drop_channels(["Cz"]))


def test_a_trigger_channel_does_not_leak(trials, quick):
    signals, y, _ = trials
    shuffled = np.random.default_rng(0).permutation(y)
    assert cross_val_score(quick, epochs_of(signals, shuffled), shuffled).mean() < 0.5
    assert cross_val_score(quick, epochs_of(signals, y), y).mean() > 0.8


@pytest.mark.parametrize("paradigm", [LeftRightImagery(), FilterBankLeftRightImagery(filters=[[8, 12], [16, 24]])], ids=["band", "bank"])
@pytest.mark.parametrize("evaluation", [WithinSessionEvaluation, CrossSubjectEvaluation])
def test_moabb(quick, tmp_path, paradigm, evaluation):
    dataset = FakeDataset(["left_hand", "right_hand"], n_sessions=1, n_runs=1, n_subjects=2, paradigm="imagery", seed=0)
    results = evaluation(paradigm=paradigm, datasets=[dataset], hdf5_path=str(tmp_path)).process({"spdrmlr": make_pipeline(quick)})
    assert len(results) == 2
    assert results["score"].between(0.2, 0.8).all()  # the data are noise


class Gains(FakeDataset):
    """The left hand makes the first channel louder, and so does each subject's own amplifier, by far more."""

    def _get_single_subject_data(self, subject):
        sessions = super()._get_single_subject_data(subject)
        for raw in (raw for runs in sessions.values() for raw in runs.values()):
            gain = np.full(raw.n_times, 4.0**subject)
            for start, _, code in mne.find_events(raw, initial_event=True, verbose=False):
                gain[start:] = 4.0**subject * (1.6 if code == self.event_id["left_hand"] else 1)
            raw.apply_function(lambda samples, gain=gain: samples * gain, picks=[0])
        return sessions


@pytest.mark.parametrize(
    "options",
    [{}, {"return_epochs": True}, {"cs_mode": CrossSubjectMode.TRAIN_AND_TARGET_UNLABELED_50P}],
    ids=["arrays", "epochs", "calibration"],
)
def test_moabb_recentres_each_subject(quick, tmp_path, options):
    dataset = Gains(["left_hand", "right_hand"], n_sessions=1, n_runs=1, n_subjects=3, paradigm="imagery", seed=0, duration=240)
    paradigm = LeftRightImagery(scorer="accuracy")
    evaluation = CrossSubjectEvaluation(paradigm=paradigm, datasets=[dataset], hdf5_path=str(tmp_path), **options)
    results = evaluation.process({"pooled": make_pipeline(quick), "by subject": make_pipeline(BySubject(quick))})
    scores = results.groupby("pipeline", observed=True)["score"].mean()
    assert scores["pooled"] < 0.8
    assert scores["by subject"] > 0.9


def test_nilearn_connectomes(quick):
    random, y = np.random.default_rng(0), np.arange(40) % 2
    series = [random.standard_normal((100 + person, 8)) for person in range(40)]
    for person in np.flatnonzero(y):
        series[person][:, 0] += 0.6 * series[person][:, 1]
    pipeline = make_pipeline(ConnectivityMeasure(kind="correlation"), quick)
    assert cross_val_score(pipeline, series, y).mean() > 0.85
    assert cross_val_score(quick, series, y).mean() > 0.85
