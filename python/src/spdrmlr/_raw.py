"""Taking recordings from mne.io.Raw. The worker filters and cuts them, as it does files. This is imported only where MNE is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw

from ._data import Array, npy
from ._labels import word
from ._mne import data_channels
from ._worker import Message


@dataclass
class Recordings:
    raws: list[Any]
    events: list[Array | None]  # MNE's arrays of three columns, where they were given

    def message(self, stim_channel: str | None, groups: Any, sessions: Any) -> Message:
        subjects, days = self._one_each(groups, "groups"), self._one_each(sessions, "sessions")
        bodies, samples = [], Message()
        for i, (raw, events) in enumerate(zip(self.raws, self.events, strict=True)):
            channels = data_channels(raw.info)
            in_volts = set(raw.get_channel_types(channels)) <= {"eeg", "emg", "ecog", "seeg", "dbs"}
            who = {"source": str(raw.filenames[0] or f"X[{i}]"), "subject": subjects[i], "session": days[i]}
            signals = {"channels": channels, "rate": raw.info["sfreq"], "unit": "V" if in_volts else ""}
            bodies.append({**who, **signals, "events": _events_of(raw, events, stim_channel)})
            samples |= Message(blobs=[("recording", npy(_samples_of(raw, channels)))])
        return Message({"recordings": bodies}) | samples

    def _one_each(self, names: Any, what: str) -> list[str]:
        if names is None or np.isscalar(names):
            return [word(names)] * len(self.raws)
        if len(names) != len(self.raws):
            raise ValueError(f"{what} has {len(names)} names for {len(self.raws)} recordings; give one for each Raw")
        return [word(name) for name in names]


def recordings_of(X: Any, y: Any) -> Recordings | None:
    """X is a Raw, a pair of one and its events, or a list of either. y may be the events too."""
    items = [X] if isinstance(X, BaseRaw) or _is_pair(X) else X
    if not isinstance(items, list | tuple) or not items or not (isinstance(items[0], BaseRaw) or _is_pair(items[0])):
        return None
    pairs = [item if _is_pair(item) else (item, None) for item in items]
    if not all(isinstance(raw, BaseRaw) for raw, _ in pairs):
        raise ValueError("X mixes mne.io.Raw with other things")
    given = [events for _, events in pairs] if y is None else [y] if items is not X or isinstance(y, np.ndarray) and y.ndim == 2 else y
    if len(given) != len(pairs) or any(events is not None and np.shape(events)[1:] != (3,) for events in given):
        raise ValueError("a Raw's labels come from its events: leave y out, or give MNE's array of three columns for each Raw")
    return Recordings([raw for raw, _ in pairs], [None if events is None else np.asarray(events) for events in given])


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], BaseRaw) and not isinstance(item[1], BaseRaw | tuple)


def _events_of(raw: Any, given: Array | None, stim_channel: str | None) -> list[dict[str, Any]]:
    """Those that are given, or else the annotations and the changes of the trigger channel."""
    found: list[tuple[str, float]] = []
    if given is None and stim_channel is None:
        found = list(zip(map(str, raw.annotations.description), raw.annotations.onset - raw.first_time, strict=True))
    if given is None and (stim_channel or "stim" in raw.get_channel_types()):
        given = mne.find_events(raw, stim_channel, consecutive=True, shortest_event=1, verbose=False)
    if given is not None:
        found += [(word(code), (sample - raw.first_samp) / raw.info["sfreq"]) for sample, _, code in given]
    return [{"name": name, "time": float(time)} for name, time in found]


def _samples_of(raw: Any, channels: Sequence[str]) -> Array:
    """What is annotated as bad becomes missing, and so does the seam of two recordings that were joined."""
    samples: Array = raw.get_data(channels, verbose=False)
    for onset, seconds, name in zip(raw.annotations.onset, raw.annotations.duration, raw.annotations.description, strict=True):
        if name.upper().startswith("BAD"):
            first, end = raw.time_as_index(np.array([onset, onset + seconds]) - raw.first_time, use_rounding=True)
            samples[:, max(first, 0) : max(end, first + 1)] = np.nan
    return samples


def as_events(chosen: Any, request: Message) -> Any:
    """Turns MNE's event_id, which leads from the label to the code, around."""
    names = {event["name"] for recording in request.body["recordings"] for event in recording["events"]}
    if isinstance(chosen, Mapping) and sum(word(code) in names for code in chosen.values()) > sum(word(key) in names for key in chosen):
        return {code: label for label, code in chosen.items()}
    return chosen
