"""The `datasets` builder for REFUGE (2018). The card beside this file describes the data."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import ClassVar

import eyesets.builder as eb
from refuge._sample import draw_sample
from refuge._scoring import DISC_AND_CUP, SCORING

__all__ = ["Refuge"]

_TERMS = eb.Licence(
    hub_id="other",
    name="REFUGE challenge terms",
    restriction="REFUGE is given to registered users for research and education. No open licence "
    "is known, whatever a mirror says, so sharing it needs the organisers' permission.",
)
_PHOTOGRAPHS = (
    "{Training400/Glaucoma,Training400/Non-Glaucoma,REFUGE-Validation400,Test400,REFUGE-Test400}/"
    "{id}.{jpg,jpeg}"
)
_MASKS = "Disc_Cup_Masks/{,Glaucoma/,Non-Glaucoma/,G/,N/}{id}.*"
_LABELS = "{Fovea_locations,Glaucoma_label_and_Fovea_location}.*"
_OVERLAYS = "*Illustration*/{,Glaucoma/,Non-Glaucoma/,G/,N/}{id}.*"


def _parts(photographs: str, truth: str) -> dict[str, str | list[str]]:
    """Return the paths of the challenge's photographs and ground truth, below these folders."""
    return {
        "image": photographs + _PHOTOGRAPHS,
        "disc and cup": truth + _MASKS,
        "glaucoma_label": truth + _LABELS,
        "fovea": [truth + _LABELS, truth + "Fovea_location.*"],
        "overlays": truth + _OVERLAYS,
    }


# Each release lists the files that give each column. `{a,b}` is either text, and `.*` any format.
_INSIDE = "REFUGE1-{train,val,test}{,-400}/"
_INSIDE_REFUGE2 = eb.Release(
    "the copy inside REFUGE2",
    _TERMS,
    _parts(_INSIDE + "{,*400/}", _INSIDE + "{,*400/,*-GT/}"),
    known_by=(),
    archives="REFUGE2",
)
_IN_ONE_FOLDER = eb.Release(
    "the challenge's six zips",
    _TERMS,
    # The training sheet always comes in a folder. A loose one of that name may be ADAM's.
    {**_parts("", ""), "fovea": _LABELS},
    known_by="glaucoma_label",
)
_TRUTH = "{Annotation-Training400,REFUGE-Validation400-GT,REFUGE-Test-GT}"
_SIX_ZIPS = eb.Release(
    "the challenge's six zips",
    _TERMS,
    _parts("", _TRUTH + "/"),
    known_by=(),
    archives=["REFUGE{,-Training400,-Validation400,-Test400}", _TRUTH],
)
_KAGGLE = eb.Release(
    "a Kaggle copy",
    _TERMS,
    {
        "image": "{train,val,test}/Images/{id}.{jpg,jpeg}",
        "disc and cup": "{train,val,test}/gts/{id}.*",
        "class numbers": "{train,val,test}/Masks/{id}.png",
        "glaucoma_label": "{train,val}/index.json",
        "fovea": "{train,val}/index.json",
        "index": "{train,val,test}/index.json",
        "edited copies": "{train,val,test}/{*_Cropped,*_Square,illustrations}/{id}.*",
    },
    known_by="index",
)
_MIXED_EDITIONS = eb.Release(
    "a Kaggle copy",
    _TERMS,
    {
        "image": "{train,test}/images/{id}.{jpg,jpeg}",
        "disc and cup": "{train,test}/mask/{id}.*",
        "REFUGE2": "val/{images,mask}/{id}.*",
        "masks of REFUGE2": "val/mask/{id}.png",  # REFUGE's own masks are BMP files.
    },
    known_by="masks of REFUGE2",
)

