"""The `datasets` builder for GAMMA. The card beside this file describes the data."""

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
    Fingerprints,
    FundusBuilder,
    Role,
    fraction_columns,
    mask_columns,
)
from gamma import _layout, _sample
from gamma._layout import EARLY, NORMAL, PROGRESSIVE

__all__ = ["Gamma"]

_DESCRIPTION = (
    "300 pairs of a colour fundus photograph and a macular OCT volume, graded for glaucoma, with "
    "masks of the optic disc and cup, and the position of the fovea."
)
_HOMEPAGE = "https://gamma.grand-challenge.org/"
_CITATION = """\
@article{wu2023gamma,
  title   = {{GAMMA} challenge: Glaucoma grAding from Multi-Modality imAges},
  author  = {Wu, J. and Fang, H. and Li, F. and Fu, H. and Lin, F. and others},
  journal = {Medical Image Analysis},
  year    = {2023},
  doi     = {10.1016/j.media.2023.102938},
  eprint  = {2202.06511}
}"""

_EARLY_ABOVE_DB = -6


class Gamma(FundusBuilder):
    """Reads one or more distributions of GAMMA, and merges their cases by id.

    With `config_name="fundus"`, it does not read the B-scans.

    >>> builder = Gamma("GAMMA_training_data.zip", "val_data.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "gamma"
    ORIGIN = (
        "GAMMA cannot be downloaded for you: its licence (CC BY-NC-ND) asks each user to "
        "register.\n"
        f"Register at {_HOMEPAGE} , download the archives, and give their paths:\n"
        "  eyesets build gamma task1_gamma_grading.tar.gz.00 task2_Fovea_localization.zip ..."
    )
    COLUMNS = Columns(
        Column("sample_id", "string", "Four digits, such as `0001`", Role.ID),
        Column("image", "image", "The original fundus JPEG, unless resized", Role.PHOTOGRAPH),
        Column(
            "oct",
            "images",
            "The B-scans in numeric order; the original files, unless resized. Not in the `fundus` "
            "config",
            Role.VOLUME,
            nullable=True,
            # The depth is not published: it is 992 pixels of the device's usual 2.6 micrometres.
            millimetres=(3, 2.5792, 3),
        ),
        Column(
            "grade",
            "class",
            "0 `normal`, 1 `early`, 2 `progressive`. The original sheets call them `non`, `early` "
            "and `mid_advanced`",
            Role.LABEL,
            nullable=True,
            classes=("normal", "early", "progressive"),
        ),
        Column(
            "mean_deviation",
            "float32",
            "Mean deviation of the visual field, in dB. Only a source in the layout of the "
            "`ctmedtech/GAMMA` card has it",
            nullable=True,
        ),
        *mask_columns(
            disc_mask="Optic disc, the cup included: 255 inside, 0 outside",
            cup_mask="Optic cup: 255 inside, 0 outside",
            within={"cup_mask": "disc_mask"},
        ),
        *FOVEA_COLUMNS,
        *SIZE_COLUMNS,
        *fraction_columns("disc_mask", "cup_mask"),
        Column(
            "vcdr",
            "float32",
            "Vertical cup-to-disc ratio as in REFUGE: the cup's tallest column of pixels divided "
            "by the disc's",
            nullable=True,
            height_ratio=("cup_mask", "disc_mask"),
        ),
    )
    COUNTS = (
        Count("cases", "sample_id", None, (100, 100, 100)),
        Count("OCT volumes", "oct", None, (100, 100, 100)),
        Count("normal", "grade", NORMAL, (50, 50, 51), firm=("train",)),
        Count("early", "grade", EARLY, (26, 26, 25), firm=("train",)),
        Count("progressive", "grade", PROGRESSIVE, (24, 24, 24), firm=("train",)),
        Count("disc masks", "has_disc_mask", True, (100, 100, 100)),
        Count("cup masks", "has_cup_mask", True, (100, 100, 100), firm=()),
        Count("fovea points", "fovea_visible", None, (100, 100, 100), firm=()),
    )
    FINGERPRINTS = Fingerprints(
        labels={
            "train": "17c0c57930e1c6dc",
            "validation": "9db7f922b7ad79fa",
            "test": "b31ac32ab2c7d291",
        }
    )
    LAYOUT = _layout.LAYOUT
    SCORING = _layout.SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "GAMMA",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "oct", "glaucoma"],
    }

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=_DESCRIPTION,
            features=self.features,
            homepage=_HOMEPAGE,
            license=_layout.LICENCE.name,
            citation=_CITATION,
        )

    def complete_case(self, case: Case) -> None:
        """Warn if the grade and the mean deviation of the visual field contradict each other."""
        grade, deviation = case.values.get("grade"), case.values.get("mean_deviation")
        if (
            grade is not None
            and deviation is not None
            and (grade == PROGRESSIVE) == (deviation > _EARLY_ABOVE_DB)
        ):
            case.warnings.append("The mean deviation contradicts the grade; both are kept")

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return _sample.draw_sample()
