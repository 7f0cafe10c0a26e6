"""The interpreter's workers."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from ._program import threads
from ._worker import Worker


class Pool:
    """Lends each caller a worker of its own, but no more at once than the cores can keep busy."""

    def __init__(self) -> None:
        slots = max(1, joblib.cpu_count() // threads())
        # A prediction need not wait for another thread's fit.
        self._slots = {is_long: threading.Semaphore(slots) for is_long in (False, True)}
        self._idle: list[Worker] = []
        self.workers: set[Worker] = set()

    @contextmanager
    def lend(self, is_long: bool) -> Iterator[Worker]:
        with self._slots[is_long]:
            worker = self._take()
            try:
                yield worker
            except BaseException:  # such as Ctrl-C, which leaves the worker in the middle of a call
                self._kill(worker)
                raise
            self._idle.append(worker)

    def _take(self) -> Worker:
        try:
            while not (worker := self._idle.pop()).is_alive():
                self._kill(worker)
        except IndexError:
            worker = Worker()
            self.workers.add(worker)
        return worker

    def _kill(self, worker: Worker) -> None:
        self.workers.discard(worker)
        worker.kill()


pool = Pool()


@atexit.register
def _kill_all() -> None:
    for worker in list(pool.workers):
        worker.kill()


def _start_afresh() -> None:
    global pool
    for worker in pool.workers:
        worker.let_go()
    pool = Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
