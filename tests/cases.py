"""Small synthetic cases with known values, packed as each upstream release.

Nothing here uses the product's code. Masks are rectangles, so areas can be worked out by hand.
"""

import zlib
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from PIL import Image

from helpers import csv, encode, tarred, under, xlsx, zipped


@cache
def photograph(seed, size):
    colours = np.random.default_rng(zlib.crc32(seed.encode())).integers(
        30, 220, (24, 24, 3), np.uint8
    )
    return encode(Image.fromarray(colours).resize(size, Image.Resampling.NEAREST), "JPEG")


def rectangle(size, box, inside=255, outside=0):
    mask = np.full(size[::-1], outside, np.uint8)
    if box:
        mask[box[1] : box[3], box[0] : box[2]] = inside
    return mask


@dataclass(frozen=True)
class Palm:
    id: str
    label: int
    fovea: tuple
    boxes: dict = field(default_factory=dict)
    device: int = 1
    centre: int = 2
    size: tuple = (61, 48)
    twin_of: str = ""

    @property
    def split(self):
        return {"V": "validation", "T": "test"}.get(self.id[0], "train")

    @property
    def jpeg(self):
        return photograph(self.twin_of or self.id, self.size)

    def mask(self, name, format="BMP"):
        return encode(rectangle(self.size, self.boxes.get(name), 0, 255), format)


DISC, LESION, MOST = (10, 20, 20, 28), (15, 10, 40, 30), (1, 1, 60, 47)
PALM = (
    Palm("H0001", 0, (30.25, 20.5), {"disc": DISC, "atrophy": LESION}, device=2, centre=1),
    Palm("N0001", 0, (31.75, 21.0), {"disc": DISC}),
    Palm("P0001", 1, (0, 0), {"atrophy": MOST, "detachment": LESION}, centre=3),
    Palm("P0002", 1, (12.5, 40.0), {"disc": DISC, "atrophy": LESION}),
    Palm("V0001", 0, (33.0, 22.25), {"disc": DISC}),
    Palm("V0002", 1, (34.5, 23.0), {"disc": DISC, "atrophy": LESION}, device=2),
    Palm("T0001", 1, (15.5, 44.0), {"disc": (10, 20, 20, 24)}, twin_of="P0002"),
    Palm("T0002", 0, (35.0, 24.0), {"disc": DISC, "atrophy": LESION}),
)


def _masks(cases, disc, lesions, blank_discs=False):
    folders = {"disc": disc, "atrophy": f"{lesions}/Atrophy", "detachment": f"{lesions}/Detachment"}
    return {
        f"{folder}/{case.id}.bmp": case.mask(name)
        for case in cases
        for name, folder in folders.items()
        if name in case.boxes or (blank_discs and name == "disc")
    }


def _photographs(cases, folder):
    return {f"{folder}/{case.id}.jpg": case.jpeg for case in cases}


def _splits(cases):
    return ([c for c in cases if c.split == split] for split in ("train", "validation", "test"))


def figshare(cases=PALM):
    files = {}
    for folder, part in zip(("Training", "Validation", "Testing"), _splits(cases), strict=True):
        if not part:
            continue
        extra = (
            "imgName",
            "Device(1:Zeiss, 2: Canon)",
            "Shooting Center(1: OD, 2: fovea, 3: midpoint of OD and fovea)",
        )
        sheets = {
            "Classification Labels": [
                ("imgName", "Label"),
                *((f"{c.id}.jpg", c.label) for c in part),
            ],
            "Fovea Localization": [
                ("imgName", "Fovea_X", "Fovea_Y"),
                *((f"{c.id}.jpg", *c.fovea) for c in part),
            ],
            "Supplementary Information": [
                extra,
                *((f"{c.id}.jpg", c.device, c.centre) for c in part),
            ],
        }
        split = _photographs(part, "Images") | _masks(part, "Disc Masks", "Lesion Masks")
        split |= {f"{name}.xlsx": xlsx(rows) for name, rows in sheets.items()}
        files |= under(f"PALM/{folder}", split)
    return files


def challenge_2019(cases=PALM):
    train, validation, _ = _splits(cases)
    masks = _masks(train, "Disc_Masks", "Lesion_Masks", blank_discs=True)
    foveas = [(n, f"{c.id}.jpg", *c.fovea) for n, c in enumerate(train, 1)]
    drawn_on = {f"{c.id}.jpg": photograph("illustration", c.size) for c in train}
    inner = {
        "PALM-Training400.zip": _photographs(train, "PALM-Training400"),
        "PALM-Training400-Annotation-D&F.zip": {n: m for n, m in masks.items() if "Disc" in n}
        | {"Fovea_Location.xlsx": xlsx([("ID", "imgName", "Fovea_X", "Fovea_Y"), *foveas])}
        | under("Disc_Fovea_Illustration", drawn_on),
        "PALM-Training400-Annotation-Lession.zip": {n: m for n, m in masks.items() if "Lesion" in n}
        | under("Lesion_Illustration", drawn_on),
    }
    truth = [
        (n, f"{c.id}.jpg", c.label, *(f"{v:.2f}" for v in c.fovea))
        for n, c in enumerate(validation, 1)
    ]
    valid_gt = _masks(validation, "Disc_Masks", "Lesion_Masks", blank_discs=True) | {
        "PM_Label_and_Fovea_Location.xlsx": xlsx(
            [("ID", "imgName", "Label", "Fovea_X", "Fovea_Y"), *truth]
        )
    }
    return {
        "training.zip": zipped({f"PALM-Training400/{n}": zipped(f) for n, f in inner.items()}),
        "validation.zip": zipped(_photographs(validation, "PALM-Validation400")),
        "valid_gt.zip": zipped(under("PALM-Validation-GT", valid_gt)),
    }


