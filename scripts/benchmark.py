"""Measures the speed and memory use of eyesets on full-size archives.

Times are compared as ratios within one run, because they vary between machines. The script needs
Linux, git, the test extra, PyTorch, Chromium and about 60 GB of disk. The inputs stay in the work
folder for the next run. The real IDRiD is read from the folder that EYESETS_PUBLIC names. The
`nifti` part runs an earlier release, which needs `charset-normalizer`.
"""

import argparse
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.bench import HERE, Bench, Run, compared, paired, size_in_mb
from benchmarks.scale import COUNTS, audit, cluster, cores, million

NIFTI_BASELINE = "44298ba"
EPOCHS = 3
# For each fast path in `untricked.py`, the command and the dataset that it should speed up.
TRICKS = {
    **dict.fromkeys(("zip", "png", "bmp", "pieces", "process", "hash"), ("build", "palm")),
    **dict.fromkeys(("bits", "levels", "mapped"), ("build", "idrid-lesions")),
    "scans": ("build", "gamma"),
    "types": ("build", "custom"),
    "unpng": ("verify", "palm"),
    "window": ("score", "palm"),
}


def floor(bench: Bench) -> None:
    """Compare a build with the least work that any checked build has to do."""
    for name in ("palm", "gamma"):
        bench.build(name)  # Brings the source into the page cache.
        found = paired(partial(bench.floor, name), partial(bench.build, name), 5)
        print(f"{name}, {size_in_mb(bench.source(name)):,.0f} MB; the floor and the build: {found}")
        digests = {path.name for path in (bench.out / "data").iterdir()}
        many = bench.build(name, "--workers", 8)
        assert digests == {path.name for path in (bench.out / "data").iterdir()}
        print(f"  the same bytes with 8 workers: {many}")


def look(bench: Bench) -> None:
    """Compare verify and report with only decoding the photographs, and time audit."""

    def decode() -> Run:
        run = bench.job("jobs", "plain_decode", bench.out)
        return Run(float(*run.printed), run.megabytes, [])

    bench.build("palm")
    file = bench.scratch / "report.html"
    verify = partial(bench.eyesets, "verify", bench.out)
    report = partial(bench.eyesets, "report", bench.out, "--out", file)
    rounds = [(verify(), decode(), report()) for _ in range(3)]
    print(f"PALM, decoding on one core and verify: {compared([(d, v) for v, d, _ in rounds])}")
    print(f"  decoding and report: {compared([(d, r) for _, d, r in rounds])}")
    (usable,) = bench.numbers("open_report", file, "T0400")
    print(f"  a page of {size_in_mb(file):.1f} MB, usable in {usable:.1f} s")
    print(f"  audit: {bench.eyesets('audit', bench.out)}")
    bench.build("gamma")
    print(f"GAMMA, verify: {verify()}")


def plain(bench: Bench) -> None:
    """Compare a build of PALM with a typical script that checks nothing."""
    ours, disk = bench.build("palm"), size_in_mb(bench.scratch)
    bench.clear()
    theirs = bench.job("jobs", "plain_build", bench.source("palm"), bench.out)
    print(f"PALM: {ours}, {disk:,.0f} MB of disk")
    print(f"  the usual script: {theirs}, {size_in_mb(bench.scratch):,.0f} MB of disk")
    print(f"  {theirs.seconds / ours.seconds:.1f} times faster")


def lesions(bench: Bench) -> None:
    """Compare a build of IDRiD's lesion masks with a typical script that checks nothing."""
    if not (source := bench.source("idrid-lesions")).is_dir():
        print(f"idrid-lesions is left out, since {source} is missing. Set EYESETS_PUBLIC.")
        return

    def plain_script() -> Run:
        bench.clear()
        return bench.job("jobs", "plain_lesions", source, bench.out)

    ours = partial(bench.build, "idrid-lesions")
    ours()  # Brings the source into the page cache.
    print(f"idrid-lesions and the usual script: {paired(ours, plain_script, 3)}")


