"""What `benchmark.py` runs in processes of their own: its inputs, and the code it compares with."""

import io
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

B_SCAN_BYTES = 264_000
MASK_FOLDERS = {
    "disc": "Disc Masks",
    "atrophy": "Lesion Masks/Atrophy",
    "detachment": "Lesion Masks/Detachment",
}


def draw_palm(path: str, every: str) -> None:
    """An archive with PALM's published counts, or every n-th case of it."""
    from eyesets._synthetic.archives import write_zip
    from palm._sample import Drawn, draw_archive
    from palm.builder import Palm

    def numbered(prefix: str, count: int) -> list[str]:
        return [f"{prefix}{number:04d}" for number in range(1, count + 1)]

    train = numbered("P", 213) + numbered("H", 26) + numbered("N", 161)
    cases = []
    for split, ids in enumerate((train, numbered("V", 400), numbered("T", 400))):
        count = {count.title: (count.published or ())[split] for count in Palm.COUNTS}
        for index, id in enumerate(ids):
            mixed = index * 37 % 400
            cases.append(
                Drawn(
                    id,
                    label=int(index < count["PM"]),
                    masks=[
                        m
                        for m in MASK_FOLDERS
                        if (mixed if m == "disc" else index) < count[f"{m} masks"]
                    ],
                    device=1 + (mixed < count["Canon"]),
                    centre=1
                    + (mixed >= count["centred on disc"])
                    + (mixed >= 400 - count["centred on midpoint"]),
                    fovea_hidden=index < count["hidden foveas"],
                )
            )
    write_zip(Path(path), draw_archive(cases[:: int(every)], grain=2))


def draw_gamma(path: str, cases: str) -> None:
    from gamma._sample import draw_archive

    grades = {number: number % 3 for number in range(1, int(cases) + 1)}
    for name, content in draw_archive(grades, {}, scans=256, quality=97):
        if name.endswith("_image.jpg"):  # A comment brings each B-scan to the real mean size.
            filler = max(B_SCAN_BYTES - len(content) - 2, 2)
            content = (
                content[:2] + b"\xff\xfe" + filler.to_bytes(2) + bytes(filler - 2) + content[2:]
            )
        Path(path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(path, name).write_bytes(content)


def plain_build(archive: str, work: str) -> None:
    """What a user writes today: unzip, Pillow, `from_generator`, `save_to_disk`; no checks."""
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


def plain_resize(folder: str, out: str) -> None:
    """Open, crop to a centred square, resize with Pillow's defaults, save."""
    Path(out).mkdir()
    for row in _stored_rows(folder):
        side = min(row["width"], row["height"])
        x, y = (row["width"] - side) // 2, (row["height"] - side) // 2
        for name in ("image", *(f"{mask}_mask" for mask in MASK_FOLDERS)):
            if row[name]:
                picture = Image.open(io.BytesIO(row[name]["bytes"])).crop(
                    (x, y, x + side, y + side)
                )
                if name == "image":
                    picture.resize((512, 512)).save(f"{out}/{row['image_id']}.jpg", quality=95)
                else:
                    small = picture.resize((512, 512), Image.Resampling.NEAREST)
                    small.save(f"{out}/{row['image_id']}_{name}.png")


def epoch(folder: str) -> None:
    import eyesets

    train = eyesets.load(folder, split="train")
    start = time.perf_counter()
    for _ in train:
        pass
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


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
