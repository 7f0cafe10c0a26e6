import warnings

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