def volumes(bench: Bench) -> None:
    """Compare a build of DICOM volumes with a plain loop, both on one core, and watch memory."""
    few, many = (bench.drawn(f"volumes-{count}", "draw_volumes", count) for count in (20, 80))

    def build(source: Path) -> Run:
        bench.clear()
        return bench.eyesets("build", "custom", source, "--out", bench.out)

    def loop() -> Run:
        bench.clear()
        return bench.job("jobs", "plain_volumes", few, bench.out)

    for source in (few, many):
        print(f"DICOM volumes of {size_in_mb(source):,.0f} MB: {build(source)}")
        print(f"  stored in {size_in_mb(bench.out):,.0f} MB")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # The child processes inherit this.
    found = paired(partial(build, few), loop, 3)
    os.sched_setaffinity(0, cores)
    print(f"20 volumes on one core, the build and a pydicom and Pillow loop: {found}")
    print(f"  the loop's files take {size_in_mb(bench.out):,.0f} MB")


def tricks(bench: Bench, chosen: Iterable[str] = TRICKS) -> None:
    """Time a command with and without each hand-written fast path."""

    def run(command: str, name: str, without: str) -> Run:
        if command == "build":
            return bench.build(name, without=without)
        if command == "verify":
            return bench.eyesets(command, bench.out, without=without)
        small, masks = bench.scratch / "512", bench.scratch / "Disc_Segmentation"
        if not small.exists():
            bench.eyesets("resize", bench.out, "--size", 512, "--out", small)
            bench.job("jobs", "save_discs", small, masks)
        return bench.eyesets(command, small, masks, "--split", "test", without=without)

    for trick in chosen:
        command, name = TRICKS[trick]
        if not bench.source(name).exists():
            print(f"The {trick} trick is left out, since {name} is missing. Set EYESETS_PUBLIC.")
            continue
        bench.build(name)  # Brings the source into the page cache, or makes the command's input.
        found = paired(partial(run, command, name, "none"), partial(run, command, name, trick), 5)
        print(f"{command} {name} with and without the {trick} trick: {found}")


def peer(bench: Bench) -> None:
    """Compare the time to the end of the first epoch with that of the imagefolder loader."""

    def show(title: str, ready: float, *job: object) -> None:
        run = bench.job("jobs", *job, EPOCHS)
        later = list(map(float, run.printed))[1:]
        first = ready + run.seconds - sum(later)
        print(f"{title}: first epoch over after {first:.1f} s; each later {median(later):.1f} s")

    source = bench.source("palm")
    bench.clear()
    show("imagefolder", 0, "imagefolder_epochs", source, bench.out)
    built, small = bench.build("palm").seconds, bench.scratch / "512"
    show("build", built, "native_epochs", bench.out)
    resized = bench.eyesets("resize", bench.out, "--size", 512, "--out", small).seconds
    show("build and resize", built + resized, "resized_epochs", small)
    show("build --size", bench.build("palm", "--size", 512).seconds, "resized_epochs", bench.out)


def nifti(bench: Bench) -> None:
    """Compare the NIfTI export with that of the commit NIFTI_BASELINE."""
    (earlier := bench.work / NIFTI_BASELINE).mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "-C", HERE.parent, "archive", NIFTI_BASELINE])
    subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
    bench.build("gamma", checkout=earlier)  # Both releases can read this folder.

    def run(checkout: Path) -> Run:
        shutil.rmtree(out := bench.scratch / "nifti", ignore_errors=True)
        return bench.eyesets("export", bench.out, "--to", "nifti", "--out", out, checkout=checkout)

    found = paired(partial(run, earlier), partial(run, HERE.parent), 3)
    print(f"GAMMA to nifti, at {NIFTI_BASELINE} and now: {found}")


def loaders(bench: Bench) -> None:
    """Compare ways of reading GAMMA's OCT volumes for training."""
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
    """Measure how the time of a custom build grows with the number of sheets."""
    tenth, whole = (bench.build_clinic(count, "visits") for count in (2_000, 20_000))
    print(f"2,000 folders with a sheet each: {tenth}; 20,000: {whole}")
    print(f"  {whole.seconds / tenth.seconds:.1f} times as long")


