"""Keeps a Python process off the network. Tests and benchmarks put this folder on PYTHONPATH."""

import atexit
import gc
import os
import sys


def refuse_other_hosts(event, arguments):
    host = None
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "", "localhost", "127.0.0.1", "::1", b"127.0.0.1"):
        raise OSError(f"Only loopback may be reached here, not {host!r}")


sys.addaudithook(refuse_other_hosts)

# Garbage collection would take a third of the time of each process that a test starts.
if "PYTEST_VERSION" in os.environ:
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
