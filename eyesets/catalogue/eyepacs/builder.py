"""The `datasets` builder for EyePACS. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import DR_GRADE, grade_counts

__all__ = ["Eyepacs"]

_SOLUTION = (
    "https://storage.googleapis.com/kaggle-forum-message-attachments/90528/2877/"
    "retinopathy_solution.csv"
)
_GET_GRADES = "It is in the download, as trainLabels.csv.zip."
_GET_SOLUTION = f"The test grades come separately. Get {_SOLUTION} and name it as one more source."
_COPIES = (
    eb.Copy(
        "resized_train/{patient}_{eye}.jpeg",
        "the resized copy on Kaggle",
        "It has only the training photographs, at a smaller size.",
    ),
    eb.Copy(
        "resized_train_cropped/{patient}_{eye}.jpeg",
        "the resized and cropped copy on Kaggle",
        "It has only training photographs, cropped and at a smaller size.",
    ),
)


class Eyepacs(eb.FundusBuilder):
    NAME = "eyepacs"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = "88,702 fundus photographs of 44,351 patients, graded for diabetic retinopathy."
    HOMEPAGE = "https://www.kaggle.com/c/diabetic-retinopathy-detection/data"
    LICENCE = eb.Licence(
        hub_id="other",
        name="Kaggle competition rules",
        restriction="EyePACS is under the rules of its competition, so do not pass it on.",
    )
    CITATION = """\
@article{cuadros2009eyepacs,
  title   = {EyePACS: an adaptable telemedicine system for diabetic retinopathy screening},
  author  = {Cuadros and Bresnick},
  journal = {Journal of Diabetes Science and Technology},
  volume  = {3},
  number  = {3},
  year    = {2009},
  doi     = {10.1177/193229680900300315}
}"""
    ORIGIN = (
        f"EyePACS cannot be downloaded for you. Sign in at {HOMEPAGE} and download all files. Get "
        f"the test grades from {_SOLUTION} and run: eyesets build eyepacs "
        "diabetic-retinopathy-detection.zip retinopathy_solution.csv"
    )
    COLUMNS = eb.Schema(
        DR_GRADE,
        eb.Column("patient_id", "string", "The number in the file's name"),
        eb.Column("eye", "string", "`L` for the left eye, `R` for the right", eb.Role.TRAIT),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (35126, 10906, 42670)),
        *grade_counts(
            (25810, 8130, 31403),
            (2443, 720, 3042),
            (5292, 1579, 6282),
            (873, 237, 977),
            (708, 240, 966),
        ),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={
            "train": "6291e4e30c830642",
            "validation": "9aa9dd34b75a040e",
            "test": "d92ea73b89636f8e",
        }
    )
    SCORING = eb.Challenge(
        sheets={"submission.csv": {"image": "image_id", "level": "dr_grade"}}, id_suffix=""
    )
    HUB_METADATA: ClassVar = {
        "pretty_name": "EyePACS",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("sampleSubmission.csv", "an example, whose grades are not the truth.")
        files.pass_over("sample/*.jpeg", "examples for a first look.")
        for photograph in files.find("train/{patient}_{eye}.jpeg", *_COPIES):
            sheet = "trainLabels{,_cropped}.csv"
            row = files.row(photograph, sheet, "image", if_missing=_GET_GRADES)
            yield _case(photograph, "train", row["level"])
        for photograph in files.find("test/{patient}_{eye}.jpeg"):
            sheet = "{retinopathy_solution,testLabels}.csv"
            row = files.row(photograph, sheet, "image", if_missing=_GET_SOLUTION)
            usage = row["Usage"]
            # An empty cell is passed on, so that the build stops and names its row.
            split = usage.choice({"Public": "validation", "Private": "test"}) or usage
            yield _case(photograph, split if row.number else "test", row["level"])


def _case(photograph: eb.File, split: str | eb.Cell, grade: eb.Cell) -> eb.CaseFiles:
    values = {"dr_grade": grade, "patient_id": photograph.fields["patient"], "eye": photograph.eye}
    return eb.CaseFiles(id=photograph.stem, split=split, photograph=photograph, values=values)
