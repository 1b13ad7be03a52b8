"""The `datasets` builder for Drishti-GS. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Drishti"]

_TRAINING = (
    "002 004 008 010 012 015 016 017 018 022 024 026 031 032 033 035 036 037 038 040 041 042 044 "
    "045 046 047 049 051 057 058 060 061 062 063 064 066 068 069 075 076 080 081 084 088 089 090 "
    "092 094 098 101"
)
_SPLIT_OF = {f"{n:03d}": "test" for n in range(1, 102)} | dict.fromkeys(_TRAINING.split(), "train")
_THREE_VOTES = 191  # The maps hold 0, 64, 128, 191 or 255, for 0 to 4 experts.
_MAPS = {
    eb.MaskFormat(("disc_mask",), threshold=_THREE_VOTES): "drishtiGS_{id}_ODsegSoftmap.png",
    eb.MaskFormat(("cup_mask",), threshold=_THREE_VOTES): "drishtiGS_{id}_cupsegSoftmap.png",
}
_RULE = "The ground truth is the pixels that at least three of the four experts marked."


class Drishti(eb.FundusBuilder):
    NAME = "drishti"
    TASK = "Glaucoma"
    DESCRIPTION = "101 fundus photographs with glaucoma labels, and discs and cups by four experts."
    HOMEPAGE = "https://cvit.iiit.ac.in/projects/mip/drishti-gs/mip-dataset2/Home.php"
    LICENCE = eb.Licence(
        hub_id="other",
        name="No licence known",
        restriction="We know of no licence for Drishti-GS, so ask its owners before you share it.",
    )
    CITATION = """\
@inproceedings{sivaswamy2014drishti,
  title     = {Drishti-GS: Retinal image dataset for optic nerve head (ONH) segmentation},
  author    = {Sivaswamy and others},
  booktitle = {ISBI},
  year      = {2014},
  doi       = {10.1109/ISBI.2014.6867807}
}"""
    ORIGIN = (
        f"Drishti-GS cannot be downloaded for you. Register at {HOMEPAGE}, download and unpack it, "
        "and run: eyesets build drishti Drishti-GS1_files"
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "glaucoma_label",
            "int32",
            "1 for glaucoma, 0 for none",
            eb.Role.LABEL,
            nullable=True,
            classes=("non-glaucoma", "glaucoma"),
        ),
        *eb.mask_columns(
            disc_mask="The optic disc with its cup, by at least three of four experts: 255 inside",
            cup_mask="The optic cup, by at least three of four experts",
            within={"cup_mask": "disc_mask"},
        ),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (50, 0, 51)),
        eb.Count("glaucoma", "glaucoma_label", 1, (32, 0, 38)),
        eb.Count("disc masks", "has_disc_mask", True, (50, 0, 51)),
        eb.Count("cup masks", "has_cup_mask", True, (50, 0, 51)),
    )
    FINGERPRINTS = eb.Fingerprints.beside(__file__)
    SCORING = eb.Challenge(notes={"disc_mask": _RULE, "cup_mask": _RULE})
    HUB_METADATA: ClassVar = {
        "pretty_name": "Drishti-GS",
        "task_categories": ["image-segmentation", "image-classification"],
        "tags": ["medical", "ophthalmology", "fundus", "glaucoma"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("drishtiGS_*.txt", "the masks and `vcdr` come from the maps of votes.")
        for photograph in files.find("drishtiGS_{id:3}.png"):
            if (number := photograph.fields["id"]) in _SPLIT_OF:
                row = files.row(photograph, "*Notching*.xlsx", "IMAGE NUMBER", worksheet="Sheet1")
                yield eb.CaseFiles(
                    id=f"drishtiGS_{number}",
                    split=_SPLIT_OF[number],
                    photograph=photograph,
                    masks={mask: files.partner(photograph, path) for mask, path in _MAPS.items()},
                    values={"glaucoma_label": row.read("Normal/Glaucomal", parse={"N": 0, "G": 1})},
                )
