"""The `datasets` builder for CHASE_DB1. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Chase"]

_MOVED_TO = "https://researchinnovation.kingston.ac.uk/files/40659508/CHASEDB1.zip"
_SPLIT_OF_CHILD = {f"{child:02d}": "train" if child <= 10 else "test" for child in range(1, 15)}


class Chase(eb.FundusBuilder):
    NAME = "chase"
    TASK = "Vessels"
    DESCRIPTION = "28 fundus photographs of 14 children, with vessels drawn by two observers."
    HOMEPAGE = "https://researchdata.kingston.ac.uk/96/"
    LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0")
    CITATION = """\
@article{fraz2012chase,
  title   = {An ensemble classification-based approach applied to retinal blood vessel
             segmentation},
  author  = {Fraz, M. M. and others},
  journal = {IEEE Transactions on Biomedical Engineering},
  volume  = {59},
  number  = {9},
  year    = {2012},
  doi     = {10.1109/TBME.2012.2205687}
}"""
    ORIGIN = eb.Download("CHASEDB1.zip", (f"{HOMEPAGE}1/CHASEDB1.zip", _MOVED_TO), _MOVED_TO)
    COLUMNS = eb.Schema(
        *eb.mask_columns(
            vessel_mask="Vessels by the first observer: 255 inside, 0 outside",
            second_vessel_mask="Vessels by the second observer: 255 inside, 0 outside",
            observer_of={"second_vessel_mask": "vessel_mask"},
        ),
        eb.Column("patient_id", "string", "The child, from `01` to `14`"),
        eb.Column("eye", "string", "`L` for the left eye, `R` for the right", eb.Role.TRAIT),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (20, 0, 8)),
        eb.Count("first observer's masks", "has_vessel_mask", True, (20, 0, 8)),
        eb.Count("second observer's masks", "has_second_vessel_mask", True, (20, 0, 8)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    HUB_METADATA: ClassVar = {
        "pretty_name": "CHASE_DB1",
        "task_categories": ["image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for photograph in files.find("Image_{child:2}{eye:1}.jpg"):
            child, eye = photograph.fields["child"], photograph.fields["eye"].upper()
            if child in _SPLIT_OF_CHILD and eye in "LR":
                first = files.partner(photograph, "Image_{child:2}{eye:1}_1stHO.*")
                second = files.partner(photograph, "Image_{child:2}{eye:1}_2ndHO.*")
                yield eb.CaseFiles(
                    id=f"Image_{child}{eye}",
                    split=_SPLIT_OF_CHILD[child],
                    photograph=photograph,
                    masks={"vessel_mask": first, "second_vessel_mask": second},
                    values={"patient_id": child, "eye": eye},
                )
