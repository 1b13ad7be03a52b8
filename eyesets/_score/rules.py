"""What a split is scored on: the tasks that follow from the build's columns and its challenge."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from eyesets._columns.column import MaskFormat
from eyesets._columns.names import PATIENT, VOLUME_ID, target
from eyesets._columns.schema import Schema
from eyesets._patients.stand_ins import StoredIds, is_stand_in
from eyesets._plan.releases import Ids
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.classes import ClassTask
from eyesets._score.cohort import Per
from eyesets._score.layers import LayersTask
from eyesets._score.masks import MaskTask, RatioTask
from eyesets._score.merged_classes import MergedTask
from eyesets._score.patients import SCORE, PatientTask, patient_sheets
from eyesets._score.points import PointTask
from eyesets._score.positive import Positive, PositiveOption
from eyesets._score.several_labels import JointTask, MeanTask
from eyesets._score.stated import ColumnOption, Stated
from eyesets._score.task import SheetTask, Task
from eyesets._score.two_classes import TwoClassTask
from eyesets._score.volumes import Volumes
from eyesets._sheets.readings import IdRule, Table
from eyesets._sources.member import Member
from eyesets._store.folder import Folder
from eyesets._store.manifest import Resize
from eyesets._text import file_name
from eyesets._types import Row


def tasks_of(
    columns: Schema,
    challenge: Challenge,
    rows: Mapping[str, Row],
    splits: Mapping[str, str],
    positive: Positive,
    *,
    with_hd95: bool,
    per: Per,
) -> list[Task]:
    """Return the tasks in the order of their metrics. `rows` has the build's values by id."""
    sheets = patient_sheets(challenge).values()
    cases = {id: rows[id] for id in splits}
    patients = [PatientTask(sheet, challenge.healthy_label, cases, splits) for sheet in sheets]
    rows = {**rows, **{id: row for task in patients for id, row in task.truths.items()}}
    # A patient is healthy only if every photograph is, so the other class decides.
    healthy = {challenge.healthy_label: frozenset({0})} if per else {}
    labels, risks, graded = list[Task](), [], []
    for label in columns.labels:
        if len(label.classes) != 2 and label.name not in positive.classes:
            labels.append(task := ClassTask(label, columns, challenge, rows))
            graded += [task] * (label.name not in challenge.label_metrics)
        else:
            kind = MergedTask if label.classes[2:] else TwoClassTask
            classes = positive.classes.get(label.name, healthy.get(label.name))
            risks.append(kind(label, columns, challenge, rows, classes))
            labels.append(risks[-1])
    masks = {m: MaskTask(m, columns, challenge, rows, with_hd95=with_hd95) for m in columns.targets}
    means = (
        LayersTask(f"{name}_" * (len(columns.label_maps) > 1), [masks[c.name] for c in layers])
        for name, layers in columns.label_maps.items()
    )
    return [
        *patients,
        *labels,
        *([JointTask(graded)] if graded[1:] else []),
        *([MeanTask(risks)] if risks[1:] else []),
        *(PointTask(point, columns, challenge, rows) for point in columns.points),
        *masks.values(),
        *means,
        *map(RatioTask, columns.ratios),
    ]


