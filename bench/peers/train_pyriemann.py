"""Whole jobs in pyRiemann and scikit-learn: train_pyriemann.py JOB TRAIN.npz [TEST.npz]

Prints the test scores as JSON. The jobs are the PIPELINES, the same after `each-` for a model to each group, and `search`.
`search` tries spdrmlr's metrics and five penalties, with and without recentring.
"""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances, ERPCovariances, XdawnCovariances
from pyriemann.geometry.base import invsqrtm, logm, powm
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space, upper
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfiltfilt
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

Array: TypeAlias = NDArray[Any]
Data = dict[str, Array]
FOLDS, PENALTIES = 5, [1e-1, 1e-2, 1e-3, 1e-4, 1e-5]


def log_cholesky(x: Array) -> Array:
    rows, columns = np.tril_indices(x.shape[-1])
    v = np.linalg.cholesky(x)[:, rows, columns]
    v[:, rows == columns] = np.log(v[:, rows == columns])
    return v


# Each takes matrices, and which of them are fitted.
FAMILIES: list[Callable[[Array, Array], Array]] = [
    lambda x, fitted: tangent_space(x, mean_riemann(x[fitted])),
    lambda x, _: upper(logm(x)),
    lambda x, _: log_cholesky(x),
    lambda x, _: upper(powm(x, 0.25)),
    lambda x, _: upper(powm(x, 0.5)),
]


def conditioned(x: Array, groups: Array, fitted: Array, recentre: bool) -> Array:
    scale = np.diagonal(x[fitted], 0, 1, 2).mean(0) ** -0.5
    x = x * scale * scale[:, None]
    for group in np.unique(groups) if recentre else []:
        rows = groups == group
        frame = invsqrtm(mean_riemann(x[rows & fitted] if fitted[rows].any() else x[rows]))
        x[rows] = frame @ x[rows] @ frame
    return x


def held_logits(features: Array, y: Array, fitted: Array, penalties: list[float]) -> list[Array]:
    features = features - features[fitted].mean(0)
    features /= np.sqrt((features[fitted] ** 2).sum(1).mean())
    regression, logits = LogisticRegression(warm_start=True, max_iter=2000), []
    for penalty in penalties:
        regression.set_params(C=1 / (penalty * fitted.sum())).fit(features[fitted], y[fitted])
        logits.append(regression.predict_log_proba(features)[~fitted])
    return logits


def search(train: Data, test: Data) -> float:
    x, y, groups = train["X"], train["y"], train["groups"]
    folds, losses = np.unique(groups, return_inverse=True)[1] % FOLDS, np.zeros((2, len(FAMILIES), len(PENALTIES)))
    for fold in range(FOLDS):
        fitted = folds != fold
        for recentre in (0, 1):
            matrices = conditioned(x, groups, fitted, bool(recentre))
            for family, features in enumerate(FAMILIES):
                for k, logits in enumerate(held_logits(features(matrices, fitted), y, fitted, PENALTIES)):
                    losses[recentre, family, k] += (logsumexp(logits, 1) - logits[np.arange(len(logits)), y[~fitted]]).sum()
    # One classifier is fitted, the one that this test file needs.
    both, fitted = {key: np.concatenate([train[key], test[key]]) for key in train}, np.arange(len(y) + len(test["y"])) < len(y)
    recentres = bool(losses[1].min() < losses[0].min() and np.isin(test["groups"], groups).all())
    family, k = divmod(int(losses[int(recentres)].argmin()), len(PENALTIES))
    vectors = FAMILIES[family](conditioned(both["X"], both["groups"], fitted, recentres), fitted)
    return float(np.mean(held_logits(vectors, both["y"], fitted, [PENALTIES[k]])[0].argmax(1) == test["y"]))


def covariances(x: Array) -> Array:
    if x.shape[1] == x.shape[2]:
        return x
    found = Covariances().transform(x.astype(float))
    is_singular = np.linalg.cond(found).max() > 1e12
    return Covariances("oas").transform(x.astype(float)) if is_singular else found


def around_flicker_rates(x: Array) -> Array:
    """Stacks the trials of ssvep_wide as filtered around its three rates."""
    bands = [butter(4, (rate - 1, rate + 1), "bandpass", fs=256, output="sos") for rate in (13, 17, 21)]
    return covariances(np.concatenate([sosfiltfilt(band, x) for band in bands], axis=1))


def in_motor_band(x: Array) -> Array:
    """Filters the trials of riken_mi to 8-30 Hz."""
    return covariances(sosfiltfilt(butter(4, (8, 30), "bandpass", fs=128, output="sos"), x))


PIPELINES: dict[str, Callable[[], Any]] = {
    "tangent": lambda: make_pipeline(FunctionTransformer(covariances), TangentSpace(), LogisticRegression()),
    "mdm": MDM,
    "erp": lambda: make_pipeline(ERPCovariances(estimator="oas"), TangentSpace(), LogisticRegression()),
    "xdawn": lambda: make_pipeline(XdawnCovariances(estimator="oas"), TangentSpace(), LogisticRegression()),
    "motor": lambda: make_pipeline(FunctionTransformer(in_motor_band), TangentSpace(), LogisticRegression()),
    "flicker": lambda: make_pipeline(FunctionTransformer(around_flicker_rates), TangentSpace(), LogisticRegression()),
}


def probabilities(job: str, train: Data, test: Data) -> Array:
    if not job.startswith("each-"):
        return np.asarray(PIPELINES[job]().fit(train["X"], train["y"]).predict_proba(test["X"]))
    found = np.zeros((len(test["y"]), train["y"].max() + 1))
    for group in np.unique(test["groups"]):
        own = [{key: data[key][data["groups"] == group] for key in data} for data in (train, test)]
        found[test["groups"] == group] = probabilities(job.removeprefix("each-"), *own)
    return found


def main() -> None:
    warnings.simplefilter("ignore")
    job, files = sys.argv[1], [dict(np.load(path)) for path in sys.argv[2:]]
    accuracy = auc = 0.0
    if job == "search":
        accuracy = search(files[0], files[1])
    elif len(files) == 1:
        PIPELINES[job]().fit(files[0]["X"], files[0]["y"])
    else:
        found, truth = probabilities(job, files[0], files[1]), files[1]["y"]
        accuracy = float(np.mean(found.argmax(1) == truth))
        auc = roc_auc_score(truth, found[:, 1]) if found.shape[1] == 2 else 0
    print(json.dumps({"test_accuracy": accuracy, "test": {"roc_auc": auc}}))


if __name__ == "__main__":
    main()
