"""Measures speed and memory on full-size synthetic archives, as ratios within one run.

Needs Linux, the test extra, PyTorch, Chromium and about 25 GB of disk. The drawn inputs stay in the
work folder for the next run. `lesions` reads the real IDRiD from the folder in EYESETS_PUBLIC.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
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

    def __init__(self, work: Path, public: Path) -> None:
        self.work, self.scratch, self.public = work, work / "scratch", public
        self.out = self.scratch / "out"

    def run(self, *command: object) -> Run:
        environment = os.environ | {
            "HF_HOME": str(self.scratch / "hf"),
            "HF_HUB_OFFLINE": "1",
            "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
            "PYTHONPATH": str(HERE.parent / "tests" / "loopback_only"),
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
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

    def job(self, script: str, *arguments: object) -> Run:
        return self.run(sys.executable, HERE / "benchmarks" / f"{script}.py", *arguments)

    def clear(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def drawn(self, name: str, job: str, argument: int) -> Path:
        if not (self.work / name).exists():
            self.clear()
            self.job("inputs", job, self.scratch / name, argument)
            (self.scratch / name).rename(self.work / name)
        return self.work / name

    def source(self, name: str) -> Path:
        if name == "palm":
            return self.drawn("PALM.zip", "draw_palm", 1)
        if name == "idrid-lesions":
            return self.public / "idrid" / "A. Segmentation"
        return self.drawn("gamma-40", "draw_gamma", 40)

    def build(self, name: str, *flags: object, without: str | None = None) -> Run:
        arguments = "build", name, self.source(name), "--partial", "--out", self.out, *flags
        self.clear()
        return self.job("untricked", without, *arguments) if without else self.eyesets(*arguments)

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
    return Run(median(run.seconds for run in runs), max(run.megabytes for run in runs), [])


def paired(first: Callable[[], Run], second: Callable[[], Run], times: int) -> str:
    """Each pair runs back to back, so that both meet the machine in the same state."""
    pairs = [(first(), second()) for _ in range(times)]
    ratios = sorted(b.seconds / a.seconds for a, b in pairs)
    runs = " and ".join(str(middle(side)) for side in zip(*pairs, strict=True))
    return f"{runs}: {median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"


def floor(bench: Bench) -> None:
    for name in ("palm", "gamma"):
        bench.build(name)  # Brings the source into the page cache.
        found = paired(partial(bench.floor, name), partial(bench.build, name), 5)
        print(f"{name}, {size_in_mb(bench.source(name)):,.0f} MB; the floor and the build: {found}")
        digests = {path.name for path in (bench.out / "data").iterdir()}
        many = bench.build(name, "--workers", 8)
        assert digests == {path.name for path in (bench.out / "data").iterdir()}
        print(
            f"  the same bytes with 8 workers: {many}; verify: {bench.eyesets('verify', bench.out)}"
        )


def plain(bench: Bench) -> None:
    ours, disk = bench.build("palm"), size_in_mb(bench.scratch)
    bench.clear()
    theirs = bench.job("jobs", "plain_build", bench.source("palm"), bench.out)
    print(f"PALM: {ours}, {disk:,.0f} MB of disk")
    print(f"  the usual script: {theirs}, {size_in_mb(bench.scratch):,.0f} MB of disk")
    print(f"  {theirs.seconds / ours.seconds:.1f} times faster")


def lesions(bench: Bench) -> None:
    if not (source := bench.source("idrid-lesions")).is_dir():
        print(f"idrid-lesions is left out, since {source} is missing. Set EYESETS_PUBLIC.")
        return

    def plain_script() -> Run:
        bench.clear()
        return bench.job("jobs", "plain_lesions", source, bench.out)

    ours = partial(bench.build, "idrid-lesions")
    ours()  # Brings the source into the page cache.
    print(f"idrid-lesions and the usual script: {paired(ours, plain_script, 3)}")
    found = paired(partial(ours, without="none"), partial(ours, without="bits"), 3)
    print(f"  with and without the bits trick: {found}")


def tricks(bench: Bench) -> None:
    uses = {"arrow": "gamma", "png": "palm", "bmp": "palm", "process": "palm"}
    for trick, name in uses.items():
        builds = (partial(bench.build, name, without=without) for without in ("none", trick))
        print(f"{name} with and without the {trick} trick: {paired(next(builds), next(builds), 3)}")


def loaders(bench: Bench) -> None:
    bench.build("gamma", "--format", "parquet")
    print(f"GAMMA, load_dataset of Parquet: {bench.job('jobs', 'open_plainly', bench.out)}")
    bench.build("gamma")
    print(f"  of Arrow: {bench.job('jobs', 'open_plainly', bench.out)}")
    row, part = bench.numbers("slices", bench.out)
    print(f"  a row: {row:.2f} s; 32 slices: {part:.3f} s, {row / part:.1f} times faster")
    small = bench.scratch / "small"
    sizes = "--size", 512, "--oct-slices", 32, "--oct-size", 256
    print(f"  resize: {bench.eyesets('resize', bench.out, *sizes, '--out', small)}")
    ours, usual, frugal = bench.numbers("loaders", bench.source("gamma"), small)
    print(f"  an epoch: {ours:.2f} s; reading 256 B-scans: {usual:.1f} s, {usual / ours:.1f} times")
    print(f"  reading only the 32: {frugal:.1f} s, {frugal / ours:.1f} times")


def custom(bench: Bench) -> None:
    quarter, whole = bench.build_clinic(25_000), bench.build_clinic(100_000)
    print(f"25,000 small photographs: {quarter}; 100,000: {whole}")
    print(f"  {whole.seconds / quarter.seconds:.1f} times as long")
    tenth, whole = (bench.build_clinic(count, "visits") for count in (2_000, 20_000))
    print(f"2,000 folders with a sheet each: {tenth}; 20,000: {whole}")
    print(f"  {whole.seconds / tenth.seconds:.1f} times as long")


def export(bench: Bench) -> None:
    for name, layouts in {"gamma": ["nifti"], "palm": ["imagefolder", "coco"]}.items():
        bench.build(name)
        run = bench.job("jobs", "table", bench.out)
        imports, call = map(float, run.printed)
        print(
            f"{name}, table: {call:.2f} s after {imports:.2f} s of imports, {run.megabytes:.0f} MB"
        )
        for to in layouts:
            out = bench.scratch / to
            print(f"  {to}: {bench.eyesets('export', bench.out, '--to', to, '--out', out)}")


def stream(bench: Bench) -> None:
    for name in ("palm", "gamma"):
        bench.build(name)
        sent, kilobytes = bench.numbers("first_row", bench.out, bench.scratch)
        print(
            f"{name}, first streamed row: {sent / 1e6:.1f} MB; "
            f"publish: {kilobytes * 1024 / 1e6:.0f} MB of memory"
        )


def audit(bench: Bench) -> None:
    for count in (3_000, 12_000):
        bench.build_clinic(count)
        print(f"Audit of {count:,} small photographs: {bench.eyesets('audit', bench.out)}")
    bench.build("palm")
    ours, page = bench.eyesets("audit", bench.out), bench.scratch / "report.html"
    (decode,) = bench.numbers("plain_decode", bench.out)
    print(f"Audit of PALM: {ours}; decoding each JPEG on one core: {decode:.1f} s")
    report = bench.eyesets("report", bench.out, "--out", page)
    (usable,) = bench.numbers("open_report", page)
    print(f"  report: {report}; a page of {size_in_mb(page):.1f} MB, usable in {usable:.1f} s")


def resize(bench: Bench) -> None:
    bench.build("palm")
    small = bench.scratch / "512"
    ours = bench.eyesets("resize", bench.out, "--size", 512, "--out", small)
    plain = bench.job("jobs", "plain_resize", bench.out, bench.scratch / "plain")
    print(f"Resize to 512: {ours}; plain: {plain}; {plain.seconds / ours.seconds:.1f} times faster")
    slow, fast = (bench.numbers("epoch", folder)[0] for folder in (bench.out, small))
    print(f"  epoch: {fast:.1f} s; native: {slow:.1f} s; {slow / fast:.1f} times faster")


if __name__ == "__main__":
    every = (floor, plain, lesions, tricks, loaders, resize, audit, custom, export, stream)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the inputs and outputs")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    public = Path(os.environ.get("EYESETS_PUBLIC", "public"))
    bench = Bench(options.work.resolve() / "eyesets-benchmark", public)
    for name in options.only:
        parts[name](bench)
    shutil.rmtree(bench.scratch)
