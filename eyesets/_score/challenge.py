"""How a dataset's challenge took predictions, and how its label is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._discover.layout import Masks
from eyesets._pictures.masks import MaskFormat
from eyesets._sheets.format import Annotation

Metric = Callable[[NDArray[np.float64], NDArray[np.float64]], float]
"""From the true labels and the predictions. NaN where it is undefined."""


@dataclass(frozen=True, kw_only=True)
class Submission:
    """The names in the zip that `eyesets.submission` writes."""

    label_sheet: str
    label_headers: tuple[str, ...]
    """The id's, and then either one for the label or one for each class."""
    fovea_sheet: str
    fovea_headers: tuple[str, str, str]
    masks: Mapping[str, MaskFormat]
    """By a path such as `Disc/{id}.png`."""
    id_suffix: str = ".jpg"
    """Follows each id in the sheets."""


@dataclass(frozen=True, kw_only=True)
class Scoring:
    label: tuple[Annotation, ...]
    """The ways in which a sheet may predict the label."""
    label_metrics: Mapping[str, Metric]
    masks: tuple[Masks, ...] = ()
    normalised_fovea: bool = False
    """Whether distances have x over the width and y over the height, instead of pixels."""
    submission: Submission | None = None
    """By default `labels.csv`, `foveas.csv` and a folder for each mask."""