def baidu_2021(cases=PALM):
    train, validation, test = _splits(cases)
    both = train + validation
    masks = _masks(both, "Train/Disc_Masks", "Train/Lesion_Masks")
    tasks = {
        "病理性近视预测": {
            "Train/Classification.xlsx": xlsx(
                [("imgName", "Label"), *((f"{c.id}.jpg", c.label) for c in both)]
            )
        },
        "黄斑中央凹定位": {
            "Train/Fovea_Location_train.xlsx": xlsx(
                [("图片", "横", "纵"), *((f"{c.id}.jpg", *c.fovea) for c in both)]
            )
        },
        "视盘探测与分割": {name: mask for name, mask in masks.items() if "Disc" in name},
        "病灶检测与分割": {name: mask for name, mask in masks.items() if "Lesion" in name},
    }
    common = _photographs(both, "Train/fundus_image") | _photographs(test, "PALM-Testing400-Images")
    files = {}
    for number, (task, own) in enumerate(tasks.items()):
        # Written under an ASCII name of equal length, as zipfile would mark the real one UTF-8.
        name = f"常规赛：PALM{task}".encode("gbk" if number % 2 else "utf-8")
        stand_in = "Q" * len(name)
        files[f"task{number}.zip"] = zipped(under(stand_in, common | own)).replace(
            stand_in.encode(), name
        )
    return files


def palm_card(cases=PALM):
    files = {f"images/{c.split}/{c.id}.jpg": c.jpeg for c in cases}
    names = {
        "disc": "optic_disc_masks/{}",
        "atrophy": "lesion_masks/{}_atrophy",
        "detachment": "lesion_masks/detachment/{}",
    }
    for case in cases:
        for name in case.boxes:
            files[f"annotations/{names[name].format(case.id)}.png"] = case.mask(name, "PNG")
    return files | {
        "annotations/fovea_locations.csv": csv(
            [("image_id", "x", "y"), *((c.id, *c.fovea) for c in cases)]
        ),
        "labels.csv": csv([("image_id", "label"), *((c.id, c.label) for c in cases)]),
    }


def full_palm():
    """Tiny pictures in the published numbers."""
    train = [
        f"{p}{n:04d}"
        for p, count in (("P", 213), ("H", 26), ("N", 161))
        for n in range(1, count + 1)
    ]
    splits = (train, *([f"{p}{n:04d}" for n in range(1, 401)] for p in "VT"))
    published = ((213, 381, 311, 12), (211, 379, 271, 6), (213, 384, 288, 6))
    return [
        Palm(
            id,
            int(index < positives),
            (3, 4),
            {
                n: (2, 2, 6, 6)
                for n, count in zip(("disc", "atrophy", "detachment"), masks, strict=True)
                if index < count
            },
            size=(8, 8),
        )
        for ids, (positives, *masks) in zip(splits, published, strict=True)
        for index, id in enumerate(ids)
    ]


@dataclass(frozen=True)
class Gamma:
    id: str
    grade: int
    fovea: tuple = (30.5, 20.25)
    size: tuple = (60, 40)
    slices: int = 12
    disc = (10, 10, 30, 30)

    @property
    def cup(self):
        return 15, 15, 25, 19 + 4 * self.grade

    @property
    def deviation(self):
        return (0.5, -3.25, -14.0)[self.grade]

    @property
    def jpeg(self):
        return photograph(self.id, self.size)

    @property
    def scans(self):
        """B-scan n is a flat grey of 10 n, plus the grade."""
        return [
            encode(np.full((32, 16), 10 * n + self.grade, np.uint8), "JPEG", quality=100)
            for n in range(self.slices)
        ]

    @property
    def levels(self):
        return np.minimum(
            rectangle(self.size, self.disc, 128, 255), rectangle(self.size, self.cup, 0, 255)
        )


GAMMA = (
    Gamma("0001", 0),
    Gamma("0002", 1, (0, 0)),
    Gamma("0010", 2, (41.0, 12.5), size=(50, 48)),
    Gamma("0101", 1),
    Gamma("0102", 0),
    Gamma("0201", 2),
)


