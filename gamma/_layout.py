"""The folders and sheets of GAMMA's distributions, and how its challenge is scored."""

import re

from eyesets.builder import (
    FOVEA,
    Annotation,
    Cell,
    CellError,
    Layout,
    Licence,
    Marks,
    MaskFormat,
    Masks,
    Photographs,
    RawVolume,
    Release,
    Scans,
    Scoring,
    Sheet,
    SheetFormat,
    Submission,
    kappa,
)

NORMAL, EARLY, PROGRESSIVE = range(3)
VOLUME_SHAPE = (256, 992, 512)

LICENCE = Licence(
    hub_id="cc-by-nc-nd-4.0",
    name="CC BY-NC-ND",
    restriction="GAMMA is given to registered users under CC BY-NC-ND, which forbids commercial "
    "use and the sharing of adapted copies, and a build is an adapted copy.",
)

_DISC_AND_CUP = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
_SHEET_NAMES = "(?:glaucoma_grading|fovea_localization)(?:_(?:train|validat|test)[a-z]*)?(?:_gt)?"
_MASK_FOLDER = "(?:disc[ _]cup[ _]masks?|mask_disccup)"


def _split_folder(above: str, cases: str) -> tuple[Photographs | Masks | Scans | Sheet, ...]:
    return (
        Scans(f"{above}{cases}{{id}}/(?:{{id}}/)?{{number}}_image"),
        Photographs(f"{above}{cases}{{id}}/{{id}}"),
        Photographs(f"{above}fundus[ _]color[ _]images/{{id}}"),
        Masks(f"{above}{_MASK_FOLDER}/{{id}}", _DISC_AND_CUP),
        Sheet(f"{above}{_SHEET_NAMES}"),
    )


def _card_layout(fundus: str, oct: str, masks: str) -> tuple[Photographs | Masks | Scans, ...]:
    return (
        Scans(f"{oct}sample_{{id}}_oct/(?:[^/]*[^/0-9])?{{number}}[^/0-9]*", first_numbers=(0, 1)),
        Photographs(f"{fundus}sample_{{id}}_fundus"),
        Masks(f"{masks}sample_{{id}}_od", MaskFormat(("disc_mask",))),
        Masks(f"{masks}sample_{{id}}_oc", MaskFormat(("cup_mask",))),
    )


_RELEASES = (
    Release(
        "the 2021 contest archives",
        LICENCE,
        _split_folder("(?:training|val)_data/", "(?:multi-modality_images/)?"),
    ),
    Release(
        "the per-task archives or the full release",
        LICENCE,
        _split_folder("", "multi-modality_images/"),
    ),
    Release(
        "the ctmedtech/GAMMA card's layout",
        LICENCE,
        (
            *_card_layout("images/fundus/", "images/oct/", "labels/od_oc_masks/"),
            Sheet("labels/(?:grades|fovea_coords)"),
        ),
    ),
)
_LOOSE = Release(
    "any other layout",
    LICENCE,
    (
        Scans("{id}/(?:{id}/)?{number}_image"),
        Photographs("{id}/{id}"),
        *_card_layout("", "", ""),
        RawVolume(
            r"(?:sample_)?{id}(?:[_/][^/]*){0,2}\.(?:mhd|raw)",
            "has its OCT only as an .mhd volume, which cannot be stored as the original B-scans. "
            "Add the source that has its numbered JPEGs.",
        ),
    ),
)


def _parse_id(text: str) -> str | None:
    match = re.fullmatch(r"(?:sample_?)?0*([0-9]{1,4})(?:_fundus)?", text)
    return f"{match[1]:0>4}" if match else None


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
        raise CellError(f"two or more grades tie as the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))


_EACH_GRADE = (("non", "normal", "0"), ("early", "1"), ("mid_advanced", "progressive", "2"))
_GRADE = Annotation(
    "grade",
    (("grade", "glaucoma grade", "glaucoma grading", "grade label", "label"),),
    lambda cell: cell.choice(_GRADES),
)
_SHEETS = SheetFormat(
    id_headers=(
        *("data", "sample id", "sample", "case", "case id", "image id", "image", "imgName"),
        *("file name", "name", "ID"),
    ),
    parse_id=_parse_id,
    annotations=(
        Annotation("grade", _EACH_GRADE, _one_hot),
        _GRADE,
        Annotation("mean_deviation", (("MD", "mean deviation"),), Cell.number, optional=True),
        FOVEA,
    ),
)

LAYOUT = Layout(
    id_pattern="[0-9]{4}",
    # The id decides the split, because `testing/` holds the validation split in some distributions.
    id_ranges={
        "train": [("0001", "0100")],
        "validation": [("0101", "0200")],
        "test": [("0201", "0300")],
    },
    sheets=_SHEETS,
    releases=_RELEASES,
    loose=_LOOSE,
    marks=Marks(
        "GAMMA", word="gamma|glaucoma_grading|multi-modality_images|fundus[ _]color[ _]images"
    ),
    own_names=(
        rf"gamma(?:_training[ _]data|_grading|-\d[\w-]*)?|(?:training|val)_data|{_SHEET_NAMES}"
        rf"|task\d_(?:gamma|fovea|disc)\w*|multi-modality_images|{_MASK_FOLDER}"
    ),
    overlays="disc_cup_fovea_check",
    extras=dict.fromkeys(("rm_images", "data/train", "data/val"), "grading/glaucoma_grading"),
    expected="files such as multi-modality_images/0001/0001.jpg or fundus color images/0001.jpg",
    masks_shipped_together=(("disc_mask", "cup_mask"),),
    photograph_copies_may_differ=True,
    volume_shape=VOLUME_SHAPE,
)

SCORING = Scoring(
    label=(Annotation("grade", _EACH_GRADE, _likeliest), _GRADE),
    label_metrics={"kappa": kappa},
    masks=(Masks("disc[ _]cup(?:[ _]seg(?:mentations?)?[^/]*)?/{id}", _DISC_AND_CUP),),
    normalised_fovea=True,
    submission=Submission(
        label_sheet="Classification_Results.csv",
        label_headers=("data", "non", "early", "mid_advanced"),
        fovea_sheet="Localization_Results.csv",
        fovea_headers=("data", "Fovea_X", "Fovea_Y"),
        masks={"Disc_Cup_Segmentations/{id}.bmp": _DISC_AND_CUP},
        id_suffix="",
    ),
)
