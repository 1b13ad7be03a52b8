"""The format in which the REFUGE challenge took predictions, and its metrics."""

import eyesets.builder as eb

DISC_AND_CUP = eb.MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
SCORING = eb.Scoring(
    label=(
        eb.Annotation(
            "glaucoma_label", (("Glaucoma Risk", "glaucoma", "1"),), eb.Cell.number, is_risk=True
        ),
    ),
    label_metrics={
        "auc": eb.auc,
        "sensitivity_at_specificity_85": eb.sensitivity_at_specificity_85,
    },
    masks=(eb.Masks("(?:disc[ _]cup[ _])?segmentations?(?:[ _-][^/]*)?/{id}", DISC_AND_CUP),),
    submission=eb.Submission(
        label_sheet="classification_results.csv",
        label_headers=("FileName", "Glaucoma Risk"),
        fovea_sheet="fovea_location_results.csv",
        fovea_headers=("ImageName", "Fovea_X", "Fovea_Y"),
        masks={"segmentation/{id}.bmp": DISC_AND_CUP},
    ),
)
