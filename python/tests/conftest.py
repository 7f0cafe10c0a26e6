import os
import warnings
from pathlib import Path

import mne
import numpy as np
import pytest
from sklearn.datasets import make_spd_matrix

import spdrmlr


@pytest.fixture(autouse=True)
def without_our_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", spdrmlr.SPDWarning)
        yield


@pytest.fixture(scope="session")
def trials():
    """Six people of 24 trials. Each class has more power in a channel of its own."""
    random = np.random.default_rng(0)
    y, groups = np.tile([0, 1, 2], 48), np.repeat(list("abcdef"), 24)
    sources = random.standard_normal((144, 5, 80))
    sources[np.arange(144), y] *= 1.35
    mixings = np.repeat([np.eye(5) + 0.1 * make_spd_matrix(5, random_state=person) for person in range(6)], 24, axis=0)
    return mixings @ sources, y, groups


@pytest.fixture(scope="session")
def study(trials):
    signals, y, groups = trials
    return signals @ signals.transpose(0, 2, 1) / 80, y, groups


@pytest.fixture
def quick():
    return spdrmlr.SPDClassifier(metric="AIM", l2=1e-2, fixed_reference=True, embedding="plain", recenter=False, personal=False)


@pytest.fixture(scope="session")
def real_data():
    if "SPDRMLR_DATA" not in os.environ:
        pytest.skip("SPDRMLR_DATA does not name the folder of real data sets")
    return Path(os.environ["SPDRMLR_DATA"])


@pytest.fixture(scope="session")
def runs():
    """Three recordings at 100 Hz, with an event every two seconds. After each, a channel of its class is louder."""
    random, made = np.random.default_rng(0), []
    for _ in range(3):
        samples, onsets = 1e-5 * random.standard_normal((4, 4200)), 1 + 2 * np.arange(20)
        for k, onset in enumerate(onsets):
            samples[k % 2, 100 * onset : 100 * onset + 150] *= 2
        raw = mne.io.RawArray(samples, mne.create_info(["C3", "C4", "Cz", "Pz"], 100, "eeg"), verbose=False)
        made.append(raw.set_annotations(mne.Annotations(onsets, 0, ["T1", "T2"] * 10)))
    return made


@pytest.fixture
def cutting(quick):
    return quick.set_params(events={"T1": "left", "T2": "right"}, window=(0.25, 1.25), band=(8, 30))
