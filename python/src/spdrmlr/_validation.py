"""The command's cv."""

import html
from dataclasses import dataclass
from typing import Any, Literal

import joblib
import pandas as pd
from numpy.typing import ArrayLike

from ._base import SPDEstimator
from ._calls import call, progress_bar
from ._options import flag_values
from ._worker import Message


@dataclass(frozen=True, repr=False)
class Validation:
    """A cross-validation's result. `result["accuracy"]` reads any key of `spdrmlr cv --json`, and a notebook shows the report."""

    json: dict[str, Any]
    report: str  # the page that --report writes

    def __getitem__(self, key: str) -> Any:
        return self.json[key]

    @property
    def scores(self) -> pd.DataFrame:
        """Each score of all held-out predictions, with the ends of its 95% interval."""
        low, high = self.json["interval"]["low"], self.json["interval"]["high"]
        names = [name for name in low if name != "count" and name in self.json]
        return pd.DataFrame([(self.json[name], low[name], high.get(name)) for name in names], names, ["score", "low", "high"])

    @property
    def folds(self) -> pd.DataFrame:
        """Each fold's scores, the groups that it held out, and its winner."""
        return pd.json_normalize(self.json["folds"]).rename_axis("fold")

    @property
    def groups(self) -> pd.DataFrame:
        return self._parts("groups")

    @property
    def targets(self) -> pd.DataFrame:
        return self._parts("targets")

    @property
    def confusion(self) -> pd.DataFrame:
        classes = self.json.get("classes", [])
        return pd.DataFrame(self.json.get("confusion"), pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))

    @property
    def p_value(self) -> float | None:
        return self.json.get("p_value")

    def _parts(self, key: str) -> pd.DataFrame:
        return pd.DataFrame(self.json[key]).set_index("name") if key in self.json else pd.DataFrame()

    def __repr__(self) -> str:
        lines = [self.json["protocol"], self.json["question"], self.scores.round(3).to_string()]
        if self.p_value is not None:
            lines.append(f"p = {self.p_value:.3g}, from {self.json['permutations']} permutations")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 900px; border: 0; background: white"
        return f'<iframe sandbox="" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


def cross_validate(
    estimator: SPDEstimator,
    X: Any,
    y: Any = None,
    groups: ArrayLike | None = None,
    sessions: ArrayLike | None = None,
    *,
    split: Literal["groups", "within", "sessions"] | None = None,
    folds: int | Literal["groups"] | None = None,
    calibration: int | None = None,
    supervised: bool | None = None,
    permutations: int | None = None,
    n_jobs: int | None = None,
) -> Validation:
    """Estimates fairly how the estimator does on new data, with its search nested in each fold.

    The keywords are the flags of `spdrmlr cv`. One process uses all the cores already: n_jobs, or joblib's backend, spreads the
    folds and the permutations over several, with the same result.
    """
    if not isinstance(estimator, SPDEstimator):
        raise TypeError("the first argument is an SPDClassifier or an SPDRegressor, as in cross_validate(SPDClassifier(), X, y)")
    protocol = {"split": split, "folds": folds, "calibration": calibration, "supervised": supervised, "permutations": permutations}
    request, _ = estimator._training_request(X, y, groups, sessions, **flag_values(protocol))
    request |= Message({"source": _source(estimator, {"groups": groups, "sessions": sessions}, protocol)})
    jobs = joblib.effective_n_jobs(n_jobs)
    reply = call("cross_validate", request) if jobs == 1 else _share(request, jobs)
    return Validation(reply.body["result"]["validation"], reply.blob("report").decode())


def _source(estimator: SPDEstimator, arrays: dict[str, Any], protocol: dict[str, Any]) -> str:
    arguments = [f"{name}={name}" for name, value in arrays.items() if value is not None]
    arguments += [f"{name}={value!r}" for name, value in protocol.items() if value is not None]
    return f"spdrmlr.cross_validate({', '.join([repr(estimator), 'X', 'y', *arguments])})"


def _share(request: Message, jobs: int) -> Message:
    """Asks which parts are lacking, has joblib do those, and asks again, until there is a result. internal/job has the ledger."""
    parts_to_a_job = 4  # so that a lost or slow machine costs little
    request |= Message({"pieces": parts_to_a_job * jobs})
    while pending := (reply := call("cross_validate", request)).body["result"].get("pending"):
        done = Message()
        with progress_bar(pending[0].split()[0], len(pending), delay=1) as bar:
            for part in joblib.Parallel(jobs, return_as="generator", batch_size=1)(joblib.delayed(_do)(request, name) for name in pending):
                done |= part
                bar.update()
        request |= done
    return reply


def _do(request: Message, part: str) -> Message:
    return Message(blobs=call("cross_validate", request | Message({"assigned": [part]})).blobs)
