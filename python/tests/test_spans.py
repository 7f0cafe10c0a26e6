from datetime import UTC, date, datetime, time

import edfio
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat
from test_estimators import command

import spdrmlr

CODES = [0, 1, 0, 2] * 3


def gestures(seed, codes=CODES, rate=100):
    """Each code lasts four seconds, in which its channel is louder."""
    labels = np.repeat(codes, 4 * rate)
    samples = np.random.default_rng(seed).standard_normal((4, len(labels)))
    for code in (1, 2):
        samples[code, labels == code] *= 3
    return samples, labels


def as_raw(samples, rate=100):
    return mne.io.RawArray(samples, mne.create_info(list("0123"), rate, "eeg"), verbose=False)


def annotated(seed, rate=100):
    spans = mne.Annotations(4 * np.arange(len(CODES)), 4, [str(code) for code in CODES])
    return as_raw(gestures(seed, rate=rate)[0], rate).set_annotations(spans)


@pytest.fixture
def along(quick):
    return quick.set_params(window=(0, 0.5), every=0.5)


def test_spans_give_one_model_by_every_road(along, tmp_path):
    (samples, labels), new = gestures(0), gestures(1)[0]
    windows = np.stack(np.split(new, 96, axis=1))
    expected = along.set_params(rate=100).fit(samples, labels).predict_proba(windows)
    assert_allclose(along.predict_proba(new), expected)
    assert along.score(*gestures(1)) > 0.95
    assert_allclose(along.fit(samples.T, labels).predict_proba(windows), expected)

    along.set_params(rate=None, events=["0", "1", "2"])
    assert_allclose(along.fit(annotated(0)).predict_proba(windows), expected)
    (tmp_path / "spans.csv").write_text("onset,duration,label\n" + "".join(f"{4 * i},4,{code}\n" for i, code in enumerate(CODES)))
    assert_allclose(along.fit((as_raw(samples), tmp_path / "spans.csv")).predict_proba(windows), expected)

    savemat(tmp_path / "emg.mat", {"emg": samples.T, "restimulus": labels[:, None], "fs": 100})
    flags = "--event-column restimulus --events 0,1,2 --window 0,0.5 --every 0.5 --metric AIM --l2 1e-2 --fixed-reference"
    command("train", tmp_path / "emg.mat", *flags.split(), "--out", tmp_path / "model")
    assert_allclose(spdrmlr.load(tmp_path / "model").predict_proba(windows), expected)


def test_a_resting_cohort(along):
    y = ["control", "patient"] * 6
    raws = [as_raw(gestures(person, [person % 2])[0]) for person in range(12)]
    result = spdrmlr.cross_validate(along, raws, y)
    assert result["count"] == 96
    assert list(result.by_group["predicted"]) == y
    assert list(along.fit(raws[2:], y[2:]).predict_by_group(raws[:2])["label"]) == y[:2]


def test_rates_mix_and_a_replay_is_scored(along):
    along.set_params(events={"0": "rest", "1": "open", "2": "close"}, resample=80, reject=6).fit([annotated(0), annotated(1, 128)])
    result = spdrmlr.evaluate(along, annotated(2), every=0.25, smooth=0.5, threshold=0.6)
    assert result["online"]["commands"] == 6
    assert result["online"]["decided_share"] == 1
    assert result["online"]["false_activations"] == 0
    assert 0.6 in result.thresholds.index


def test_a_hypnogram_is_aligned_by_its_start(along, tmp_path):
    raw = annotated(0).set_meas_date(datetime(2020, 1, 1, 22, tzinfo=UTC))
    notes = [edfio.EdfAnnotation(4 * i, 4, str(code)) for i, code in enumerate(CODES[1:])]
    hypnogram = edfio.Edf([], recording=edfio.Recording(startdate=date(2020, 1, 1)), starttime=time(22, 0, 4), annotations=notes)
    hypnogram.write(tmp_path / "h.edf")
    model = along.set_params(events=["0", "1", "2"]).fit(raw)
    assert model.score((raw, tmp_path / "h.edf")) > 0.95
    cropped = mne.io.RawArray(raw.get_data()[:, 3600:], raw.info, first_samp=3600, verbose=False)
    assert model.score((cropped, tmp_path / "h.edf")) > 0.95
