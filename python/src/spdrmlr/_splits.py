"""scikit-learn's splitters and pipelines, as the folds and the rows that a worker takes."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from ._data import Array, numbers_of

Splits = list[dict[str, list[int]]]


def splits_of(cv: Any, estimator: Any, X: Any, y: Any, groups: Any) -> Splits:
    """cv is whatever scikit-learn's cross_validate takes."""
    if y is None and hasattr(X, "events"):  # The events of Epochs stand in for y.
        y = X.events[:, 2]
    if y is None:
        raise ValueError("cv needs y, and X as trials or matrices; recordings are cut into folds by split and folds")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # The estimator still uses them.
        folds = list(check_cv(cv, y, classifier=is_classifier(estimator)).split(np.zeros(len(y)), y, groups))
    rows = np.arange(len(y))
    return [{"train": rows[train].tolist(), "test": rows[test].tolist()} for train, test in folds]


def transformed(steps: Any, X: Any, y: Any, train: list[int] | None = None) -> Array:
    """Returns all the rows, after steps that are fitted to some, or else to all."""
    if y is None:
        raise ValueError("a Pipeline needs y")
    rows = np.arange(len(y)) if train is None else np.array(train)
    some = X[rows] if hasattr(X, "events") else _safe_indexing(X, rows)
    return numbers_of(clone(steps).fit(some, _safe_indexing(y, rows)).transform(X), "what the earlier steps of the Pipeline give")
