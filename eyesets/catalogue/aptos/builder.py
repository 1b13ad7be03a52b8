"""The `datasets` builder for APTOS 2019. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import DR_GRADE, grade_counts

__all__ = ["Aptos"]

_SPLIT_AGAIN = eb.Copy(
    "{train_1,valid}.csv",
    "the copy mariaherrerot/aptos2019 on Kaggle",
    "Its uploader divided the competition's training photographs into three splits. Its test split "
    "is not the competition's.",
)
_SHEETS = {"train": "train.csv", "test": "test.csv"}
_SHEETS_OF_COPY = {"train": "train_1.csv", "val": "valid.csv", "test": "test.csv"}
_GRADED_TEST = (
    "has a grade in test.csv, but the competition's test set has none.",
    "If this is the copy with train_1.csv and valid.csv, give all of it. "
    "Otherwise restore the competition's test.csv.",
)


class Aptos(eb.FundusBuilder):
    NAME = "aptos"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = "5,590 fundus photographs, of which 3,662 are graded for diabetic retinopathy."
    HOMEPAGE = "https://www.kaggle.com/competitions/aptos2019-blindness-detection"
    LICENCE = eb.Licence(
        hub_id="other",
        name="Kaggle competition rules",
        restriction="APTOS is under the rules of its competition, so do not pass it on.",
    )
    CITATION = f"""\
@misc{{aptos2019,
  title        = {{APTOS 2019 Blindness Detection}},
  howpublished = {{{HOMEPAGE}}},
  year         = {{2019}}
}}"""
    ORIGIN = (
        f"APTOS cannot be downloaded for you. Sign in at {HOMEPAGE}, accept the rules, download "
        "all files, and run: eyesets build aptos aptos2019-blindness-detection.zip"
    )
    COLUMNS = eb.Schema(DR_GRADE)
    COUNTS = (
        eb.Count("photographs", "image_id", None, (3662, 0, 1928)),
        *grade_counts(*((count, 0, None) for count in (1805, 370, 999, 193, 295))),
    )
    FINGERPRINTS = eb.Fingerprints(labels={"train": "5c5048870065e534"})
    SCORING = eb.Challenge(
        sheets={"submission.csv": {"id_code": "image_id", "diagnosis": "dr_grade"}}, id_suffix=""
    )
    HUB_METADATA: ClassVar = {
        "pretty_name": "APTOS 2019",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("sample_submission.csv", "an example, whose grades are not the truth.")
        is_copy = any(s.stem.lower() != "train" for s in files.find("train.csv", _SPLIT_AGAIN))
        graded = set()
        if not is_copy:
            files.pass_over("val_images/", f"part of {_SPLIT_AGAIN.name}.")
        for split, sheet in (_SHEETS_OF_COPY if is_copy else _SHEETS).items():
            is_graded = is_copy or split == "train"
            remedy = "It is in the download." if is_graded else ""
            for photograph in files.find(f"{split}_images/{{id}}.png"):
                row = files.row(photograph, sheet, "id_code", if_missing=remedy)
                if is_graded:
                    graded.add(photograph.stem)
                elif photograph.stem in graded:
                    continue  # The copy's test split repeats training photographs.
                elif "diagnosis" in row:
                    files.refuse(photograph, *_GRADED_TEST)
                yield eb.CaseFiles(
                    id=photograph.stem.lower(),
                    split=split,
                    photograph=photograph,
                    values={"dr_grade": row["diagnosis"] if is_graded else None},
                )
