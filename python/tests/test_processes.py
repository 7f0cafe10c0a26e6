import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import psutil
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import spdrmlr
from spdrmlr import SPDClassifier

PREAMBLE = """
import numpy as np, spdrmlr
X, y = np.random.default_rng(0).standard_normal((60, 4, 50)), np.arange(60) % 2
quick = spdrmlr.SPDClassifier(metric="AIM", l2=0.1)
"""


def workers_of(pid):
    return [child for child in psutil.Process(pid).children() if child.name() == "spdrmlr"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if key != "seconds"}
    return [without_times(item) for item in value] if isinstance(value, list) else value


@pytest.fixture
def interruptible():
    """A shell's background jobs ignore Ctrl-C, and pytest may be one."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_interrupts_a_long_fit_that_shows_its_progress(study, quick, capsys, interruptible):
    X, y, _ = study
    before, shown = quick.fit(X, y).predict_proba(X), []

    def interrupt():
        try:
            shown.append(wait_until(lambda: "%|" in capsys.readouterr().err))
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        quick.set_params(batch_size=16, epochs=1_000_000).fit(X, y)
    assert shown
    assert_array_equal(quick.predict_proba(X), before)
    assert_array_equal(quick.set_params(batch_size=None, epochs=None).fit(X, y).predict_proba(X), before)


def test_threads_and_forks(study, quick):
    X, y, _ = study
    expected = quick.fit(X, y).predict_proba(X)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: clone(quick).fit(X, y).predict_proba(X), range(8)))
    with multiprocessing.get_context("fork").Pool(2) as forks:
        answers += forks.map(quick.predict_proba, [X] * 4)
    for answer in [*answers, quick.predict_proba(X)]:
        assert_array_equal(answer, expected)


def test_a_killed_interpreter_takes_its_busy_worker_along():
    script = PREAMBLE + "quick.set_params(batch_size=16, epochs=1_000_000).fit(X, y)"
    with subprocess.Popen([sys.executable, "-c", script]) as python:
        (worker,) = wait_until(lambda: workers_of(python.pid))
        wait_until(lambda: worker.cpu_times().user > 0.5)
        python.kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_beside_pytorch_and_jax():
    script = PREAMBLE + "import jax, torch\n"
    script += "a = quick.fit(torch.tensor(X), y).predict(jax.numpy.asarray(X))\n"
    script += "assert (a == quick.fit(X, y).predict(X)).all() and jax.jit(jax.numpy.sum)(a) == torch.tensor(a).sum().item()"
    subprocess.run([sys.executable, "-c", script], check=True)


def threads_of_a_fit(estimator, X, y):
    estimator.fit(X, y)
    return {int(worker.environ()["GOMAXPROCS"]) for worker in workers_of(os.getpid())}


def test_jobs_share_the_cores(study, quick):
    shares = joblib.Parallel(2)(joblib.delayed(threads_of_a_fit)(quick, *study[:2]) for _ in range(2))
    assert shares == [{max(1, joblib.cpu_count() // 2)}] * 2


@pytest.fixture
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local) as client:
        yield client


def test_a_cluster_gives_the_local_result(study, quick, cluster):
    X, y, groups = study
    scores, result = cross_val_score(quick, X, y), spdrmlr.cross_validate(quick, X, y, groups, permutations=200)
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(cross_val_score(quick, X, y, n_jobs=-1), scores)
        assert without_times(spdrmlr.cross_validate(quick, X, y, groups, permutations=200).json) == without_times(result.json)


def test_a_cluster_survives_a_killed_worker(study, cluster):
    X, y, _ = study
    y, search = y[[*range(72), *range(143, 71, -1)]], SPDClassifier(metric="LEM")  # half wrong, so that the p-value can differ
    expected = spdrmlr.cross_validate(search, X, y, permutations=20)
    victim = next(iter(cluster.run(os.getpid).values()))

    def kill_at_work():
        wait_until(lambda: workers_of(victim))
        os.kill(victim, signal.SIGKILL)

    with ThreadPoolExecutor(1) as thread, joblib.parallel_config(backend="dask"):
        killing = thread.submit(kill_at_work)
        result = spdrmlr.cross_validate(search, X, y, permutations=20)
        killing.result()
    assert without_times(result.json) == without_times(expected.json)


def test_the_command_starts_without_scikit_learn():
    code = "import sys, spdrmlr.__main__; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
