"""The folders and sheets of PALM's releases, how to recognise PALM, and how it is scored."""

import re

from eyesets.builder import (
    FOVEA,
    Annotation,
    Cell,
    Implied,
    Layout,
    Licence,
    Marks,
    MaskFormat,
    Masks,
    Photographs,
    Release,
    Scoring,
    Sheet,
    SheetFormat,
    Submission,
    auc,
)

CAMERAS = {(2124, 2056): "zeiss", (1444, 1444): "canon"}

_CC0 = Licence(hub_id="cc0-1.0", name="CC0 1.0")
_CHALLENGE_TERMS = Licence(
    hub_id="other",
    name="PALM challenge terms",
    restriction="Only the figshare release of PALM is free to share. The others are for research "
    "and education, and redistributing them needs the authors' permission.",
)

_DISC = MaskFormat(("disc_mask",))
_ATROPHY = MaskFormat(("atrophy_mask",))
_DETACHMENT = MaskFormat(("detachment_mask",))


def _masks_as_released(folder: str, space: str) -> tuple[Masks, ...]:
    return (
        Masks(f"{folder}/(?:disc{space}masks/){{1,2}}{{id}}", _DISC),
        Masks(f"{folder}/(?:lesion{space}masks/){{1,2}}atrophy/{{id}}", _ATROPHY),
        Masks(f"{folder}/(?:lesion{space}masks/){{1,2}}detachment/{{id}}", _DETACHMENT),
    )


def _masks_as_people_file_them(above: str) -> tuple[Masks, ...]:
    """Return the patterns for masks that a user has sorted into other folders.

    Subfolders and file names may only add words for the kind of mask, its split or its class.
    """
    word = (
        "(?:masks?|gt|labels?|annotations?|manual|seg|palm|optic|disc|od|lesions?|patchy|retinal"
        "|atrophy|detachment|(?:train|val|test)[a-z]*(?:400)?|non|pm|normal|all|png|bmp)"
    )
    subfolders = f"(?:{word}(?:[ _.-]{word})*/){{0,2}}"
    below = f"[ _-]?masks?/{subfolders}(?:{word}[ _.-])*{{id}}(?:[ _.-]{word})*"

    def lesion(name: str, other: str) -> str:
        return rf"{above}lesion(?=.*(?<![a-z]){name}(?![a-z0-9]))(?!.*{other}){below}"

    return (
        Masks(f"{above}(?:optic[ _-])?disc{below}", _DISC),
        Masks(lesion("atrophy", "detachment"), _ATROPHY),
        Masks(lesion("detachment", "atrophy"), _DETACHMENT),
    )


_SPLIT = "(?:training|validation|testing)"
_FIGSHARE_SHEETS = "classification labels|fovea localization|supplementary information"
_FIGSHARE = Release(
    "the figshare release (2024)",
    _CC0,
    (
        Photographs(f"{_SPLIT}/images/{{id}}"),
        *_masks_as_released(_SPLIT, " "),
        Sheet(f"{_SPLIT}/(?:{_FIGSHARE_SHEETS})"),
    ),
    complete=True,
)
_BAIDU = Release(
    "the Baidu AI Studio release (2021)",
    _CHALLENGE_TERMS,
    (
        Photographs("train/fundus_image/{id}"),
        Photographs("palm-testing400-images/{id}"),
        *_masks_as_released("train", "_"),
        Sheet("train/(?:classification|fovea_location_train)"),
    ),
)
_PART = "palm-(?:training|validation|testing|test)"
_TRUTH = f"{_PART}(?:400)?(?:-gt|-annotation-d[&_ ]f|-annotation-less?ions?)?"
_CHALLENGE = Release(
    "the challenge release (2019)",
    _CHALLENGE_TERMS,
    (
        Photographs(f"{_PART}400/{{id}}"),
        *_masks_as_released(_TRUTH, "_"),
        Sheet(f"{_TRUTH}/(?:pm_label_and_)?fovea_location"),
    ),
    may_lack=(("train", "detachment_mask"),),
)
_CTMEDTECH = Release(
    "the ctmedtech/PALM layout",
    _CHALLENGE_TERMS,
    (
        Photographs("images/(?:train|validation|test)/{id}"),
        *_masks_as_people_file_them("annotations/"),
        Sheet("annotations/fovea_locations|labels"),
    ),
)

_REFUGE2 = Marks(
    "REFUGE2",
    word="refuge2",
    folders=(r"refuge2-(?:training|validation|test)", r"validation/glaucoma\.", r"test/task1\."),
    sizes={"validation": ((1940, 1940), (1848, 1848)), "test": ((1940, 1940), (1848, 1848))},
    fingerprints=("317cca4855894105",),
)
_REFUGE = Marks(
    "REFUGE",
    word="refuge|(?:non-)?glaucoma",
    folders=(r"refuge1?-(?:train|val|test)", "(?:annotation-)?training400/", "test400/"),
    ids=r"[gn]\d{4}",
    sheets=r"refuge|^glaucoma$|glaucoma.*\.\w+$|glaucoma.?(?:label|risk)|label.?\(glaucoma",
    sizes={"validation": ((1634, 1634),), "test": ((1634, 1634),)},
    fingerprints=(
        *("0a4f31c9772a8c42", "e8b53e207db2537d", "ef64663453c5fad2", "8511a8ea09e5b805"),
        *("8342794872a4ba2c", "a3ca7f5f854f89ae"),
    ),
)
_ADAM = Marks(
    "ADAM",
    word="adam|(?:ichallenge-|non-)?amd",
    folders=(
        "(?:df-annotation|annotation-df|(?:ichallenge-)?amd)-training400|training400-lesion",
        "(?:train/|test/)?(?:training|test)-image-400",
        r"(?:validation|test)/\w+_classification_gt\.",
        "(?:train/|validation/|test/)?lesion_masks/(?:drusen|exudate|hemorrhage|scar)/",
    ),
    ids=r"A\d{4}|N0(?:16[2-9]|1[7-9]\d|[23]\d\d)",  # PALM's N ids end at N0161.
    sheets=r"(?<![a-z])(?:adam|amd)(?![a-z])|_classification_gt\.",
    fingerprints=("58c143b90426dc1d", "c4f29484fa979ec8"),
)


