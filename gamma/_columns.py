"""GAMMA's columns and published counts."""

import numpy as np

from eyesets._schema.columns import (
    FOVEA_COLUMNS,
    SIZE_COLUMNS,
    Column,
    Columns,
    Masks,
    Pixels,
    Role,
    fraction_columns,
    mask_columns,
)
from eyesets._schema.dataset import Count

NORMAL, EARLY, PROGRESSIVE = range(3)


def _tallest_column(mask: Pixels) -> int:
    return int(np.count_nonzero(mask[mask.max(axis=1) > 0], axis=0).max())


def _vertical_cup_to_disc_ratio(masks: Masks) -> float | None:
    if "disc_mask" not in masks or not (disc := _tallest_column(masks["disc_mask"])):
        return None
    return _tallest_column(masks["cup_mask"]) / disc if "cup_mask" in masks else 0.0


COLUMNS = Columns(
    Column("sample_id", "string", "Four digits, such as `0001`", Role.ID),
    Column("image", "image", "The fundus JPEG; byte for byte unless resized", Role.PHOTOGRAPH),
    Column(
        "oct",
        "images",
        "The B-scans in numeric order; byte for byte unless resized. Not in the `fundus` config",
        Role.VOLUME,
        nullable=True,
    ),
    Column(
        "grade",
        "class",
        "0 `normal`, 1 `early`, 2 `progressive`; upstream `non`, `early`, `mid_advanced`",
        Role.LABEL,
        nullable=True,
        classes=("normal", "early", "progressive"),
    ),
    Column(
        "mean_deviation",
        "float32",
        "Of the visual field, in dB; only the layout of the `ctmedtech/GAMMA` card has it",
        nullable=True,
    ),
    *mask_columns(
        disc_mask="Optic disc, the cup included: 255 inside, 0 outside",
        cup_mask="Optic cup: 255 inside, 0 outside",
    ),
    *FOVEA_COLUMNS,
    *SIZE_COLUMNS,
    *fraction_columns("disc_mask", "cup_mask"),
    Column(
        "vcdr",
        "float32",
        "Vertical cup-to-disc ratio as in REFUGE: the most cup pixels in any column over the most "
        "disc pixels in any column",
        Role.MEASURE,
        nullable=True,
        measure=_vertical_cup_to_disc_ratio,
    ),
)

COUNTS = (
    Count("cases", "sample_id", None, (100, 100, 100)),
    Count("OCT volumes", "oct", None, (100, 100, 100)),
    Count("normal", "grade", NORMAL, (50, 50, 51), firm=("train",)),
    Count("early", "grade", EARLY, (26, 26, 25), firm=("train",)),
    Count("progressive", "grade", PROGRESSIVE, (24, 24, 24), firm=("train",)),
    Count("disc masks", "has_disc_mask", True, (100, 100, 100)),
    Count("cup masks", "has_cup_mask", True, (100, 100, 100), firm=()),
    Count("fovea points", "fovea_visible", None, (100, 100, 100), firm=()),
)

VOLUME_SHAPE = (256, 992, 512)
