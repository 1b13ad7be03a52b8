"""What a split is scored on: the build's columns, and its challenge's rules if it has any."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from eyesets._discover.layout import Layout
from eyesets._errors import EyesetsError
from eyesets._registry import find_builder
from eyesets._schema.about import CUSTOM
from eyesets._schema.columns import Column, MaskFormat, Schema
from eyesets._schema.names import NamedPoint, Role, flag_of, target
from eyesets._score.challenge import Metric, Scoring, restored, usual_metrics
from eyesets._score.labels import usual_ways
from eyesets._score.maps import Pooled, average_precision, pixel_auc
from eyesets._score.metrics import Statistic, f1, mean
from eyesets._sheets.format import FOVEA, ID_HEADERS, Annotation, KnownIds, SheetFormat
from eyesets._sources.kinds import PICTURE_SUFFIX
from eyesets._store.folder import Folder

Metrics = dict[str, tuple[str, Statistic | Pooled]]
"""By name, what has to be predicted for each, and its statistic."""
MaskPlace = tuple[re.Pattern[str], tuple[str, ...], tuple[int, ...] | None]
"""Where predicted masks lie, their columns, and their greys if a challenge has laid those down."""

JOINT_ACCURACY = "joint_accuracy"
_FOLDER_ENDING = "s?(?:[ _-]?(?:masks?|seg[^/]*|pred[^/]*))?"
_NO_CHALLENGE = Scoring(label=(), label_metrics={})


def pixel_rates(mask: str) -> tuple[str, ...]:
    """Return the rates that are reported beside a mask's Dice. They are usual only for vessels."""
    return ("sensitivity", "specificity", "accuracy") if "vessel" in mask else ()


