"""One prediction by pyRiemann's usual pipeline."""

import numpy as np
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from timing import CLASSES, Call, Work, serve


def prepare(work: Work) -> Call:
    x = work.matrices()
    pipeline = make_pipeline(TangentSpace(), LogisticRegression()).fit(x, np.arange(work.batch) % CLASSES)
    return lambda: pipeline.predict_proba(x[:1])


if __name__ == "__main__":
    serve(prepare)
