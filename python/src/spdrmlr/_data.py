"""X as a worker takes it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._worker import Message

Array = NDArray[Any]


class NotNumbers(ValueError, TypeError):
    """Bad input is a ValueError, and scikit-learn expects a TypeError of this kind."""


@dataclass
class Data:
    """One array, or one for each row where they differ in shape, with what their container knows of them."""

    numbers: Array | list[Array]
    axes: str | None = None
    channels: Sequence[str] | None = None

    def message(self) -> Message:
        body = {"channels": None if self.channels is None else [str(name) for name in self.channels]}
        if isinstance(self.numbers, list):
            return Message(body, [("item", npy(item)) for item in self.numbers])
        return Message(body, [("X", npy(self.numbers))])

    def is_time_by_channels(self, channels: int) -> bool:
        """Holds for series of which only the last axis has that length."""
        first = self.numbers[0] if len(self.numbers) else np.empty(0)
        return first.ndim == 2 and first.shape[0] != channels == first.shape[1]


def npy(array: Array) -> bytes:
    array, header = np.ascontiguousarray(array), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return b"".join([header.getvalue(), array.reshape(-1).view(np.uint8).data])


def numbers_of(values: Any, name: str) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "fciu" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise NotNumbers(f"{name} must be a dense array of numbers, and not sparse, ragged or text: {error}") from None


def data_of(X: Any) -> Data:
    if isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1:
        X = list(X)
    items = X if isinstance(X, list | tuple) and X else [X]
    if items is not X:
        array = numbers_of(X, "X")
        if array.ndim == 0:
            raise ValueError(f"X must be matrices (N, n, n), trials (N, channels, time), a list of series or mne.Epochs, not {X!r}")
        return Data(array)

    arrays = [numbers_of(item, f"X[{i}]") for i, item in enumerate(items)]
    data = Data(np.stack(arrays) if len({array.shape for array in arrays}) == 1 else arrays)
    if isinstance(items[0], pd.DataFrame):
        _name_by_columns(data, items)
    return data


def _name_by_columns(data: Data, frames: Sequence[Any]) -> None:
    columns = list(frames[0].columns)
    for i, frame in enumerate(frames):
        if list(getattr(frame, "columns", ())) != columns:
            raise ValueError(f"X[{i}] does not have the columns of X[0], in their order")
    if all(isinstance(name, str) for name in columns):
        data.channels = columns
        data.axes = "Ntc" if any(len(frame) != len(columns) for frame in frames) else None