@dataclass(frozen=True)
class Rules:
    title: str
    columns: Schema
    scoring: Scoring
    ids: SheetFormat
    """Knows an id in any spelling."""
    layout: Layout | None
    detects_masks: bool
    """Whether a mask can be absent, so that finding it at all is scored too."""
    masks_are_white: bool = False

    @classmethod
    def of(cls, built: Folder, split: str) -> Self:
        about, columns, rows = built.about, built.about.columns_of(), list(built.scalar_rows())
        has_prefixes = all(row[columns.id].startswith(f"{name}_") for name, row in rows)
        known = KnownIds((row[columns.id] for _, row in rows), f"{split}_" * has_prefixes).sheets()
        if (challenge := about.challenge) is None:
            flags = (row[flag_of(mask)] for _, row in rows for mask in columns.targets)
            detects = about.name == CUSTOM or False in flags
            return cls(
                about.title, columns, _NO_CHALLENGE, known, None, detects, about.masks_are_white
            )
        # The dataset's package knows more spellings of its ids and classes than a manifest holds.
        with suppress(EyesetsError):
            builder = find_builder(about.name)
            layout, scoring = builder.LAYOUT, builder.SCORING or _NO_CHALLENGE
            detects = bool(layout and layout.masks_can_be_absent)
            ids = layout.sheets if layout else known
            return cls(about.title, columns, scoring, ids, layout, detects)
        if (scoring := restored(challenge, columns)) is None:
            raise EyesetsError(
                f"{built} holds {about.name}, whose predictions only its own builder can score. "
                "Install that dataset's package."
            )
        ids = replace(known, id_headers=challenge.id_headers or ID_HEADERS)
        return cls(about.title, columns, scoring, ids, None, challenge.masks_can_be_absent)

    @cached_property
    def sheets(self) -> SheetFormat:
        ways = [way for label in self.columns.labels for way in self._ways(label)]
        for point in self.columns.points:
            headers = [(f"{point.name}_{axis}", f"{axis}_{point.name}") for axis in "xy"]
            named = Annotation(point.name, tuple(headers), FOVEA.parse)
            if len(self.columns.points) == 1:  # Then a bare `x` and `y` can mean nothing else.
                named = replace(named, headers=((*headers[0], "x"), (*headers[1], "y")))
            ways.append(FOVEA if point.name == FOVEA.name and point.can_hide else named)
        return replace(self.ids, annotations=tuple(ways), by_position={}, of_predictions=True)

    @cached_property
    def mask_places(self) -> list[MaskPlace]:
        id = self.layout.id_pattern if self.layout else "[^/]+"
        places: list[MaskPlace] = [
            (place.compiled(id), place.format.columns, place.format.greys)
            for place in self.scoring.masks
        ]
        declared = {mask for place in self.scoring.masks for mask in place.format.columns}
        for masks in (*((mask,) for mask in self.columns.targets), *self.columns.nested):
            if not declared.intersection(masks):
                words = (re.escape(part) for m in masks for part in target(m).lower().split("_"))
                pattern = f"/{'[ _-]'.join(words)}{_FOLDER_ENDING}/(?P<id>{id}){PICTURE_SUFFIX}"
                places.append((re.compile(pattern), masks, None))
        return places

    @property
    def submitted_masks(self) -> Mapping[str, MaskFormat]:
        """By a path such as `disc/{id}.png`."""
        if self.scoring.submission:
            return self.scoring.submission.masks
        greys = (0, 255) if self.masks_are_white else (255, 0)
        return {f"{target(m)}/{{id}}.png": MaskFormat((m,), greys) for m in self.columns.targets}

    @property
    def usual_foreground(self) -> str | None:
        return "black" if self.scoring.masks else "white" if self.masks_are_white else None

    def submitted_sheet(self, task: str) -> tuple[str, tuple[str, ...]]:
        """The name and the headers of the sheet for a label or a point."""
        form, labels = self.scoring.submission, self.columns.names(Role.LABEL)
        if form and task == FOVEA.name:
            return form.fovea_sheet, form.fovea_headers
        if form and task in labels[:1]:
            return form.label_sheet, form.label_headers
        id, way = (
            self.sheets.id_headers[0],
            next(a for a in self.sheets.annotations if a.name == task),
        )
        if task not in labels:
            return f"{task}s.csv", (id, *NamedPoint(task).names)
        return f"{task}.csv" if labels[1:] else "labels.csv", (id, *(h[0] for h in way.headers))

    def is_a_risk(self, label: Column) -> bool:
        return any(way.is_risk for way in self._ways(label))

    def is_normalised(self, point: NamedPoint) -> bool:
        return self.scoring.normalised_fovea and point.name == FOVEA.name

    def label_metrics(self, label: Column) -> dict[str, Metric]:
        is_declared = any(way.name == label.name for way in self.scoring.label) or (
            self.scoring.label_metrics and not self.scoring.label
        )
        metrics = self.scoring.label_metrics if is_declared else usual_metrics(label)
        return {self.columns.prefix(label) + name: f for name, f in metrics.items()}

    def joint_labels(self, predicted: Collection[str]) -> list[str]:
        """Return the labels that take a class, if there are several and all are predicted."""
        labels = [c.name for c in self.columns.labels if not self.is_a_risk(c)]
        return labels if len(labels) > 1 and set(labels) <= set(predicted) else []

    def metrics(self, predicted: Collection[str], maps: Collection[str] = ()) -> Metrics:
        """`maps` are the masks that are predicted as probability maps."""
        found: Metrics = {}
        for label in self.columns.labels:
            found |= {name: (label.name, f) for name, f in self.label_metrics(label).items()}
        if joint := self.joint_labels(predicted):
            found[JOINT_ACCURACY] = joint[0], mean
        for point in self.columns.points:
            found[f"{point.name}_distance"] = point.name, mean
        for mask in self.columns.targets:
            found[f"{target(mask)}_dice"] = mask, mean
            found |= {f"{target(mask)}_{rate}": (mask, mean) for rate in pixel_rates(mask)}
            if mask in maps:
                found[f"{target(mask)}_auc"] = mask, Pooled(pixel_auc)
                found[f"{target(mask)}_aupr"] = mask, Pooled(average_precision)
            if self.detects_masks:
                found[f"{target(mask)}_f1"] = mask, f1
        for column in self.columns.ratios:
            if column.height_ratio and set(column.height_ratio) <= set(predicted):
                found[f"{column.name}_error"] = column.height_ratio[1], mean
        return {name: entry for name, entry in found.items() if entry[0] in predicted}

    def _ways(self, label: Column) -> Sequence[Annotation]:
        declared = [way for way in self.scoring.label if way.name == label.name]
        return declared or usual_ways(label, self.columns.prefix(label))
