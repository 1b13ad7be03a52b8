"""The `datasets` builder for ODIR-5K. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.odir._keywords import LABELS, labels_of_eye, labels_of_patient
from eyesets.catalogue.odir._scoring import SCORING

__all__ = ["Odir"]

_LATER_EDITION = "https://github.com/nkicsl/OIA-ODIR"
_NAME = "{patient}_{eye}.jpg"
_SMALL = eb.Copy(
    f"preprocessed_images/{_NAME}",
    "the preprocessed photographs on Kaggle",
    "They are 6,392 of the 7,000 training photographs, at a smaller size.",
)
# Each split's folder and workbook, in the challenge's layout, the later edition and on Kaggle.
_PARTS = {
    "train": (
        "{*Training_Dataset,Training Set/Images,Training Images}",
        "{ODIR-5K_Training_Annotations*V2*,training annotation (English),data}.xlsx",
    ),
    "validation": ("On-site Test Set/Images", "on-site test annotation (English).xlsx"),
    "test": (
        "{*Testing_Images,Off-site Test Set/Images,Testing Images}",
        "off-site test annotation (English).xlsx",
    ),
}
_EYES_IN_TRAINING = (3098, 1801, 326, 313, 280, 193, 268, 1200)
_MISNAMED = {"4580_left": "R"}  # The owner says that this is the right eye, rotated.


class Odir(eb.FundusBuilder):
    NAME = "odir"
    TASK = "Several diseases"
    DESCRIPTION = (
        "Fundus photographs of both eyes of ODIR-5K's patients. The eight labels of each eye are "
        "derived by eyesets' rule from the owner's keywords."
    )
    HOMEPAGE = "https://odir2019.grand-challenge.org"
    LICENCE = eb.Licence(
        hub_id="other",
        name="No licence known",
        restriction="We know of no licence for ODIR-5K, so ask its owners before you share it.",
    )
    CITATION = """\
@misc{li2021odir,
  title  = {A benchmark of ocular disease intelligent recognition: one shot for multi-disease
            detection},
  author = {Li and others},
  doi    = {10.1007/978-3-030-71058-3_11}
}"""
    ORIGIN = (
        f"ODIR-5K cannot be downloaded for you. Follow the link at {_LATER_EDITION} to the edition "
        "with test labels, and run: eyesets build odir OIA-ODIR"
    )
    COLUMNS = eb.Schema(
        *(eb.yes_or_no(name, f"{meaning} in this eye") for name, meaning in LABELS.values()),
        eb.Column("keywords", "string", "The owner's keywords for this eye", nullable=True),
        eb.Column("patient_id", "string", "The number in the file's name"),
        eb.Column("eye", "string", "`L` for the left eye, `R` for the right", eb.Role.TRAIT),
        eb.Column("age", "float32", "The patient's age", nullable=True),
        eb.Column("sex", "string", "`Female` or `Male`", nullable=True),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (7000, None, 1000)),
        eb.Count("labelled eyes", "normal_label", None, (6970, None, None), withheld=("test",)),
        *(
            eb.Count(f"{name.removesuffix('_label')}, by our rule", name, 1, (count, None, None))
            for (name, _), count in zip(LABELS.values(), _EYES_IN_TRAINING, strict=True)
        ),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={"train": "001e0c654e5ed7f9", "test": "34f27e3498b3cf80"},
        derived={"test": [name for name, _ in LABELS.values()]},
    )
    SCORING = SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "ODIR-5K",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "multi-label"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("XYZ_ODIR.csv", "an example, whose labels are not the truth.")
        files.pass_over("full_df.csv", "it omits eyes, and keeps only one label of each.")
        for split, (folder, sheet) in _PARTS.items():
            is_labelled = split != "test" or files.find(sheet)  # The challenge withheld that sheet.
            copies = [_SMALL] if split == "train" else []
            for photograph in files.find(f"{folder}/{_NAME}", *copies):
                eye = _MISNAMED.get(photograph.stem, photograph.eye)
                values = {"patient_id": photograph.fields["patient"], "eye": eye}
                yield eb.CaseFiles(
                    id=photograph.stem,
                    split=split,
                    photograph=photograph,
                    values=values | (_annotations(files, photograph, sheet) if is_labelled else {}),
                )


def _annotations(files: eb.Files, photograph: eb.File, sheet: str) -> dict[str, object]:
    remedy = "It is in the download. The copy on Kaggle calls it data.xlsx."
    row = files.row(photograph, sheet, match={"id": "{eye}-Fundus"}, if_missing=remedy)
    if not row.number:
        return {}
    both = (row[f"{side}-Diagnostic Keywords"].items for side in ("Left", "Right"))
    ours = labels_of_patient(keyword for keywords in both for keyword in keywords)
    if ours != (theirs := {h for h in LABELS if row[h].choice({"0": False, "1": True})}):
        cause = (
            f"is of a patient whose keywords give the labels {' '.join(sorted(ours))}, but row "
            f"{row.number} of the sheet has {' '.join(sorted(theirs)) or 'none'}."
        )
        files.refuse(photograph, cause, "Restore the owner's sheet.")
    keywords = row["{eye}-Diagnostic Keywords"]
    found = labels_of_eye(keywords.items)
    return {name: int(h in found) if found else None for h, (name, _) in LABELS.items()} | {
        "keywords": keywords,
        "age": row.read("Patient Age", parse=_age),
        "sex": row.read("Patient Sex", parse={"Female": "Female", "Male": "Male"}),
    }


def _age(cell: eb.Cell) -> float | None:
    """Return None for the age 1, which 16 patients have, although the next age is 14."""
    return None if cell.number() == 1 else cell.number()
