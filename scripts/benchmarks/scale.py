"""The parts of the benchmark about large builds, many cores and a cluster."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import partial

from benchmarks.bench import HERE, Bench, Run, paired, size_in_mb

COUNTS = 100_000, 1_000_000


def million(bench: Bench, counts: Iterable[int] = COUNTS) -> None:
    """Time the main commands on very many small photographs."""
    page = bench.scratch / "report.html"
    for count in counts:
        print(f"{count:,} small photographs\n  build: {bench.build_clinic(count)}")
        print(f"  in {len(list(bench.out.glob('data/*/*/*')))} shards")
        print(f"  verify: {bench.eyesets('verify', bench.out)}")
        print(f"  load_dataset: {bench.job('jobs', 'count_rows', bench.out, count)}")
        print(f"  audit: {bench.eyesets('audit', bench.out)}")
        print(f"  report: {bench.eyesets('report', bench.out, '--out', page)}")
        (usable,) = bench.numbers("open_report", page, "eye 777")
        print(f"  a page of {size_in_mb(page):.0f} MB, usable in {usable:.1f} s")


def audit(bench: Bench) -> None:
    """Measure how the audit's time grows with the number of photographs."""
    folders = [bench.work / f"audited-{count}" for count in (6_000, 60_000)]
    for folder, count in zip(folders, (6_000, 60_000), strict=True):
        bench.build_clinic(count)
        shutil.rmtree(folder, ignore_errors=True)
        bench.out.rename(folder)
    few, many = (partial(bench.eyesets, "audit", folder) for folder in folders)
    print(f"Audit of 6,000 and of 60,000 small photographs: {paired(few, many, 3)}")


def cluster(bench: Bench) -> None:
    """Compare two local workers with two Dask workers, and kill one of those on the way."""
    palm = bench.source("palm")
    source = bench.drawn(f"photographs-5000-{palm.stem}", "draw_photographs", palm, 5000)
    digests = set[str]()

    def build(*flags: object) -> Run:
        bench.clear()
        run = bench.eyesets("build", "custom", source, "--size", 256, "--out", bench.out, *flags)
        digests.update(path.name for path in (bench.out / "data").iterdir())
        return run

    command = sys.executable, str(HERE / "benchmarks" / "jobs.py"), "serve_cluster"
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=bench.environment(), stdin=pipe, stdout=pipe, text=True, bufsize=1
    ) as served:
        assert served.stdin
        assert served.stdout
        flags = "--scheduler", served.stdout.readline().strip()
        found = paired(partial(build, "--workers", 2), partial(build, *flags), 3)
        print(f"5,000 photographs at 256 px, on two local and on two Dask workers: {found}")
        served.stdin.write("10\n")
        print(f"  on Dask, with a worker killed after 10 s: {build(*flags)}")
        assert served.stdout.readline().strip() == "killed"
    assert len(digests) == 1
    print(f"  all have the digest {min(digests)}")


def cores(bench: Bench) -> None:
    """Compare threads with processes, and find the share of the work that workers cannot take."""
    palm, clinic = bench.source("palm"), bench.drawn("clinic-25000", "draw_clinic", 25_000)
    large = bench.drawn(f"photographs-5000-{palm.stem}", "draw_photographs", palm, 5000)
    built = bench.scratch / "built"

    def run(line: tuple[object, ...], kind: str) -> Run:
        shutil.rmtree(bench.out, ignore_errors=True)
        return bench.job("untricked", kind, *line)

    def show(title: str, *line: object) -> None:
        threads, processes = run(line, "threads"), run(line, "processes")
        print(f"{title}, on threads: {threads}; in processes: {processes}")
        own, workers = map(float, processes.printed[-2:])
        speed = (own + workers) / (own + workers / 32)
        print(f"  CPU: {own:.1f} s in the command, {workers:.1f} s in its workers")
        print(f"  so 32 cores are at most about {speed:.0f} times faster than one")

    sources = {"25,000 small": (clinic, ()), "5,000 full-size": (large, ("--size", 256))}
    for title, (source, flags) in sources.items():
        bench.clear()
        bench.eyesets("build", "custom", source, "--out", built)
        show(f"{title}, build", "build", "custom", source, *flags, "--out", bench.out)
        show(f"{title}, verify", "verify", built)
        show(f"{title}, audit", "audit", built)
