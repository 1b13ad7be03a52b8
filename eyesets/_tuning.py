"""Tunes the command's own process and its workers for speed.

A program that only imports eyesets is never tuned, because a library must not change it.
"""

import atexit
import ctypes
import gc
import os
import sys

_M_ARENA_MAX = -8


def tune_the_process() -> None:
    # Importing `datasets` creates many long-lived objects. The garbage collector would spend most
    # of a second on scanning them, during the import and at exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # glibc keeps freed memory up to twice the size of the largest block under 32 MiB that it has
    # freed. Freeing one such block makes it reuse picture buffers, which avoids page faults.
    bytes(31 * 2**20)
    # By default, glibc has a heap for each thread, and each heap keeps its own freed buffers.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
    # By default, Arrow's allocator reserves 1 GB of address space, which is too much for a job
    # that is limited to 2 GB. The value is in KiB.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", str(256 * 1024))
