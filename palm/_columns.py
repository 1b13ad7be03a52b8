"""PALM's columns and published counts."""

from eyesets._schema.columns import (
    FOVEA_COLUMNS,
    SIZE_COLUMNS,
    Column,
    Columns,
    Role,
    fraction_columns,
    mask_columns,
)
from eyesets._schema.dataset import Count

COLUMNS = Columns(
    Column("image_id", "string", "The file's stem, such as `H0001`, `V0001` or `T0001`", Role.ID),
    Column("image", "image", "The upstream JPEG; byte for byte unless resized", Role.PHOTOGRAPH),
    *mask_columns(
        disc_mask="Optic disc: 255 inside, 0 outside; null if there is none",
        atrophy_mask="Atrophy, peripapillary too: 255 inside, 0 outside; null if there is none",
        detachment_mask="Retinal detachment: 255 inside, 0 outside; null if there is none",
    ),
    Column(
        "pm_label",
        "int32",
        "1 for pathologic myopia, 0 for anything else",
        Role.LABEL,
        nullable=True,
        classes=("non-PM", "PM"),
    ),
    *FOVEA_COLUMNS,
    Column("device", "string", "`zeiss` or `canon`", Role.TRAIT, nullable=True),
    Column(
        "shooting_center",
        "string",
        "What the camera was aimed at: `optic_disc`, `fovea` or their `midpoint`",
        Role.TRAIT,
        nullable=True,
    ),
    *SIZE_COLUMNS,
    *fraction_columns("disc_mask", "atrophy_mask", "detachment_mask"),
    Column("id_prefix", "string", "`H`, `N` or `P` in train, else `V` or `T`", Role.TRAIT),
)

COUNTS = (
    Count("photographs", "image_id", None, (400, 400, 400)),
    Count("PM", "pm_label", 1, (213, 211, 213)),
    Count("non-PM", "pm_label", 0, (187, 189, 187)),
    Count("disc masks", "has_disc_mask", True, (381, 379, 384)),
    Count("atrophy masks", "has_atrophy_mask", True, (311, 271, 288)),
    Count("detachment masks", "has_detachment_mask", True, (12, 6, 6)),
    Count("hidden foveas", "fovea_visible", False, (3, 3, 2), firm=()),
    Count("centred on disc", "shooting_center", "optic_disc", (42, 43, 38), firm=()),
    Count("centred on fovea", "shooting_center", "fovea", (258, 258, 284), firm=()),
    Count("centred on midpoint", "shooting_center", "midpoint", (100, 99, 78), firm=()),
    Count("Zeiss", "device", "zeiss", (350, 344, 353), firm=()),
    Count("Canon", "device", "canon", (50, 56, 47), firm=()),
)

CAMERAS = {(2124, 2056): "zeiss", (1444, 1444): "canon"}
