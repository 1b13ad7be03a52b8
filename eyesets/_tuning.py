"""Tunes the command's own process and its workers for speed.

A program that only imports eyesets is never tuned, because a library must not change it.
"""

import atexit
import ctypes
import gc
import os
import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_the_process() -> None:
    # Importing `datasets` creates many long-lived objects. The garbage collector would spend most
    # of a second on scanning them, during the import and at exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    keep_freed_buffers()
    # By default, glibc has a heap for each thread, and each heap keeps its own freed buffers.
    _mallopt(_M_ARENA_MAX, 1)
    # By default, Arrow's allocator reserves 1 GB of address space, which is too much for a job
    # that is limited to 2 GB. The value is in KiB.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", str(256 * 1024))


@cache
def keep_freed_buffers() -> None:
    """Have glibc reuse the buffers of pictures, which avoids a page fault for every 4 kB."""
    _mallopt(_M_MMAP_THRESHOLD, 31 * 2**20)
    _mallopt(_M_TRIM_THRESHOLD, 62 * 2**20)


def _mallopt(setting: int, value: int) -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(setting, value)
