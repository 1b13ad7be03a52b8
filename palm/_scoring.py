"""The format in which the PALM challenge took predictions, and its metrics."""

import eyesets.builder as eb

_DISC = eb.MaskFormat(("disc_mask",))
_ATROPHY = eb.MaskFormat(("atrophy_mask",))
_DETACHMENT = eb.MaskFormat(("detachment_mask",))
_PM = ("PM", "PM label", "pathologic", "pathologic myopia", "pathological myopia", "is PM")
_SEGMENTATION = "(?:[ _-]?seg(?:mentations?)?[^/]*)?"
SCORING = eb.Scoring(
    label=(
        eb.Annotation(
            "pm_label", (("PM Risk", *_PM, "myopia", "1"),), eb.Cell.number, is_risk=True
        ),
    ),
    label_metrics={"auc": eb.auc},
    masks=(
        eb.Masks(f"disc{_SEGMENTATION}/{{id}}", _DISC),
        eb.Masks(f"atrophy{_SEGMENTATION}/{{id}}", _ATROPHY),
        eb.Masks(f"detachment{_SEGMENTATION}/{{id}}", _DETACHMENT),
    ),
    masks_can_be_absent=True,
    submission=eb.Submission(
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
