"""The `datasets` builder for HRF. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Hrf"]

_DIAGNOSES = {"h": "healthy", "g": "glaucoma", "dr": "diabetic_retinopathy"}
_SPLIT_OF = {f"{number:02d}": "train" if number <= 5 else "test" for number in range(1, 16)}
# The published masks 11_h, 12_h and 13_h have smoothed edges.
_VESSELS = eb.MaskFormat(("vessel_mask",), greys=(0, 255), smoothed=True)


class Hrf(eb.FundusBuilder):
    NAME = "hrf"
    TASK = "Vessels"
    DESCRIPTION = "45 high-resolution fundus photographs in three diagnoses, with vessels."
    HOMEPAGE = "https://www5.cs.fau.de/research/data/fundus-images/"
    LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0")
    CITATION = """\
@article{budai2013hrf,
  title   = {Robust vessel segmentation in fundus images},
  author  = {Budai, A. and others},
  journal = {International Journal of Biomedical Imaging},
  year    = {2013},
  doi     = {10.1155/2013/154860}
}"""
    ORIGIN = eb.Download(
        "all.zip",
        ("https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/all.zip",),
        browser_url=HOMEPAGE,
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "diagnosis_label",
            "class",
            "0 healthy, 1 glaucoma, 2 diabetic retinopathy; from the file's name",
            eb.Role.LABEL,
            classes=tuple(_DIAGNOSES.values()),
        ),
        *eb.mask_columns(
            vessel_mask="Vessels: 255 inside, 0 outside",
            fov_mask="The field of view, inside which vessels are scored",
            region="fov_mask",
        ),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (15, 0, 30)),
        *(
            eb.Count(name.replace("_", " "), "diagnosis_label", number, (5, 0, 10))
            for number, name in enumerate(_DIAGNOSES.values())
        ),
        eb.Count("vessel masks", "has_vessel_mask", True, (15, 0, 30)),
        eb.Count("field-of-view masks", "has_fov_mask", True, (15, 0, 30)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-segmentation", "image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for photograph in files.find("{number:2}_{kind}.jpg"):
            number, kind = photograph.fields["number"], photograph.fields["kind"].lower()
            if number in _SPLIT_OF and kind in _DIAGNOSES:
                yield eb.CaseFiles(
                    id=f"{number}_{kind}",
                    split=_SPLIT_OF[number],
                    photograph=photograph,
                    masks={
                        _VESSELS: files.partner(photograph, "{number:2}_{kind}.tif*"),
                        "fov_mask": files.partner(photograph, "{number:2}_{kind}_mask.*"),
                    },
                    values={"diagnosis_label": _DIAGNOSES[kind]},
                )
