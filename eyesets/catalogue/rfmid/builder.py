"""The `datasets` builder for RFMiD. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.rfmid._findings import FINDINGS

__all__ = ["Rfmid"]

# Each split's folders, and the word for it in the name of its sheet.
_PARTS = {
    "train": ("{a. Training Set,Training}", "Training"),
    "validation": ("{b. Validation Set,Validation}", "Validation"),
    "test": ("{c. Testing Set,Test}", "Testing"),
}
_LABELS = {
    "Disease_Risk": eb.yes_or_no("disease_label", "any of the findings below"),
    **{code: eb.yes_or_no(f"{code.lower()}_label", meaning) for code, meaning in FINDINGS.items()},
}
_GET_ALL_CLASSES = "Get the edition with all 45 findings, RFMiD_All_Classes_Dataset."


class Rfmid(eb.FundusBuilder):
    NAME = "rfmid"
    TASK = "Several diseases"
    DESCRIPTION = "3,200 fundus photographs, each labelled for any disease and for 45 findings."
    HOMEPAGE = "https://riadd.grand-challenge.org/download-all-classes/"
    LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0 (unconfirmed)")
    CITATION = """\
@article{pachade2021rfmid,
  title   = {Retinal Fundus Multi-Disease Image Dataset (RFMiD): a dataset for multi-disease
             detection research},
  author  = {Pachade and others},
  journal = {Data},
  volume  = {6},
  number  = {2},
  pages   = {14},
  year    = {2021},
  doi     = {10.3390/data6020014}
}"""
    ORIGIN = (
        f"RFMiD cannot be downloaded for you. Get its three zips from {HOMEPAGE} and run: "
        "eyesets build rfmid Training_Set.zip Evaluation_Set.zip Test_Set.zip"
    )
    COLUMNS = eb.Schema(
        eb.Column("image_id", "string", "The split and the number, as in `train_1`", eb.Role.ID),
        eb.Column("image", "image", "The original PNG file, unless resized", eb.Role.PHOTOGRAPH),
        *_LABELS.values(),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (1920, 640, 640)),
        eb.Count("any disease", "disease_label", 1, (1519, 506, 506)),
        eb.Count("diabetic retinopathy", "dr_label", 1, (376, 132, 124)),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={
            "train": "de4ea13d34ee0ead",
            "validation": "a9e19efd6a642a2a",
            "test": "c9cdfd179e1093a8",
        }
    )
    SCORING = eb.Challenge(
        sheets={"labels.csv": {"ID": "image_id"} | {h: c.name for h, c in _LABELS.items()}},
        id_suffix="",
    )
    HUB_METADATA: ClassVar = {
        "pretty_name": "RFMiD",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "multi-label"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        reason = f"the challenge's edition, which has only 28 findings. {_GET_ALL_CLASSES}"
        files.pass_over("*RFMiD_Challenge_Dataset/", reason)
        for split, (folder, word) in _PARTS.items():
            sheet = f"*RFMiD_{word}_Labels.csv"
            for photograph in files.find(f"{folder}/{{id}}.png"):
                row = files.row(photograph, sheet, "ID", if_missing="It is in the download.")
                if "OTHER" in row:
                    raise eb.EyesetsError(f"{files.find(sheet)[0]} belongs to {reason}")
                yield eb.CaseFiles(
                    id=f"{split}_{photograph.stem}",
                    split=split,
                    photograph=photograph,
                    values={column.name: row[header] for header, column in _LABELS.items()},
                )
