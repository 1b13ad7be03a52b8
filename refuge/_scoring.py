"""The format in which the REFUGE challenge took predictions, and its metrics."""

import eyesets.builder as eb

DISC_AND_CUP = eb.MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
SCORING = eb.Challenge(
    sheets={
        "classification_results.csv": {"FileName": "image_id", "Glaucoma Risk": "glaucoma_label"},
        "fovea_location_results.csv": {
            "ImageName": "image_id",
            "Fovea_X": "fovea_x",
            "Fovea_Y": "fovea_y",
        },
    },
    masks={"segmentation/{id}.bmp": DISC_AND_CUP},
    label_metrics={"glaucoma_label": ("auc", "sensitivity_at_specificity_85")},
    mask_metrics=("dice",),
)
