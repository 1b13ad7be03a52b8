"""The format in which the REFUGE challenge took predictions, and its metrics."""

from eyesets.builder import (
    Annotation,
    Cell,
    Masks,
    Scoring,
    Submission,
    auc,
    sensitivity_at_specificity_85,
)
from refuge._layout import DISC_AND_CUP

SCORING = Scoring(
    label=(
        Annotation(
            "glaucoma_label", (("Glaucoma Risk", "glaucoma", "1"),), Cell.number, is_risk=True
        ),
    ),
    label_metrics={"auc": auc, "sensitivity_at_specificity_85": sensitivity_at_specificity_85},
    masks=(Masks("(?:disc[ _]cup[ _])?segmentations?(?:[ _-][^/]*)?/{id}", DISC_AND_CUP),),
    submission=Submission(
        label_sheet="classification_results.csv",
        label_headers=("FileName", "Glaucoma Risk"),
        fovea_sheet="fovea_location_results.csv",
        fovea_headers=("ImageName", "Fovea_X", "Fovea_Y"),
        masks={"segmentation/{id}.bmp": DISC_AND_CUP},
    ),
)
