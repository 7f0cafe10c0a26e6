"""Continuous recordings as a worker takes them, with what is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ._data import Array, npy, numbers_of
from ._labels import confounds_of, word
from ._worker import Message


@dataclass
class Recordings:
    bodies: list[dict[str, Any]] = field(default_factory=list)
    blobs: list[tuple[str, bytes]] = field(default_factory=list)

    def add(self, body: dict[str, Any], samples: Array) -> None:
        self.bodies.append(body)
        self.blobs.append(("recording", npy(samples)))

    def message(self, y: Any, groups: Any, sessions: Any, confounds: Any) -> Message:
        """Each of these has a value for each recording, or is None."""
        confounds = confounds_of(confounds)
        known = {name: self._one_each(values, f"confounds[{name!r}]") for name, values in confounds.items()}
        known |= {} if y is None else {"label": self._one_each(y, "y")}
        subjects, days = self._one_each(groups, "groups"), self._one_each(sessions, "sessions")
        for i, body in enumerate(self.bodies):
            body |= {"subject": subjects[i], "session": days[i], "covariates": {name: known[name][i] for name in known} or None}
        return Message({"recordings": self.bodies, "confounds": confounds}, list(self.blobs))

    def _one_each(self, names: Any, what: str) -> Sequence[str]:
        count = len(self.bodies)
        if names is None or np.isscalar(names):
            return [word(names)] * count
        if len(names) != count:
            raise ValueError(f"{what} has {len(names)} values for {count} recordings; give one for each recording")
        return [word(name) for name in names]


def has_one_each(y: Any, count: int) -> bool:
    """Holds for one label, or for a list with one for each of that many recordings."""
    return bool(np.isscalar(y)) or len(y) == count and all(np.ndim(label) == 0 and label is not None for label in y)


def continuous_of(X: Any, y: Any, rate: float, channels: Sequence[str] | None) -> tuple[Recordings, Any, list[str] | None]:
    """Takes an array of two axes, whose longer one is time, or a list of them.

    y has a label for each array, and is then returned, or else one for each sample. In that case its distinct labels are returned.
    """
    is_one = not isinstance(X, list | tuple) and np.ndim(X) == 2
    items = [X] if is_one else list(X)
    by_sample = None if y is None or has_one_each(y, len(items)) else [y] if is_one else list(y)
    if by_sample is not None and len(by_sample) != len(items):
        raise ValueError(f"y has {len(by_sample)} entries for {len(items)} recordings; give a label for each recording, or for each sample")
    recordings = Recordings()
    for i, item in enumerate(items):
        samples = numbers_of(item, f"X[{i}]")
        if samples.ndim != 2 or samples.dtype.kind == "c":
            raise ValueError(f"X[{i}] has the shape {samples.shape}, but a recording is real numbers, as channels by time")
        samples = samples.T if samples.shape[0] > samples.shape[1] else samples
        names = item.columns if isinstance(item, pd.DataFrame) and len(item.columns) == len(samples) else channels or range(len(samples))
        body: dict[str, Any] = {"source": f"X[{i}]", "rate": rate, "channels": [str(name) for name in names]}
        if by_sample is not None:
            body["spans"] = _runs_of(np.ravel(np.asarray(by_sample[i])), samples.shape[1], rate)
        recordings.add(body, samples)
    if by_sample is None:
        return recordings, y, None
    return recordings, None, list(dict.fromkeys(span["name"] for body in recordings.bodies for span in body["spans"]))


def _runs_of(labels: Array, samples: int, rate: float) -> list[dict[str, Any]]:
    if len(labels) != samples:
        raise ValueError(f"y has {len(labels)} labels for {samples} samples; give a label for each recording, or for each sample")
    starts = np.flatnonzero(np.diff(pd.factorize(labels)[0], prepend=-2))
    runs = zip(labels[starts], starts, np.diff(starts, append=samples), strict=True)
    return [{"name": word(name), "time": start / rate, "duration": length / rate} for name, start, length in runs if word(name)]
