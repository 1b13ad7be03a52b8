"""Starts the command line, whose process is ours to tune, unlike a program that imports us."""

import atexit
import gc
import os


def tune_the_process() -> None:
    # Importing `datasets` makes objects that stay, and collecting among them, then and at exit,
    # takes most of a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Pictures' buffers should be reused, not go back to the kernel and fault in again.
    # glibc keeps freed memory up to twice the largest block under 32 MiB that it has freed.
    bytes(31 * 2**20)
    # Arrow's allocator would reserve 1 GB of addresses, half of what a capped job may have. In KiB.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", str(256 * 1024))


def run() -> None:
    tune_the_process()

    from eyesets._cli import main

    main()


if __name__ == "__main__":
    run()