@dataclass(frozen=True)
class Rules:
    """How predictions for one split are recognised, and which tasks they are scored on."""

    title: str
    """The dataset's title. It is empty for data that has no name of its own."""
    columns: Schema
    challenge: Challenge
    tasks: list[Task]
    labelled: set[str]
    """The tasks for which any case of the build has a ground truth."""
    stated: Stated
    positive: Positive
    stored: StoredIds
    volumes: Volumes
    per: Per
    prefix: str
    """The start of the split's ids that predictions may leave out, such as `test_`."""
    published: Ids
    """Finds a case by the other names that the dataset's files have for it."""
    example_id: str
    masks_are_white: bool
    with_hd95: bool
    resize: Resize | None
    """How the build was resized, if its predictions are mapped back to the native pixels."""

    @classmethod
    def of(
        cls,
        built: Folder,
        split: str,
        column: ColumnOption = None,
        positive: PositiveOption = None,
        *,
        with_hd95: bool = False,
        per: Per = None,
    ) -> Self:
        about, columns = built.about, built.about.columns_of()
        challenge, listed = about.challenge or Challenge(), list(built.scalar_rows())
        rows, splits = {r[columns.id]: r for _, r in listed}, {r[columns.id]: s for s, r in listed}
        is_prefixed = all(id.startswith(f"{splits[id]}_") or is_stand_in(id) for id in splits)
        prefix = f"{'+'.join(built.split_names(split))}_" * is_prefixed
        chosen = Positive(positive, columns.labels)
        scored = set(built.split_names(split))
        inside = (row for name, row in listed if name in scored)
        volumes = Volumes(inside, columns, built.manifest.key, prefix)
        truths = rows | volumes.truths
        tasks = tasks_of(columns, challenge, truths, splits, chosen, with_hd95=with_hd95, per=per)
        names = dict.fromkeys(("id", "file_name", columns.id), columns.id)
        for task in (task for task in tasks if isinstance(task, SheetTask)):
            names |= task.options
        return cls(
            title="" if built.manifest.source.place else about.title,
            columns=columns,
            challenge=challenge,
            tasks=tasks,
            labelled={t.name for t in tasks if any(r[t.truth] is not None for r in rows.values())},
            stated=Stated(names).adding(column),
            positive=chosen,
            stored=StoredIds(rows, built.manifest.key, prefix),
            volumes=volumes,
            per=per,
            prefix=prefix,
            published=Ids(splits if about.id_names else {}, about.id_names),
            example_id=built.ids(split)[0],
            masks_are_white=about.masks_are_white,
            with_hd95=with_hd95,
            resize=built.manifest.resize if built.manifest.native else None,
        )

    def id_in(self, text: str) -> str | None:
        """Return the case, the patient or else the volume that a text names.

        A text that fits both a case and a patient names neither.
        """
        case = self.stored.find(text) or self.published.find(text)
        patient = self.patients.find(text) if self.patients else None
        return None if case and patient else case or patient or self.volumes.find(text)

    def tables(self, member: Member) -> list[Table]:
        """Return a file's worksheets. Patients or volumes are its ids only if no cases are."""
        id, declared = self.columns.id, self.challenge.headers_of
        shown = (*IdRule.shown, id, *declared(id), *declared(PATIENT))
        tables = (rule := IdRule(self.id_in, shown, self.stated.headers(id))).tables(member)
        wholes = (PATIENT,) if self.patients else (VOLUME_ID,) * bool(self.volumes.truths)
        if wholes and not any(table.id_columns for table in tables):
            return replace(rule, shown=wholes).tables(member)
        return tables

    @cached_property
    def patients(self) -> PatientTask | None:
        return next((task for task in self.tasks if isinstance(task, PatientTask)), None)

    @property
    def sheet_tasks(self) -> list[SheetTask]:
        return [task for task in self.tasks if isinstance(task, SheetTask)]

    @property
    def usual_foreground(self) -> str | None:
        """The colour of the structure in mask files, or None if their corners decide."""
        greys = next((format.greys for format in self.challenge.masks.values()), None)
        if greys:
            return "white" if greys[0] < greys[-1] else "black"
        return "white" if self.masks_are_white else None

    @property
    def submitted_sheets(self) -> dict[str, Mapping[str, str]]:
        """The sheets of a submission, as in `Challenge.sheets`."""
        sheets = dict(self.challenge.sheets)
        for task in self.sheet_tasks:
            if not self.challenge.headers_of(task.columns[0]):
                name, headers = task.usual_sheet
                sheets[name] = {"file_name": self.columns.id} | headers
        return sheets

    @property
    def submitted_masks(self) -> dict[str, MaskFormat]:
        """The format of each mask file in a submission, by a path such as `disc/{id}.png`."""
        masks, greys = dict(self.challenge.masks), (0, 255) if self.masks_are_white else (255, 0)
        for mask in self.columns.targets:
            if not any(mask in format.columns for format in self.challenge.masks.values()):
                # Windows forbids some folder names, such as `con`. Then the column's name is used.
                folder = target(mask) if file_name(target(mask)) == target(mask) else mask
                masks[f"{folder}/{{id}}.png"] = MaskFormat((mask,), greys)
        return masks


def challenge_faults(challenge: Challenge, columns: Schema) -> Iterator[str]:
    """Yield a sentence for each mistake in a builder's `SCORING`."""
    counts = {label.name: (1, len(label.classes)) for label in columns.labels}
    counts |= {axis: (1, 1) for point in columns.points for axis in (point.x, point.y)}
    points, labels = [point.name for point in columns.points], [c.name for c in columns.labels]
    scored = [*labels, *points, *columns.targets, *(ratio.name for ratio in columns.ratios)]
    of_patients = patient_sheets(challenge)
    joined = [held for sheet in of_patients.values() for held in sheet.values() if held != PATIENT]
    if of_patients and (len(of_patients) > 1 or PATIENT not in [c.name for c in columns]):
        yield f"A sheet of patients needs the column `{PATIENT}`, and must be the only such sheet."
    if of_patients and len(set(joined)) != max(len(joined), 2):
        yield "A sheet of patients needs two or more labels, with one header for each."
    uses: list[tuple[str, Iterable[str], Collection[str]]] = [
        ("`label_metrics` has", challenge.label_metrics, labels),
        ("`mask_metrics` has", challenge.mask_metrics, [*metrics.OF_PIXELS, "f1"]),
        ("`relative_points` has", challenge.relative_points, points),
        ("`notes` has", challenge.notes, scored + [SCORE] * bool(of_patients)),
        (
            "`healthy_label` is",
            filter(None, [challenge.healthy_label]),
            joined or ["the labels of a sheet of patients"],
        ),
    ]
    for label in columns.labels:
        named = challenge.label_metrics.get(label.name, ())
        uses.append((f"`{label.name}` has the metric", named, metrics.offered_for(label)))
    for name, sheet in challenge.sheets.items():
        id, *values = columns.id, *counts
        if name in of_patients:
            id, *values = PATIENT, *(c.name for c in columns.labels if len(c.classes) == 2)
        uses.append((f"{name!r} fills", held := list(sheet.values()), [id, *values]))
        if held.count(id) != 1:
            yield f"{name!r} needs one header for `{id}`."
        for point in (p for p in columns.points if (p.x in held) != (p.y in held)):
            yield f"{name!r} needs both `{point.x}` and `{point.y}`."
    for column in (c for c in counts if len(challenge.headers_of(c)) not in (0, *counts[c])):
        yield f"`{column}` needs one header. A label may also have one for each class."
    for path, format in challenge.masks.items():
        uses.append((f"{path!r} fills", format.columns, columns.targets))
        if not re.fullmatch(r"[^{}]*\{id\}[^{}/]*\.(?:png|bmp|gif|tiff)", path):
            yield f"{path!r} must be a path with one {{id}}, and end in .png, .bmp, .gif or .tiff."
    for subject, used, choices in uses:
        for name in (name for name in dict.fromkeys(used) if name not in choices):
            yield f"{subject} `{name}`, which is not one of {', '.join(choices)}."
