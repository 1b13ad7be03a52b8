"""Helpers that build a folder again, kill a build, and compare the result with a fresh build."""

import gzip
import os
import re
import shutil
import signal
import sys
import warnings
from pathlib import Path

import pytest

from helpers import cli, snapshot

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def reused(result):
    found = re.search(r"^Reused (\d+) of", result.out, re.MULTILINE)
    return int(found[1]) if found else 0


def again(*arguments, status=0):
    """Run a command into ./out, assert that a fresh run agrees, and return the rows it reused."""
    shutil.rmtree("new", ignore_errors=True)
    over, fresh = (cli(*arguments, "--out", out, status=status) for out in ("out", "new"))
    assert _said(over) == _said(fresh)
    assert status or snapshot("out") == snapshot("new")
    return reused(over)


def _said(result):
    lines = (result.out + result.err).splitlines()
    kept = (line for line in lines if line and not line.startswith(("Reused", "Compared with")))
    return [re.sub(r"\b(out|new)\b", "OUT", line) for line in kept]


def stopped(*arguments, after, how=None):
    """Run a command into ./out, and signal it as it starts another shard after so many.

    Return whether it got that far.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] != 0
    shards = []

    def stop(event, details):
        if event == "open" and str(details[0]).endswith((".arrow.unfinished", "t.unfinished")):
            shards.append(details[0])
            if len(shards) == after + 1:
                os.kill(os.getpid(), how or signal.SIGKILL)

    try:
        # A shell starts a background job with Ctrl-C ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(stop)
        cli(*arguments, "--out", "out")
        os._exit(0)
    finally:
        os._exit(1)


def everything_in(folder):
    files = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in files)