_CLASS_NUMBERS = eb.MaskFormat(("disc_mask", "cup_mask"), greys=(0, 1, 2))
_NAME = ("ImgName", "image_id", "FileName", "ImageName", "image", "name")
_LABEL = ("Glaucoma Label", "Label", "glaucoma")
_CODES = {0: 0, 1: 1, "non-glaucoma": 0, "normal": 0, "glaucoma": 1}
_SPLIT_OF = {
    f"{letter}{number:04d}": {"V": "validation", "T": "test"}.get(letter, "train")
    for letter, last in {"g": 40, "n": 360, "V": 400, "T": 400}.items()
    for number in range(1, last + 1)
}
_LABEL_OF_PREFIX = {"g": 1, "n": 0}
_CAMERAS = {(2124, 2056): "zeiss", (1634, 1634): "canon"}
_PALMS_SIZES = [(2124, 2056), (1444, 1444)]


class Refuge(eb.FundusBuilder):
    """Reads any copy of REFUGE. From a copy of REFUGE2, it takes only REFUGE's photographs.

    >>> builder = Refuge("REFUGE-Training400.zip", "Annotation-Training400.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "refuge"
    TASK = "Glaucoma"
    DESCRIPTION = (
        "1,200 colour fundus photographs from two cameras, labelled for glaucoma, with masks of "
        "the optic disc and cup, and the position of the fovea."
    )
    HOMEPAGE = "https://refuge.grand-challenge.org/"
    CITATION = """\
