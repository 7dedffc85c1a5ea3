"""The one pool for parallel work: this process, local processes, or an existing Dask cluster."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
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


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        # Spawned, because a forked child inherits a broken OpenGL context and Windows has no fork.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=use_one_thread)
        try:
            yield pool
        except BaseException:
            pool.terminate_workers()
            raise
        pool.shutdown()
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise SetupError("A Dask cluster needs the `cluster` extra of mv3dclm: install `.[cluster]`.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        yield client.get_executor(pure=False)


def run_tasks[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], *, workers: int = 1, scheduler: str | None = None
) -> Iterator[Result]:
    """Yield `work(task)` for each task, in the order in which they finish. The first failure ends the run."""
    if workers == 1 and scheduler is None:
        yield from map(work, tasks)
        return
    waiting = iter(tasks)
    in_flight = 2 * workers if scheduler is None else _CLUSTER_TASKS_IN_FLIGHT
    with _executor(workers, scheduler) as executor:
        running: set[Future[Result]] = set()
        while running := running | {executor.submit(work, t) for t in islice(waiting, in_flight - len(running))}:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
