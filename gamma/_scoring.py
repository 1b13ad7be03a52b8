"""The format in which the GAMMA challenge took predictions, and its metrics."""

import eyesets.builder as eb
from gamma._facts import DISC_AND_CUP

SCORING = eb.Challenge(
    sheets={
        "Classification_Results.csv": {
            "data": "sample_id",
            "non": "grade",
            "early": "grade",
            "mid_advanced": "grade",
        },
        "Localization_Results.csv": {
            "data": "sample_id",
            "Fovea_X": "fovea_x",
            "Fovea_Y": "fovea_y",
        },
    },
    id_suffix="",
    masks={"Disc_Cup_Segmentations/{id}.bmp": DISC_AND_CUP},
    label_metrics={"grade": ("kappa",)},
    mask_metrics=("dice",),
    relative_points=("fovea",),
)
