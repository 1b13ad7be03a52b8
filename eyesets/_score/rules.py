"""What a split is scored on: the built folder's columns, and its dataset's rules."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from eyesets._errors import EyesetsError
from eyesets._folder.folder import Folder
from eyesets._pictures.masks import MaskFormat
from eyesets._plan.layout import Layout
from eyesets._plan.scoring import Scoring, Submission
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.about import CUSTOM
from eyesets._schema.columns import Columns, target
from eyesets._score.custom import custom_scoring
from eyesets._score.metrics import Statistic, f1, mean
from eyesets._sheets.format import FOVEA, SheetFormat
from eyesets._sheets.known_ids import KnownIds

Metrics = dict[str, tuple[str, Statistic]]
"""By name, what has to be predicted for each, and its statistic."""


@dataclass(frozen=True)
class Rules:
    title: str
    columns: Columns
    scoring: Scoring
    ids: SheetFormat
    """Knows an id in any spelling."""
    layout: Layout | None
    """None for a custom build."""

    @classmethod
    def of(cls, built: Folder) -> Self:
        name, columns = built.about.name, built.about.columns_of()
        if name == CUSTOM:
            ids = KnownIds(built.ids("+".join(built.splits(built.light_config))))
            return cls(built.about.title, columns, custom_scoring(columns), ids.sheets(), None)
        builder = find_builder(name) if name in dataset_names() else None
        if builder is None or builder.SCORING is None:
            raise EyesetsError(
                f"{built} holds {name}, but no installed builder of that name declares SCORING. "
                "Install that dataset's package."
            )
        return cls(
            built.about.title, columns, builder.SCORING, builder.LAYOUT.sheets, builder.LAYOUT
        )

    @cached_property
    def sheets(self) -> SheetFormat:
        annotations = (*self.scoring.label, FOVEA)
        return replace(self.ids, annotations=annotations, by_position={}, of_predictions=True)

    @cached_property
    def submission(self) -> Submission:
        id = self.sheets.id_headers[0]
        label = [names[0] for way in self.scoring.label[:1] for names in way.headers]
        return self.scoring.submission or Submission(
            label_sheet="labels.csv",
            label_headers=(id, *label),
            fovea_sheet="foveas.csv",
            fovea_headers=(id, "fovea_x", "fovea_y"),
            masks={f"{target(m)}/{{id}}.png": MaskFormat((m,)) for m in self.columns.masks},
        )

    @property
    def usual_foreground(self) -> str | None:
        return "black" if self.layout else None

    @property
    def label_is_a_risk(self) -> bool:
        return any(item.is_risk for item in self.scoring.label)

    def metrics(self, predicted: Collection[str]) -> Metrics:
        label = self.columns.label.name
        found: Metrics = {name: (label, f) for name, f in self.scoring.label_metrics.items()}
        found["fovea_distance"] = "fovea", mean
        for mask in self.columns.masks:
            found[f"{target(mask)}_dice"] = mask, mean
            if self.layout is None or self.layout.masks_can_be_absent:
                found[f"{target(mask)}_f1"] = mask, f1
        for column in self.columns.ratios:
            if column.height_ratio and set(column.height_ratio) <= set(predicted):
                found[f"{column.name}_error"] = column.height_ratio[1], mean
        return {name: entry for name, entry in found.items() if entry[0] in predicted}
