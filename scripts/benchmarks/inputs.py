"""Draws the benchmark's inputs, with the file counts and sizes of the real archives."""

import io
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

B_SCAN_BYTES = 264_000
JPEG_SUFFIXES = (".jpg", ".jpeg")
MASKS = ("disc", "atrophy", "detachment")


def draw_palm(path: str) -> None:
    """Draw an archive with PALM's published counts."""
    from eyesets.synthetic import write_zip
    from palm._sample import Drawn, draw_archive
    from palm.builder import Palm

    def numbered(prefix: str, count: int) -> list[str]:
        return [f"{prefix}{number:04d}" for number in range(1, count + 1)]

    train = numbered("P", 213) + numbered("H", 26) + numbered("N", 161)
    cases = []
    for split, ids in enumerate((train, numbered("V", 400), numbered("T", 400))):
        count = {count.title: (count.published or ())[split] or 0 for count in Palm.COUNTS}
        for index, id in enumerate(ids):
            mixed = index * 37 % 400
            cases.append(
                Drawn(
                    id,
                    label=int(index < count["PM"]),
                    masks=[
                        m for m in MASKS if (mixed if m == "disc" else index) < count[f"{m} masks"]
                    ],
                    device=1 + (mixed < count["Canon"]),
                    centre=1
                    + (mixed >= count["centred on disc"])
                    + (mixed >= 400 - count["centred on midpoint"]),
                    fovea_hidden=index < count["hidden foveas"],
                )
            )
    write_zip(Path(path), draw_archive(cases, grain=2))