def eyepacs(bench: Bench) -> None:
    """Plan and build EyePACS's 88,702 cases, from zips in parts inside a deflated zip."""

    def build(source: Path, *flags: object) -> Run:
        bench.clear()
        return bench.eyesets("build", "eyepacs", source, "--out", bench.out, *flags)

    small, large = (bench.drawn(f"eyepacs-{n}", "draw_eyepacs", n) for n in (0, 40_000))
    listed = partial(bench.job, "jobs", "plain_plan", small)
    found = paired(listed, partial(build, small, "--dry-run"), 3)
    print(f"EyePACS, listing with the standard library and the dry run: {found}")
    for source in (small, large):
        print(f"  the build from {size_in_mb(source):,.0f} MB: {build(source)}")
    print(f"    with 8 workers: {build(large, '--workers', 8)}")


def page(bench: Bench) -> None:
    """Measure the report on EyePACS's 88,702 cases, with predictions for its test split."""
    source = bench.drawn("eyepacs-noise", "draw_eyepacs", 0, 256)
    bench.clear()
    bench.eyesets("build", "eyepacs", source, "--out", bench.out)
    sheet, file = bench.scratch / "test.csv", bench.scratch / "report.html"
    bench.job("jobs", "guess_grades", bench.out, sheet)
    flags = "--predictions", sheet, "--split", "test", "--positive", "2,3,4", "--out", file
    print(f"EyePACS, report: {bench.eyesets('report', bench.out, *flags)}")
    low, usual, high = sorted(bench.numbers("open_report", file, "10_left")[0] for _ in range(3))
    print(
        f"  a page of {size_in_mb(file):.1f} MB, usable in {usual:.1f} s ({low:.1f} to {high:.1f})"
    )


def patients(bench: Bench) -> None:
    """Measure what long lists under `exclude`, and stand-ins with drawn splits, add to a build."""
    source, toml = bench.drawn("clinic-12000", "draw_clinic", 12_000), bench.work / "patients.toml"

    def run(text: str) -> Run:
        toml.write_text(text, encoding="utf-8")
        bench.clear()
        flags = "--description", toml, "--partial", "--out", bench.out
        return bench.eyesets("build", "custom", source, *flags)

    # Half of the listed patients are not in the folder, as on a hospital's list of refusals.
    settings = {
        f"exclude of {count:,} patients": "exclude.patient_id = "
        + str([f"p{6000 - count // 2 + n}" for n in range(count)])
        for count in (1_000, 4_000)
    }
    settings["stand-ins and drawn splits"] = (
        'ids = "stand-ins"\ndrop = "patient_id"\nsplits.shares = { train = 0.8, test = 0.2 }'
    )
    for title, text in settings.items():
        found = paired(partial(run, ""), partial(run, text), 3)
        print(f"12,000 small photographs, without and with {title}: {found}")


def export(bench: Bench) -> None:
    """Time `eyesets.table` and the imagefolder and COCO exports."""
    for name, layouts in {"gamma": [], "palm": ["imagefolder", "coco"]}.items():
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
    """Measure the memory of publish, and the bytes downloaded for the first streamed row."""
    for name in ("palm", "gamma"):
        bench.build(name)
        sent, kilobytes = bench.numbers("first_row", bench.out, bench.scratch)
        print(
            f"{name}, first streamed row: {sent / 1e6:.1f} MB; "
            f"publish: {kilobytes * 1024 / 1e6:.0f} MB of memory"
        )


def resize(bench: Bench) -> None:
    """Compare resize with the least work that it has to do, and time an epoch over the copy."""
    bench.build("palm")
    small = bench.scratch / "512"

    def ours() -> Run:
        shutil.rmtree(small, ignore_errors=True)
        return bench.eyesets("resize", bench.out, "--size", 512, "--out", small)

    found = paired(partial(bench.job, "jobs", "only_scale", bench.out, 512), ours, 5)
    print(f"PALM, only scaling the photographs and resize to 512: {found}")
    slow, fast = (bench.numbers("epoch", folder)[0] for folder in (bench.out, small))
    print(f"  epoch: {fast:.1f} s; native: {slow:.1f} s; {slow / fast:.1f} times faster")


