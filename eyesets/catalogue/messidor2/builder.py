"""The `datasets` builder for Messidor-2. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import DR_GRADE, grade_counts

__all__ = ["Messidor2"]

_GRADES = "https://www.kaggle.com/datasets/google-brain/messidor2-dr-grades"
_GET_GRADES = f"The grades come separately. Get them from {_GRADES} and name them as a source."
_GET_PAIRS = "It comes beside the photographs' archive. Name it as one more source."
_ORIGINALS = "IMAGES/{*_PP,IM0*}.{png,jpg}"
_PROCESSED = eb.Copy(
    "preprocess/{id}.{png,jpg}",
    "the copy mariaherrerot/messidor2preprocess on Kaggle",
    "Its photographs are processed, and it lacks the 4 ungradable ones. The eye and the patient "
    "are unknown, unless you add the owner's messidor-2.csv.",
)


class Messidor2(eb.FundusBuilder):
    NAME = "messidor2"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = (
        "1,748 fundus photographs of both eyes in 874 examinations, with a panel's grades of "
        "diabetic retinopathy and macular oedema."
    )
    HOMEPAGE = "https://www.adcis.net/en/third-party/messidor2/"
    LICENCE = eb.Licence(
        hub_id="other",
        name="Research and teaching only",
        restriction="Messidor-2 is free for research and teaching, but may not be passed on.",
    )
    CITATION = """\
@misc{decenciere2014, author = {Decenci{\\`e}re and others}, year = {2014},
  doi = {10.5566/ias.1155}}
@misc{abramoff2013, author = {Abr{\\`a}moff and others}, year = {2013},
  doi = {10.1001/jamaophthalmol.2013.1743}}
@article{krause2018, author = {Krause and others}, journal = {Ophthalmology}, volume = {125},
  number = {8}, year = {2018}, doi = {10.1016/j.ophtha.2018.01.034}}"""
    ORIGIN = (
        f"Messidor-2 cannot be downloaded for you. Fill in the form at {HOMEPAGE} and download all "
        f"files. Get the grades from {_GRADES} and run: eyesets build messidor2 IMAGES.zip.001 "
        "messidor-2.csv messidor_data.csv"
    )
    COLUMNS = eb.Schema(
        DR_GRADE,
        eb.yes_or_no("dme_label", "referable macular oedema"),
        eb.yes_or_no("gradable_label", "a photograph that could be graded"),
        eb.Column("patient_id", "string", "The first id of the examination", nullable=True),
        eb.Column("eye", "string", "`L` for left, `R` for right", eb.Role.TRAIT, nullable=True),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (0, 0, 1748)),
        *grade_counts(*((0, 0, count) for count in (1017, 270, 347, 75, 35))),
        eb.Count("oedema", "dme_label", 1, (0, 0, 151)),
        eb.Count("ungradable", "gradable_label", 0, (0, 0, 4)),
    )
    FINGERPRINTS = eb.Fingerprints(labels={"test": "10b23f66f53f1334"})
    HUB_METADATA: ClassVar = {
        "pretty_name": "Messidor-2",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        has_pairs = files.find(_ORIGINALS) or files.find("messidor-2.csv")
        first_in_row: dict[int, str] = {}
        for photograph in files.find(_ORIGINALS, _PROCESSED):
            name = "image_id", "id_code"
            row = files.row(photograph, "messidor_data.csv", name, if_missing=_GET_GRADES)
            values: dict[str, object] = {
                "dr_grade": row["adjudicated_dr_grade", "diagnosis"],
                "dme_label": row["adjudicated_dme"],
                "gradable_label": row["adjudicated_gradable"],
            }
            if has_pairs:
                sides = {"id": "{eye}"}
                pair = files.row(photograph, "messidor-2.csv", match=sides, if_missing=_GET_PAIRS)
                if pair.number:
                    examination = first_in_row.setdefault(pair.number, photograph.stem)
                    values |= {"patient_id": examination, "eye": pair.eye}
            yield eb.CaseFiles(
                id=photograph.stem, split="test", photograph=photograph, values=values
            )
