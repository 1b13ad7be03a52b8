"""The `datasets` builder for GAMMA. The card beside this file describes the data."""

from eyesets._build.base import EyeBuilder
from eyesets._schema.dataset import DatasetSpec, Draft
from gamma import _columns, _layout, _sample

__all__ = ["Gamma"]

_EARLY_ABOVE_DB = -6


def _finish(draft: Draft) -> None:
    grade, deviation = draft.values.get("grade"), draft.values.get("mean_deviation")
    is_progressive = grade == _columns.PROGRESSIVE
    if (
        grade is not None
        and deviation is not None
        and is_progressive == (deviation > _EARLY_ABOVE_DB)
    ):
        draft.warnings.append("The mean deviation contradicts the grade; both are kept")
    disc, cup = draft.masks.get("disc_mask"), draft.masks.get("cup_mask")
    # Where the two come as separate files, the first may be the rim alone.
    if disc is not None and cup is not None and disc.shape == cup.shape and (cup > disc).any():
        draft.masks["disc_mask"] = disc | cup
        draft.warnings.append("The disc mask did not include the whole cup, which was added")


class Gamma(EyeBuilder):
    """Reads any GAMMA distributions, merged by id. `config_name="fundus"` reads no B-scan.

    >>> builder = Gamma("GAMMA_training_data.zip", "val_data.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    spec = DatasetSpec(
        name="gamma",
        columns=_columns.COLUMNS,
        counts=_columns.COUNTS,
        split_of=_layout.split_of,
        rules=_layout.RULES,
        sheets=_layout.SHEETS,
        releases=_layout.RELEASES,
        masks_can_be_absent=False,
        finish=_finish,
        scoring=_layout.SCORING,
        draw_sample=_sample.draw_sample,
        expected_files="files such as multi-modality_images/0001/0001.jpg or "
        "fundus color images/0001.jpg",
        origin=_layout.REGISTRATION,
        hub_metadata={
            "pretty_name": "GAMMA",
            "annotations_creators": ["expert-generated"],
            "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
            "tags": ["medical", "ophthalmology", "fundus", "oct", "glaucoma"],
        },
        photograph_copies_may_differ=True,
        volume_shape=_columns.VOLUME_SHAPE,
    )
