"""The `datasets` builder for PALM. The card beside this file describes the data."""

from eyesets._build.base import EyeBuilder
from eyesets._errors import EyesetsError
from eyesets._schema.dataset import DatasetSpec, Draft
from palm import _columns, _layout, _sample

__all__ = ["Palm"]

_LABEL_OF_PREFIX = {"H": 0, "N": 0, "P": 1}


def _finish(draft: Draft) -> None:
    """Take from the id and the size what older releases have in no sheet, and cross-check both."""
    values = draft.values
    prefix = values["id_prefix"] = draft.id[0]
    if (implied := _LABEL_OF_PREFIX.get(prefix)) is not None:
        label = values.setdefault("pm_label", implied)
        if label != implied:
            raise EyesetsError(
                f"has the label {label} in its sheet, but the prefix {prefix} means {implied}. "
                "Correct the sheet; its rows may have been sorted apart from their names."
            )
    if draft.size is None:
        return
    camera = _columns.CAMERAS.get(draft.size)
    if camera is None:
        draft.warnings.append("The photograph has the size of neither PALM camera")
    elif values.setdefault("device", camera) != camera:
        draft.warnings.append("The sheet's device does not fit the photograph's size, but is kept")


class Palm(EyeBuilder):
    """Reads any PALM release; with no source, downloads the one on figshare.

    >>> builder = Palm("PALM.zip")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="train")
    """

    spec = DatasetSpec(
        name="palm",
        columns=_columns.COLUMNS,
        counts=_columns.COUNTS,
        split_of=_layout.split_of,
        rules=_layout.RULES,
        sheets=_layout.SHEETS,
        releases=_layout.RELEASES,
        masks_can_be_absent=True,
        masks_shipped_together=(("atrophy_mask", "detachment_mask"),),
        finish=_finish,
        scoring=_layout.SCORING,
        draw_sample=_sample.draw_sample,
        expected_files="PALM.zip or its contents, with files such as Training/Images/H0001.jpg",
        origin=_layout.FIGSHARE,
        hub_metadata={
            "pretty_name": "PALM",
            "annotations_creators": ["expert-generated"],
            "task_categories": ["image-classification", "image-segmentation", "keypoint-detection"],
            "tags": ["medical", "ophthalmology", "fundus", "pathologic-myopia"],
        },
    )
