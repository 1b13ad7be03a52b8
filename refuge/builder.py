"""The `datasets` builder for REFUGE (2018). The card beside this file describes the data."""

from collections.abc import Iterable
from typing import ClassVar

import datasets

from eyesets.builder import (
    FOVEA_COLUMNS,
    SIZE_COLUMNS,
    Case,
    Column,
    Columns,
    Count,
    EyesetsError,
    Fingerprints,
    FundusBuilder,
    Role,
    fraction_columns,
    mask_columns,
)
from refuge import _layout, _sample, _scoring

__all__ = ["Refuge"]

_DESCRIPTION = (
    "1,200 colour fundus photographs from two cameras, labelled for glaucoma, with masks of the "
    "optic disc and cup, and the position of the fovea."
)
_HOMEPAGE = "https://refuge.grand-challenge.org/"
_CITATION = """\
@article{orlando2020refuge,
  title   = {{REFUGE} Challenge: A unified framework for evaluating automated methods for
             glaucoma assessment from fundus photographs},
  author  = {Orlando, J. I. and Fu, H. and Barbosa Breda, J. and others},
  journal = {Medical Image Analysis},
  volume  = {59},
  pages   = {101570},
  year    = {2020},
  doi     = {10.1016/j.media.2019.101570}
}"""

_LABEL_OF_PREFIX = {"g": 1, "n": 0}


class Refuge(FundusBuilder):
    """Reads any copy of REFUGE. From a copy of REFUGE2, it takes only REFUGE's photographs.

    >>> builder = Refuge("REFUGE-Training400.zip", "Annotation-Training400.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "refuge"
    ORIGIN = (
        "REFUGE cannot be downloaded for you: its organisers ask each user to register.\n"
        f"Register at {_HOMEPAGE} , download the zips, and give their paths or their folder:\n"
        "  eyesets build refuge REFUGE-Training400.zip Annotation-Training400.zip ..."
    )
    COLUMNS = Columns(
        Column(
            "image_id",
            "string",
            "The file name without `.jpg`, such as `g0001`, `n0001` or `V0001`",
            Role.ID,
        ),
        Column("image", "image", "The original JPEG file, unless resized", Role.PHOTOGRAPH),
        *mask_columns(
            disc_mask="Optic disc, the cup included: 255 inside, 0 outside",
            cup_mask="Optic cup: 255 inside, 0 outside",
        ),
        Column(
            "glaucoma_label",
            "int32",
            "1 for glaucoma, 0 for none",
            Role.LABEL,
            nullable=True,
            classes=("non-glaucoma", "glaucoma"),
        ),
        *FOVEA_COLUMNS,
        Column(
            "device",
            "string",
            "`zeiss` or `canon`, inferred from the photograph's size",
            Role.TRAIT,
            nullable=True,
        ),
        *SIZE_COLUMNS,
        *fraction_columns("disc_mask", "cup_mask"),
        Column(
            "vcdr",
            "float32",
            "Vertical cup-to-disc ratio: the cup's tallest column of pixels divided by the disc's",
            nullable=True,
            height_ratio=("cup_mask", "disc_mask"),
        ),
    )
    COUNTS = (
        Count("photographs", "image_id", None, (400, 400, 400)),
        Count("glaucoma", "glaucoma_label", 1, (40, 40, 40)),
        Count("non-glaucoma", "glaucoma_label", 0, (360, 360, 360)),
        Count("disc masks", "has_disc_mask", True, (400, 400, 400)),
        Count("cup masks", "has_cup_mask", True, (400, 400, 400), firm=()),
        Count("fovea points", "fovea_visible", None, (400, 400, 400), firm=()),
        Count("Zeiss", "device", "zeiss", (400, 0, 0), firm=()),
        Count("Canon", "device", "canon", (0, 400, 400), firm=()),
    )
    FINGERPRINTS = Fingerprints(
        photographs={
            "g0001": "0a4f31c9772a8c42",
            "n0001": "e8b53e207db2537d",
            "V0001": "ef64663453c5fad2",
            "T0001": "8511a8ea09e5b805",
        },
        labels={
            "train": "4b478f2a4e0527d2",
            "validation": "8342794872a4ba2c",
            "test": "a3ca7f5f854f89ae",
        },
    )
    LAYOUT = _layout.LAYOUT
    SCORING = _scoring.SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "REFUGE",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "glaucoma"],
    }

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=_DESCRIPTION,
            features=self.features,
            homepage=_HOMEPAGE,
            license=_layout.TERMS.name,
            citation=_CITATION,
        )

    def complete_case(self, case: Case) -> None:
        """Infer or check the label by the id, infer the camera, and correct a swapped cup."""
        if (implied := _LABEL_OF_PREFIX.get(case.id[0])) is not None and case.values.setdefault(
            "glaucoma_label", implied
        ) != implied:
            raise EyesetsError(
                f"has the label {1 - implied} by its sheet or folder, but its prefix means "
                f"{implied}. Correct the sheet, or move the file back."
            )
        case.values["device"] = _layout.CAMERAS.get(case.size)
        if case.values["device"] is None:
            case.warnings.append("The photograph's size matches neither REFUGE camera")
        _put_the_cup_inside(case)

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return _sample.draw_sample()


def _put_the_cup_inside(case: Case) -> None:
    """Swap the cup and the rim if the cup surrounds the rim, which a real cup never does.

    This is needed because it is not certain that the value 2 marks the cup in Kaggle's masks.
    """
    disc, cup = case.masks.get("disc_mask"), case.masks.get("cup_mask")
    if disc is None or cup is None:
        return
    if all((cup.max(axis) == disc.max(axis)).all() for axis in (0, 1)):
        case.masks["cup_mask"] = disc & ~cup
        case.warnings.append("The mask's cup surrounded its rim, so the two were swapped")
