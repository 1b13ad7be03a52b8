"""The `datasets` builder for GAMMA. The card beside this file describes the data."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import eyesets.builder as eb
from gamma._facts import DISC_AND_CUP, EARLY, GRADE, GRADES, NORMAL, PROGRESSIVE, VOLUME_SHAPE
from gamma._sample import draw_sample
from gamma._scoring import SCORING

__all__ = ["Gamma"]

_LICENCE = eb.Licence(
    hub_id="cc-by-nc-nd-4.0",
    name="CC BY-NC-ND",
    restriction="GAMMA is given to registered users under CC BY-NC-ND, which forbids commercial "
    "use and the sharing of adapted copies, and a build is an adapted copy.",
)
_MASKS = "{Disc_Cup_Mask,Disc_Cup_Masks,mask_DiscCup}/{id}.*"
_GT = "{,_training,_validating,_validation,_testing}_GT.*"


def _cases(folder: str) -> dict[str, str]:
    return {
        "image": folder + "/{id}/{id}.{jpg,jpeg}",
        "oct": folder + "/{id}/{id}/{number}_image.{jpg,jpeg}",
        "raw oct": folder + "/{id}/{,*/}*.{mhd,raw}",
    }


def _truth(folder: str) -> dict[str, str]:
    return {
        "one-hot grade": folder + "glaucoma_grading" + _GT,
        "disc and cup": folder + _MASKS,
        "fovea": folder + "fovea_localization" + _GT,
        "overlays": folder + "Disc_Cup_Fovea_check/{id}.*",
    }


# Each release lists the files that give each column. `{a,b}` is either text, and `.*` any format.
_SPLITS = "Glaucoma_grading/{Training,Train,Validation,Testing,Test}/"
_GRADES = "glaucoma_grading{,_training,_validating,_validation,_testing}{,_GT}.*"
_FULL = eb.Release(
    "the full release",
    _LICENCE,
    {
        **_cases(_SPLITS + "multi-modality_images"),
        **_truth(_SPLITS),
        "one-hot grade": _SPLITS + _GRADES,
        "later grades": "Glaucoma_grading/{Validation,Testing,Test}/" + _GRADES,
    },
    known_by="later grades",
    archives="Glaucoma_grading",
)
_CLONE = eb.Release(
    "the ctmedtech/GAMMA repository",
    _LICENCE,
    {
        **_cases("grading/Glaucoma_grading/{training,testing}/multi-modality_images"),
        **_truth("grading/Glaucoma_grading/training/"),
        "fovea": "{,grading/Glaucoma_grading/training/}fovea_localization_training_GT.*",
    },
)
_GRADING_TASK = eb.Release(
    "the per-task archives",
    _LICENCE,
    _cases("Glaucoma_grading/{training,testing}/multi-modality_images")
    | _truth("Glaucoma_grading/training/"),
    archives="{task1_,}gamma_grading",
)
_CONTEST = eb.Release(
    "the 2021 contest archives",
    _LICENCE,
    _cases("{training,val}_data{,/multi-modality_images}") | _truth("training_data/"),
    archives="{GAMMA_training_data,training_data,val_data,GAMMA}",
)
_ONE_SPLIT = eb.Release(
    "the folder of one split",
    _LICENCE,
    _cases("multi-modality_images") | _truth(""),
    known_by=("one-hot grade", "fovea"),
)
_UNLABELLED = eb.Release(
    "the folder of one split",
    _LICENCE,
    _cases("multi-modality_images"),
    known_by=("oct", "raw oct"),
)
_CARD = eb.Release(
    "the ctmedtech/GAMMA card's layout",
    _LICENCE,
    {
        "image": "images/fundus/sample_{id}_fundus.{jpg,jpeg}",
        "oct": "images/oct/sample_{id}_oct/{number}.{jpg,jpeg}",
        "grade and mean_deviation": "labels/grades.*",
        "disc_mask": "labels/od_oc_masks/sample_{id}_od.*",
        "cup_mask": "labels/od_oc_masks/sample_{id}_oc.*",
        "fovea": "labels/fovea_coords.*",
    },
)
_FUNDUS_TASKS = eb.Release(
    "the per-task archives",
    _LICENCE,
    {
        "image": "{training/,testing/,}fundus color images/{id}.{jpg,jpeg}",
        "disc and cup": "training/" + _MASKS,
        "fovea": "training/fovea_localization" + _GT,
        "overlays": "training/Disc_Cup_Fovea_check/{id}.*",
    },
    archives="{task2_Fovea_localization,task3_disc_cup_segmentation}",
    re_encoded=True,
)

_NAME = ("data", "sample_id", "image_id", "imgName", "file_name", "video_name", "sample", "image")
# The id decides the split, because `testing/` holds the validation split in some releases.
_SPLIT_OF = {f"{n + 1:04d}": ("train", "validation", "test")[n // 100] for n in range(300)}
_EARLY_ABOVE_DB = -6


class Gamma(eb.FundusBuilder):
    """Reads one or more distributions of GAMMA, and merges their cases by id.

    With `config_name="fundus"`, it does not read the B-scans.

    >>> builder = Gamma("GAMMA_training_data.zip", "val_data.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    NAME = "gamma"
    TASK = "Glaucoma"
    DESCRIPTION = (
        "300 pairs of a colour fundus photograph and a macular OCT volume, graded for glaucoma, "
        "with masks of the optic disc and cup, and the position of the fovea."
    )
    HOMEPAGE = "https://gamma.grand-challenge.org/"
    CITATION = """\
@article{wu2023gamma,
  title   = {{GAMMA} challenge: Glaucoma grAding from Multi-Modality imAges},
  author  = {Wu, J. and Fang, H. and Li, F. and Fu, H. and Lin, F. and others},
  journal = {Medical Image Analysis},
  year    = {2023},
  doi     = {10.1016/j.media.2023.102938},
  eprint  = {2202.06511}
}"""
    LICENCE = _LICENCE
    ORIGIN = (
        "GAMMA cannot be downloaded for you: its licence (CC BY-NC-ND) asks each user to "
        "register.\n"
        f"Register at {HOMEPAGE} , download the archives, and give their paths:\n"
        "  eyesets build gamma task1_gamma_grading.tar.gz.00 task2_Fovea_localization.zip ..."
    )
    COLUMNS = eb.Schema(
        eb.Column("sample_id", "string", "Four digits, such as `0001`", eb.Role.ID),
        eb.Column("image", "image", "The original fundus JPEG, unless resized", eb.Role.PHOTOGRAPH),
        eb.Column(
            "oct",
            "images",
            "The B-scans in numeric order; the original files, unless resized. Not in the "
            "`fundus` config",
            eb.Role.VOLUME,
            nullable=True,
            # The depth is not published. It is 992 pixels of the device's usual 2.6 µm.
            millimetres=(3, 2.5792, 3),
        ),
        eb.Column(
            "grade",
            "class",
            "0 `normal`, 1 `early`, 2 `progressive`. The original sheets call them `non`, "
            "`early` and `mid_advanced`",
            eb.Role.LABEL,
            nullable=True,
            classes=("normal", "early", "progressive"),
        ),
        eb.Column(
            "mean_deviation",
            "float32",
            "Mean deviation of the visual field, in dB. Only a source in the layout of the "
            "`ctmedtech/GAMMA` card has it",
            nullable=True,
            unit="dB",
        ),
        *eb.mask_columns(
            disc_mask="Optic disc, the cup included: 255 inside, 0 outside",
            cup_mask="Optic cup: 255 inside, 0 outside",
            within={"cup_mask": "disc_mask"},
        ),
        *eb.point_columns("fovea", can_hide=True),
    )
    COUNTS = (
        eb.Count("cases", "sample_id", None, (100, 100, 100)),
        eb.Count("OCT volumes", "oct", None, (100, 100, 100)),
        eb.Count("normal", "grade", NORMAL, (50, 50, 51), firm=("train",)),
        eb.Count("early", "grade", EARLY, (26, 26, 25), firm=("train",)),
        eb.Count("progressive", "grade", PROGRESSIVE, (24, 24, 24), firm=("train",)),
        eb.Count("disc masks", "has_disc_mask", True, (100, 100, 100)),
        eb.Count("cup masks", "has_cup_mask", True, (100, 100, 100), firm=()),
        eb.Count("fovea points", "fovea_visible", None, (100, 100, 100), firm=()),
    )
    FINGERPRINTS = eb.Fingerprints(
        labels={
            "train": "17c0c57930e1c6dc",
            "validation": "9db7f922b7ad79fa",
            "test": "b31ac32ab2c7d291",
        }
    )
    RELEASES = (
        _FULL,
        _CLONE,
        _GRADING_TASK,
        _CONTEST,
        _ONE_SPLIT,
        _UNLABELLED,
        _CARD,
        _FUNDUS_TASKS,
    )
    IDS = eb.Ids(_SPLIT_OF, other_names=("sample{id}", "sample_{id}", "sample_{id}_fundus"))
    SIZES = ((2992, 2000), (1956, 1934))
    SCORING = SCORING
    HUB_METADATA: ClassVar = {
        "pretty_name": "GAMMA",
        "annotations_creators": ["expert-generated"],
        "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
        "tags": ["medical", "ophthalmology", "fundus", "oct", "glaucoma"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        for photograph in files.find("image"):
            scans = files.scans(photograph, "oct", count=VOLUME_SHAPE[0])
            if not scans and files.partner(photograph, "raw oct"):
                cause = "has its OCT only as an .mhd volume, and not as the original B-scans."
                files.refuse(photograph, cause, "Add the source that has its numbered JPEGs.")
            one_hot = files.row(photograph, "one-hot grade", _NAME)
            clinical = files.row(photograph, "grade and mean_deviation", _NAME)
            foveas = files.row(photograph, "fovea", _NAME)
            yield eb.CaseFiles(
                id=photograph.fields["id"],
                split=_SPLIT_OF[photograph.fields["id"]],
                photograph=photograph,
                scans=scans,
                masks={
                    DISC_AND_CUP: files.partner(photograph, "disc and cup"),
                    eb.MaskFormat(("disc_mask",)): files.partner(photograph, "disc_mask"),
                    eb.MaskFormat(("cup_mask",)): files.partner(photograph, "cup_mask"),
                },
                values={
                    "grade": one_hot.read("non", "early", "mid_advanced", parse=_hot_one)
                    | clinical.read(GRADE, parse=GRADES),
                    "mean_deviation": clinical.read(("MD", "mean deviation")),
                    "fovea": foveas.read(("Fovea_X", "X"), ("Fovea_Y", "Y")),
                },
            )

    def complete_case(self, case: eb.Case) -> None:
        """Warn of an unusual volume, and of a mean deviation that contradicts the grade."""
        if case.volume_shape and case.volume_shape != VOLUME_SHAPE:
            text = "The volume has {0} B-scans of {2}x{1}, not the usual {3} of {5}x{4}"
            case.warnings.append(text.format(*case.volume_shape, *VOLUME_SHAPE))
        grade, deviation = case.values.get("grade"), case.values.get("mean_deviation")
        if (
            grade is not None
            and deviation is not None
            and (grade == PROGRESSIVE) == (deviation > _EARLY_ABOVE_DB)
        ):
            case.warnings.append("The mean deviation contradicts the grade; both are kept")

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        return draw_sample()


def _hot_one(*cells: eb.Cell) -> int:
    values = [cell.number() for cell in cells]
    if sorted(values) != [0, 0, 1]:
        raise eb.CellError(f"the grade is not one-hot ({', '.join(c.in_words for c in cells)})")
    return values.index(1)