def _parse_id(text: str) -> str | None:
    match = re.fullmatch(r"([hnpvt])0*([0-9]{1,4})", text)
    return f"{match[1].upper()}{match[2]:0>4}" if match else None


_LABELS = {"0": 0, "1": 1, "nonpm": 0, "pm": 1}
_DEVICES = {"1": "zeiss", "2": "canon", "zeiss": "zeiss", "canon": "canon"}
_CENTRES = {"1": "optic_disc", "2": "fovea", "3": "midpoint"}
_CENTRES |= {
    "od": "optic_disc",
    "opticdisc": "optic_disc",
    "fovea": "fovea",
    "midpoint": "midpoint",
}
_PM = ("PM", "PM label", "pathologic", "pathologic myopia", "pathological myopia", "is PM")
_LABEL = Annotation(
    "pm_label",
    (
        (
            "Label",
            *_PM,
            "label PM",
            "myopia",
            "target",
            "class",
            "class label",
            "classification",
            "classification label",
        ),
    ),
    lambda cell: cell.choice(_LABELS),
)
_SHEETS = SheetFormat(
    id_headers=(
        "imgName",
        "FileName",
        "ImageName",
        "image id",
        "name",
        "image",
        "img",
        "file",
        "ID",
    ),
    parse_id=_parse_id,
    annotations=(
        _LABEL,
        FOVEA,
        Annotation(
            "device",
            (("Device", "device type", "device name", "camera", "camera type", "camera model"),),
            lambda cell: cell.choice(_DEVICES),
        ),
        Annotation(
            "shooting_center",
            (("Shooting Center", "shooting centre", "shooting"),),
            lambda cell: cell.choice(_CENTRES),
        ),
    ),
    by_position={r"/(?:classification[^/]*|labels\.\w+)$": _LABEL, r"/fovea[^/]*$": FOVEA},
)

LAYOUT = Layout(
    id_pattern="[hnpvt][0-9]{1,4}",
    id_ranges={
        "train": [("H0000", "H9999"), ("N0000", "N9999"), ("P0000", "P9999")],
        "validation": [("V0000", "V9999")],
        "test": [("T0000", "T9999")],
    },
    sheets=_SHEETS,
    releases=(_FIGSHARE, _BAIDU, _CHALLENGE, _CTMEDTECH),
    loose=Release(
        "any other layout", _CHALLENGE_TERMS, (Photographs("{id}"), *_masks_as_people_file_them(""))
    ),
    marks=Marks(
        "PALM",
        word="palm",
        folders=(
            f"{_SPLIT}/(?:disc masks/|lesion masks/|{_FIGSHARE_SHEETS})",
            "train/fundus_image/",
            "[^/]*/annotations/optic_disc_masks/",
        ),
        ids=r"[HP]\d{4}",
    ),
    siblings=(_REFUGE2, _REFUGE, _ADAM),
    own_names=(
        rf"palm(?:-\d\w*)*|37786152|training|validation|valid_gt|{_TRUTH}|常规赛.*|{_FIGSHARE_SHEETS}"
        "|(?:pm_label_and_)?fovea_location(?:_train)?|(?:disc|lesion)[ _]masks|atrophy|detachment"
    ),
    overlays="[^/]*illustrations?|(?:disc.fovea|lesion).illustrations?/.*",
    expected="PALM.zip or its contents, with files such as Training/Images/H0001.jpg",
    implied=(
        Implied("pm_label", "the first letter of the id", splits=("train",)),
        Implied("device", "the size of the photograph"),
    ),
    sizes=tuple(CAMERAS),
    masks_can_be_absent=True,
    masks_shipped_together=(("atrophy_mask", "detachment_mask"),),
)

_SEGMENTATION = "(?:[ _-]?seg(?:mentations?)?[^/]*)?"
SCORING = Scoring(
    label=(Annotation("pm_label", (("PM Risk", *_PM, "myopia", "1"),), Cell.number, is_risk=True),),
    label_metrics={"auc": auc},
    masks=(
        Masks(f"disc{_SEGMENTATION}/{{id}}", _DISC),
        Masks(f"atrophy{_SEGMENTATION}/{{id}}", _ATROPHY),
        Masks(f"detachment{_SEGMENTATION}/{{id}}", _DETACHMENT),
    ),
    submission=Submission(
        label_sheet="Classification_Results.csv",
        label_headers=("FileName", "PM Risk"),
        fovea_sheet="Fovea_Localization_Results.csv",
        fovea_headers=("FileName", "Fovea_X", "Fovea_Y"),
        masks={
            "Disc_Segmentation/{id}.png": _DISC,
            "Lesion_Segmentation/Atrophy/{id}.png": _ATROPHY,
            "Lesion_Segmentation/Detachment/{id}.png": _DETACHMENT,
        },
    ),
)
