"""The `datasets` builder for RITE. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.drive.builder import Drive

__all__ = ["Rite"]

_IDS = {f"{n:02d}_test" if n <= 20 else f"{n}_training" for n in range(1, 41)}
_RED, _BLUE, _CROSSING = "#ff0000", "#0000ff", "#00ff00"
_ARTERIES = eb.MaskFormat(("artery_mask",), values=(_RED, _CROSSING))
_VEINS = eb.MaskFormat(("vein_mask",), values=(_BLUE, _CROSSING))
_RULE = (
    "Crossings count as both artery and vein. Vessels of uncertain kind count as background, "
    "and are not left out."
)


class Rite(eb.FundusBuilder):
    NAME = "rite"
    TASK = "Vessels"
    DESCRIPTION = "DRIVE's 40 fundus photographs, with each vessel marked as an artery or a vein."
    HOMEPAGE = "https://medicine.uiowa.edu/eye/rite-dataset"
    LICENCE = eb.Licence(
        hub_id="other",
        name="No licence named",
        restriction="RITE names no licence, so sharing it needs its owners' permission.",
    )
    CITATION = f"""\
@inproceedings{{hu2013rite,
  title     = {{Automated separation of binary overlapping trees in low-contrast color retinal
               images}},
  author    = {{Hu and Abràmoff and Garvin}},
  booktitle = {{MICCAI}},
  year      = {{2013}},
  doi       = {{10.1007/978-3-642-40763-5_54}}
}}
{Drive.CITATION}"""
    ORIGIN = (
        f"RITE cannot be downloaded for you. Fill in the form at {HOMEPAGE}, download the archive "
        "from the link that you are sent, and run: eyesets build rite ARCHIVE.zip"
    )
    COLUMNS = eb.Schema(
        *eb.mask_columns(
            artery_mask="Arteries, with their crossings of veins: 255 inside, 0 outside",
            vein_mask="Veins, with their crossings of arteries",
            vessel_mask="All vessels, with those of uncertain kind. These are not DRIVE's masks",
        )
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (20, 0, 20)),
        eb.Count("artery masks", "has_artery_mask", True, (20, 0, 20)),
        eb.Count("vein masks", "has_vein_mask", True, (20, 0, 20)),
        eb.Count("vessel masks", "has_vessel_mask", True, (20, 0, 20)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    SCORING = eb.Challenge(
        notes={
            "artery_mask": _RULE,
            "vein_mask": _RULE,
            "vessel_mask": "RITE's vessel masks are not DRIVE's, so the scores are not comparable.",
        }
    )
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation", "artery-vein"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for photograph in files.find("{number:2}_{split}.tif*"):
            if (id := photograph.stem.lower()) in _IDS:
                # Some copies have renamed the folders av and vessel.
                colours = files.partner(photograph, "{av,1st_manual,label}/{number:2}_{split}.png")
                vessels = files.partner(
                    photograph, "{vessel,2nd_manual,2st_manual}/{number:2}_{split}.png"
                )
                yield eb.CaseFiles(
                    id=id,
                    split=photograph.fields["split"],
                    photograph=photograph,
                    masks={_ARTERIES: colours, _VEINS: colours, "vessel_mask": vessels},
                )
