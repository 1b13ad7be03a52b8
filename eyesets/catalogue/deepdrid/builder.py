"""The `datasets` builder for DeepDRiD. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import DR_GRADE, grade_counts

__all__ = ["Deepdrid"]

_TRAINING, _VALIDATION = "regular-fundus-training", "regular-fundus-validation"
# Each split's folder, its sheet of grades and its sheet of quality.
_PARTS = {
    "train": (_TRAINING, f"{_TRAINING}.csv", f"{_TRAINING}.csv"),
    "validation": (_VALIDATION, f"{_VALIDATION}.csv", f"{_VALIDATION}.csv"),
    "test": ("Online-Challenge1&2-Evaluation", "Challenge1_labels.*", "Challenge2_labels.*"),
}
_GRADE = {grade: grade for grade in range(5)}


def _marks(name: str, meaning: str, marks: str = "1 4 6 8 10") -> eb.Column:
    classes = tuple(marks.split())
    return eb.Column(name, "class", meaning, eb.Role.LABEL, nullable=True, classes=classes)


_QUALITY = {
    "Overall quality": eb.yes_or_no("quality_label", "a photograph that is good enough"),
    "Clarity": _marks("clarity_grade", "Clarity. The class `10` is best"),
    "Field definition": _marks("field_definition_grade", "Field definition. `10` is best"),
    "Artifact": _marks("artifact_grade", "Artifacts. The class `0` is best", "0 1 4 6 8 10"),
}


class Deepdrid(eb.FundusBuilder):
    NAME = "deepdrid"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = (
        "2,000 fundus photographs, two of each eye of 500 patients, graded for diabetic "
        "retinopathy and for image quality."
    )
    HOMEPAGE = "https://github.com/deepdrdoc/DeepDRiD"
    LICENCE = eb.Licence(hub_id="cc-by-sa-4.0", name="CC BY-SA 4.0")
    CITATION = """\
@article{liu2022deepdrid,
  title   = {DeepDRiD: Diabetic Retinopathy---Grading and Image Quality Estimation Challenge},
  author  = {Liu and others},
  journal = {Patterns},
  volume  = {3},
  number  = {6},
  year    = {2022},
  doi     = {10.1016/j.patter.2022.100512}
}"""
    ORIGIN = (
        f"DeepDRiD cannot be downloaded for you. Download the repository {HOMEPAGE} as a zip, and "
        "run: eyesets build deepdrid DeepDRiD-master.zip"
    )
    COLUMNS = eb.Schema(
        DR_GRADE,
        *_QUALITY.values(),
        eb.Column("patient_id", "string", "The number that starts the file's name"),
        eb.Column("eye", "string", "`L` for the left eye, `R` for the right", eb.Role.TRAIT),
        eb.Column("view", "int32", "The number that ends the file's name", eb.Role.TRAIT),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (1200, 400, 400)),
        *grade_counts((540, 174, 200), (140, 46, 36), (234, 92, 72), (214, 68, 72), (72, 20, 20)),
        eb.Count("good enough", "quality_label", 1, (576, 182, None)),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={
            "train": "8315940ccefd5b8e",
            "validation": "cbb733ffd4645f95",
            "test": "2cbc301c5366ee28",
        },
        derived={"test": ["dr_grade"]},
    )
    SCORING = eb.Challenge(
        sheets={
            "Challenge1_upload.csv": {"image_id": "image_id", "DR_Level": "dr_grade"},
            "Challenge2_upload.csv": {
                "Overall quality": "quality_label",
                "Artifact": "artifact_grade",
                "Clarity": "clarity_grade",
                "Field definition": "field_definition_grade",
                "image_id": "image_id",
            },
        },
        id_suffix="",
        label_metrics={column.name: ("accuracy",) for column in _QUALITY.values()},
    )
    HUB_METADATA: ClassVar = {
        "pretty_name": "DeepDRiD",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy", "image-quality"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("ultra-widefield*/", "ultra-widefield photographs, another modality.")
        files.pass_over("Challenge*_upload.csv", "forms for a submission.")
        files.pass_over("regular-fundus-source-*.csv", "these say where each photograph was taken.")
        remedy = f"Today's repository, {self.HOMEPAGE}, has it."
        for split, (folder, *sheets) in _PARTS.items():
            for photograph in files.find(f"{folder}/Images/*/{{patient}}_{{eye:1}}{{view:1}}.jpg"):
                row, quality = (
                    files.row(photograph, s, "image_id", if_missing=remedy) for s in sheets
                )
                # One eye's column is filled, but not always that of the eye in the file's name.
                grade = row.read(("left_eye_DR_Level", "DR_Levels"), parse=_GRADE)
                grade |= row.read(("right_eye_DR_Level", "DR_Levels"), parse=_GRADE)
                values = {column.name: quality[header] for header, column in _QUALITY.items()}
                yield eb.CaseFiles(
                    id=photograph.stem,
                    split=split,
                    photograph=photograph,
                    values={
                        "dr_grade": grade,
                        **values,
                        "patient_id": photograph.fields["patient"],
                        "eye": photograph.eye,
                        "view": photograph.fields["view"],
                    },
                )
