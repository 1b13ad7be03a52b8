"""Maps a function over items on several threads, in order and with limited memory.

Threads are enough, because decompressing, decoding and hashing all release the GIL.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from eyesets._arguments import whole_number
from eyesets._limits import MB

T = TypeVar("T")
R = TypeVar("R")

_BYTES_IN_FLIGHT = 200 * MB
_MOST_DEFAULT_WORKERS = 8


def worker_count(requested: int | None = None) -> int:
    if requested is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_DEFAULT_WORKERS)
    return whole_number("workers", requested)


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int | None = None,
    weight: Callable[[T], int] = lambda _: 0,
    most_weight: int = _BYTES_IN_FLIGHT,
) -> Iterator[R]:
    """Apply a function to each item on several threads, and yield the results in order.

    It works only a few items ahead of the caller, so the results need not all fit in memory.

    Args:
        function: The function to call with each item.
        items: The items, which are read only as they are needed.
        workers: The number of threads. The default is one for each core, up to 8.
        weight: A function that estimates how many bytes of memory an item needs.
        most_weight: The limit on the total weight of the items in progress, by default 200 MiB.
            An item that is heavier than the limit is processed alone.

    Returns:
        An iterator over the results, in the order of `items`.

    Examples:
        >>> from eyesets.synthetic import ordered_map
        >>> list(ordered_map(str.upper, ["od", "os"]))
        ['OD', 'OS']
    """
    workers = worker_count(workers)
    pending: deque[tuple[Future[R], int]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            size = weight(item)
            while pending and (
                len(pending) >= 4 * workers or size + sum(held for _, held in pending) > most_weight
            ):
                yield pending.popleft()[0].result()
            pending.append((pool.submit(function, item), size))
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)
