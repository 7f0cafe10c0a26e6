"""Classify and regress covariance matrices, as scikit-learn estimators. The Go command does the work, in a process that stays alive."""

from ._calls import SPDWarning
from ._estimators import SPDClassifier, SPDRegressor, load
from ._evaluation import Evaluation, evaluate
from ._scoring import scorer
from ._subjects import BySubject
from ._validation import Validation, cross_validate

__all__ = [
    "BySubject",
    "Evaluation",
    "SPDClassifier",
    "SPDRegressor",
    "SPDWarning",
    "Validation",
    "cross_validate",
    "evaluate",
    "load",
    "scorer",
]
