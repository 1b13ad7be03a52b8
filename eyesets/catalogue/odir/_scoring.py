"""The format in which the ODIR challenge took predictions, and its score.

The owner calls a patient normal exactly if none of the other seven labels is present. That also
holds for the patients 4149 and 3528, whose eyes both have null labels.
"""

import eyesets.builder as eb
from eyesets.catalogue.odir._keywords import LABELS, NORMAL

_COLUMN_OF = {header: name for header, (name, _) in LABELS.items()}
_OF_AN_EYE = "The labels of each eye are derived from the owner's keywords, and are not official."

SCORING = eb.Challenge(
    sheets={"XYZ_ODIR.csv": {"ID": "patient_id", **_COLUMN_OF}},
    healthy_label=_COLUMN_OF[NORMAL],
    notes={
        "patient_score": "patient_score follows the ODIR challenge's formula for its final score.",
        **dict.fromkeys(_COLUMN_OF.values(), _OF_AN_EYE),
    },
)
