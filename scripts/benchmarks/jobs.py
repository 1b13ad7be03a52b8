"""The jobs that `benchmark.py` times: uses of a build, and plain scripts that do the same."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

MASK_FOLDERS = {
    "disc": "Disc Masks",
    "atrophy": "Lesion Masks/Atrophy",
    "detachment": "Lesion Masks/Detachment",
}
LESIONS = ("MA", "HE", "EX", "SE", "OD")
TRAINED_ON = ["image", "disc_mask", "has_disc_mask", "pm_label"]


def plain_build(archive: str, work: str) -> None:
    """Build PALM as a typical script does, with Pillow and `from_generator` and no checks."""
    import datasets
    import pandas as pd

    with zipfile.ZipFile(archive) as opened:
        opened.extractall(work)

    def rows(folder: Path) -> Iterator[dict[str, Any]]:
        labels = pd.read_excel(folder / "Classification Labels.xlsx", engine="openpyxl")
        foveas = pd.read_excel(folder / "Fovea Localization.xlsx", engine="openpyxl")
        for item in labels.merge(foveas).itertuples():
            row = {"image": (folder / "Images" / item.imgName).read_bytes(), "label": item.Label}
            for name, subfolder in MASK_FOLDERS.items():
                path = (folder / subfolder / item.imgName).with_suffix(".bmp")
                row[name] = (
                    Image.fromarray(255 - np.asarray(Image.open(path))) if path.exists() else None
                )
            yield row | {"x": item.Fovea_X, "y": item.Fovea_Y}

    features = {name: datasets.Image() for name in ("image", *MASK_FOLDERS)}
    features |= {
        "label": datasets.Value("int32"),
        "x": datasets.Value("float32"),
        "y": datasets.Value("float32"),
    }
    splits = {
        folder.name: datasets.Dataset.from_generator(
            rows, datasets.Features(features), gen_kwargs={"folder": folder}
        )
        for folder in Path(work, "PALM").iterdir()
    }
    datasets.DatasetDict(splits).save_to_disk(f"{work}/saved")


def plain_lesions(source: str, work: str) -> None:
    """Build IDRiD's part A with Pillow, `from_generator` and `save_to_disk`, and no checks."""
    import datasets

    def rows(folder: Path) -> Iterator[dict[str, Any]]:
        masks = {path.stem: path for path in Path(source).rglob("*.tif")}
        for photograph in sorted(folder.glob("*.jpg")):
            row: dict[str, Any] = {"image": photograph.read_bytes(), **dict.fromkeys(LESIONS)}
            for code in LESIONS:
                if path := masks.get(f"{photograph.stem}_{code}"):
                    row[code] = Image.open(path).convert("L").point(lambda grey: 255 * (grey > 0))
            yield row

    features = datasets.Features({name: datasets.Image() for name in ("image", *LESIONS)})
    splits = {
        name: datasets.Dataset.from_generator(rows, features, gen_kwargs={"folder": folder})
        for name, folder in zip(
            ("train", "test"), sorted(Path(source).glob("*Images/*")), strict=True
        )
    }
    datasets.DatasetDict(splits).save_to_disk(f"{work}/saved")


def plain_volumes(source: str, out: str) -> None:
    """Save each frame of each DICOM file as a PNG, with pydicom and Pillow and no checks."""
    import pydicom

    Path(out).mkdir()
    for path in Path(source).glob("*.dcm"):
        for number, frame in enumerate(pydicom.dcmread(path).pixel_array):
            Image.fromarray(frame).save(Path(out, f"{path.stem}_{number}.png"))


def plain_plan(folder: str) -> None:
    """Join EyePACS's parts in memory, list them, and look up each photograph's grade."""
    with zipfile.ZipFile(next(Path(folder).glob("*.zip"))) as outer:

        def inner(name: str) -> zipfile.ZipFile:
            parts = sorted(part for part in outer.namelist() if part.startswith(name))
            return zipfile.ZipFile(io.BytesIO(b"".join(map(outer.read, parts))))

        names = [name for split in ("train", "test") for name in inner(f"{split}.zip").namelist()]
        train = inner("trainLabels").read("trainLabels.csv").decode()
    sheets = train, Path(folder, "retinopathy_solution.csv").read_text()
    rows = {row["image"]: row for text in sheets for row in csv.DictReader(text.splitlines())}
    print(len([int(rows[Path(name).stem]["level"]) for name in names]))


