"""Scorers that tell an estimator whose trials it is predicting."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.metaestimators import available_if

from ._base import WHO


def _has(method: str) -> Callable[[Any], bool]:
    return lambda told: hasattr(told.estimator, method)


@dataclass
class _Told:
    """An estimator whose predictions get the same groups, sessions and confounds every time."""

    estimator: Any
    who: dict[str, Any]

    def predict(self, X: Any) -> Any:
        return self.estimator.predict(X, **self.who)

    @available_if(_has("predict_proba"))  # type: ignore[untyped-decorator, unused-ignore]
    def predict_proba(self, X: Any) -> Any:
        return self.estimator.predict_proba(X, **self.who)

    @available_if(_has("decision_function"))  # type: ignore[untyped-decorator, unused-ignore]
    def decision_function(self, X: Any) -> Any:
        return self.estimator.decision_function(X, **self.who)

    @property
    def classes_(self) -> Any:
        return self.estimator.classes_

    def __sklearn_tags__(self) -> Any:
        return self.estimator.__sklearn_tags__()


@dataclass(frozen=True)
class _Scorer:
    scoring: Any

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, **who: Any) -> float:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self.scoring)(_Told(estimator, who), X, y, **weights))

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner="spdrmlr.scorer")
        for name in [*WHO, "sample_weight"]:
            request.score.add_request(param=name, alias=True)
        return request


def scorer(scoring: Any = "accuracy") -> Callable[..., float]:
    """Returns a scikit-learn scorer that hands the groups, sessions and confounds on to predict.

    scoring is a name such as "roc_auc", or a scorer. scikit-learn's own scorers leave the groups out, so every trial would be
    treated as a new subject's. Turn on metadata routing, and give the loop `params={"groups": groups}`.
    """
    if scoring is None:
        raise ValueError('name the score, as in scorer("accuracy")')
    get_scorer(scoring)  # which refuses a wrong name now, and not in every fold
    return _Scorer(scoring)
