"""The form in which a dataset's challenge took predictions, and its metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eyesets._columns.column import MaskFormat


@dataclass(frozen=True, kw_only=True)
class Challenge:
    """The file names, headers and metrics of a dataset's challenge.

    A builder declares it as `SCORING`, and the manifest stores it. `score` then reads these files
    besides the usual ones, and `submission` writes them. Whatever the challenge leaves out is
    predicted and scored as for any other dataset.

    Examples:
        >>> from eyesets.builder import Challenge, MaskFormat
        >>> SCORING = Challenge(
        ...     sheets={"results.csv": {"FileName": "image_id", "Glaucoma Risk": "glaucoma_label"}},
        ...     masks={"segmentation/{id}.png": MaskFormat(("disc_mask",))},
        ...     label_metrics={"glaucoma_label": ("auc", "sensitivity_at_specificity_85")},
        ...     mask_metrics=("dice",),
        ... )
    """

    sheets: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each CSV file by name, its headers in order, each with the column that it holds.

    A label has one header, or one header for each class. A point has a header for x and one for y.
    Under a label's one header, a class that is called by a number, such as `10`, is that name.

    One sheet may hold `patient_id` in place of the id. It then has a row for each patient, and
    labels of two classes. A patient has a label if either eye has it. The table of all patients and
    labels gets a kappa, a micro F1 and an AUC, and their mean is `patient_score`.
    """
    healthy_label: str | None = None
    """In a sheet of patients, the label that means that a patient has none of the others."""
    id_suffix: str = ".jpg"
    """The text that `submission` adds to each case's id in the CSV files.

    If all ids start with their split, as `test_17` does, the files in `sheets` get only the rest.
    """
    masks: Mapping[str, MaskFormat] = field(default_factory=dict)
    """The format of each mask file, by its path in a submission, such as `Disc/{id}.png`."""
    label_metrics: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a label, the names of the metrics that replace the usual ones.

    A label of two classes may have `auc`, `sensitivity_at_specificity_85` and `accuracy`. With only
    `accuracy`, a submission has its class and not its risk. Any other label may have `accuracy` and
    `kappa`. A label that is named here does not count in `joint_accuracy`.
    """
    mask_metrics: tuple[str, ...] = ()
    """The metrics that the printed table shows for each mask, such as `dice` and `f1`.

    By default it shows all of them. The result and its JSON always have all of them.
    """
    relative_points: tuple[str, ...] = ()
    """The points whose distance is a share of the photograph's width and height, not pixels."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """For a label, mask, point, ratio or `patient_score`, a sentence on how it is counted.

    The sentence is printed under the scores whenever that column is scored. A dataset without a
    challenge may declare only this field.
    """

    def headers_of(self, column: str) -> list[str]:
        """Return the headers under which the sheets hold a column.

        Args:
            column: The name of the id column, of a label, or of a point's x or y.
        """
        return [h for sheet in self.sheets.values() for h, held in sheet.items() if held == column]
