"""The `datasets` builder for LES-AV. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["LesAv"]

_IDS = "12 15 33 34 37 42 49 53 90 111 119 224 240 275 279 304 318 367 370 486 529 586"
_DIAGNOSES = {"normal": 11, "NTG": 6, "POAG": 5}
_MASKS = {
    "artery_mask": "arteries/{id}.png",
    "vein_mask": "veins/{id}.png",
    "vessel_mask": "vessel-segmentations/{id}.png",
    "fov_mask": "masks/{id}_mask.*",
}
_RULE = (
    "Crossings count as both artery and vein. Vessels of uncertain kind count as background, "
    "and are not left out."
)


class LesAv(eb.FundusBuilder):
    NAME = "les-av"
    TASK = "Vessels"
    DESCRIPTION = "22 fundus photographs with arteries, veins and a diagnosis of glaucoma."
    HOMEPAGE = "https://figshare.com/articles/dataset/LES-AV_dataset/11857698"
    LICENCE = eb.Licence(
        hub_id="other",
        name="Scientific use only",
        restriction="LES-AV's README allows only scientific use, and forbids commercial use.",
    )
    CITATION = """\
@inproceedings{orlando2018lesav,
  title     = {Towards a glaucoma risk index based on simulated hemodynamics from fundus images},
  author    = {Orlando, J. I. and others},
  booktitle = {MICCAI},
  year      = {2018},
  doi       = {10.1007/978-3-030-00934-2_8}
}"""
    ORIGIN = eb.Download(
        "LES-AV.zip", ("https://ndownloader.figshare.com/files/21732282",), browser_url=HOMEPAGE
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "diagnosis_label",
            "class",
            "0 normal, 1 normal-tension glaucoma (NTG), 2 primary open-angle glaucoma (POAG)",
            eb.Role.LABEL,
            nullable=True,
            classes=tuple(_DIAGNOSES),
        ),
        *eb.mask_columns(
            artery_mask="Arteries, with their crossings of veins: 255 inside, 0 outside",
            vein_mask="Veins, with their crossings of arteries",
            vessel_mask="All vessels, with those of uncertain kind",
            fov_mask="The field of view, inside which vessels are scored",
            region="fov_mask",
        ),
        eb.Column("eye", "string", "`L` for left, `R` for right", eb.Role.TRAIT, nullable=True),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (22, 0, 0)),
        eb.Count("diagnoses", "diagnosis_label", None, (22, 0, 0), withheld=("train",)),
        *(
            eb.Count(name, "diagnosis_label", number, (count, 0, 0))
            for number, (name, count) in enumerate(_DIAGNOSES.items())
        ),
        *(eb.Count(f"{m.replace('_', ' ')}s", f"has_{m}", True, (22, 0, 0)) for m in _MASKS),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    SCORING = eb.Challenge(notes={"artery_mask": _RULE, "vein_mask": _RULE})
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-segmentation", "image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation", "artery-vein"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("arteries-and-veins/*.png", "the separate masks are used instead.")
        # Other datasets have a Data.xlsx too, and some copies of LES-AV have none.
        sheet = next(filter(files.find, ("LES*AV/Data.xlsx", "Data.xlsx")), None)
        for photograph in files.find("images/{id}.png"):
            if photograph.stem in _IDS.split():
                values = {}
                if sheet:
                    row = files.row(photograph, sheet, "Identifier")
                    values = {
                        "diagnosis_label": row["Diagnosis5"],
                        "eye": row.read("eye", parse=eb.Cell.eye),
                    }
                yield eb.CaseFiles(
                    id=photograph.stem,
                    split="train",
                    photograph=photograph,
                    masks={mask: files.partner(photograph, path) for mask, path in _MASKS.items()},
                    values=values,
                )
