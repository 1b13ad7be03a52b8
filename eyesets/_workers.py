"""Runs a command's tasks on threads, on processes or on a Dask cluster.

Each of the three is a `concurrent.futures.Executor`. A task reads and writes the files itself, so
its arguments and its result are small.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, Self, TypeVar

from threadpoolctl import threadpool_limits

from eyesets._cluster import Cluster, run_pickled
from eyesets._errors import is_for_a_shell, option, refusal
from eyesets._limits import MB
from eyesets._machine import cores, spare_memory
from eyesets._parallel import in_order, worker_count
from eyesets._tuning import tune_the_process

T = TypeVar("T")
R = TypeVar("R")

_PROCESS_BYTES = 250 * MB
_HELD_BYTES, _HELD_BY_A_WORKER = 350 * MB, 40 * MB
# A process takes a second to start, and each further thread waits longer for the interpreter's
# lock. So processes win once the number of pictures times the number of cores passes this.
_WORTH_PROCESSES = 8000
_MOST_ON_WINDOWS = 61
_FEWEST_BATCHES, _BATCH_ITEMS, _BATCH_BYTES = 64, 2000, 200 * MB


@dataclass(frozen=True)
class Load:
    """The size of a command's work, which decides between threads and processes."""

    pictures: int
    """A volume's B-scans need little Python, so every ten of them count as one picture."""
    task_bytes: int = 0
    """The most memory that one running task needs."""
    needs_threads: bool = False
    """Whether the tasks use something that another process on this machine lacks."""


class Map(Protocol):
    def __call__(
        self, function: Callable[[T], R], tasks: Iterable[T], held: Callable[[T], int] = ...
    ) -> Iterator[R]:
        """Yield each task's result in order. `held` gives the bytes of a task or of its result."""


class Workers:
    """The workers that a command's options `workers` and `scheduler` ask for."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        self.count = worker_count(count)
        self.cluster = None if scheduler is None else Cluster(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.cluster:
            self.cluster.close()

    def share(self, paths: Iterable[Path]) -> None:
        """Raise unless every worker sees these files as this process does."""
        if self.cluster:
            self.cluster.share(paths)

    def map(
        self,
        function: Callable[[T], R],
        tasks: Iterable[T],
        load: Load,
        held: Callable[[T], int] = lambda _: 0,
    ) -> Iterator[R]:
        with self.started(load) as map_in_order:
            yield from map_in_order(function, tasks, held)

    def map_each(
        self, function: Callable[[T], R], items: Sequence[T], size: Callable[[T], int], load: Load
    ) -> Iterator[R]:
        """Work like `map` on many small items, which are sent in batches."""
        results = self.map(partial(_each, function), _batches(items, size), load)
        return (result for batch in results for result in batch)

    @contextmanager
    def started(self, load: Load) -> Iterator[Map]:
        """Yield a function like `map`. Leaving the block cancels the tasks that have not begun."""
        count, submitting = self._chosen(load)
        room = max(_HELD_BYTES, count * _HELD_BY_A_WORKER)
        # The workers keep all cores busy, so NumPy's own threads would only compete with them.
        with threadpool_limits(1, "blas"), submitting as submit:
            yield lambda function, tasks, held=lambda _: 0: in_order(
                partial(submit, function), tasks, 4 * count, held, room
            )

    def _chosen(self, load: Load) -> tuple[int, AbstractContextManager[Callable[..., Future[Any]]]]:
        if self.cluster:
            return self.cluster.expected_workers, self.cluster.submitting()
        room = spare_memory() // 2
        count = min(self.count, room // (_PROCESS_BYTES + load.task_bytes), cores())
        count = min(count, _MOST_ON_WINDOWS) if os.name == "nt" else count
        may_start = not (load.needs_threads or multiprocessing.current_process().daemon)
        if may_start and count > 1 and load.pictures * count >= _WORTH_PROCESSES:
            return count, _processes(count)
        count = max(min(self.count, room // max(load.task_bytes, 1)), 1)
        return count, _threads(count)


@contextmanager
def _closing(executor: Executor) -> Iterator[Executor]:
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _threads(count: int) -> Iterator[Callable[..., Future[Any]]]:
    with _closing(ThreadPoolExecutor(count)) as executor:
        yield executor.submit


@contextmanager
def _processes(count: int) -> Iterator[Callable[..., Future[Any]]]:
    # Forking is not safe in a program that has threads, as every notebook does.
    context = multiprocessing.get_context("spawn")

    def submit(function: Callable[[Any], Any], task: object) -> Future[Any]:
        with _without_the_main_module():
            return executor.submit(run_pickled, pickle.dumps((function, task)), is_for_a_shell())

    try:
        with _closing(ProcessPoolExecutor(count, context, _prepare_the_process)) as executor:
            yield submit
    except BrokenExecutor:
        cause = "was killed, perhaps because the memory ran out."
        remedy = f"Run this again with {option('workers', max(count // 2, 1))}."
        raise refusal("worker-died", "A worker process", cause, remedy) from None


@contextmanager
def _without_the_main_module() -> Iterator[None]:
    """A new process would otherwise run the user's script again, and start its own build."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _prepare_the_process() -> None:
    def end_with_the_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent gets Ctrl-C too, and ends the work.
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    tune_the_process()
    threadpool_limits(1, "blas")


def _each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return list(map(function, items))


def _batches(items: Sequence[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    most, batch, held = min(len(items) // _FEWEST_BATCHES, _BATCH_ITEMS), list[T](), 0
    for item in items:
        batch.append(item)
        if (held := held + size(item)) >= _BATCH_BYTES or len(batch) >= most:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