def _stored_rows(folder: str) -> Iterator[dict[str, Any]]:
    import pyarrow as pa

    for path in sorted(Path(folder).glob("data/*/default/*.arrow")):
        yield from pa.ipc.open_stream(path.read_bytes()).read_all().to_pylist()


def plain_decode(folder: str) -> None:
    seconds = 0.0
    for row in _stored_rows(folder):
        start = time.perf_counter()
        Image.open(io.BytesIO(row["image"]["bytes"])).load()
        seconds += time.perf_counter() - start
    print(seconds)


def only_scale(folder: str, size: str) -> None:
    """On two threads, only decode each photograph at a reduced size, scale it and encode it."""
    import pyarrow as pa

    def scale(stored: Any) -> None:
        picture, sides = Image.open(io.BytesIO(stored.as_py())), (int(size), int(size))
        picture.draft("RGB", sides)
        picture.resize(sides).save(io.BytesIO(), "JPEG", quality=95)

    bytearray(31 * 2**20)  # As in the command line, so that glibc keeps freed buffers.
    shards = (pa.memory_map(str(path)) for path in Path(folder).glob("data/*/default/*.arrow"))
    batches = (batch for shard in shards for batch in pa.ipc.open_stream(shard))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(scale, (one for batch in batches for one in batch["image"].field(0))))


def epoch(folder: str) -> None:
    import eyesets

    train = eyesets.load(folder, split="train")
    start = time.perf_counter()
    for _ in train:
        pass
    print(time.perf_counter() - start)


