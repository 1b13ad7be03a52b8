"""The format in which the PALM challenge took predictions, and its metrics."""

import eyesets.builder as eb

SCORING = eb.Challenge(
    sheets={
        "Classification_Results.csv": {"FileName": "image_id", "PM Risk": "pm_label"},
        "Fovea_Localization_Results.csv": {
            "FileName": "image_id",
            "Fovea_X": "fovea_x",
            "Fovea_Y": "fovea_y",
        },
    },
    masks={
        "Disc_Segmentation/{id}.png": eb.MaskFormat(("disc_mask",)),
        "Lesion_Segmentation/Atrophy/{id}.png": eb.MaskFormat(("atrophy_mask",)),
        "Lesion_Segmentation/Detachment/{id}.png": eb.MaskFormat(("detachment_mask",)),
    },
    label_metrics={"pm_label": ("auc",)},
    mask_metrics=("dice", "f1"),
)
