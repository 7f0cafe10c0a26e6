"""A live loop on SciPy and pyRiemann. It reads interleaved float32 samples, and answers each chunk once it has a window."""

import sys

import numpy as np
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfilt
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

CHANNELS, RATE, WINDOW, CHUNK = 64, 1000, 1000, 50


def main() -> None:
    sos = butter(4, (8, 30), "bandpass", fs=RATE, output="sos")
    trials = sosfilt(sos, 10 * np.random.default_rng(0).standard_normal((30, CHANNELS, WINDOW)))
    pipeline = make_pipeline(TangentSpace(), LogisticRegression()).fit(trials @ trials.mT / WINDOW, np.arange(30) % 2)
    window, state, count = trials[0].copy(), np.zeros((len(sos), CHANNELS, 2)), 0
    while data := sys.stdin.buffer.read(4 * CHANNELS * CHUNK):
        window[:, :-CHUNK] = window[:, CHUNK:]
        window[:, -CHUNK:], state = sosfilt(sos, np.frombuffer(data, "<f4").reshape(CHUNK, CHANNELS).T, zi=state)
        if (count := count + CHUNK) >= WINDOW:
            centred = window - window.mean(1, keepdims=True)
            print("probabilities", pipeline.predict_proba((centred @ centred.T / WINDOW)[None]).tolist(), flush=True)


if __name__ == "__main__":
    main()
