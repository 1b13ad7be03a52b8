"""The folders and sheets of REFUGE's copies, and how to tell REFUGE from similar datasets."""

import re

from eyesets.builder import (
    FOVEA,
    Annotation,
    Implied,
    JsonSheet,
    Layout,
    Licence,
    Marks,
    MaskFormat,
    Masks,
    Photographs,
    Release,
    Sheet,
    SheetFormat,
)

ZEISS, CANON = (2124, 2056), (1634, 1634)
CAMERAS = {ZEISS: "zeiss", CANON: "canon"}

TERMS = Licence(
    hub_id="other",
    name="REFUGE challenge terms",
    restriction="REFUGE is given to registered users for research and education. No open licence "
    "is known, whatever a mirror says, so sharing it needs the organisers' permission.",
)

DISC_AND_CUP = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
_CLASS_NUMBERS = MaskFormat(("disc_mask", "cup_mask"), greys=(0, 1, 2))

_MASKS = "disc_cup_masks/(?:disc_cup_masks/)?(?:(?:non-)?glaucoma/|[gn]/)?{id}"
_SHEET_NAMES = "(?:glaucoma_label_and_)?fovea_locations?"
_TRUTH = "(?:annotation-training400|refuge-validation400-gt|refuge-test-gt)"
_INSIDE = "refuge1-(?:train|val|test)(?:-400)?"
_SPLIT = "(?:train|val|test)"


def _photographs(above: str) -> tuple[Photographs, ...]:
    return (
        Photographs(f"{above}training400/glaucoma/{{id}}", values={"glaucoma_label": 1}),
        Photographs(f"{above}training400/non-glaucoma/{{id}}", values={"glaucoma_label": 0}),
        Photographs(f"{above}(?:refuge-validation400|(?:refuge-)?test400)/{{id}}"),
    )


_RELEASES = (
    Release(
        "the copy inside REFUGE2",
        TERMS,
        (
            *_photographs(f"{_INSIDE}/(?:[^/]*400/)?"),
            Masks(f"{_INSIDE}/(?:[^/]*/){{0,2}}{_MASKS}", DISC_AND_CUP),
            Sheet(f"{_INSIDE}/(?:[^/]*/){{0,2}}{_SHEET_NAMES}"),
        ),
    ),
    Release(
        "the challenge's six zips",
        TERMS,
        (
            *_photographs("(?:refuge-training400/|refuge-test400/)?"),
            Masks(f"{_TRUTH}/{_MASKS}", DISC_AND_CUP),
            Sheet(f"{_TRUTH}/{_SHEET_NAMES}"),
        ),
    ),
    Release(
        "a Kaggle copy",
        TERMS,
        (
            Photographs(f"{_SPLIT}/images/{{id}}"),
            Masks(f"{_SPLIT}/(?:gts|mask)/{{id}}", DISC_AND_CUP),
            JsonSheet(f"{_SPLIT}/index"),
        ),
    ),
)

_REFUGE2_SIZES = ((1940, 1940), (1848, 1848))
# There is no `word` here, because most folders called REFUGE2 also hold REFUGE's photographs.
_REFUGE2 = Marks(
    "REFUGE2",
    folders=(
        "(?:validation/|test/)?refuge2-(?:validation|test)",
        r"validation/(?:glaucoma\.csv|disc_masks/v\d+\.png)",
        r"test/(?:task1\.xls|disc_mask/)",
        r"val/mask/v\d+\.png",
    ),
    sizes={"validation": _REFUGE2_SIZES, "test": _REFUGE2_SIZES},
    fingerprints=("317cca4855894105",),
)
_PALM = Marks(
    "PALM",
    word="palm",
    folders=(
        "(?:training|validation|testing)/(?:disc masks/|lesion masks/|classification labels)",
        "train/fundus_image/",
        "[^/]*/annotations/optic_disc_masks/",
    ),
    ids=r"[HPN]\d{4}",
    sheets=r"(?<![a-z])(?:pm|palm|myopia)(?![a-z])",
    fingerprints=(
        *("fea3a82207fa9d22", "6e706b68ea8a0658", "eff13d0592e788ff"),
        *("f0bf718aace040fc", "f79344283dc90159"),
    ),
)
_ADAM = Marks(
    "ADAM",
    word="adam|(?:ichallenge-|non-)?amd",
    folders=(
        "(?:train/|test/)?(?:training|test)-image-400",
        r"(?:validation|test)/\w+_classification_gt\.",
    ),
    ids=r"A\d{4}",
    sheets=r"(?<![a-z])(?:adam|amd)(?![a-z])|_classification_gt\.",
    fingerprints=("58c143b90426dc1d", "c4f29484fa979ec8"),
)
_SAME_CAMERAS = (ZEISS, (1444, 1444))
_PALM_OR_ADAM = Marks(
    "PALM or ADAM",
    sizes={"train": _SAME_CAMERAS[1:], "validation": _SAME_CAMERAS, "test": _SAME_CAMERAS},
)
# These datasets are derived from REFUGE, but have altered pictures or another ground truth.
_LOOK_ALIKES = Marks("a derived set", word="smdg|(?:refuge-)?multi-?rater|domain[0-9]")


def _parse_id(text: str) -> str | None:
    match = re.fullmatch(r"([gnvt])0*([0-9]{1,4})", text)
    if match is None:
        return None
    return f"{match[1].upper() if match[1] in 'vt' else match[1]}{match[2]:0>4}"


_LABELS = {"0": 0, "1": 1, "nonglaucoma": 0, "normal": 0, "glaucoma": 1}
_LABEL = Annotation(
    "glaucoma_label", (("Glaucoma Label", "Label", "glaucoma"),), lambda cell: cell.choice(_LABELS)
)

LAYOUT = Layout(
    id_pattern="[gnvt][0-9]{4}",
    id_ranges={
        "train": [("g0001", "g9999"), ("n0001", "n9999")],
        "validation": [("V0001", "V9999")],
        "test": [("T0001", "T9999")],
    },
    sheets=SheetFormat(
        id_headers=("ImgName", "FileName", "ImageName", "image id", "name", "image", "file"),
        parse_id=_parse_id,
        annotations=(_LABEL, FOVEA),
    ),
    releases=_RELEASES,
    loose=Release(
        "any other layout",
        TERMS,
        (
            Photographs("{id}"),
            Masks(_MASKS, DISC_AND_CUP),
            # Kaggle's converted masks are listed as loose, so the originals in `gts` are preferred.
            Masks(rf"{_SPLIT}/masks/(?=[^/]*\.png){{id}}", _CLASS_NUMBERS),
            Masks(r"(?:masks?|gts?)/(?:[^/]*/)?(?=[^/]*\.bmp){id}", DISC_AND_CUP),
        ),
    ),
    marks=Marks(
        "REFUGE",
        word="refuge(?!2-)",
        folders=("training400/(?:non-)?glaucoma/", "disc_cup_masks/"),
        ids=r"g\d{4}",
    ),
    siblings=(_REFUGE2, _PALM, _ADAM, _PALM_OR_ADAM, _LOOK_ALIKES),
    own_names=f"refuge2?|refuge-(?:training|validation|test)400|{_TRUTH}|{_SHEET_NAMES}",
    overlays="[^/]*illustrations?(?:/(?:non-)?glaucoma|/[gn])?",
    expected="the challenge's zips or their contents, with files such as Test400/T0001.jpg",
    sizes=tuple(CAMERAS),
    implied=(
        Implied("glaucoma_label", "the first letter of the id", splits=("train",)),
        Implied("device", "the size of the photograph"),
    ),
)
