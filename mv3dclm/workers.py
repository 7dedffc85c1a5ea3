"""The one pool for parallel work: this process, local processes, or an existing Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice

lazy import cv2
lazy from threadpoolctl import threadpool_limits

from mv3dclm.errors import InputError, SetupError

type Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the work done and the work in all."""

_CLUSTER_TASKS_IN_FLIGHT = 512


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def use_one_thread() -> None:
    """Hold this process's numeric libraries to one thread. Work is split over processes instead."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LP_NUM_THREADS="0")
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _start_local_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _limit_threads_once()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent alone answers Ctrl-C.
    threading.Thread(target=end_with_parent, daemon=True).start()  # A killed parent cannot stop its workers.


@cache
def _limit_threads_once() -> None:
    use_one_thread()


def _in_worker[Task, Result](work: Callable[[Task], Result], task: Task) -> Result:
    _limit_threads_once()
    return work(task)


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        # Spawned, because a forked child inherits a broken OpenGL context and Windows has no fork.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_start_local_worker)
        try:
            yield pool
        except BaseException as error:
            pool.terminate_workers()
            if isinstance(error, BrokenExecutor):
                raise SetupError("A worker process died, perhaps for want of memory. Try fewer workers.") from error
            raise
        pool.shutdown()
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SetupError("A Dask cluster needs the `cluster` extra of mv3dclm: install `.[cluster]`.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise SetupError(f"{scheduler}: one task has killed several workers. Their logs say why.") from error
        except CancelledError as error:
            raise SetupError(f"{scheduler}: the Dask scheduler has gone, or has cancelled the work") from error


def run_tasks[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], *, workers: int = 1, scheduler: str | None = None
) -> Generator[Result]:
    """Yield `work(task)` for each task, in the order in which they finish. The first failure ends the run."""
    if workers == 1 and scheduler is None:
        yield from map(work, tasks)
        return
    waiting, work = iter(tasks), partial(_in_worker, work)
    in_flight = 2 * workers if scheduler is None else _CLUSTER_TASKS_IN_FLIGHT
    with _executor(workers, scheduler) as executor:
        running: set[Future[Result]] = set()
        while running := running | {executor.submit(work, t) for t in islice(waiting, in_flight - len(running))}:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            # Results before failures, so that no finished work is lost.
            yield from (future.result() for future in sorted(finished, key=lambda each: each.exception() is not None))
