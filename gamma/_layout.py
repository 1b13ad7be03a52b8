"""Where GAMMA's distributions keep their files, and what their sheets look like."""

import re

from eyesets._plan.layout import JPEG, MASK, SUBMISSION, Kind, Licence, Release, Rule
from eyesets._schema.dataset import SPLITS, Scoring
from eyesets._sheets.cells import Cell, CellError
from eyesets._sheets.headers import FOVEA, Annotation, SheetFormat
from gamma._columns import EARLY, NORMAL, PROGRESSIVE

_ID = r"(?P<id>[0-9]{4})"
_NUMBER = r"(?P<number>[0-9]{1,4})"
_BOTH = ("disc_mask", "cup_mask")


def parse_id(text: str) -> str | None:
    match = re.fullmatch(r"(?:sample_?)?0*([0-9]{1,4})(?:_fundus)?", text)
    return f"{match[1]:0>4}" if match else None


def split_of(sample_id: str) -> str | None:
    """Never the folder: `testing/` is the validation split in some distributions."""
    number = int(sample_id) if re.fullmatch(r"[0-9]{4}", sample_id) else 0
    return SPLITS[(number - 1) // 100] if 1 <= number <= 300 else None


RULES = (
    Rule(Kind.IGNORED, r"/disc_cup_fovea_check/"),
    Rule(Kind.UNKNOWN, r"/rm_images/"),
    Rule(Kind.UNKNOWN, r"/data/(?:train|val)/", beside="/grading/glaucoma_grading/"),
    Rule(Kind.SCAN, rf"/{_ID}/(?:(?P=id)/)?{_NUMBER}_image{JPEG}"),
    Rule(
        Kind.SCAN,
        rf"/sample_{_ID}_oct/(?:[^/]*[^/0-9])?{_NUMBER}[^/0-9]*{JPEG}",
        first_numbers=(0, 1),
    ),
    Rule(Kind.PHOTOGRAPH, rf"/{_ID}/(?P=id){JPEG}"),
    Rule(Kind.PHOTOGRAPH, rf"/sample_{_ID}_fundus{JPEG}"),
    Rule(Kind.PHOTOGRAPH, rf"/fundus[ _]color[ _]images/{_ID}{JPEG}"),
    Rule(Kind.MASK, rf"/(?:disc[ _]cup[ _]masks?|mask_disccup)/{_ID}{MASK}", masks=_BOTH),
    Rule(Kind.MASK, rf"/sample_{_ID}_od{MASK}", masks=("disc_mask",)),
    Rule(Kind.MASK, rf"/sample_{_ID}_oc{MASK}", masks=("cup_mask",)),
    Rule(Kind.RAW_VOLUME, rf"/(?:sample_)?{_ID}(?:[_/][^/]*){{0,2}}\.(?:mhd|raw)$"),
    SUBMISSION,
)

_LICENCE = Licence(
    hub_id="cc-by-nc-nd-4.0",
    name="CC BY-NC-ND",
    restriction="GAMMA is given to registered users under CC BY-NC-ND, which forbids commercial "
    "use and the sharing of adapted copies, and a build is an adapted copy.",
)
RELEASES = (
    Release("the ctmedtech/GAMMA card's layout", r"/sample_[0-9]{4}_[^/]*$", _LICENCE),
    Release("the 2021 contest archives", r"/(?:training|val)_data(?:\.zip)?/", _LICENCE),
    Release("the per-task archives or the full release", "", _LICENCE),
)

REGISTRATION = (
    "GAMMA cannot be downloaded for you: its licence (CC BY-NC-ND) asks each user to register.\n"
    "Register at https://gamma.grand-challenge.org/ , download the archives, and name them:\n"
    "  eyesets build gamma task1_gamma_grading.tar.gz.00 task2_Fovea_localization.zip ...\n"
    "To try eyesets without them: eyesets build gamma --sample"
)

_GRADES = {
    **dict.fromkeys(("0", "normal", "non", "noglaucoma", "nonglaucoma", "healthy"), NORMAL),
    **dict.fromkeys(("1", "early", "earlyglaucoma"), EARLY),
    **dict.fromkeys(("2", "progressive", "progressiveglaucoma", "midadvanced"), PROGRESSIVE),
    **dict.fromkeys(("intermediate", "moderate", "advanced", "intermediateadvanced"), PROGRESSIVE),
}


def _one_hot(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if sorted(values) != [0, 0, 1]:
        raise CellError(f"the grade is not one-hot ({', '.join(map(str, cells))})")
    return values.index(1)


def _likeliest(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise CellError(f"no one grade is the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))


_ID_HEADERS = ("data", "sampleid", "sample", "imgname", "filename", "name", "id")
_GRADE_HEADERS = (("non",), ("early",), ("midadvanced",))
_GRADE = Annotation(
    "grade", (("grade", "glaucomagrade", "label"),), lambda cell: cell.choice(_GRADES)
)

SHEETS = SheetFormat(
    _ID_HEADERS,
    parse_id,
    (
        Annotation("grade", _GRADE_HEADERS, _one_hot),
        _GRADE,
        Annotation(
            "mean_deviation",
            (("md", "meandeviation", "mdvalue", "mddb"),),
            Cell.number,
            optional=True,
        ),
        FOVEA,
    ),
)

SCORING = Scoring(
    sheets=SheetFormat(
        _ID_HEADERS, parse_id, (Annotation("grade", _GRADE_HEADERS, _likeliest), _GRADE, FOVEA)
    ),
    mask_rules=(Rule(Kind.MASK, rf"/disc[ _]cup[ _]segmentations?/{_ID}{MASK}", masks=_BOTH),),
    label_metric="kappa",
    normalised_fovea=True,
)