def _paired(cases):
    files = {}
    for case in cases:
        folder = f"multi-modality_images/{case.id}"
        files |= {f"{folder}/{case.id}.jpg": case.jpeg, f"{folder}/.DS_Store": b"junk"}
        files |= {f"{folder}/{case.id}/{n}_image.jpg": scan for n, scan in enumerate(case.scans)}
    return files


def grade_sheet(cases):
    rows = ((c.id, *(int(c.grade == grade) for grade in range(3))) for c in cases)
    return xlsx([("data", "non", "early", "mid_advanced"), *rows])


def _fovea_sheet(cases):
    return xlsx([("data", "Fovea_X", "Fovea_Y"), *((int(c.id), *c.fovea) for c in cases)])


def _disc_cup(cases):
    return {f"Disc_Cup_Mask/{c.id}.png": encode(c.levels, "PNG") for c in cases}


def _hundreds(cases):
    return ([c for c in cases if (int(c.id) - 1) // 100 == n] for n in range(3))


def training_data(cases=GAMMA):
    train, _, _ = _hundreds(cases)
    return (
        _paired(train)
        | _disc_cup(train)
        | {
            "glaucoma_grading_training_GT.xlsx": grade_sheet(train),
            "fovea_localization_training_GT.xlsx": _fovea_sheet(train),
            "Disc_Cup_Fovea_check/0001.jpg": photograph("overlay", (60, 40)),
        }
    )


def gamma_a(cases=GAMMA):
    _, validation, _ = _hundreds(cases)
    return {
        "GAMMA_training_data.zip": zipped(
            under("GAMMA_training data/training_data", training_data(cases))
        ),
        "val_data.zip": zipped(_paired(validation)),
    }


def grading_task(cases=GAMMA):
    train, validation, _ = _hundreds(cases)
    training = _paired(train) | {"glaucoma_grading_training_GT.xlsx": grade_sheet(train)}
    return under(
        "Glaucoma_grading", under("training", training) | under("testing", _paired(validation))
    )


def gamma_b(cases=GAMMA):
    train, validation, _ = _hundreds(cases)
    stream = tarred(grading_task(cases), "gz")
    fundus = _photographs(train, "training/fundus color images") | _photographs(
        validation, "testing/fundus color images"
    )
    return {
        "task1_gamma_grading.tar.gz.00": stream[: len(stream) // 2],
        "task1_gamma_grading.tar.gz.01": stream[len(stream) // 2 :],
        "task2_Fovea_localization.zip": zipped(
            fundus | {"training/fovea_localization_training_GT.xlsx": _fovea_sheet(train)}
        ),
        "task3_disc_cup_segmentation.tar": tarred(fundus | under("training", _disc_cup(train))),
    }


def gamma_c(cases=GAMMA):
    sheets = {"Train": "_training_GT", "Validation": "", "Testing": "_testing_GT"}
    files = {}
    for (folder, suffix), part in zip(sheets.items(), _hundreds(cases), strict=True):
        split = (
            _paired(part) | _disc_cup(part) | {f"glaucoma_grading{suffix}.xlsx": grade_sheet(part)}
        )
        files |= under(f"Glaucoma_grading/{folder}", split)
    return files | {"where the foveas are.xlsx": _fovea_sheet(cases)}


def gamma_d(cases=GAMMA):
    train, _, _ = _hundreds(cases)
    other = photograph("something else", (20, 20))
    return under("grading", grading_task(cases)) | {
        "fovea_localization_training_GT.xlsx": _fovea_sheet(train),
        "grading/Glaucoma_grading/training/multi-modality_images/0001/0001_Sequence_OCT.mhd": b"?",
        "0250_Sequence.raw": b"?",
        "rm_images/0001/0001.jpg": other,
        "data/train/0002/0002.jpg": other,
        "data/val/more.zip": b"not fetched",
        "LICENSE": b"CC BY-NC-ND",
    }


def gamma_e(cases=GAMMA):
    words = ("Normal", "Early", "Progressive")
    files = {
        "labels/grades.csv": csv(
            [
                ("sample_id", "grade", "MD"),
                *((f"sample_{c.id}", words[c.grade], c.deviation) for c in cases),
            ]
        ),
        "labels/fovea_coords.csv": csv(
            [("sample_id", "x", "y"), *((c.id, *c.fovea) for c in cases)]
        ),
    }
    for case in cases:
        name = f"sample_{case.id}"
        files[f"images/fundus/{name}_fundus.jpg"] = case.jpeg
        files |= {
            f"images/oct/{name}_oct/slice_{n:03d}.jpg": s for n, s in enumerate(case.scans, 1)
        }
        for suffix, box in (("od", case.disc), ("oc", case.cup)):
            files[f"labels/od_oc_masks/{name}_{suffix}.png"] = encode(
                rectangle(case.size, box), "PNG"
            )
    return files


CLEAN = {"palm": figshare, "gamma": gamma_c}