def again(bench: Bench) -> None:
    """Compare a first build with one after 1% more photographs, and with one after a kill."""
    palm = bench.source("palm")
    drawn = bench.drawn(f"photographs-{palm.stem}", "draw_photographs", palm, 1515)
    files, source = sorted(drawn.glob("images/*")), bench.scratch / "clinic"
    later = files[50::101]  # They are spread over the ids, which changes the most shards.
    build = partial(bench.eyesets, "build", "custom", source, "--size", 256, "--out", bench.out)

    def add(photographs: Iterable[Path]) -> None:
        (source / "images").mkdir(parents=True, exist_ok=True)
        for file in photographs:
            os.link(file, source / "images" / file.name)

    grown, resumed = [], []
    for _ in range(3):
        bench.clear()
        add(set(files) - set(later))
        whole, digests = build(), os.listdir(bench.out / "data")  # noqa: PTH208
        shutil.rmtree(bench.out)
        build(killed_after=0.7 * whole.seconds)
        resumed.append((whole, build()))
        assert digests == os.listdir(bench.out / "data")  # noqa: PTH208
        add(later)
        grown.append((whole, build()))
    print(f"1,500 photographs of {size_in_mb(drawn):,.0f} MB at 256 px, the first build and")
    print(f"  the next, after 1% more: {compared(grown)}")
    print(f"  the next, after a kill at 70%: {compared(resumed)}")


def findings(bench: Bench) -> None:
    """Time `score` on as many cases and labels as RFMiD's test split has."""
    source = bench.drawn("findings", "draw_findings")
    bench.clear()
    bench.eyesets("build", "custom", source / "clinic", "--out", bench.out)
    one, each = (
        partial(bench.eyesets, "score", bench.out, source / n) for n in ("one.csv", "all.csv")
    )
    print(f"640 cases, the scores of one label and of 46: {paired(one, each, 3)}")


def intervals(bench: Bench) -> None:
    """Count how often each kind of 95% interval holds the true value, in simulated studies."""
    for count, auc in product((200, 50), (0.85, 0.96)):
        found = bench.job("intervals", count, auc).printed
        print(f"{count} patients, an AUC of {auc}; true value and coverage: {', '.join(found)}")


if __name__ == "__main__":
    of_speed = (floor, look, nifti, tricks, peer, plain, lesions, volumes, loaders, resize, again)
    others = (custom, eyepacs, page, patients, export, stream, findings, intervals)
    parts: dict[str, Callable[[Bench], None]] = {
        part.__name__: part for part in (*of_speed, *others, audit, cores, cluster, million)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the inputs and outputs")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=parts,
        default=list(parts),
        help="the parts to run (default: all)",
    )
    parser.add_argument(
        "--tricks",
        nargs="+",
        choices=TRICKS,
        default=list(TRICKS),
        help="the fast paths that the part `tricks` measures (default: all)",
    )
    parser.add_argument(
        "--photographs",
        type=lambda name: Path(name).resolve(),
        metavar="DIR",
        help="real fundus JPEGs, which are repeated in place of PALM's synthetic photographs",
    )
    parser.add_argument(
        "--counts",
        nargs="+",
        type=int,
        default=COUNTS,
        help="the numbers of photographs for the part `million` (default: %(default)s)",
    )
    options = parser.parse_args()
    parts["million"] = partial(million, counts=options.counts)
    parts["tricks"] = partial(tricks, chosen=options.tricks)
    public = Path(os.environ.get("EYESETS_PUBLIC", "public"))
    bench = Bench(options.work.resolve() / "eyesets-benchmark", public, options.photographs)
    bench.clear()
    for name in options.only:
        parts[name](bench)
    shutil.rmtree(bench.scratch)
