"""The `datasets` builder for IDRiD's part A. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb
from eyesets.catalogue.idrid.builder import Idrid

__all__ = ["IdridLesions"]

_SPLIT_OF = {f"{number:02d}": "train" if number <= 54 else "test" for number in range(1, 82)}
_LESIONS = {
    "microaneurysm_mask": "MA",
    "haemorrhage_mask": "HE",
    "hard_exudate_mask": "EX",
    "soft_exudate_mask": "SE",
}


class IdridLesions(eb.FundusBuilder):
    NAME = "idrid-lesions"
    TASK = "Diabetic retinopathy"
    DESCRIPTION = (
        "81 fundus photographs of diabetic retinopathy, with masks of four lesions and of the "
        "optic disc."
    )
    HOMEPAGE, LICENCE, CITATION = Idrid.HOMEPAGE, Idrid.LICENCE, Idrid.CITATION
    ORIGIN = (
        f"IDRiD cannot be downloaded for you. Sign in at {HOMEPAGE}, download part A, and run: "
        'eyesets build idrid-lesions "A. Segmentation.zip"'
    )
    COLUMNS = eb.Schema(
        *eb.mask_columns(
            microaneurysm_mask="Microaneurysms: 255 inside, 0 outside",
            haemorrhage_mask="Haemorrhages; null where the eye has none",
            hard_exudate_mask="Hard exudates",
            soft_exudate_mask="Soft exudates; null where the eye has none",
            disc_mask="The optic disc",
        )
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (54, 0, 27)),
        eb.Count("microaneurysm masks", "has_microaneurysm_mask", True, (54, 0, 27)),
        eb.Count("haemorrhage masks", "has_haemorrhage_mask", True, (53, 0, 27)),
        eb.Count("hard exudate masks", "has_hard_exudate_mask", True, (54, 0, 27)),
        eb.Count("soft exudate masks", "has_soft_exudate_mask", True, (26, 0, 14)),
        eb.Count("disc masks", "has_disc_mask", True, (54, 0, 27)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    SCORING = eb.Challenge(mask_metrics=("dice", "f1"))
    HUB_METADATA: ClassVar = {
        "pretty_name": "IDRiD lesions",
        "task_categories": ["image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "diabetic-retinopathy"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for pattern in ("IDRiD_{number:3}.*", "*IDRiD*Labels.csv", "*IDRiD*Markups.csv"):
            files.pass_over(pattern, "part B or C, which `eyesets build idrid` takes.")
        for photograph in files.find("IDRiD_{number:2}.jpg"):
            if (number := photograph.fields["number"]) in _SPLIT_OF:
                yield eb.CaseFiles(
                    id=f"IDRiD_{number}",
                    split=_SPLIT_OF[number],
                    photograph=photograph,
                    masks={
                        mask: files.partner(photograph, f"IDRiD_{{number}}_{code}.*")
                        for mask, code in (_LESIONS | {"disc_mask": "OD"}).items()
                    },
                    absent=list(_LESIONS),
                )
