"""Runs a job in a child process, and measures its time and memory."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil

HERE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    printed: list[str]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def size_in_mb(*paths: Path) -> float:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


def _watch(pid: int, samples: list[int]) -> None:
    """Record the memory of a process together with that of its workers, for as long as it lives."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while True:
            time.sleep(0.25)
            workers = process.children()
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(each.memory_info().rss for each in (process, *workers)))


class Bench:
    """Runs each measured job in a child process.

    This process imports nothing large, since a child's peak memory starts from its parent's.
    """

    def __init__(self, work: Path, public: Path, photographs: Path | None) -> None:
        self.work, self.scratch, self.public = work, work / "scratch", public
        self.out, self.photographs = self.scratch / "out", photographs

    def environment(self, checkout: Path = HERE.parent) -> dict[str, str]:
        environment = os.environ | {
            "HF_HOME": str(self.scratch / "hf"),
            "EYESETS_KEY": str(self.work / "key"),
            "HF_HUB_OFFLINE": "1",
            "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
            "PYTHONPATH": f"{checkout}:{HERE.parent / 'tests' / 'loopback_only'}",
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
        return environment

    def run(
        self, *command: object, checkout: Path = HERE.parent, killed_after: float | None = None
    ) -> Run:
        environment, samples = self.environment(checkout), [0]
        os.sync()
        start = time.perf_counter()
        with (self.work / "errors.log").open("w") as errors:
            process = subprocess.Popen(
                [*map(str, command)], env=environment, stdout=subprocess.PIPE, stderr=errors
            )
        threading.Thread(target=_watch, args=(process.pid, samples), daemon=True).start()
        if killed_after:
            time.sleep(killed_after)
            process.kill()
        printed = process.stdout.read().decode().split() if process.stdout else []
        _, status, usage = os.wait4(process.pid, 0)
        if status != (signal.SIGKILL if killed_after else 0):
            sys.exit(f"Failed: {command}\n{(self.work / 'errors.log').read_text()}")
        return Run(
            time.perf_counter() - start, max(usage.ru_maxrss * 1024, *samples) / 1e6, printed
        )

    def eyesets(self, *arguments: object, without: str | None = None, **how: Any) -> Run:
        if without:
            return self.job("untricked", without, *arguments)
        return self.run(sys.executable, "-P", "-m", "eyesets", *arguments, **how)

    def job(self, script: str, *arguments: object) -> Run:
        return self.run(sys.executable, HERE / "benchmarks" / f"{script}.py", *arguments)

    def clear(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def drawn(self, name: str, job: str, *arguments: object) -> Path:
        """Return the path of an input, and draw it first if no earlier run has left it."""
        if not (self.work / name).exists():
            self.clear()
            self.job("inputs", job, self.scratch / name, *arguments)
            (self.scratch / name).rename(self.work / name)
        return self.work / name

    def source(self, name: str) -> Path:
        if name == "palm":
            drawn = self.drawn("PALM.zip", "draw_palm")
            if self.photographs is None:
                return drawn
            tag = hashlib.sha256(bytes(self.photographs)).hexdigest()[:8]
            return self.drawn(f"PALM-{tag}.zip", "fill_palm", drawn, self.photographs)
        if name == "custom":
            return self.drawn("clinic-12000", "draw_clinic", 12_000)
        if name == "idrid-lesions":
            return self.public / "idrid" / "A. Segmentation"
        return self.drawn("gamma-40", "draw_gamma", 40)

    def build(self, name: str, *flags: object, **how: Any) -> Run:
        arguments = "build", name, self.source(name), "--partial", "--out", self.out, *flags
        self.clear()
        return self.eyesets(*arguments, **how)

    def floor(self, name: str) -> Run:
        source = self.source(name)
        self.clear()
        return self.job("floor", source, self.out)

    def build_clinic(self, count: int, kind: str = "clinic") -> Run:
        source = self.drawn(f"{kind}-{count}", f"draw_{kind}", count)
        self.clear()
        return self.eyesets("build", "custom", source, "--out", self.out)

    def numbers(self, job: str, *arguments: object) -> list[float]:
        return list(map(float, self.job("jobs", job, *arguments).printed))


def middle(runs: Sequence[Run]) -> Run:
    """Return the median time and the largest memory use of the runs."""
    return Run(median(run.seconds for run in runs), max(run.megabytes for run in runs), [])


def paired(first: Callable[[], Run], second: Callable[[], Run], times: int) -> str:
    """Compare two jobs. They take turns, so that both meet the machine in the same state."""
    return compared([(first(), second()) for _ in range(times)])


def compared(pairs: Sequence[tuple[Run, Run]]) -> str:
    ratios = sorted(b.seconds / a.seconds for a, b in pairs)
    runs = " and ".join(str(middle(side)) for side in zip(*pairs, strict=True))
    return f"{runs}: {median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"
