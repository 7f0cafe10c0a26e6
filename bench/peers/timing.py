"""What the peers share: each answers a JSON line that names some work with the median milliseconds it took."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

CLASSES = 4
LEAST_SECONDS, LEAST_CALLS = 0.3, 3

Call = Callable[[], object]


@dataclass(frozen=True)
class Work:
    kind: str
    batch: int
    n: int
    dtype: str

    def matrices(self) -> NDArray[np.floating]:
        signals = np.random.default_rng(0).standard_normal((self.batch, self.n, 2 * self.n))
        return np.asarray(signals @ signals.transpose(0, 2, 1) / (2 * self.n), self.dtype)


def serve(prepare: Callable[[Work], Call]) -> None:
    @cache
    def warmed(work: Work) -> Call:
        call = prepare(work)
        call()
        call()
        return call

    for line in sys.stdin:
        call = warmed(Work(**json.loads(line)))
        seconds: list[float] = []
        while len(seconds) < LEAST_CALLS or sum(seconds) < LEAST_SECONDS:
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        print(1e3 * statistics.median(seconds), flush=True)
