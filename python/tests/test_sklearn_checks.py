"""scikit-learn's checks make tables, so each row of one is turned into a diagonal matrix."""

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from spdrmlr import SPDClassifier, SPDRegressor
from spdrmlr._data import data_of

# docs/python.md explains these.
INAPPLICABLE = {
    "check_n_features_in_after_fitting": "the error counts channels, not features",
    "check_estimators_empty_data_messages": "the error has the array's shape, not its features",
    "check_fit2d_predict1d": "the error is about matrices, not about reshaping a table",
    "check_complex_data": "Hermitian matrices are accepted",
    "check_sample_weight_equivalence_on_dense_data": "the channels' scales and the reference do not heed the weights",
}


class OnTables:
    def _arrays(self, X, parameters):
        numbers = data_of(X).numbers
        if isinstance(numbers, np.ndarray) and numbers.ndim == 2 and numbers.dtype.kind != "c":
            with np.errstate(invalid="ignore"):
                X = np.exp(np.arcsinh(numbers.astype(float) / 10))[:, None, :] * np.eye(numbers.shape[1])
        return super()._arrays(X, parameters)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class Classifier(OnTables, SPDClassifier):
    pass


class Regressor(OnTables, SPDRegressor):
    pass


ESTIMATORS = [Classifier(metric="LEM", l2=1e-3), Regressor(metric="LEM", l2=1e-3)]


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: INAPPLICABLE, xfail_strict=True)
def test_sklearn_check(estimator, check):
    check(estimator)
