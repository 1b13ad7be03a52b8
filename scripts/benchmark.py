"""Measures speed and memory on full-size synthetic archives, as ratios within one run.

Needs Linux and about 25 GB of disk. The drawn inputs stay in the work folder for the next run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent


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


class Bench:
    """This process imports nothing large, since a child's peak memory starts from its parent's."""

    def __init__(self, work: Path) -> None:
        self.work, self.scratch = work, work / "scratch"
        self.out = self.scratch / "out"

    def run(self, *command: object) -> Run:
        environment = os.environ | {
            "HF_HOME": str(self.scratch / "hf"),
            "HF_HUB_OFFLINE": "1",
            "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
            "PYTHONPATH": str(HERE.parent / "tests" / "loopback_only"),
        }
        os.sync()
        start = time.perf_counter()
        with (self.work / "errors.log").open("w") as errors:
            process = subprocess.Popen(
                [*map(str, command)], env=environment, stdout=subprocess.PIPE, stderr=errors
            )
        printed = process.stdout.read().decode().split() if process.stdout else []
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Failed: {command}\n{(self.work / 'errors.log').read_text()}")
        return Run(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, printed)

    def eyesets(self, *arguments: object) -> Run:
        return self.run(sys.executable, "-m", "eyesets", *arguments)

    def job(self, *arguments: object) -> Run:
        return self.run(sys.executable, HERE / "benchmarks" / "jobs.py", *arguments)

    def clear(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def drawn(self, name: str, job: str, argument: int) -> Path:
        if not (self.work / name).exists():
            self.job(job, self.scratch / name, argument)
            (self.scratch / name).rename(self.work / name)
        return self.work / name

    def build_palm(self) -> Run:
        self.clear()
        return self.eyesets(
            "build", "palm", self.drawn("PALM.zip", "draw_palm", 1), "--out", self.out
        )

    def build_gamma(self, cases: int = 40, format: str = "arrow") -> Run:
        self.clear()
        source = self.drawn(f"gamma-{cases}", "draw_gamma", cases)
        return self.eyesets(
            "build", "gamma", source, "--partial", "--out", self.out, "--format", format
        )


def middle(runs: list[Run]) -> Run:
    return Run(median(run.seconds for run in runs), max(run.megabytes for run in runs), [])


def seconds_to_flush() -> float:
    start = time.perf_counter()
    os.sync()
    return time.perf_counter() - start


def palm(bench: Bench) -> None:
    ours = middle([bench.build_palm() for _ in range(3)])
    archive = bench.work / "PALM.zip"
    print(
        f"PALM, {size_in_mb(archive):,.0f} MB zip: {ours}, "
        f"{size_in_mb(bench.scratch):,.0f} MB of disk"
    )
    print(f"  verify: {bench.eyesets('verify', bench.out)}")
    bench.clear()
    quarter = bench.drawn("PALM-quarter.zip", "draw_palm", 4)
    small = bench.eyesets("build", "palm", quarter, "--partial", "--out", bench.out)
    print(f"  a quarter of it: {small}")
    bench.clear()
    plain = bench.job("plain_build", archive, bench.out)
    print(f"  plain: {plain}, {size_in_mb(bench.scratch):,.0f} MB of disk")
    print(f"  {plain.seconds / ours.seconds:.1f} times faster")


def gamma(bench: Bench) -> None:
    builds, copies, flushed, source = [], [], [], bench.work / "gamma-40"
    for _ in range(5):
        builds.append(bench.build_gamma())
        build_on_disk = builds[-1].seconds + seconds_to_flush()
        bench.clear()
        copies.append(bench.run("cp", "-r", source, bench.out))
        flushed.append(build_on_disk / (copies[-1].seconds + seconds_to_flush()))
    ours, copy = middle(builds), middle(copies)
    print(f"GAMMA, 40 cases, {size_in_mb(source):,.0f} MB: {ours}; cp -r: {copy.seconds:.1f} s")
    print(f"  {ours.seconds / copy.seconds:.2f} times the time of cp -r")
    print(f"  {median(flushed):.2f} times, with both flushed to disk")
    print(f"  4 cases: {bench.build_gamma(4)}")
    for format in ("parquet", "arrow"):
        bench.build_gamma(format=format)
        print(f"  load_dataset of {format}: {bench.job('open_plainly', bench.out)}")
    row, part = map(float, bench.job("slices", bench.out).printed)
    print(
        f"  a row: {row * 1e3:.0f} ms; 32 slices: {part * 1e3:.0f} ms, "
        f"{row / part:.1f} times faster"
    )


def stream(bench: Bench) -> None:
    builds: dict[str, Callable[[], Run]] = {"PALM": bench.build_palm, "GAMMA": bench.build_gamma}
    for name, build in builds.items():
        build()
        sent, kilobytes = map(int, bench.job("first_row", bench.out, bench.scratch).printed)
        print(
            f"{name}, first streamed row: {sent / 1e6:.1f} MB; "
            f"publish: {kilobytes * 1024 / 1e6:.0f} MB of memory"
        )


def audit(bench: Bench) -> None:
    bench.build_palm()
    ours, page = bench.eyesets("audit", bench.out), bench.scratch / "report.html"
    decode = float(bench.job("plain_decode", bench.out).printed[0])
    print(f"Audit: {ours}; decoding each JPEG on one core: {decode:.1f} s")
    print(f"  {ours.seconds / decode:.2f} times as long")
    print(
        f"  report: {bench.eyesets('report', bench.out, '--out', page)}, "
        f"{size_in_mb(page):.1f} MB page"
    )


def resize(bench: Bench) -> None:
    bench.build_palm()
    small = bench.scratch / "512"
    ours = bench.eyesets("resize", bench.out, "--size", 512, "--out", small)
    plain = bench.job("plain_resize", bench.out, bench.scratch / "plain")
    print(f"Resize to 512: {ours}; plain: {plain}; {plain.seconds / ours.seconds:.1f} times faster")
    slow, fast = (float(bench.job("epoch", folder).printed[0]) for folder in (bench.out, small))
    print(f"  epoch: {fast:.1f} s; native: {slow:.1f} s; {slow / fast:.1f} times faster")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (palm, gamma, stream, audit, resize)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the inputs and outputs")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    bench = Bench(options.work.resolve() / "eyesets-benchmark")
    for name in options.only:
        parts[name](bench)
    shutil.rmtree(bench.scratch)
