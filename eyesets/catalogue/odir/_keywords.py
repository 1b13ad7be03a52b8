"""Our rule that turns the keywords of an eye into its labels. The owner labels only patients."""

from collections.abc import Iterable

NORMAL, OTHER = "N", "O"
LABELS = {
    NORMAL: ("normal_label", "a normal fundus"),
    "D": ("diabetes_label", "diabetic retinopathy"),
    "G": ("glaucoma_label", "glaucoma"),
    "C": ("cataract_label", "cataract"),
    "A": ("amd_label", "age-related macular degeneration"),
    "H": ("hypertension_label", "hypertension"),
    "M": ("myopia_label", "myopia"),
    OTHER: ("other_label", "any other finding"),
}
"""Each label's column and meaning, by its header in the owner's sheet."""

_LABEL_OF_TEXT = {
    "normal fundus": NORMAL,
    "diabetic retinopathy": "D",
    "proliferative retinopathy": "D",
    "glaucoma": "G",
    "cataract": "C",
    "age-related macular degeneration": "A",
    "hypertens": "H",
    "myopi": "M",
}
_ABOUT_THE_PHOTOGRAPH = {
    "lens dust",
    "low image quality",
    "image offset",
    "optic disk photographically invisible",
    "anterior segment image",
    "no fundus image",
}


def labels_of_eye(keywords: Iterable[str]) -> set[str]:
    """Return the headers of an eye's labels. There are none if the keywords say nothing of it."""
    labels = set()
    for keyword in set(keywords) - _ABOUT_THE_PHOTOGRAPH:
        labels |= {label for text, label in _LABEL_OF_TEXT.items() if text in keyword} or {OTHER}
    return labels


def labels_of_patient(keywords: Iterable[str]) -> set[str]:
    """Return the labels that the keywords of both eyes give. Without a finding, that is normal."""
    return labels_of_eye(keywords) - {NORMAL} or {NORMAL}
