"""How REFUGE took predictions, and its metrics."""

import numpy as np
from numpy.typing import NDArray

from eyesets.builder import Annotation, Cell, Masks, Scoring, Submission, auc
from refuge._layout import DISC_AND_CUP

_SPECIFICITY = 0.85


def _sensitivity(truth: NDArray[np.float64], risk: NDArray[np.float64]) -> float:
    """Read off the ROC curve, whose points are joined by straight lines."""
    positives, negatives = np.sort(risk[truth == 1]), np.sort(risk[truth == 0])
    if not positives.size or not negatives.size:
        return np.nan
    thresholds = np.append(np.inf, np.unique(risk)[::-1])
    true_rate, false_rate = (
        (len(risks) - np.searchsorted(risks, thresholds)) / len(risks)
        for risks in (positives, negatives)
    )
    # In floats this lies just above 0.15, so where the curve rises there, its top counts.
    return float(np.interp(1 - _SPECIFICITY, false_rate, true_rate))


SCORING = Scoring(
    label=(
        Annotation(
            "glaucoma_label", (("Glaucoma Risk", "glaucoma", "1"),), Cell.number, is_risk=True
        ),
    ),
    label_metrics={"auc": auc, "sensitivity_at_specificity_85": _sensitivity},
    masks=(Masks("(?:disc[ _]cup[ _])?segmentations?(?:[ _-][^/]*)?/{id}", DISC_AND_CUP),),
    submission=Submission(
        label_sheet="classification_results.csv",
        label_headers=("FileName", "Glaucoma Risk"),
        fovea_sheet="fovea_location_results.csv",
        fovea_headers=("ImageName", "Fovea_X", "Fovea_Y"),
        masks={"segmentation/{id}.bmp": DISC_AND_CUP},
    ),
)
