"""Taking data from MNE's objects. This is imported only where MNE is."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from mne import BaseEpochs
from numpy.typing import NDArray

__all__ = ["BaseEpochs", "trials_of"]


def data_channels(info: Any) -> list[str]:
    """Never a trigger, which holds the labels, nor one that is marked bad. MNE does not count EMG as data, so it comes second."""
    picks = mne.pick_types(info, meg=True, ref_meg=False, eeg=True, csd=True, seeg=True, ecog=True, dbs=True, fnirs=True)
    if not len(picks):
        picks = mne.pick_types(info, emg=True)
    if not len(picks):
        raise ValueError("X has no good EEG, MEG, fNIRS or EMG channel; give the channels their types with set_channel_types")
    return [info.ch_names[pick] for pick in picks]


def trials_of(all_epochs: Sequence[Any]) -> tuple[NDArray[Any], str, list[str], NDArray[Any]]:
    """Returns the trials, their axes, their channels and their events' names. scikit-learn's splitters make a list of Epochs of one."""
    channels = data_channels(all_epochs[0].info)
    trials, events = [], []
    for i, epochs in enumerate(all_epochs):
        if not isinstance(epochs, BaseEpochs) or set(data_channels(epochs.info)) != set(channels):
            raise ValueError(f"X[{i}] is not Epochs with the good channels of X[0]; mne.equalize_channels gives them the same")
        trials.append(epochs.get_data(picks=channels, verbose=False))  # which may drop bad epochs, so it comes before the events
        names = {code: name for name, code in epochs.event_id.items()}
        events += [names[code] for code in epochs.events[:, 2]]
    return np.concatenate(trials), "Nct", channels, np.array(events)
