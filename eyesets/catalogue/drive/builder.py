"""The `datasets` builder for DRIVE. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Drive"]

_NUMBERS = {"training": range(21, 41), "test": range(1, 21)}
_TEST = ("test",)  # The 2019 edition has no vessel masks for this split.


class Drive(eb.FundusBuilder):
    NAME = "drive"
    TASK = "Vessels"
    DESCRIPTION = "40 fundus photographs from a diabetic screening programme, with vessels."
    HOMEPAGE = "https://drive.grand-challenge.org/"
    LICENCE = eb.Licence(
        hub_id="other",
        name="No licence named",
        restriction="DRIVE names no licence, so sharing it needs its owners' permission.",
    )
    CITATION = """\
@article{staal2004drive,
  title   = {Ridge-based vessel segmentation in color images of the retina},
  author  = {Staal, J. and others},
  journal = {IEEE Transactions on Medical Imaging},
  volume  = {23},
  number  = {4},
  year    = {2004},
  doi     = {10.1109/TMI.2004.825627}
}"""
    ORIGIN = (
        f"DRIVE cannot be downloaded for you. Sign in at {HOMEPAGE}, download its archives, and "
        "run: eyesets build drive training.zip test.zip"
    )
    COLUMNS = eb.Schema(
        *eb.mask_columns(
            vessel_mask="Vessels by the first observer: 255 inside, 0 outside",
            second_vessel_mask="Vessels by the second observer, for the test split only",
            fov_mask="The field of view, inside which vessels are scored",
            observer_of={"second_vessel_mask": "vessel_mask"},
            region="fov_mask",
        )
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (20, 0, 20)),
        eb.Count("first observer's masks", "has_vessel_mask", True, (20, 0, 20), withheld=_TEST),
        eb.Count(
            "second observer's masks", "has_second_vessel_mask", True, (0, 0, 20), withheld=_TEST
        ),
        eb.Count("field-of-view masks", "has_fov_mask", True, (20, 0, 20)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for split, numbers in _NUMBERS.items():
            stem = f"{{number:2}}_{split}"
            for photograph in files.find(f"{stem}.tif*") or files.find(f"{stem}.png"):
                number = photograph.fields["number"]
                if number.isdecimal() and int(number) in numbers:
                    yield eb.CaseFiles(
                        id=f"{number}_{split}",
                        split=split,
                        photograph=photograph,
                        masks={
                            "vessel_mask": files.partner(photograph, "{number}_manual1.*"),
                            "second_vessel_mask": files.partner(photograph, "{number}_manual2.*"),
                            "fov_mask": files.partner(photograph, f"{{number}}_{split}_mask.*"),
                        },
                    )
