"""What the classifier and the regressor share."""

import copy
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._calls import Model, call
from ._data import Array, Data, data_of
from ._labels import confounds_of, word, words
from ._options import AT_PREDICTION, Options, flag_values
from ._worker import Message

# Metadata routing hands these over unasked, as a model that has them in training needs them later too.
WHO = {"groups": True, "sessions": True, "confounds": True}


class SPDEstimator(TransformerMixin, Options):
    """After fit, `spec_` describes the model as `spdrmlr inspect --json` does, and `spec_["training"]` has the search."""

    _task: ClassVar[str]
    __metadata_request__fit = WHO
    __metadata_request__predict = WHO
    __metadata_request__score = WHO
    __metadata_request__transform: ClassVar[dict[str, bool]] = {"confounds": True}

    def fit(self, X: Any, y: Any = None, groups: ArrayLike | None = None, sessions: ArrayLike | None = None, confounds: Any = None) -> Self:
        """Searches for the best model, and fits it.

        X is matrices (N, n, n), trials (N, channels, time), a filter bank, a list of series, or mne.Epochs, whose events stand in for
        a missing y. groups say whose each row is. sessions are what to recentre by, where that is not the groups.
        confounds is a DataFrame or a dict of columns, in the order of X, whose effect is removed. Prediction needs them too.

        X may also be an mne.io.Raw or a list of them, with the parameters events and window. The events are its annotations and its
        trigger channel, unless y or a pair (raw, events) gives MNE's array. groups and sessions then have a name for each Raw.
        """
        request, y = self._training_request(X, y, groups, sessions, confounds)
        reply = call("fit", request)
        self._adopt(Model.of(reply.blob("model")), reply.body["result"], y)
        return self

    def transform(self, X: Any, confounds: Any = None) -> Array:
        """Returns the tangent features of the classifier that serves strangers."""
        return self._rows_of(self._ask("transform", X, confounds=confounds), "features")

    def fit_transform(self, X: Any, y: Any = None, **who: Any) -> Array:
        return self.fit(X, y, **who).transform(X, who.get("confounds"))

    def calibrate(self, X: Any, y: Any = None, group: object = "new", confounds: Any = None) -> Self:
        """Returns a new estimator, adapted to one more person or session. Given y it learns from the labels too.

        Rows that come to it without groups are taken to be that group's.
        """
        reply = self._ask("calibrate", X, groups=group, confounds=confounds, y=y, supervised=[str(y is not None)])
        calibrated = copy.copy(self)
        calibrated._model, calibrated.spec_, calibrated.group_ = Model.of(reply.blob("model")), reply.body["result"], group
        return calibrated

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model's file, which the command and Go read too. An old file stays until the new one is whole."""
        check_is_fitted(self)
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            whole = Path(folder, "model")
            whole.write_bytes(self._model.file)
            whole.replace(path)

    def _labels(self, y: Any) -> Message:
        raise NotImplementedError

    def _data(self, X: Any) -> Data:
        data = data_of(X)
        data.axes = data.axes or self.axes
        if data.channels is None:
            data.channels = self.channels
        return data

    def _training_request(self, X: Any, y: Any, groups: Any, sessions: Any, confounds: Any, **more: list[str]) -> tuple[Message, Any]:
        parameters = self._parameters() | {"task": [self._task]} | more
        if request := self._recordings_request(X, y, groups, sessions, confounds, parameters):
            return request, None
        data = self._data(X)
        y = data.labels if y is None else y
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if np.asarray(y).shape[:1] == (1,):
            raise ValueError("y has 1 sample, which is too few to learn from")
        if data.rate and ("band" in parameters or "notch" in parameters):
            parameters = flag_values({"rate": data.rate}) | parameters
        return _request(data, parameters, groups, sessions, confounds) | self._labels(y), y

    def _recordings_request(
        self, X: Any, y: Any, groups: Any, sessions: Any, confounds: Any, parameters: dict[str, list[str]]
    ) -> Message | None:
        """Is None unless X is mne.io.Raw."""
        if "mne" not in sys.modules:
            return None
        from . import _raw

        if (recordings := _raw.recordings_of(X, y)) is None:
            return None
        if confounds is not None:
            raise ValueError("confounds need a value for each trial, so give mne.Epochs in place of Raw")
        request = recordings.message(self.event_column, groups, sessions)
        parameters = parameters | flag_values({"events": _raw.as_events(self.events, request)})
        parameters.pop("event_column", None)
        return request | Message({"parameters": parameters})

    def _adopt(self, model: Model, spec: dict[str, Any], y: Any) -> None:
        """y is None for a model that was loaded, or trained on recordings."""
        self._model, self.spec_ = model, spec
        self.n_features_in_: int = spec["conditioning"]["size"]
        self.group_: object = None

    def _ask(
        self, name: str, X: Any, groups: Any = None, sessions: Any = None, confounds: Any = None, y: Any = None, **more: list[str]
    ) -> Message:
        check_is_fitted(self)
        parameters, groups = self._parameters(AT_PREDICTION) | more, self.group_ if groups is None else groups
        if np.isscalar(groups) and sessions is None:
            parameters["group"], groups = [word(groups)], None
        if request := self._recordings_request(X, y, groups, sessions, confounds, parameters):
            return call(name, request, self._model)
        data = self._data(X)
        if data.axes is None and data.is_time_by_channels(self.n_features_in_):  # as a few series of one length cannot show
            data.axes = "Ntc"
        if data.rate and "windowing" in self.spec_:
            parameters |= flag_values({"rate": data.rate})
        if np.isscalar(groups):
            groups = [groups] * len(sessions)
        request = _request(data, parameters, groups, sessions, confounds)
        return call(name, request if y is None else request | self._labels(y), self._model)

    def _evaluate(self, X: Any, y: Any, groups: Any, sessions: Any, confounds: Any, score: str) -> float:
        return float(self._ask("evaluate", X, groups, sessions, confounds, y).body["result"].get(score, "nan"))

    @staticmethod
    def _rows_of(reply: Message, name: str) -> Array:
        return np.frombuffer(reply.blob(name), "<f8").reshape(reply.body["result"], -1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _request(data: Data, parameters: dict[str, list[str]], groups: Any, sessions: Any, confounds: Any) -> Message:
    if data.axes is not None:
        parameters["axes"] = [data.axes]
    who = {"groups": words(groups, "groups"), "sessions": words(sessions, "sessions"), "confounds": confounds_of(confounds)}
    return data.message() | Message({"parameters": parameters, **who})
