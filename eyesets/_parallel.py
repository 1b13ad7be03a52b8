"""Maps a function over items on several threads, in order and with limited memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from eyesets._arguments import whole_number
from eyesets._limits import MB
from eyesets._machine import cores

T = TypeVar("T")
R = TypeVar("R")

_BYTES_IN_FLIGHT = 200 * MB


def worker_count(requested: int | None = None) -> int:
    return cores() if requested is None else whole_number("workers", requested)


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
        workers: The number of threads. The default is one for each core.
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
    pool = ThreadPoolExecutor(workers)
    try:
        yield from in_order(
            lambda item: pool.submit(function, item), items, 4 * workers, weight, most_weight
        )
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    submit: Callable[[T], Future[R]],
    items: Iterable[T],
    most_items: int,
    weight: Callable[[T], int],
    most_weight: int,
) -> Iterator[R]:
    """Submit each item, and yield the results in order. Only so many are under way at once."""
    pending: deque[tuple[Future[R], int]] = deque()
    for item in items:
        size = weight(item)
        while pending and (
            len(pending) >= most_items or size + sum(held for _, held in pending) > most_weight
        ):
            yield pending.popleft()[0].result()
        pending.append((submit(item), size))
    while pending:
        yield pending.popleft()[0].result()
