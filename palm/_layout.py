"""Where PALM's releases keep their files, and what their sheets look like."""

import re

from eyesets._plan.layout import JPEG, MASK, SUBMISSION, Download, Kind, Licence, Release, Rule
from eyesets._schema.dataset import Scoring
from eyesets._sheets.cells import Cell
from eyesets._sheets.headers import FOVEA, Annotation, SheetFormat

_ID = r"(?P<id>[hnpvt][0-9]{1,4})"
_SPLITS = {"H": "train", "N": "train", "P": "train", "V": "validation", "T": "test"}


def parse_id(text: str) -> str | None:
    match = re.fullmatch(r"([hnpvt])0*([0-9]{1,4})", text)
    return f"{match[1].upper()}{match[2]:0>4}" if match else None


def split_of(image_id: str) -> str | None:
    return _SPLITS.get(image_id[:1])


_CC0 = Licence(hub_id="cc0-1.0", name="CC0 1.0")
_CHALLENGE_TERMS = Licence(
    hub_id="other",
    name="PALM challenge terms",
    restriction="Only the figshare release of PALM is free to share. The others are for research "
    "and education, and redistributing them needs the authors' permission.",
)
RELEASES = (
    Release(
        "the figshare release (2024)",
        r"/(?:training|validation|testing)/(?:images|disc masks|lesion masks/\w+)/[^/]+$",
        _CC0,
        complete=True,
    ),
    Release(
        "the Baidu AI Studio release (2021)",
        r"常规赛|/fundus_image/|/train/\w+_masks/",
        _CHALLENGE_TERMS,
    ),
    Release(
        "the challenge release (2019)", r"/palm-(?:training|validation|testing)", _CHALLENGE_TERMS
    ),
    Release(
        "the ctmedtech/PALM layout",
        r"/images/(?:train|validation|test)/|/annotations/",
        _CHALLENGE_TERMS,
    ),
    Release("any other layout", "", _CHALLENGE_TERMS),
)


def _mask_rule(column: str, folder: str, word: str = "") -> Rule:
    """`word` may stand in a folder below `folder`, or in the file's name."""
    name = rf"(?:[^/]*[ _.-])?{_ID}(?:[ _.-][^/]*)?{MASK}"
    return Rule(Kind.MASK, rf"/{folder}[ _-]?masks?/(?=.*{word})(?:[^/]*/){{0,2}}{name}", (column,))


_KNOWN_LAYOUT = "|".join(release.pattern for release in RELEASES[:-1])
RULES = (
    # Illustrations have the photographs' names, and the answer drawn on them.
    Rule(Kind.IGNORED, r"/(?:disc.fovea|lesion).illustrations?/|illustrations?/[^/]*$"),
    SUBMISSION,
    _mask_rule("disc_mask", "(?:optic[ _-])?disc"),
    _mask_rule("atrophy_mask", "lesion", "atrophy"),
    _mask_rule("detachment_mask", "lesion", "detachment"),
    Rule(Kind.PHOTOGRAPH, rf"^(?=.*(?:{_KNOWN_LAYOUT})).*/{_ID}{JPEG}"),
    # Its siblings use the same ids.
    Rule(Kind.UNKNOWN, r"/refuge[^/]*/|/adam[^/]*/[^/]*400"),
    Rule(Kind.PHOTOGRAPH, rf"/{_ID}{JPEG}"),
)

FIGSHARE = Download(
    file_name="PALM.zip",
    urls=(
        "https://ndownloader.figshare.com/files/37786152",
        "https://api.figshare.com/v2/file/download/37786152",
    ),
    browser_url="https://figshare.com/ndownloader/files/37786152",
    size=1_659_253_782,
    md5="28636601413706884ea89ec1be835e94",
)

_LABELS = {"0": 0, "1": 1, "nonpm": 0, "pm": 1}
_DEVICES = {"1": "zeiss", "2": "canon", "zeiss": "zeiss", "canon": "canon"}
_CENTRES = {"1": "optic_disc", "2": "fovea", "3": "midpoint"}
_CENTRES |= {
    "od": "optic_disc",
    "opticdisc": "optic_disc",
    "fovea": "fovea",
    "midpoint": "midpoint",
}
_ID_HEADERS = ("imgname", "filename", "imagename", "imageid", "name", "image", "img", "file", "id")
_LABEL = Annotation(
    "pm_label",
    (("label", "pmlabel", "pm", "pathologic", "class"),),
    lambda cell: cell.choice(_LABELS),
)

SHEETS = SheetFormat(
    _ID_HEADERS,
    parse_id,
    (
        _LABEL,
        FOVEA,
        Annotation("device", (("device", "camera"),), lambda cell: cell.choice(_DEVICES)),
        Annotation(
            "shooting_center",
            (("shootingcenter", "shootingcentre", "shooting"),),
            lambda cell: cell.choice(_CENTRES),
        ),
    ),
    by_position={r"/(?:classification[^/]*|labels\.\w+)$": _LABEL, r"/fovea[^/]*$": FOVEA},
)

SCORING = Scoring(
    sheets=SheetFormat(
        _ID_HEADERS,
        parse_id,
        (Annotation("pm_label", (("pmrisk", "risk", "probability"),), Cell.number), FOVEA),
    ),
    mask_rules=(
        Rule(Kind.MASK, rf"/disc[ _-]?segmentations?/{_ID}{MASK}", masks=("disc_mask",)),
        Rule(Kind.MASK, rf"/atrophy/{_ID}{MASK}", masks=("atrophy_mask",)),
        Rule(Kind.MASK, rf"/detachment/{_ID}{MASK}", masks=("detachment_mask",)),
    ),
    label_metric="auc",
    normalised_fovea=False,
)