def fill_palm(path: str, drawn: str, folder: str) -> None:
    """Copy the drawn archive, with the folder's JPEGs in turn in place of its photographs."""
    from eyesets.synthetic import encode_picture, write_zip

    photographs = sorted(p for p in Path(folder).rglob("*") if p.suffix.lower() in JPEG_SUFFIXES)
    if not photographs:
        sys.exit(f"{folder} holds no JPEG file. Name a folder of fundus photographs.")
    by_size = defaultdict(list)
    for photograph in photographs:
        with Image.open(photograph) as picture:
            by_size[picture.size].append(photograph)
    # A real photograph of the same size as the drawn one is preferred, to keep PALM's mix of sizes.
    fitting, others = {size: cycle(found) for size, found in by_size.items()}, cycle(photographs)

    def files(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
        for name in archive.namelist():
            content = archive.read(name)
            if name.endswith(".jpg"):
                real = next(fitting.get(Image.open(io.BytesIO(content)).size, others)).read_bytes()
                # Each file gets its name as a comment, so that no two files are identical.
                content, size = (
                    _with_comment(real, name.encode()),
                    Image.open(io.BytesIO(real)).size,
                )
            elif name.endswith(".bmp"):  # In the archive, masks come after their photograph.
                mask = Image.open(io.BytesIO(content)).resize(size, Image.Resampling.NEAREST)
                content = encode_picture(mask, "BMP")
            yield name, content

    with zipfile.ZipFile(drawn) as archive:
        write_zip(Path(path), files(archive))


def draw_photographs(path: str, palm: str, count: str) -> None:
    """Copy PALM's photographs in turn into a clinic's folder, in which each is a different file."""
    Path(path, "images").mkdir(parents=True)
    with zipfile.ZipFile(palm) as archive:
        names = cycle(name for name in archive.namelist() if name.endswith(".jpg"))
        for number, name in zip(range(int(count)), names, strict=False):
            jpeg = archive.read(name)
            # A build removes comments, so the copies differ in the JFIF header's pixel density.
            start = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\1" + (number + 1).to_bytes(2) * 2 + b"\0\0"
            Path(path, "images", f"eye {number}.jpg").write_bytes(start + jpeg[2:])


def _with_comment(jpeg: bytes, comment: bytes) -> bytes:
    """Add a JPEG comment after the pixels, so that the header stays as the encoder wrote it."""
    end = jpeg.rindex(b"\xff\xd9")
    return jpeg[:end] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + jpeg[end:]


def draw_gamma(path: str, cases: str) -> None:
    from gamma._sample import draw_archive

    grades = {number: number % 3 for number in range(1, int(cases) + 1)}
    for name, content in draw_archive(grades, {}, scans=256, quality=97):
        if name.endswith("_image.jpg"):  # A comment brings each B-scan to the real mean size.
            content = _with_comment(content, bytes(max(B_SCAN_BYTES - len(content) - 4, 0)))
        Path(path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(path, name).write_bytes(content)


def draw_eyepacs(path: str, padding: str, noise: str = "") -> None:
    """Draw Kaggle's download, with the published counts, and the test grades beside it.

    Each photograph has 96 by 96 pixels, and `padding` random bytes in a comment. With
    `noise`, each is instead a square of random pixels with that side, so that none are copies.
    """
    from eyesets.catalogue.eyepacs.builder import Eyepacs
    from eyesets.synthetic import Eye

    random, jpeg = np.random.default_rng(0), Eye.typical("eyepacs", "L", size=(96, 96)).fundus()
    sizes, *grades = np.array([count.published for count in Eyepacs.COUNTS])
    patients = iter(random.permutation(sizes.sum() // 2) + 1)
    rows = defaultdict[str, list[str]](list)
    for usage, counts in zip(("", ",Public", ",Private"), np.transpose(grades), strict=True):
        levels = random.permutation(np.repeat(np.arange(5), counts))
        for pair, patient in zip(levels.reshape(-1, 2), patients, strict=False):
            for side, level in zip(("left", "right"), pair, strict=True):
                rows["test" if usage else "train"].append(f"{patient}_{side},{level}{usage}")

    Path(path).mkdir()
    solution = "\n".join(["image,level,Usage", *rows["test"]])
    Path(path, "retinopathy_solution.csv").write_text(solution)

    def deflated(file: Path | IO[bytes]) -> zipfile.ZipFile:
        return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)

    with deflated(Path(path, "diabetic-retinopathy-detection.zip")) as outer:
        with outer.open("trainLabels.csv.zip", "w") as file, deflated(file) as inner:
            inner.writestr("trainLabels.csv", "\n".join(["image,level", *rows["train"]]))
        for folder, parts in (("train", 5), ("test", 7)):
            with tempfile.TemporaryFile(dir=path) as whole:
                with deflated(whole) as inner:
                    for id in sorted(row.partition(",")[0] for row in rows[folder]):
                        jpeg = _noise(random, int(noise)) if noise else jpeg
                        content = _with_comment(jpeg, id.encode() + random.bytes(int(padding)))
                        inner.writestr(f"{folder}/{id}.jpeg", content)
                size = -(-whole.tell() // parts)
                whole.seek(0)
                for number in range(1, parts + 1):
                    outer.writestr(f"{folder}.zip.{number:03d}", whole.read(size))


def _noise(random: np.random.Generator, side: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(random.integers(40, 220, (side, side, 3), np.uint8)).save(file, "JPEG")
    return file.getvalue()


def draw_clinic(path: str, count: str) -> None:
    """Draw small photographs that all differ, and one sheet for them."""
    Path(path, "images").mkdir(parents=True)
    random, rows = np.random.default_rng(0), ["file_name,split,label,patient_id,age"]
    for number in range(int(count)):
        Path(path, "images", f"eye {number}.jpg").write_bytes(_noise(random, 64))
        split = "train" if number % 10 < 8 else "test"
        rows.append(f"eye {number}.jpg,{split},{number % 2},p{number // 2},{40 + number % 40}")
    Path(path, "metadata.csv").write_text("\n".join(rows))


def draw_findings(path: str) -> None:
    """Draw 640 small photographs with 46 labels, as in RFMiD's test split, and a model's risks."""
    draw_clinic(f"{path}/clinic", "640")
    random, names = np.random.default_rng(0), [f"f{number:02d}" for number in range(46)]
    truth = random.random((640, 46)) < np.geomspace(0.5, 0.002, 46)
    risks = 1 / (1 + np.exp(3.5 - 3 * truth - 1.5 * random.normal(size=truth.shape)))
    sheets = {
        "clinic/metadata.csv": (names, truth.astype(int)),
        "all.csv": ([f"{name}_risk" for name in names], risks),
        "one.csv": (["f00_risk"], risks[:, :1]),
    }
    for name, (headers, values) in sheets.items():
        rows = [["file_name", *headers], *([f"eye {n}.jpg", *row] for n, row in enumerate(values))]
        Path(path, name).write_text("\n".join(",".join(map(str, row)) for row in rows))
    labels = "".join(f"[labels.{name}]\nclasses = [0, 1]\n" for name in names)
    Path(path, "clinic/dataset.toml").write_text(labels)


def draw_volumes(path: str, count: str) -> None:
    """Draw DICOM volumes of 49 B-scans of 1024x496: a bright band in the dark, with speckle."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    dicom, random = import_module("cases.volumes").dicom, np.random.default_rng(0)
    depth = np.arange(496)[:, None] - 30 * np.sin(np.arange(1024) / 300)
    brightness = 20 + 110 * np.exp(-(((depth - 230) / 60) ** 2))
    Path(path).mkdir()
    for number in range(int(count)):
        volume = np.clip(brightness * random.gamma(12, 1 / 12, (49, 496, 1024)), 0, 255)
        file = dicom(
            volume.astype(np.uint8), random.permutation(49).tolist(), PatientID=f"{number}"
        )
        Path(path, f"eye{number}.dcm").write_bytes(file)
    Path(path, "dataset.toml").write_text('modality = "oct"\nphotographs = "{id}.dcm"')


def draw_visits(path: str, count: str) -> None:
    """Draw small photographs, each in its own folder with its own sheet."""
    random = np.random.default_rng(0)
    for number in range(int(count)):
        (folder := Path(path, f"visit {number}")).mkdir(parents=True)
        Image.fromarray(random.integers(40, 220, (64, 64, 3), np.uint8)).save(
            folder / f"eye {number}.jpg"
        )
        (folder / "metadata.csv").write_text(f"file_name,label\neye {number}.jpg,{number % 2}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
