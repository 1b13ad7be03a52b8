"""The `datasets` builder for DDR's grades. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import DR_GRADE

__all__ = ["Ddr"]

_DOWNLOAD = "https://drive.google.com/drive/folders/1z6tSFmxW_aNayUqVxx6h6bY4kwGzUTEC"
_UNSPLIT = eb.Copy(
    "DR_grading/{id}.{jpg,png}",
    "the copy mariaherrerot/ddrdataset on Kaggle",
    "It lacks the ungradable photographs and has no splits. So its train split also holds the "
    "owner's validation and test photographs.",
)
_SPLITS = "train", "valid", "test"
_UNGRADABLE = 5
_GRADE = {code: None if code == _UNGRADABLE else code for code in range(6)}
_IS_GRADABLE = {code: int(code != _UNGRADABLE) for code in range(6)}
_HEADERS = "id_code", "diagnosis"


class Ddr(eb.FundusBuilder):
    NAME = "ddr"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = "13,673 fundus photographs, graded for diabetic retinopathy or marked ungradable."
    HOMEPAGE = "https://github.com/nkicsl/DDR-dataset"
    LICENCE = eb.Licence(
        hub_id="other",
        name="MIT (unconfirmed)",
        restriction="DDR's repository has an MIT licence, but we could not confirm that it covers "
        "the photographs. Ask the owners before you share them.",
    )
    CITATION = """\
@article{li2019ddr,
  title   = {Diagnostic assessment of deep learning algorithms for diabetic retinopathy screening},
  author  = {Li and others},
  journal = {Information Sciences},
  volume  = {501},
  year    = {2019},
  doi     = {10.1016/j.ins.2019.06.011}
}"""
    ORIGIN = (
        f"DDR cannot be downloaded for you. Download the ten parts from {_DOWNLOAD} into a new "
        "folder, and run: eyesets build ddr FOLDER"
    )
    COLUMNS = eb.Schema(
        DR_GRADE, eb.yes_or_no("gradable_label", "a photograph that could be graded")
    )
    # Each grade's number is known only from derived lists, so it is not given as published.
    COUNTS = (
        eb.Count("photographs", "image_id", None, (6835, 2733, 4105)),
        *(eb.Count(f"retinopathy {grade}", "dr_grade", grade, None) for grade in range(5)),
        eb.Count("ungradable", "gradable_label", 0, None),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={"train": "11440e242b0da987", "test": "79d0ab58ea5effbc"},
        derived={"train": ["dr_grade"], "test": ["dr_grade"]},
    )
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("lesion_{segmentation,detection}/", "the lesions, which have other splits.")
        for photograph in files.find("DR_grading/{split}/{id}.{jpg,png}", _UNSPLIT):
            if (split := photograph.fields.get("split", "").lower()) not in ("", *_SPLITS):
                continue
            sheet, remedy = f"{split}.txt" if split else "DR_grading.csv", "It is in the download."
            row = files.row(photograph, sheet, "id_code", headers=_HEADERS, if_missing=remedy)
            yield eb.CaseFiles(
                id=photograph.stem,
                split=split or "train",
                photograph=photograph,
                values={
                    "dr_grade": row.read("diagnosis", parse=_GRADE),
                    "gradable_label": row.read("diagnosis", parse=_IS_GRADABLE),
                },
            )
