"""What a split is scored on: the build's columns, and its challenge's rules if it has any."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.names import NamedPoint, Role, flag_of, target
from eyesets._columns.schema import Schema
from eyesets._patients.stand_ins import StoredIds, is_stand_in
from eyesets._plan.releases import Ids
from eyesets._schema.about import CUSTOM
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.labels import usual_way, usual_ways
from eyesets._score.maps import Pooled, average_precision, pixel_auc
from eyesets._score.metrics import Statistic, f1, mean
from eyesets._score.stated import ColumnOption, Stated
from eyesets._sheets.format import FOVEA, ID_HEADERS, Annotation, SheetFormat
from eyesets._sources.kinds import PICTURE_SUFFIX
from eyesets._store.folder import Folder
from eyesets._store.manifest import Resize
from eyesets._text import file_name

Greys = tuple[int, ...] | None
MaskPlace = tuple[re.Pattern[str], tuple[str, ...], Greys]
"""A pattern for the paths of predicted masks, their columns, and a challenge's grey values."""

JOINT_ACCURACY = "joint_accuracy"
_FOLDER_ENDING = "s?(?:[ _-]?(?:masks?|seg[^/]*|pred[^/]*))?"


class Wanted(NamedTuple):
    """A metric to compute."""

    task: str
    """The label, point or mask that must be predicted for this metric."""
    statistic: Statistic | Pooled
    terms: str
    """The key in `CaseResult.terms` under which each case has its inputs to the statistic."""


def pixel_rates(mask: str) -> tuple[str, ...]:
    """Return the pixel metrics that are reported beside Dice. By custom, only vessels get them."""
    return ("sensitivity", "specificity", "accuracy") if "vessel" in mask else ()


def challenge_faults(challenge: Challenge, columns: Schema) -> Iterator[str]:
    for path, format in challenge.masks.items():
        if path.count("{id}") != 1:
            yield f"{path!r} must be a path with one {{id}}."
        for mask in set(format.columns) - set(columns.targets):
            yield f"{path!r} fills `{mask}`, which is no mask to predict."


