"""The `datasets` builder for STARE. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Stare"]

_FOLDER = "http://cecas.clemson.edu/~ahoover/stare/probing/"
_NUMBERS = {
    "train": (1, 2, 3, 4, 5, 44, 77, 81, 82, 139),
    "test": (162, 163, 235, 236, 239, 240, 255, 291, 319, 324),
}
_SPLIT_OF = {f"im{number:04d}": split for split in _NUMBERS for number in _NUMBERS[split]}


class Stare(eb.FundusBuilder):
    NAME = "stare"
    TASK = "Vessels"
    DESCRIPTION = "20 fundus photographs, with vessels drawn by two observers."
    HOMEPAGE = "http://cecas.clemson.edu/~ahoover/stare/"
    LICENCE = eb.Licence(
        hub_id="other",
        name="No licence named",
        restriction="STARE names no licence, so sharing it needs its owners' permission.",
    )
    CITATION = """\
@article{hoover2000stare,
  title   = {Locating blood vessels in retinal images by piecewise threshold probing of a
             matched filter response},
  author  = {Hoover, A. and Kouznetsova, V. and Goldbaum, M.},
  journal = {IEEE Transactions on Medical Imaging},
  volume  = {19},
  number  = {3},
  year    = {2000},
  doi     = {10.1109/42.845178}
}"""
    ORIGIN = tuple(
        eb.Download(name, (_FOLDER + name,), browser_url=_FOLDER)
        for name in ("stare-images.tar", "labels-ah.tar", "labels-vk.tar")
    )
    COLUMNS = eb.Schema(
        *eb.mask_columns(
            vessel_mask="Vessels by the observer `ah`: 255 inside, 0 outside",
            second_vessel_mask="Vessels by the observer `vk`: 255 inside, 0 outside",
            observer_of={"second_vessel_mask": "vessel_mask"},
        )
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (10, 0, 10)),
        eb.Count("first observer's masks", "has_vessel_mask", True, (10, 0, 10)),
        eb.Count("second observer's masks", "has_second_vessel_mask", True, (10, 0, 10)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    MASKS_ARE_WHITE = True
    HUB_METADATA: ClassVar = {
        "task_categories": ["image-segmentation"],
        "tags": ["medical", "ophthalmology", "fundus", "vessel-segmentation"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for folder in ("mask", "masks"):
            files.pass_over(f"{folder}/im{{number:4}}.*", "STARE has no field-of-view masks.")
        for photograph in files.find("im{number:4}.ppm") or files.find("im{number:4}.png"):
            if (id := photograph.stem.lower()) in _SPLIT_OF:
                yield eb.CaseFiles(
                    id=id,
                    split=_SPLIT_OF[id],
                    photograph=photograph,
                    masks={
                        "vessel_mask": files.partner(photograph, "im{number}.ah.*"),
                        "second_vessel_mask": files.partner(photograph, "im{number}.vk.*"),
                    },
                )
