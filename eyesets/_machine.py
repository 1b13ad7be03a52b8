"""Finds how many cores and how much memory this process may use.

A container or a cluster's job sees the whole machine, and is killed if it uses more than its share.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([seen or 1, *_quotas()])


@cache
def _quotas() -> list[int]:
    return [math.ceil(time / period) for time, period in _limits("cpu.max")]


def spare_memory() -> int:
    """Return the number of bytes that this process and its children may still take."""
    process = psutil.Process()
    limits = [limit for (limit,) in _limits("memory.max", "memory.limit_in_bytes")]
    if hasattr(process, "rlimit") and (addresses := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(addresses)
    left = (limit - process.memory_info().rss for limit in limits)
    return int(min([psutil.virtual_memory().available, *left]))


def _limits(*names: str) -> Iterator[list[int]]:
    """Yield the numbers in these files of each Linux control group that holds this process."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents):
            for name in names:
                with suppress(OSError, ValueError):  # A file without a limit holds the word max.
                    text = (_GROUPS / controller / folder.relative_to("/") / name).read_text()
                    yield list(map(int, text.split()))