@dataclass(frozen=True)
class Rules:
    """How predictions for one split are recognised, and which metrics they get."""

    title: str
    columns: Schema
    stated: Stated
    example_id: str
    scoring: Challenge
    ids: SheetFormat
    """The format that recognises an id in any of its spellings."""
    detects_masks: bool
    """Whether a structure can be absent from a case, so that its detection is scored too."""
    masks_are_white: bool = False
    key_advice: str = ""
    """What to say before an error, if cases have stand-ins whose key is missing."""
    has_published_ids: bool = False
    """Whether `ids` knows every id of the dataset, and not only those of this build."""
    with_hd95: bool = False
    resize: Resize | None = None
    """How the build was resized, if its predictions are mapped back to the native pixels."""

    @classmethod
    def of(cls, built: Folder, split: str, column: ColumnOption = None) -> Self:
        about, columns = built.about, built.about.columns_of()
        rows = list(built.scalar_rows(native=True))
        named = [(name, row[columns.id]) for name, row in rows if not is_stand_in(row[columns.id])]
        prefix = f"{split}_" * all(id.startswith(f"{name}_") for name, id in named)
        stored = StoredIds((row[columns.id] for _, row in rows), built.manifest.key, prefix)
        known = stored.sheets()
        stated, example = Stated.of(columns, column), built.ids(split)[0]
        resize = built.manifest.resize if built.manifest.native else None
        rules = partial(cls, about.title, columns, stated, example, resize=resize)
        if (challenge := about.challenge) is None:
            flags = (row[flag_of(mask)] for _, row in rows for mask in columns.targets)
            detects = about.name == CUSTOM or False in flags
            return rules(Challenge(), known, detects, about.masks_are_white, stored.advice)
        own = [h for sheet in challenge.sheets.values() for h in sheet if sheet[h] == columns.id]
        ids = replace(known, id_headers=(*own, *ID_HEADERS))
        if about.id_names:
            splits = {row[columns.id]: name for name, row in rows}
            ids = replace(ids, id_in=Ids(splits, about.id_names).find)
        detects = "f1" in challenge.mask_metrics
        return rules(challenge, ids, detects, has_published_ids=bool(about.id_names))

    @cached_property
    def sheets(self) -> SheetFormat:
        """The format of a sheet of predictions, with all the headers that it may use."""
        ways = [way for label in self.columns.labels for way in self._ways(label)]
        for point in self.columns.points:
            headers = [(f"{point.name}_{axis}", f"{axis}_{point.name}") for axis in "xy"]
            named = Annotation(point.name, tuple(headers), FOVEA.parse)
            if len(self.columns.points) == 1:  # Then a bare `x` and `y` can mean nothing else.
                named = replace(named, headers=((*headers[0], "x"), (*headers[1], "y")))
            ways.append(FOVEA if point.name == FOVEA.name and point.can_hide else named)
        return replace(
            self.ids,
            annotations=(*ways, *self.stated.ways(self.is_a_risk)),
            stated_ids=self.stated.headers(self.columns.id),
        )

    @cached_property
    def mask_places(self) -> list[MaskPlace]:
        places: list[MaskPlace] = []
        greys = {format.columns: format.greys for format in self.scoring.masks.values()}
        for path, format in self.scoring.masks.items():
            folder = re.escape(path.partition("/{id}")[0].lower())
            pattern = f"/{folder}s?(?:[ _-][^/]*)?/(?P<id>[^/]+){PICTURE_SUFFIX}"
            places.append((re.compile(pattern), format.columns, format.greys))
        for masks in (*((mask,) for mask in self.columns.targets), *self.columns.nested):
            if masks in greys or not any(set(masks) & set(each) for each in greys):
                words = (re.escape(part) for m in masks for part in target(m).lower().split("_"))
                pattern = f"/{'[ _-]'.join(words)}{_FOLDER_ENDING}/(?P<id>[^/]+){PICTURE_SUFFIX}"
                places.append((re.compile(pattern), masks, greys.get(masks)))
        return places

    def place_of(self, key: str) -> tuple[re.Match[str], tuple[str, ...], Greys] | None:
        """Return the match, masks and greys of the first `MaskPlace` that fits a file's path."""
        matches = ((regex.search(key), masks, greys) for regex, masks, greys in self.mask_places)
        return next(((match, masks, greys) for match, masks, greys in matches if match), None)

    @property
    def submitted_masks(self) -> Mapping[str, MaskFormat]:
        """The format of each mask file in a submission, by a path such as `disc/{id}.png`."""
        if self.scoring.masks:
            return self.scoring.masks
        greys = (0, 255) if self.masks_are_white else (255, 0)
        # Windows forbids some folder names, such as `con`. Then the column's name is used instead.
        folders = {
            m: target(m) if file_name(target(m)) == target(m) else m for m in self.columns.targets
        }
        return {f"{folder}/{{id}}.png": MaskFormat((m,), greys) for m, folder in folders.items()}

    @property
    def usual_foreground(self) -> str | None:
        return "black" if self.scoring.masks else "white" if self.masks_are_white else None

    def submitted_sheet(self, task: str) -> tuple[str, tuple[str, ...]]:
        """Return the file name and the headers of a submission's sheet for a label or a point."""
        labels = self.columns.names(Role.LABEL)
        for name, sheet in self.scoring.sheets.items():
            if {task, f"{task}_x"} & set(sheet.values()):
                return name, tuple(sheet)
        id, way = (
            self.sheets.id_headers[0],
            next(a for a in self.sheets.annotations if a.name == task),
        )
        if task not in labels:
            return f"{task}s.csv", (id, *NamedPoint(task).names)
        return f"{task}.csv" if labels[1:] else "labels.csv", (id, *(h[0] for h in way.headers))

    def is_a_risk(self, label: Column) -> bool:
        """Return whether the label is predicted as the risk of class 1, and not as a class."""
        return any(way.is_risk for way in self._ways(label))

    def has_masks_or_points(self, tasks: Iterable[str]) -> bool:
        return not set(tasks) <= set(self.columns.names(Role.LABEL))

    def is_normalised(self, point: NamedPoint) -> bool:
        return point.name in self.scoring.relative_points

    def label_metrics(self, label: Column) -> dict[str, Statistic]:
        usual = (
            ("auc",) if len(label.classes) == 2 else ("accuracy", "kappa")[: 1 + label.is_ordered]
        )
        names = self.scoring.label_metrics.get(label.name, usual)
        return {self.columns.prefix(label) + name: getattr(metrics, name) for name in names}

    def joint_labels(self, predicted: Collection[str]) -> list[str]:
        """Return the labels that count in the joint accuracy: those predicted as a class.

        The list is empty unless there are several such labels and all of them are predicted.
        """
        labels = [c.name for c in self.columns.labels if not self.is_a_risk(c)]
        return labels if len(labels) > 1 and set(labels) <= set(predicted) else []

    def metrics(self, predicted: Collection[str], maps: Collection[str]) -> dict[str, Wanted]:
        """Return the metrics of the predicted tasks. `maps` names the probability maps."""
        found: dict[str, Wanted] = {}

        def add(name: str, task: str, statistic: Statistic | Pooled = mean) -> None:
            found[name] = Wanted(task, statistic, name)

        for label in self.columns.labels:
            for name, statistic in self.label_metrics(label).items():
                found[name] = Wanted(label.name, statistic, label.name)
        if joint := self.joint_labels(predicted):
            add(JOINT_ACCURACY, joint[0])
        for point in self.columns.points:
            add(f"{point.name}_distance", point.name)
        for mask in self.columns.targets:
            for kind in ("dice", *pixel_rates(mask), *["hd95"] * self.with_hd95):
                add(f"{target(mask)}_{kind}", mask)
            if mask in maps:
                add(f"{target(mask)}_auc", mask, Pooled(pixel_auc))
                add(f"{target(mask)}_aupr", mask, Pooled(average_precision))
            if self.detects_masks:
                add(f"{target(mask)}_f1", mask, f1)
        for column in self.columns.ratios:
            if column.height_ratio and set(column.height_ratio) <= set(predicted):
                add(f"{column.name}_error", column.height_ratio[1])
        return {name: metric for name, metric in found.items() if metric.task in predicted}

    def _ways(self, label: Column) -> Sequence[Annotation]:
        """Return the ways in which a sheet may predict the label."""
        own = tuple((h,) for s in self.scoring.sheets.values() for h in s if s[h] == label.name)
        declared = [usual_way(label, own, risk=len(label.classes) == 2)] if own else []
        return [*declared, *usual_ways(label, self.columns.prefix(label))]
