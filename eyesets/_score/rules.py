"""What a split is scored on: the built folder's columns, and its dataset's rules."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from eyesets._discover.layout import Layout, Masks
from eyesets._errors import EyesetsError
from eyesets._pictures.masks import MaskFormat
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.about import CUSTOM
from eyesets._schema.columns import Column, Schema, target
from eyesets._score.challenge import Metric, Scoring, Submission
from eyesets._score.metrics import Statistic, accuracy, auc, f1, kappa, mean
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sheets.format import FOVEA, Annotation, KnownIds, SheetFormat
from eyesets._store.folder import Folder

Metrics = dict[str, tuple[str, Statistic]]
"""By name, what has to be predicted for each, and its statistic."""


@dataclass(frozen=True)
class Rules:
    title: str
    columns: Schema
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


_FOLDER_ENDING = "(?:[ _-]?(?:masks?|seg[^/]*|pred[^/]*))?"


def custom_scoring(columns: Schema) -> Scoring:
    label, pairs = columns.label, (c.height_ratio for c in columns.ratios if c.height_ratio)
    formats = [MaskFormat((mask,)) for mask in columns.masks]
    formats += [MaskFormat(pair[::-1], (255, 128, 0)) for pair in pairs]
    metrics: dict[str, Metric] = {"auc": auc} if len(label.classes) == 2 else {"accuracy": accuracy}
    if len(label.classes) > 2 and label.dtype != "class":  # Only numbers are known to be in order.
        metrics["kappa"] = kappa
    return Scoring(
        label=_ways_to_predict(label),
        label_metrics=metrics,
        masks=tuple(Masks(f"{_folder(f)}{_FOLDER_ENDING}/{{id}}", f) for f in formats),
    )


def _folder(format: MaskFormat) -> str:
    return "[ _-]".join(re.escape(part) for m in format.columns for part in target(m).split("_"))


def _ways_to_predict(label: Column) -> tuple[Annotation, ...]:
    names = [(name, str(n)) if word(name) else (str(n),) for n, name in enumerate(label.classes)]
    as_a_class = Annotation(label.name, ((label.name,),), partial(_class_or_risk, label))
    if len(names) != 2:
        return as_a_class, Annotation(label.name, tuple(names), _likeliest)
    as_a_risk = Annotation(label.name, (("risk", *names[1]),), as_a_class.parse, is_risk=True)
    return as_a_risk, as_a_class, Annotation(label.name, tuple(names), _second_probability)


def _second_probability(*cells: Cell) -> float:
    first, second = (cell.number() for cell in cells)
    if min(first, second) < 0 or abs(first + second - 1) > 0.02:
        raise CellError(f"{' and '.join(map(str, cells))}, which are not probabilities")
    return second


def _class_or_risk(label: Column, cell: Cell) -> float:
    names = list(map(plain, label.classes))
    if plain(cell.text) in names:
        return names.index(plain(cell.text))
    if len(names) == 2:
        return cell.number()
    return cell.choice(
        {word(name): n for n, name in enumerate(names)} | {str(n): n for n in range(len(names))}
    )


def _likeliest(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise CellError(f"no one class is the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))
