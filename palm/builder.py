"""The `datasets` builder for PALM. The card beside this file describes the data."""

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
    Download,
    EyesetsError,
    Fingerprints,
    FundusBuilder,
    Role,
    fraction_columns,
    mask_columns,
)
from palm import _layout, _sample

__all__ = ["Palm"]

_DESCRIPTION = (
    "1,200 colour fundus photographs from a myopia clinic, labelled for pathologic myopia, with "
    "masks of the optic disc, atrophy and retinal detachment, and the position of the fovea."
)
_HOMEPAGE = "https://doi.org/10.6084/m9.figshare.21299148.v1"
_CITATION = """\
@article{fang2024palm,
  title   = {Open Fundus Photograph Dataset with Pathologic Myopia Recognition and
             Anatomical Structure Annotation},
  author  = {Fang, Huihui and Li, Fei and Wu, Junde and Fu, Huazhu and Sun, Xu and
             Orlando, José Ignacio and Bogunović, Hrvoje and Zhang, Xiulan and Xu, Yanwu},
  journal = {Scientific Data},
  volume  = {11},
  number  = {1},
  pages   = {99},
  year    = {2024},
  doi     = {10.1038/s41597-024-02911-2}
}"""

_LABEL_OF_PREFIX = {"H": 0, "N": 0, "P": 1}


class Palm(FundusBuilder):
    """Reads any release of PALM. With no source, it downloads the figshare release.

    >>> builder = Palm("PALM.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "palm"
    ORIGIN = Download(
        file_name="PALM.zip",
        urls=(
            "https://ndownloader.figshare.com/files/37786152",
            "https://api.figshare.com/v2/file/download/37786152",
        ),
        browser_url="https://figshare.com/ndownloader/files/37786152",
        other_urls=("https://springernature.figshare.com/ndownloader/files/37786152",),
        size=1_659_253_782,
        md5="28636601413706884ea89ec1be835e94",
    )
    COLUMNS = Columns(
        Column(
            "image_id",
            "string",
            "The file name without `.jpg`, such as `H0001`, `V0001` or `T0001`",
            Role.ID,
        ),
        Column("image", "image", "The original JPEG file, unless resized", Role.PHOTOGRAPH),
        *mask_columns(
            disc_mask="Optic disc: 255 inside, 0 outside; null if there is none",
            atrophy_mask="Atrophy, including peripapillary atrophy: 255 inside, 0 outside; null if "
            "there is none",
            detachment_mask="Retinal detachment: 255 inside, 0 outside; null if there is none",
        ),
        Column(
            "pm_label",
            "int32",
            "1 for pathologic myopia, 0 for anything else",
            Role.LABEL,
            nullable=True,
            classes=("non-PM", "PM"),
        ),
        *FOVEA_COLUMNS,
        Column("device", "string", "`zeiss` or `canon`", Role.TRAIT, nullable=True),
        Column(
            "shooting_center",
            "string",
            "What the camera was aimed at: `optic_disc`, `fovea` or their `midpoint`",
            Role.TRAIT,
            nullable=True,
        ),
        *SIZE_COLUMNS,
        *fraction_columns("disc_mask", "atrophy_mask", "detachment_mask"),
        Column(
            "id_prefix",
            "string",
            "The id's first letter: `H`, `N` or `P` in train, `V` in validation, `T` in test",
            Role.TRAIT,
        ),
    )
    COUNTS = (
        Count("photographs", "image_id", None, (400, 400, 400)),
        Count("PM", "pm_label", 1, (213, 211, 213)),
        Count("non-PM", "pm_label", 0, (187, 189, 187)),
        Count("disc masks", "has_disc_mask", True, (381, 379, 384)),
        Count("atrophy masks", "has_atrophy_mask", True, (311, 271, 288)),
        Count("detachment masks", "has_detachment_mask", True, (12, 6, 6)),
        Count("hidden foveas", "fovea_visible", False, (3, 3, 2), firm=()),
        Count("centred on disc", "shooting_center", "optic_disc", (42, 43, 38), firm=()),
        Count("centred on fovea", "shooting_center", "fovea", (258, 258, 284), firm=()),
        Count("centred on midpoint", "shooting_center", "midpoint", (100, 99, 78), firm=()),
        Count("Zeiss", "device", "zeiss", (350, 344, 353), firm=()),
        Count("Canon", "device", "canon", (50, 56, 47), firm=()),
    )
    FINGERPRINTS = Fingerprints(
        photographs={
            "H0001": "2ee25bb5acb61792",
            "N0001": "fea3a82207fa9d22",
            "P0001": "48e8bed4a88f398f",
            "V0001": "6e706b68ea8a0658",
            "T0001": "eff13d0592e788ff",
        },
        labels={
            "train": "193b1ad5083a0153",
            "validation": "f0bf718aace040fc",
            "test": "f79344283dc90159",
        },
    )
    LAYOUT = _layout.LAYOUT
    SCORING = _layout.SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "PALM",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "pathologic-myopia"],
    }

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=_DESCRIPTION,
            features=self.features,
            homepage=_HOMEPAGE,
            license="CC0 1.0 for the figshare release; research and education for the others",
            citation=_CITATION,
        )

    def complete_case(self, case: Case) -> None:
        """Infer the label from the id, and the camera from the photograph's size.

        Older releases have no sheet for these values. Where a sheet gives them, they are checked.
        """
        prefix = case.values["id_prefix"] = case.id[0]
        if (implied := _LABEL_OF_PREFIX.get(prefix)) is not None:
            label = case.values.setdefault("pm_label", implied)
            if label != implied:
                raise EyesetsError(
                    f"has the label {label} in its sheet, but the prefix {prefix} means {implied}. "
                    "Correct the sheet; it may have been sorted without its column of names."
                )
        camera = _layout.CAMERAS.get(case.size)
        if camera is None:
            case.warnings.append("The photograph's size matches neither PALM camera")
        elif case.values.setdefault("device", camera) != camera:
            case.warnings.append("The sheet's device does not fit the picture's size, but is kept")

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return _sample.draw_sample()
