"""How a dataset's challenge took predictions, and how its label is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._plan.places import Masks
from eyesets._sheets.format import Annotation

Metric = Callable[[NDArray[np.float64], NDArray[np.float64]], float]
"""From the true labels and the predictions. NaN where it is undefined."""


@dataclass(frozen=True, kw_only=True)
class Scoring:
    label: tuple[Annotation, ...]
    """The ways in which a sheet may predict the label."""
    label_metrics: Mapping[str, Metric]
    masks: tuple[Masks, ...] = ()
    normalised_fovea: bool = False
    """Whether distances have x over the width and y over the height, instead of pixels."""
