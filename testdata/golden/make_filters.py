"""Writes filters.json, SciPy's answers for some Butterworth filters that start in their steady state: python make_filters.py"""

import json
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt, sosfilt_zi

SAMPLES, KEPT_EVERY = 3000, 41
CASES: list[tuple[float, list[float], list[float]]] = [
    (160, [8, 30], []),
    (256, [1, 30], [50]),
    (1000, [0.1, 40], [50, 100]),
    (200, [20, 100], []),
    (250, [0, 40], []),
    (500, [], [60]),
]


def sections(rate: float, band: list[float], notches: list[float]) -> np.ndarray:
    parts = [butter(4, [notch - 2, notch + 2], "bandstop", fs=rate, output="sos") for notch in notches]
    if band and band[0] == 0:
        parts.append(butter(4, band[1], "lowpass", fs=rate, output="sos"))
    elif band and band[1] == rate / 2:
        parts.append(butter(4, band[0], "highpass", fs=rate, output="sos"))
    elif band:
        parts.append(butter(4, band, "bandpass", fs=rate, output="sos"))
    return np.vstack(parts)


def main() -> None:
    x = 3.0 + (np.arange(SAMPLES) ** 2 * 7 % 101 - 50) / 50  # which the test makes too
    lines = []
    for rate, band, notches in CASES:
        sos = sections(rate, band, notches)
        y = sosfilt(sos, x, zi=sosfilt_zi(sos) * x[0])[0]
        lines.append(json.dumps({"rate": rate, "band": band, "notch": notches, "every": KEPT_EVERY, "y": y[::KEPT_EVERY].tolist()}))
    Path(__file__).with_name("filters.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
