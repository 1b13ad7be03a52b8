"""GAMMA cases, packed as each distribution."""

from dataclasses import dataclass

import numpy as np
from datasets import ClassLabel, Image, List

from cases.contract import FLAG, FLOAT, INT, MASK, PHOTOGRAPH, TEXT, Contract
from cases.pictures import photograph, photographs_in, rectangle
from helpers import csv, encode, tarred, under, xlsx, zipped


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
        """Return the B-scans. Every pixel of B-scan n has the grey 10 * n + grade."""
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


def fovea_sheet(cases):
    return xlsx([("data", "Fovea_X", "Fovea_Y"), *((int(c.id), *c.fovea) for c in cases)])


def _disc_cup(cases):
    return {f"Disc_Cup_Mask/{c.id}.png": encode(c.levels, "PNG") for c in cases}


def _hundreds(cases):
    """Return the cases of train, validation and test, which have 100 ids each."""
    return ([c for c in cases if (int(c.id) - 1) // 100 == n] for n in range(3))


def training_data(cases=GAMMA):
    train, _, _ = _hundreds(cases)
    return (
        _paired(train)
        | _disc_cup(train)
        | {
            "glaucoma_grading_training_GT.xlsx": grade_sheet(train),
            "fovea_localization_training_GT.xlsx": fovea_sheet(train),
            "Disc_Cup_Fovea_check/0001.jpg": photograph("overlay", (60, 40)),
        }
    )


def gamma_a(cases=GAMMA):
    """Pack the cases as the 2021 contest archives."""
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
    """Pack the cases as one archive for each task. The first archive is split into two parts."""
    train, validation, _ = _hundreds(cases)
    stream = tarred(grading_task(cases), "gz")
    fundus = photographs_in(train, "training/fundus color images") | photographs_in(
        validation, "testing/fundus color images"
    )
    return {
        "task1_gamma_grading.tar.gz.00": stream[: len(stream) // 2],
        "task1_gamma_grading.tar.gz.01": stream[len(stream) // 2 :],
        "task2_Fovea_localization.zip": zipped(
            fundus | {"training/fovea_localization_training_GT.xlsx": fovea_sheet(train)}
        ),
        "task3_disc_cup_segmentation.tar": tarred(fundus | under("training", _disc_cup(train))),
    }


def gamma_c(cases=GAMMA):
    """Pack the cases as the full release, in which all three splits are labelled."""
    sheets = {"Train": "_training_GT", "Validation": "", "Testing": "_testing_GT"}
    files = {}
    for (folder, suffix), part in zip(sheets.items(), _hundreds(cases), strict=True):
        split = (
            _paired(part) | _disc_cup(part) | {f"glaucoma_grading{suffix}.xlsx": grade_sheet(part)}
        )
        split["fovea_localization_GT.xlsx"] = fovea_sheet(part)
        files |= under(f"Glaucoma_grading/{folder}", split)
    return files


def gamma_d(cases=GAMMA):
    """Pack the cases as a copy without masks, among files that a build must pass over."""
    train, _, _ = _hundreds(cases)
    other = photograph("something else", (20, 20))
    return under("grading", grading_task(cases)) | {
        "fovea_localization_training_GT.xlsx": fovea_sheet(train),
        "grading/Glaucoma_grading/training/multi-modality_images/0001/0001_Sequence_OCT.mhd": b"?",
        "0250_Sequence.raw": b"?",
        "rm_images/0001/0001.jpg": other,
        "data/train/0002/0002.jpg": other,
        "data/val/more.zip": b"not fetched",
        "LICENSE": b"CC BY-NC-ND",
    }


def gamma_e(cases=GAMMA):
    """Pack the cases in the layout of the ctmedtech/GAMMA card."""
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


CONTRACT = Contract(
    files=gamma_c,
    licence="cc-by-nc-nd-4.0",
    columns={
        "sample_id": TEXT,
        "image": PHOTOGRAPH,
        "oct": List(Image()),
        "grade": ClassLabel(names=["normal", "early", "progressive"]),
        "mean_deviation": FLOAT,
        "disc_mask": MASK,
        "cup_mask": MASK,
        "has_disc_mask": FLAG,
        "has_cup_mask": FLAG,
        "fovea_x": FLOAT,
        "fovea_y": FLOAT,
        "fovea_visible": FLAG,
        "width": INT,
        "height": INT,
        "disc_fraction": FLOAT,
        "cup_fraction": FLOAT,
        "vcdr": FLOAT,
    },
)
