"""The `datasets` builder for PAPILA. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Papila"]

_ARCHIVE = "https://figshare.com/ndownloader/files/35013982"
_DIRECT = "https://ndownloader.figshare.com/files/35013982"
# The owner's order, which is not that of severity. It keeps 1 for glaucoma, as in other datasets.
_DIAGNOSES = {"healthy": 333, "glaucoma": 87, "suspect": 68}
_OUTLINES = {
    "disc_mask": "RET{patient:3}{eye:2}_disc_exp1.txt",
    "cup_mask": "RET{patient:3}{eye:2}_cup_exp1.txt",
    "second_disc_mask": "RET{patient:3}{eye:2}_disc_exp2.txt",
    "second_cup_mask": "RET{patient:3}{eye:2}_cup_exp2.txt",
}
# Each column's header in the workbooks, and its meaning.
_MEASUREMENTS = {
    "age": ("Age", "The patient's age"),
    "gender_code": ("Gender", "0 or 1, as in the workbook"),
    "dioptre_1": ("dioptre_1", "The refractive defect's first value"),
    "dioptre_2": ("dioptre_2", "The refractive defect's second value. It has typing errors"),
    "astigmatism": ("astigmatism", "The refractive defect's third value"),
    "lens_code": ("Phakic/Pseudophakic", "0 or 1, as under `Phakic/Pseudophakic` in the workbook"),
    "iop_pneumatic": ("Pneumatic", "Intraocular pressure, by a pneumatic tonometer"),
    "iop_perkins": ("Perkins", "Intraocular pressure, by a Perkins tonometer"),
    "pachymetry": ("Pachymetry", "The thickness of the cornea"),
    "axial_length": ("Axial_Length", "The length of the eye"),
    "mean_deviation": ("VF_MD", "The visual field's mean defect in dB. **It leaks the diagnosis**"),
}


class Papila(eb.FundusBuilder):
    NAME = "papila"
    TASK = "Glaucoma"
    DESCRIPTION = (
        "488 fundus photographs of both eyes of 244 patients, with a diagnosis of glaucoma, "
        "clinical measurements, and discs and cups by two experts."
    )
    HOMEPAGE = "https://doi.org/10.1038/s41597-022-01388-1"
    LICENCE = eb.Licence(hub_id="gpl-3.0", name="GPL 3.0 or later")
    CITATION = """\
@article{kovalyk2022papila,
  title   = {PAPILA: dataset with fundus images and clinical data of both eyes of the same patient
             for glaucoma assessment},
  author  = {Kovalyk and others},
  journal = {Scientific Data},
  volume  = {9},
  pages   = {291},
  year    = {2022},
  doi     = {10.1038/s41597-022-01388-1}
}"""
    ORIGIN = eb.Download("PAPILA.zip", (_DIRECT, _ARCHIVE), browser_url=_ARCHIVE)
    COLUMNS = eb.Schema(
        eb.Column(
            "glaucoma_label",
            "class",
            "0 healthy, 1 glaucoma, 2 suspect. These codes are not in order of severity",
            eb.Role.LABEL,
            nullable=True,
            classes=tuple(_DIAGNOSES),
            ordered=False,
        ),
        *eb.mask_columns(
            disc_mask="The optic disc with its cup, by the first expert: 255 inside, 0 outside",
            cup_mask="The optic cup, by the first expert",
            second_disc_mask="The optic disc, by the second expert",
            second_cup_mask="The optic cup, by the second expert",
            observer_of={"second_disc_mask": "disc_mask", "second_cup_mask": "cup_mask"},
            within={"cup_mask": "disc_mask"},
        ),
        eb.Column("patient_id", "string", "The number in the file's name, such as `002`"),
        eb.Column("eye", "string", "`L` for the left eye, `R` for the right", eb.Role.TRAIT),
        *(eb.Column(n, "float32", text, nullable=True) for n, (_, text) in _MEASUREMENTS.items()),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (488, 0, 0)),
        *(
            eb.Count(name, "glaucoma_label", number, (count, 0, 0))
            for number, (name, count) in enumerate(_DIAGNOSES.items())
        ),
        *(eb.Count(f"{m.replace('_', ' ')}s", f"has_{m}", True, (488, 0, 0)) for m in _OUTLINES),
    )
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-classification", "image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "glaucoma"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("ImagesWithContours/", "these photographs have the answer drawn on them.")
        files.pass_over("RET*_exp* *.txt", "a stray copy of an outline.")
        files.pass_over("HelpCode/", "the authors' programs and folds.")
        for photograph in files.find("RET{patient:3}{eye:2}.jpg"):
            row = files.row(photograph, "patient_data_{eye}.xlsx", match={"patient": "ID"})
            yield eb.CaseFiles(
                id=photograph.stem.upper(),
                split="train",
                photograph=photograph,
                masks={mask: files.partner(photograph, path) for mask, path in _OUTLINES.items()},
                values={
                    "glaucoma_label": row["Diagnosis"],
                    "patient_id": photograph.fields["patient"],
                    "eye": photograph.eye,
                    **{name: row[header] for name, (header, _) in _MEASUREMENTS.items()},
                },
            )