class UsualPairs:
    """Reads GAMMA's own folders as widely copied loaders do, but with the B-scans in order."""

    def __init__(self, source: str, step: int) -> None:
        self.cases, self.step = sorted(Path(source).rglob("multi-modality_images/*")), step

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        case = self.cases[index]
        fundus = Image.open(case / f"{case.name}.jpg").resize((512, 512))
        paths = (case / case.name / f"{n}_image.jpg" for n in range(0, 256, self.step))
        scans = [Image.open(path).convert("L") for path in paths][:: 8 // self.step]
        return np.array(fundus), np.stack([np.array(scan.resize((256, 256))) for scan in scans])


def loaders(source: str, resized: str) -> None:
    """Print the seconds of an epoch: with eyesets, reading all 256 B-scans, and reading 32."""
    from torch.utils.data import DataLoader

    import eyesets

    ours = eyesets.load(resized, split="train").select_columns(["image", "oct", "grade"])
    for rows, collate in (
        (ours, eyesets.collate),
        *((UsualPairs(source, n), None) for n in (1, 8)),
    ):
        start = time.perf_counter()
        for _ in DataLoader(rows, batch_size=4, shuffle=True, num_workers=2, collate_fn=collate):
            pass
        print(time.perf_counter() - start)


def imagefolder_epochs(archive: str, work: str, count: str) -> None:
    """Unpack only the train split's photographs, labels and discs, and load them as they are."""
    import datasets
    import pandas as pd

    train = Path(work, "PALM", "Training")
    with zipfile.ZipFile(archive) as opened:
        needed = re.compile("PALM/Training/(Images|Disc Masks|Classification)")
        opened.extractall(work, [name for name in opened.namelist() if needed.match(name)])
    labels = pd.read_excel(train / "Classification Labels.xlsx", engine="openpyxl")
    with (train / "metadata.jsonl").open("w") as file:
        for item in labels.itertuples():
            disc = f"Disc Masks/{Path(item.imgName).stem}.bmp"
            row = {"file_name": f"Images/{item.imgName}", "pm_label": item.Label}
            row["disc_mask_file_name"] = disc if (train / disc).exists() else None
            print(json.dumps(row), file=file)
    rows = datasets.load_dataset("imagefolder", data_dir=str(train), split="train")
    _epochs(rows.with_transform(_scaled), None, count)


def native_epochs(folder: str, count: str) -> None:
    import eyesets

    rows = eyesets.load(folder, split="train").select_columns(TRAINED_ON)
    _epochs(rows.with_transform(_scaled), None, count)


def resized_epochs(folder: str, count: str) -> None:
    import eyesets

    _epochs(eyesets.load(folder, split="train").select_columns(TRAINED_ON), eyesets.collate, count)


def _scaled(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
    blank, nearest = Image.new("L", (1, 1)), Image.Resampling.NEAREST
    return {
        "image": [np.array(image.resize((512, 512))) for image in batch["image"]],
        "disc_mask": [
            np.array((m or blank).resize((512, 512), nearest)) for m in batch["disc_mask"]
        ],
        "pm_label": batch["pm_label"],
    }


def _epochs(rows: Any, collate: Any, count: str) -> None:
    from torch.utils.data import DataLoader

    loader = DataLoader(rows, batch_size=8, shuffle=True, num_workers=2, collate_fn=collate)
    for _ in range(int(count)):
        start = time.perf_counter()
        assert sum(len(batch["disc_mask"]) for batch in loader) == 400
        print(time.perf_counter() - start)


def table(folder: str) -> None:
    start = time.perf_counter()
    import eyesets

    table = eyesets.table
    imported = time.perf_counter()
    table(folder)
    print(imported - start, time.perf_counter() - imported)


def guess_grades(folder: str, sheet: str) -> None:
    """Write a fair model's probabilities of each grade for the test split."""
    import eyesets

    test = eyesets.table(folder).query("split == 'test'")
    seen = test.dr_grade.to_numpy(float) + np.random.default_rng(0).normal(0, 0.7, len(test))
    odds = np.exp(-((seen[:, None] - np.arange(5)) ** 2))
    probabilities = {f"prob_{grade}": odds[:, grade] / odds.sum(axis=1) for grade in range(5)}
    test[["image_id"]].assign(**probabilities).to_csv(sheet, index=False)


def open_report(page: str, id: str) -> None:
    """Print the seconds from opening the page until a search has shown a case."""
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab = browser.new_page()
        start = time.perf_counter()
        tab.goto(Path(page).as_uri())
        tab.get_by_label("Search by id").fill(id)
        tab.keyboard.press("Enter")
        tab.wait_for_selector("#stage .picture")
        print(time.perf_counter() - start)


def slices(folder: str) -> None:
    import eyesets

    train = eyesets.load(folder, split="train")
    for read in (lambda i: train[i]["oct"], lambda i: eyesets.volume(train, i, slice(0, 256, 8))):
        read(0)
        start = time.perf_counter()
        for index in range(1, 9):
            read(index)
        print((time.perf_counter() - start) / 8)


def open_plainly(folder: str) -> None:
    import datasets

    assert len(datasets.load_dataset(folder, split="train")[39]["oct"]) == 256


def count_rows(folder: str, count: str) -> None:
    import datasets

    data = datasets.load_dataset(folder)
    assert sum(data.num_rows.values()) == int(count)
    assert data["train"][-1]["image"].size == (64, 64)


def serve_cluster() -> None:
    """Print the address of two Dask workers. Kill one of them so many seconds after each line."""
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        print(cluster.scheduler_address, flush=True)
        for seconds in sys.stdin:
            worker = min(client.run(os.getpid).values())
            time.sleep(float(seconds))
            os.kill(worker, signal.SIGKILL)
            print("killed", flush=True)


def first_row(folder: str, work: str) -> None:
    """Publish to the tests' loopback Hub, and print the bytes that streaming one row costs."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    hub = import_module("hub").Hub(f"{work}/blobs")
    environment = os.environ | hub.environment(f"{work}/home")
    publish = [sys.executable, "-m", "eyesets", "publish", folder, "me/data"]
    process = subprocess.Popen(publish, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    hub.downloaded = 0
    stream = (
        "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"
        "next(iter(datasets.load_dataset('me/data', split='train', streaming=True)))"
    )
    subprocess.run([sys.executable, "-c", stream], env=environment, check=True)
    print(hub.downloaded, usage.ru_maxrss)


def save_discs(folder: str, out: str) -> None:
    """Save the test split's discs as predictions, black on white."""
    import eyesets

    Path(out).mkdir()
    for row in eyesets.load(folder, split="test"):
        mask = row["disc_mask"] or Image.new("L", (row["width"], row["height"]))
        mask.point(lambda grey: 255 - grey).save(Path(out, f"{row['image_id']}.png"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
