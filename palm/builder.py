"""The `datasets` builder for PALM. The card beside this file describes the data."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import eyesets.builder as eb
from palm._sample import draw_sample
from palm._scoring import SCORING

__all__ = ["Palm"]

_TERMS = eb.Licence(
    hub_id="other",
    name="PALM challenge terms",
    restriction="Only the figshare release of PALM is free to share. The others are for research "
    "and education, and redistributing them needs the authors' permission.",
)

# Each release lists the files that give each column. `{a,b}` is either text, and `.*` any format.
# A column that a release does not list is null, unless `complete_case` below can infer it.
# A folder is a copy of a release if it has its photographs, and any file that `known_by` names.
_FIGSHARE = eb.Release(
    "the figshare release (2024)",
    eb.Licence(hub_id="cc0-1.0", name="CC0 1.0"),
    {
        "image": "{Training,Validation,Testing}/Images/{id}.{jpg,jpeg}",
        "disc_mask": "{Training,Validation,Testing}/Disc Masks/{id}.*",
        "atrophy_mask": "{Training,Validation,Testing}/Lesion Masks/Atrophy/{id}.*",
        "detachment_mask": "{Training,Validation,Testing}/Lesion Masks/Detachment/{id}.*",
        "pm_label": "{Training,Validation,Testing}/Classification Labels.*",
        "fovea": "{Training,Validation,Testing}/Fovea Localization.*",
        "device and shooting_center": "{Training,Validation,Testing}/Supplementary Information.*",
    },
    known_by=("pm_label", "fovea", "device and shooting_center"),
    archives="PALM",
    complete=True,
)
_BAIDU = eb.Release(
    "the Baidu AI Studio release (2021)",
    _TERMS,
    {
        "image": "{Train/fundus_image,PALM-Testing400-Images}/{id}.{jpg,jpeg}",
        "disc_mask": "Train/Disc_Masks/{id}.*",
        "atrophy_mask": "Train/Lesion_Masks/Atrophy/{id}.*",
        "detachment_mask": "Train/Lesion_Masks/Detachment/{id}.*",
        "pm_label": "Train/Classification.*",
        "fovea": "Train/Fovea_Location_train.*",
    },
    archives="常规赛*PALM*",
)
# Each folder of ground truth came as a zip of its own. Several spellings are in use.
_TRUTH = (
    "{PALM-Training400,PALM-Training400-Annotation-D&F,"
    "PALM-Training400-Annotation-Lession,PALM-Training400-Annotation-Lesion,"
    "valid_gt,PALM-Validation-GT,PALM-Validation400-GT,"
    "PALM-Testing-GT,PALM-Testing400-GT,PALM-Test-GT}"
)
_CHALLENGE = eb.Release(
    "the challenge release (2019)",
    _TERMS,
    {
        "image": "PALM-{Training,Validation,Testing,Test}400/{id}.{jpg,jpeg}",
        "disc_mask": _TRUTH + "/Disc_Masks/{id}.*",
        "atrophy_mask": _TRUTH + "/Lesion_Masks/Atrophy/{id}.*",
        "detachment_mask": _TRUTH + "/Lesion_Masks/Detachment/{id}.*",
        "pm_label": _TRUTH + "/PM_Label_and_Fovea_Location.*",
        "fovea": _TRUTH + "/{Fovea_Location,PM_Label_and_Fovea_Location}.*",
        "overlays": "{Disc_Fovea,Lesion}_Illustration/{,*/}{id}.*",  # These are never read.
    },
    known_by=(),  # No other data has such folders, so its parts may lie anywhere.
    archives=["training", "validation", "PALM-Validation400", _TRUTH],
)
# Only a dataset card tells of this layout, so the names of its masks are not certain.
_DISCS = "annotations/optic_disc_masks/{,train/,validation/,test/}"
_LESIONS = "annotations/lesion_masks/{,train/,validation/,test/}"
_CTMEDTECH = eb.Release(
    "the ctmedtech/PALM layout",
    _TERMS,
    {
        "image": "images/{train,validation,test}/{id}.{jpg,jpeg}",
        "disc_mask": _DISCS + "{id}{,_disc,_od}{,_mask}.*",
        "atrophy_mask": [
            _LESIONS + "{,patchy_}atrophy/{id}{,_mask}.*",
            _LESIONS + "{id}_{,patchy_}atrophy{,_mask}.*",
        ],
        "detachment_mask": [
            _LESIONS + "{,retinal_}detachment/{id}{,_mask}.*",
            _LESIONS + "{id}_{,retinal_}detachment{,_mask}.*",
        ],
        "pm_label": "labels.*",
        "fovea": "annotations/fovea_locations.*",
    },
    known_by=("disc_mask", "atrophy_mask", "fovea"),
)

# The headers of the sheets, each with the publisher's first, and the codes in their cells.
_NAME = ("imgName", "image_id", "FileName", "ImageName", "image", "name", "ID")
_LABEL = ("Label", "PM label", "PM", "pathologic myopia", "pathological myopia")
_X, _Y = ("Fovea_X", "X"), ("Fovea_Y", "Y")
_LABELS = {0: 0, 1: 1, "non-PM": 0, "PM": 1}
_DEVICES = {1: "zeiss", 2: "canon", "zeiss": "zeiss", "canon": "canon"}
_CENTRES = {1: "optic_disc", 2: "fovea", 3: "midpoint", "OD": "optic_disc"}
_CENTRES |= {name: name for name in _CENTRES.values()}

# A mask file must hold only black and white.
_MASKS = {mask: eb.MaskFormat((mask,)) for mask in ("disc_mask", "atrophy_mask", "detachment_mask")}

_LAST_NUMBER = {"H": 26, "N": 161, "P": 213, "V": 400, "T": 400}
_SPLIT_OF = {
    f"{letter}{number:04d}": {"V": "validation", "T": "test"}.get(letter, "train")
    for letter, last in _LAST_NUMBER.items()
    for number in range(1, last + 1)
}
_LABEL_OF_PREFIX = {"H": 0, "N": 0, "P": 1}
_CAMERAS = {(2124, 2056): "zeiss", (1444, 1444): "canon"}


class Palm(eb.FundusBuilder):
    """Reads any release of PALM. With no source, it downloads the figshare release.

    >>> builder = Palm("PALM.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "palm"
    TASK = "Pathologic myopia"
    DESCRIPTION = (
        "1,200 colour fundus photographs from a myopia clinic, labelled for pathologic myopia, "
        "with masks of the optic disc, atrophy and retinal detachment, and the position of the "
        "fovea."
    )
    HOMEPAGE = "https://doi.org/10.6084/m9.figshare.21299148.v1"
    CITATION = """\
@article{fang2024palm,
  title   = {Open Fundus Photograph Dataset with Pathologic Myopia Recognition and
             Anatomical Structure Annotation},
  author  = {Fang, Huihui and Li, Fei and Wu, Junde and Fu, Huazhu and Sun, Xu and
             Orlando, José Ignacio and Bogunović, Hrvoje and Zhang, Xiulan and Xu, Yanwu},
  journal = {Scientific Data},
  volume  = {11},
  number  = {1},
  pages   = {99},
  year    = {2024},
  doi     = {10.1038/s41597-024-02911-2}
}"""
    LICENCE = _TERMS
    ORIGIN = eb.Download(
        file_name="PALM.zip",
        urls=(
            "https://ndownloader.figshare.com/files/37786152",
            "https://api.figshare.com/v2/file/download/37786152",
        ),
        browser_url="https://figshare.com/ndownloader/files/37786152",
        other_urls=("https://springernature.figshare.com/ndownloader/files/37786152",),
        size=1_659_253_782,
        md5="28636601413706884ea89ec1be835e94",
    )
    COLUMNS = eb.Schema(
        # The inner schema adds the sizes and the fractions, which PALM has before `id_prefix`.
        *eb.Schema(
            eb.Column(
                "image_id",
                "string",
                "The file name without `.jpg`, such as `H0001`, `V0001` or `T0001`",
                eb.Role.ID,
            ),
            eb.Column(
                "image", "image", "The original JPEG file, unless resized", eb.Role.PHOTOGRAPH
            ),
            *eb.mask_columns(
                disc_mask="Optic disc: 255 inside, 0 outside; null if there is none",
                atrophy_mask="Atrophy, including peripapillary atrophy: 255 inside, 0 outside; "
                "null if there is none",
                detachment_mask="Retinal detachment: 255 inside, 0 outside; null if there is none",
            ),
            eb.Column(
                "pm_label",
                "int32",
                "1 for pathologic myopia, 0 for anything else",
                eb.Role.LABEL,
                nullable=True,
                classes=("non-PM", "PM"),
            ),
            *eb.point_columns("fovea", can_hide=True),
            eb.Column("device", "string", "`zeiss` or `canon`", eb.Role.TRAIT, nullable=True),
            eb.Column(
                "shooting_center",
                "string",
                "What the camera was aimed at: `optic_disc`, `fovea` or their `midpoint`",
                eb.Role.TRAIT,
                nullable=True,
            ),
        ),
        eb.Column(
            "id_prefix",
            "string",
            "The id's first letter: `H`, `N` or `P` in train, `V` in validation, `T` in test",
            eb.Role.TRAIT,
        ),
    )
    COUNTS = (
        eb.Count("photographs", "image_id", None, (400, 400, 400)),
        eb.Count("PM", "pm_label", 1, (213, 211, 213)),
        eb.Count("non-PM", "pm_label", 0, (187, 189, 187)),
        eb.Count("disc masks", "has_disc_mask", True, (381, 379, 384)),
        eb.Count("atrophy masks", "has_atrophy_mask", True, (311, 271, 288)),
        eb.Count("detachment masks", "has_detachment_mask", True, (12, 6, 6)),
        eb.Count("hidden foveas", "fovea_visible", False, (3, 3, 2), firm=()),
        eb.Count("centred on disc", "shooting_center", "optic_disc", (42, 43, 38), firm=()),
        eb.Count("centred on fovea", "shooting_center", "fovea", (258, 258, 284), firm=()),
        eb.Count("centred on midpoint", "shooting_center", "midpoint", (100, 99, 78), firm=()),
        eb.Count("Zeiss", "device", "zeiss", (350, 344, 353), firm=()),
        eb.Count("Canon", "device", "canon", (50, 56, 47), firm=()),
    )
    FINGERPRINTS = eb.Fingerprints(
        photographs={
            "H0001": "2ee25bb5acb61792",
            "N0001": "fea3a82207fa9d22",
            "P0001": "48e8bed4a88f398f",
            "V0001": "6e706b68ea8a0658",
            "T0001": "eff13d0592e788ff",
        },
        labels={
            "train": "193b1ad5083a0153",
            "validation": "f0bf718aace040fc",
            "test": "f79344283dc90159",
        },
    )
    RELEASES = (_FIGSHARE, _BAIDU, _CHALLENGE, _CTMEDTECH)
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
            "REFUGE",
            sizes={split: [(1634, 1634)] for split in ("validation", "test")},
            fingerprints=("e8b53e207db2537d", "ef64663453c5fad2", "8511a8ea09e5b805"),
            paths=[
                "{Non-Glaucoma,REFUGE-Validation400,Test400}/*",
                "{Fovea_locations,Glaucoma_label_and_Fovea_location}.xlsx",
            ],
        ),
        eb.Sibling(
            "ADAM",
            fingerprints=("58c143b90426dc1d", "c4f29484fa979ec8"),
            paths="{Non-AMD/*,Test-image-400/*,*_classification_GT.txt}",
        ),
    )
    SCORING = SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "PALM",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "pathologic-myopia"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for photograph in files.find("image"):
            id = photograph.fields["id"]
            # `headers` is for Baidu's sheets, whose headers are not on record and may be Chinese.
            labels = files.row(photograph, "pm_label", _NAME, headers=("imgName", "Label"))
            foveas = files.row(photograph, "fovea", _NAME, headers=("imgName", _X[0], _Y[0]))
            camera = files.row(photograph, "device and shooting_center", _NAME)
            by_prefix = {"pm_label": "the first letter of the id"} if id[0] in "HNP" else {}
            yield eb.CaseFiles(
                id=id,
                split=_SPLIT_OF[id],
                photograph=photograph,
                masks={greys: files.partner(photograph, mask) for mask, greys in _MASKS.items()},
                # An eye without a structure has no file for it. The lesions come in one folder.
                absent=["disc_mask", ("atrophy_mask", "detachment_mask")],
                values={
                    "pm_label": labels.read(_LABEL, parse=_LABELS),
                    "fovea": foveas.read(_X, _Y),
                    "device": camera.read("Device*", parse=_DEVICES),
                    "shooting_center": camera.read("Shooting Cent*", parse=_CENTRES),
                },
                derived={"device": "the size of the photograph", **by_prefix},
            )

    def complete_case(self, case: eb.Case) -> None:
        """Infer the label from the id, and the camera from the photograph's size.

        Older releases have no sheet for these values. Where a sheet gives them, they are checked.
        """
        prefix = case.values["id_prefix"] = case.id[0]
        if (implied := _LABEL_OF_PREFIX.get(prefix)) is not None:
            label = case.values.setdefault("pm_label", implied)
            if label != implied:
                raise eb.EyesetsError(
                    f"has the label {label} in its sheet, but the prefix {prefix} means {implied}. "
                    "Correct the sheet; it may have been sorted without its column of names."
                )
        camera = _CAMERAS.get(case.size)
        if camera is None:
            case.warnings.append("The photograph's size matches neither PALM camera")
        elif case.values.setdefault("device", camera) != camera:
            case.warnings.append("The sheet's device does not fit the picture's size, but is kept")

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return draw_sample()
