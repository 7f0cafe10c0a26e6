"""Our own estimator. With no arguments it serves timings; given DATA.npz it prints the memory held over a thousand fits."""

import sys

import numpy as np
import psutil
from sklearn.model_selection import cross_val_score
from spdrmlr import SPDClassifier
from timing import Call, Work, serve


def fixed() -> SPDClassifier:
    return SPDClassifier(metric="AIM", l2=1e-3, fixed_reference=True)


def prepare(work: Work) -> Call:
    data = np.load(work.file)
    x, y = data["X"], data["y"]
    if work.kind == "folds":
        return lambda: cross_val_score(fixed(), x, y)
    fitted = fixed().fit(x, y)
    return lambda: fitted.predict_proba(x[:1])


def print_memory(path: str) -> None:
    """Each fit has other rows, and another number of them."""
    data, random, python = dict(np.load(path)), np.random.default_rng(0), psutil.Process()
    for fit in range(1, 1001):
        rows = random.permutation(len(data["y"]))[random.integers(96) :]
        fixed().fit(data["X"][rows], data["y"][rows]).predict(data["X"][:8])
        if fit in (100, 250, 500, 1000):
            own, worker = (process.memory_info().rss / 1e6 for process in (python, *python.children()))
            print(f"| {fit} | {own:.0f} | {worker:.0f} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        print_memory(sys.argv[1])
    else:
        serve(prepare)
