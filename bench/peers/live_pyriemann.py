"""A live loop on SciPy and pyRiemann: live_pyriemann.py CHANNELS CHUNKS prints the milliseconds from each chunk to its answer."""

import json
import sys
import time

import numpy as np
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfilt
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

RATE, WINDOW, CHUNK = 1000, 1000, 50


def latencies(channels: int, count: int) -> list[float]:
    random, sos = np.random.default_rng(0), butter(4, (8, 30), "bandpass", fs=RATE, output="sos")
    trials = sosfilt(sos, random.standard_normal((30, channels, WINDOW)))
    pipeline = make_pipeline(TangentSpace(), LogisticRegression()).fit(trials @ trials.mT / WINDOW, np.arange(30) % 2)
    window, state, milliseconds = trials[0].copy(), np.zeros((len(sos), channels, 2)), []
    for chunk in random.standard_normal((count, channels, CHUNK)):
        start = time.perf_counter()
        window[:, :-CHUNK] = window[:, CHUNK:]
        window[:, -CHUNK:], state = sosfilt(sos, chunk, zi=state)
        centred = window - window.mean(1, keepdims=True)
        pipeline.predict_proba((centred @ centred.T / WINDOW)[None])
        milliseconds.append(1e3 * (time.perf_counter() - start))
        time.sleep(max(0, start + CHUNK / RATE - time.perf_counter()))
    return milliseconds


if __name__ == "__main__":
    json.dump(latencies(int(sys.argv[1]), int(sys.argv[2])), sys.stdout)
