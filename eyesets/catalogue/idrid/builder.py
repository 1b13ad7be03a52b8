"""The `datasets` builder for IDRiD's parts B and C. The card beside this file describes them."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["DR_GRADE", "Idrid", "grade_counts"]

_LAST_NUMBER = {"train": 413, "test": 103}
# The published numbers of each grade in train, validation and test.
_RETINOPATHY = ((134, 0, 34), (20, 0, 5), (136, 0, 32), (74, 0, 19), (49, 0, 13))
_OEDEMA = ((177, 0, 45), (41, 0, 10), (195, 0, 48))

DR_GRADE = eb.Column(
    "dr_grade",
    "class",
    "Diabetic retinopathy: 0 none, 1 mild, 2 moderate, 3 severe, 4 proliferative",
    eb.Role.LABEL,
    nullable=True,
    classes=("0", "1", "2", "3", "4"),
)
"""Every dataset with this scale declares this column, so that they pool with no mapping."""


def grade_counts(*published: tuple[int | None, int | None, int | None]) -> list[eb.Count]:
    """Return the counts of `DR_GRADE`, given each grade's numbers in train, validation and test."""
    return [eb.Count(f"retinopathy {n}", "dr_grade", n, found) for n, found in enumerate(published)]


class Idrid(eb.FundusBuilder):
    NAME = "idrid"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = (
        "516 fundus photographs, graded for diabetic retinopathy and macular oedema, with the "
        "centres of the optic disc and the fovea."
    )
    HOMEPAGE = (
        "https://ieee-dataport.org/open-access/indian-diabetic-retinopathy-image-dataset-idrid"
    )
    LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0")
    CITATION = """\
@article{porwal2018idrid,
  title   = {Indian Diabetic Retinopathy Image Dataset (IDRiD)},
  author  = {Porwal, P. and others},
  journal = {Data},
  volume  = {3},
  number  = {3},
  year    = {2018},
  doi     = {10.3390/data3030025}
}
@article{porwal2020idrid,
  title   = {IDRiD: Diabetic Retinopathy - Segmentation and Grading Challenge},
  author  = {Porwal, P. and others},
  journal = {Medical Image Analysis},
  volume  = {59},
  year    = {2020},
  doi     = {10.1016/j.media.2019.101561}
}"""
    ORIGIN = (
        f"IDRiD cannot be downloaded for you. Sign in at {HOMEPAGE}, download parts B and C, and "
        'run: eyesets build idrid "B. Disease Grading.zip" "C. Localization.zip"'
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "image_id", "string", "The split and the file name, as in `train_IDRiD_001`", eb.Role.ID
        ),
        eb.Column("image", "image", "The original JPEG file, unless resized", eb.Role.PHOTOGRAPH),
        DR_GRADE,
        eb.Column(
            "dme_grade",
            "class",
            "Risk of diabetic macular oedema, from 0 (none) to 2",
            eb.Role.LABEL,
            nullable=True,
            classes=("0", "1", "2"),
        ),
        *eb.point_columns("disc", "fovea"),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (413, 0, 103)),
        *grade_counts(*_RETINOPATHY),
        *(eb.Count(f"oedema risk {n}", "dme_grade", n, c) for n, c in enumerate(_OEDEMA)),
        eb.Count("disc centres", "disc_x", None, (413, 0, 103)),
        eb.Count("fovea centres", "fovea_x", None, (413, 0, 103)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    HUB_METADATA: ClassVar = {
        "pretty_name": "IDRiD",
        "task_categories": ["image-classification", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for pattern in ("IDRiD_{number:2}.*", "IDRiD_{number:2}_{lesion:2}.*"):
            files.pass_over(pattern, "part A, which `eyesets build idrid-lesions` takes.")
        for split, last in _LAST_NUMBER.items():
            for photograph in files.find(f"*{split}*/IDRiD_{{number:3}}.jpg"):
                number = photograph.fields["number"]
                if number.isdecimal() and 1 <= int(number) <= last:
                    grades = files.row(photograph, f"*Grading*{split}*.csv", "Image name")
                    disc = files.row(photograph, f"*OD*Center*{split}*.csv", "Image No")
                    fovea = files.row(photograph, f"*Fovea*Center*{split}*.csv", "Image No")
                    yield eb.CaseFiles(
                        id=f"{split}_IDRiD_{number}",
                        split=split,
                        photograph=photograph,
                        values={
                            "dr_grade": grades["Retinopathy grade"],
                            "dme_grade": grades["Risk of macular edema"],
                            "disc": (disc["X- Coordinate"], disc["Y - Coordinate"]),
                            "fovea": (fovea["X- Coordinate"], fovea["Y - Coordinate"]),
                        },
                    )