@article{orlando2020refuge,
  title   = {{REFUGE} Challenge: A unified framework for evaluating automated methods for
             glaucoma assessment from fundus photographs},
  author  = {Orlando, J. I. and Fu, H. and Barbosa Breda, J. and others},
  journal = {Medical Image Analysis},
  volume  = {59},
  pages   = {101570},
  year    = {2020},
  doi     = {10.1016/j.media.2019.101570}
}"""
    LICENCE = _TERMS
    ORIGIN = (
        "REFUGE cannot be downloaded for you: its organisers ask each user to register.\n"
        f"Register at {HOMEPAGE} , download the zips, and give their paths or their folder:\n"
        "  eyesets build refuge REFUGE-Training400.zip Annotation-Training400.zip ..."
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "image_id",
            "string",
            "The file name without `.jpg`, such as `g0001`, `n0001` or `V0001`",
            eb.Role.ID,
        ),
        eb.Column("image", "image", "The original JPEG file, unless resized", eb.Role.PHOTOGRAPH),
        *eb.mask_columns(
            disc_mask="Optic disc, the cup included: 255 inside, 0 outside",
            cup_mask="Optic cup: 255 inside, 0 outside",
            within={"cup_mask": "disc_mask"},
        ),
        eb.Column(
            "glaucoma_label",
            "int32",
            "1 for glaucoma, 0 for none",
            eb.Role.LABEL,
            nullable=True,
            classes=("non-glaucoma", "glaucoma"),
        ),
        *eb.point_columns("fovea", can_hide=True),
        eb.Column(
            "device",
            "string",
            "`zeiss` or `canon`, inferred from the photograph's size",
            eb.Role.TRAIT,
            nullable=True,
        ),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (400, 400, 400)),
        eb.Count("glaucoma", "glaucoma_label", 1, (40, 40, 40)),
        eb.Count("non-glaucoma", "glaucoma_label", 0, (360, 360, 360)),
        eb.Count("disc masks", "has_disc_mask", True, (400, 400, 400)),
        eb.Count("cup masks", "has_cup_mask", True, (400, 400, 400), firm=()),
        eb.Count("fovea points", "fovea_visible", None, (400, 400, 400), firm=()),
        eb.Count("Zeiss", "device", "zeiss", (400, 0, 0), firm=()),
        eb.Count("Canon", "device", "canon", (0, 400, 400), firm=()),
    )
    FINGERPRINTS = eb.Fingerprints(
        photographs={
            "g0001": "0a4f31c9772a8c42",
            "n0001": "e8b53e207db2537d",
            "V0001": "ef64663453c5fad2",
            "T0001": "8511a8ea09e5b805",
        },
        labels={
            "train": "4b478f2a4e0527d2",
            "validation": "8342794872a4ba2c",
            "test": "a3ca7f5f854f89ae",
        },
    )
    RELEASES = (_INSIDE_REFUGE2, _IN_ONE_FOLDER, _SIX_ZIPS, _KAGGLE, _MIXED_EDITIONS)
    IDS = eb.Ids(_SPLIT_OF)
    SIZES = tuple(_CAMERAS)
    SIBLINGS = (
        eb.Sibling(
            "REFUGE2",
            sizes={split: [(1940, 1940), (1848, 1848)] for split in ("validation", "test")},
            fingerprints=("317cca4855894105",),
            paths="{refuge2-*/*,glaucoma.csv,task1.xls,fovea.csv,fovea.xlsx}",
        ),
        eb.Sibling(
            "PALM or ADAM",
            sizes={"train": _PALMS_SIZES[1:], "validation": _PALMS_SIZES, "test": _PALMS_SIZES},
            fingerprints=(
                *("fea3a82207fa9d22", "6e706b68ea8a0658", "eff13d0592e788ff"),
                *("58c143b90426dc1d", "c4f29484fa979ec8"),
            ),
            paths=[
                "{PALM-*,fundus_image,Non-AMD,Test-image-400}/*",
                "{PM_Label_and_Fovea_Location,Classification Labels,Fovea Localization}.xlsx",
            ],
        ),
    )
    SCORING = SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "REFUGE",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "glaucoma"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("REFUGE2", "REFUGE2's data, and not REFUGE's.")
        for photograph in files.find("image"):
            id = photograph.fields["id"]
            mask = files.partner(photograph, "disc and cup")
            numbers = None if mask else files.partner(photograph, "class numbers")
            labels = files.row(photograph, "glaucoma_label", _NAME)
            foveas = files.row(photograph, "fovea", _NAME)
            by_prefix = {"glaucoma_label": "the first letter of the id"} if id[0] in "gn" else {}
            yield eb.CaseFiles(
                id=id,
                split=_SPLIT_OF[id],
                photograph=photograph,
                masks={DISC_AND_CUP: mask, _CLASS_NUMBERS: numbers},
                values={
                    "glaucoma_label": labels.read(_LABEL, parse=_CODES),
                    "fovea": foveas.read(("Fovea_X", "X"), ("Fovea_Y", "Y")),
                },
                derived={"device": "the size of the photograph", **by_prefix},
            )

    def complete_case(self, case: eb.Case) -> None:
        """Infer or check the label by the id, infer the camera, and correct a swapped cup."""
        if (implied := _LABEL_OF_PREFIX.get(case.id[0])) is not None:
            by_folder = _CODES.get(PurePosixPath(case.path).parent.name.lower(), implied)
            if {case.values.setdefault("glaucoma_label", implied), by_folder} != {implied}:
                raise eb.EyesetsError(
                    f"has the label {1 - implied} by its sheet or folder, but its prefix means "
                    f"{implied}. Correct the sheet, or move the file back."
                )
        case.values["device"] = _CAMERAS.get(case.size)
        if case.values["device"] is None:
            case.warnings.append("The photograph's size matches neither REFUGE camera")
        _put_the_cup_inside(case)

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return draw_sample()


def _put_the_cup_inside(case: eb.Case) -> None:
    """Swap the cup and the rim if the cup surrounds the rim, which a real cup never does.

    This is needed because it is not certain that the value 2 marks the cup in Kaggle's masks.
    """
    disc, cup = case.masks.get("disc_mask"), case.masks.get("cup_mask")
    if disc is None or cup is None:
        return
    if all((cup.max(axis) == disc.max(axis)).all() for axis in (0, 1)):
        case.masks["cup_mask"] = disc & ~cup
        case.warnings.append("The mask's cup surrounded its rim, so the two were swapped")
