"""Plans a build from the cases that a builder's `cases` method yields."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from eyesets._arguments import as_scalar
from eyesets._discover.files import File, Files, SheetCell
from eyesets._discover.plan import (
    NothingFoundError,
    Plan,
    PlannedCase,
    prefix_repeated_ids,
    shown,
    unread_warnings,
)
from eyesets._errors import EyesetsError, UsageError
from eyesets._pictures.fingerprints import fingerprint_of_mask, fingerprints_of_photograph
from eyesets._pictures.masks import MaskSet
from eyesets._schema.about import About, Licence
from eyesets._schema.columns import Column, MaskFormat, Row
from eyesets._schema.features import fits
from eyesets._schema.names import CUP, DISC, Role, flag_of
from eyesets._schema.plan_table import Origin, PassedOver, PlanTable
from eyesets._schema.published import Count, withheld_counts
from eyesets._schema.splits import SPLIT_WORDS, SPLITS
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sources.kinds import DOCUMENT
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable

OWN_RELEASE = "the published files"
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, kw_only=True)
class CaseFiles:
    """The files and values that make up one row. `FundusBuilder.cases` yields one for each case.

    It only names the files. The build reads and checks them later.

    Examples:
        >>> from eyesets.builder import CaseFiles
        >>> def cases(self, files):  # A method of your builder
        ...     for photograph in files.find("{split}/{diagnosis}/{id}.jpg"):
        ...         yield CaseFiles(
        ...             id=photograph.fields["id"],
        ...             split=photograph.fields["split"],
        ...             photograph=photograph,
        ...             masks={"scar_mask": files.partner(photograph, "{split}/scars/{id}.png")},
        ...             absent=["scar_mask"],  # An eye without a scar has no file.
        ...             values={"disease_label": photograph.fields["diagnosis"]},
        ...         )
    """

    id: str
    """The case's id. If any id is in two splits, all ids get a prefix, as in `train_001`."""
    split: str | Cell
    """The case's split: `train`, `validation` or `test`, or a usual variant such as `Training`."""
    photograph: File
    """The fundus photograph, from `Files.find`."""
    masks: Mapping[str | tuple[str, str] | MaskFormat, File | None] = field(default_factory=dict)
    """The file of each mask, or None if the case has no such file.

    A key is a mask column. If one file holds a mask and another mask inside it, the key is the
    pair, as in `("disc_mask", "cup_mask")`. A `MaskFormat` as the key also states the file's greys.
    """
    absent: Collection[str] = ()
    """The mask columns for which a missing file means that there is nothing to draw.

    Any other mask without a file is unknown. A mask is also unknown if its whole split has no file
    for it.
    """
    values: Mapping[str, Any] = field(default_factory=dict)
    """The values of the labels and other columns, by column name.

    Give a point under its name, as in `{"fovea": (x, y)}`. A `Cell` or a string is converted to the
    column's type.
    """
    scans: Sequence[File] = ()
    """The JPEG B-scans of the case's OCT volume, in order."""


def plan_listed(
    sources: Sources, cases: Callable[[Files], Iterable[CaseFiles]], about: About, licence: Licence
) -> Plan:
    files, planner = Files(sources.members), _Planner(about)
    try:
        for listed in cases(files):
            planner.add(listed, files._problems.get(listed.photograph, []))
    except CellError as error:
        raise EyesetsError(f"{error}. Correct that row.") from error
    used = {*planner.used, *files._sheets}
    matched = (m for found in files._found.values() for file in found for m in file._copies)
    reasons = (
        dict.fromkeys(matched, f"named like a file of {about.title}, but no case uses it.")
        | dict.fromkeys(planner.unpublished, "not the published file. The published copy is used.")
        | files._passed
    )
    passed, unknown = defaultdict(list), []
    for member in (member for member in sources.members if member not in used):
        if member in reasons:
            passed[reasons[member], member.location.source].append(member)
        elif not DOCUMENT.search(member.location.name):
            unknown.append(member)
    passed_over = [_passed_over(members, reason) for (reason, _), members in passed.items()]
    table = PlanTable(origins=list(planner.origins()), passed_over=passed_over)
    if not planner.cases:
        patterns = listing(map(repr, files._found), 3)
        raise NothingFoundError(
            sources,
            f"no case of {about.title}; looked for {patterns}. Name a copy whose files have their "
            "published names. If you wrote the builder, check its patterns",
            [f"Passed over {line}" for line in table.passed_over_lines(3)],
        )
    planned = sorted(planner.cases.values(), key=lambda c: (SPLITS.index(c.split), c.id))
    prefix_repeated_ids(planned)
    return Plan(
        cases=planned,
        licences={OWN_RELEASE: licence},
        table=table,
        unknown_files=len(unknown) + len(sources.unopened),
        warnings=list(unread_warnings(unknown, sources.unopened, "These files belong to no case:")),
        notes=[*dict.fromkeys(files._warnings), *planner.doubt_absent_masks()],
        gaps=list(files._gaps()),
        needs_every_split=True,
    )


def _passed_over(members: Sequence[Member], reason: str) -> PassedOver:
    names = listing((printable(member.location.name) for member in members), 3)
    where = f"{names} in {shown(members)}" if len(members) > 1 else str(members[0])
    return PassedOver(where=where, files=len(members), reason=reason)


class _Planner:
    """Turns each `CaseFiles` into a `PlannedCase`, and records where each column came from."""

    def __init__(self, about: About) -> None:
        self._about = about
        self._schema = columns = about.columns_of()
        self._columns = {column.name: column for column in columns}
        self._points = {point.name: point for point in columns.points}
        self._sets: dict[object, MaskSet] = {}
        self._files: dict[tuple[str, str], list[Member]] = defaultdict(list)
        self._values: dict[tuple[str, str], dict[tuple[str, ...], None]] = defaultdict(dict)
        """By split and column, each source of the values and the headers that were read there."""
        self.cases: dict[tuple[str, str], PlannedCase] = {}
        self.used: set[Member] = set()
        self.unpublished: list[Member] = []
        self._lost: list[str] = []

    def add(self, listed: CaseFiles, problems: list[str]) -> None:
        split, schema = SPLIT_WORDS.get(word(str(listed.split))), self._schema
        if split is None:
            raise _no_split(listed, problems)
        if not isinstance(listed.id, str):
            raise UsageError(f"A case's id is text, such as photograph.stem, not {listed.id!r}.")
        case = PlannedCase(listed.id, split, problems=list(problems))
        case.photographs += self._use_file(case, [schema.photograph], listed.photograph)
        if (first := self.cases.setdefault((split, listed.id.lower()), case)) is not case:
            first.problems.append(
                f"{first.photographs[0]} and {listed.photograph} are both {case.id} of {split}. "
                "Remove the wrong one."
            )
        for key, file in listed.masks.items():
            masks = self._mask_set(key)
            for member in self._use_file(case, masks.columns, file, masks) if file else ():
                case.add_mask(masks, member)
        absent = [listed.absent] if isinstance(listed.absent, str) else list(listed.absent)
        _check_names("absent", absent, schema.masks)
        case.absent_masks = frozenset(absent) - case.mask_files
        on_record = self._about.fingerprints.masks
        lost = sorted(mask for mask in case.absent_masks if case.id in on_record.get(mask, ()))
        if lost and self._is_published(case.id, schema.photograph, case.photographs[0], None):
            case.absent_masks = case.absent_masks.difference(lost)
            self._lost += [f"`{mask}` of {case.id}" for mask in lost]
        if listed.scans:
            if not schema.volume:
                raise UsageError(f"The case {case.id} has scans, but COLUMNS has no volume.")
            scans = (self._use_file(case, [str(schema.volume)], scan) for scan in listed.scans)
            case.volumes[None] = dict(enumerate(scans))
        for name, value in listed.values.items():
            try:
                case.values |= self._read(case, name, value)
            except CellError as error:
                case.problems.append(f"{error}. Correct that value.")

    def doubt_absent_masks(self) -> Iterator[str]:
        """Make absent masks unknown in a split that has no file for them, and yield the warnings.

        Such a split may have lost the whole folder, so its eyes must not all count as healthy.
        """
        if self._lost:
            yield f"These published masks have no file, so they are unknown: {listing(self._lost)}."
        lacking: dict[tuple[str, str], None] = {}
        for case in self.cases.values():
            lost = sorted(m for m in case.absent_masks if (case.split, m) not in self._files)
            case.absent_masks = case.absent_masks.difference(lost)
            lacking |= {(case.split, mask): None for mask in lost}
        counts, masks = self._about.published_counts, {flag_of(m): m for m in self._schema.masks}

        def is_lacking(count: Count, split: str) -> bool:
            has_split = (split, self._schema.photograph) in self._files
            mask = masks.get(count.column)
            return has_split and mask is not None and (split, mask) not in self._files

        withheld = withheld_counts(counts, is_lacking)
        for count in counts:
            for split in filter(count.expected, count.firm):
                if is_lacking(count, split) and (count, split) not in withheld:
                    lacking[split, masks[count.column]] = None
        for split, mask in lacking:
            yield (
                f"{split} has no file at all for `{mask}`, so that mask is stored as unknown "
                "there, not as absent."
            )

    def origins(self) -> Iterator[Origin]:
        named = {point.x: point.name for point in self._schema.points}
        expected = {*self._schema.masks, *self._schema.names(Role.LABEL), *named.values()}
        for split in (split for split in SPLITS if (split, self._schema.photograph) in self._files):
            yield Origin(split=split, column=self._schema.id, source="the builder")
            for name in (named.get(column, column) for column in self._columns):
                sources = self._values.get((split, name), {})
                if members := self._files.get((split, name)):
                    yield Origin(
                        split=split, column=name, source=shown(members), files=len(members)
                    )
                elif name in expected and not sources:
                    yield Origin(split=split, column=name, source="not in source")
                for source, *headers in sources:
                    yield Origin(split=split, column=name, source=source, headers=headers)

    def _use_file(
        self, case: PlannedCase, names: Sequence[str], file: File, masks: MaskSet | None = None
    ) -> list[Member]:
        """Record the file as a source of these columns, and return the copies of it to use.

        If some copies match the published fingerprint, only those are used.
        """
        if not isinstance(file, File):
            raise UsageError(
                f"`{names[0]}` of {case.id} has to come from `files`, but it is {file!r}. Use "
                "files.find() or files.partner()."
            )
        copies = file._copies
        if len(copies) > 1:
            published = [c for c in copies if self._is_published(case.id, names[0], c, masks)]
            self.unpublished += [copy for copy in copies if published and copy not in published]
            copies = published or copies
        self.used.update(copies)
        for name in names:
            self._files[case.split, name] += copies
        return copies

    def _is_published(self, id: str, column: str, file: Member, masks: MaskSet | None) -> bool:
        on_record = self._about.fingerprints
        with suppress(EyesetsError):
            if masks and (expected := on_record.masks.get(column, {}).get(id)):
                band = replace(masks, members=[]).read(file, None).masks[0]
                return band is not None and fingerprint_of_mask(band.whole()) == expected
            if column == self._schema.photograph and id in on_record.photographs:
                return on_record.photographs[id] in fingerprints_of_photograph(file.peek(), file)
        return False

    def _mask_set(self, key: str | tuple[str, str] | MaskFormat) -> MaskSet:
        if key not in self._sets:
            if isinstance(key, MaskFormat):
                self._sets[key] = MaskSet(key.columns, key.greys, is_smoothed=key.smoothed)
            else:
                self._sets[key] = MaskSet((key,) if isinstance(key, str) else key)
            columns = self._sets[key].columns
            _check_names("masks", columns, self._schema.masks)
            for outer, inner in pairwise(columns):
                if (outer, inner) not in (*self._schema.nested, (DISC, CUP)):
                    raise UsageError(
                        f"One file can give both masks only if `{inner}` lies inside `{outer}`. If "
                        f"it does, pass within={{{inner!r}: {outer!r}}} to mask_columns(). "
                        "Otherwise save each mask in a file of its own."
                    )
        return self._sets[key]

    def _read(self, case: PlannedCase, name: str, value: Any) -> Row:
        settable = self._schema.names(Role.LABEL, Role.TRAIT, Role.OTHER)
        _check_names("values", [name], [*settable, *self._points])
        names: Sequence[str] = [name]
        parts = [value]
        if name not in settable and value is not None:
            names, parts = self._points[name].names[:2], list(np.ravel(np.array(value, object)))
            if len(parts) != 2:
                raise UsageError(f"The builder's `{name}` for {case.id} is not (x, y).")
        cells = [part for part in parts if isinstance(part, SheetCell)]
        if value is not None and all(cell.sheet for cell in cells):
            headers = (printable(cell.header) for cell in cells)
            source = (cells[0].sheet, cells[0].id_header, *headers) if cells else ("the builder",)
            self._values[case.split, name][source] = None
        values = {}
        for column, part in zip(names, parts, strict=True):
            if isinstance(part, str):
                part = SheetCell(column, part, frozenset(), str(case.photographs[0]))
            values[column] = (
                _typed(part, self._columns[column]) if isinstance(part, Cell) else as_scalar(part)
            )
        if cells and None in values.values() and set(values.values()) != {None}:
            raise CellError(f"{cells[0].where}: `{name}` has only one of x and y")
        return values


def _no_split(listed: CaseFiles, problems: Sequence[str]) -> EyesetsError:
    """Return the error for a case whose split is unknown. Such a case cannot be skipped."""
    splits = ", ".join(SPLITS)
    if problems:
        return EyesetsError(f"{problems[0]} Until then, the photograph's split is unknown.")
    if isinstance(listed.split, SheetCell):
        return EyesetsError(
            f"{listed.split.in_words}, but a split is one of {splits}. Correct the sheet, or "
            "translate the cell with .choice({...}) in the builder."
        )
    return UsageError(
        f"The split of {listed.photograph} is {listed.split!r}, which is not one of the splits "
        f"{splits}."
    )


def _check_names(argument: str, names: Iterable[str], known: Sequence[str]) -> None:
    if strange := [name for name in names if name not in known]:
        raise UsageError(
            f"A case gives `{strange[0]}` in `{argument}`. Correct the name, or declare it in "
            f"COLUMNS. The names allowed in `{argument}` are: {', '.join(known) or 'none'}."
        )


def _typed(cell: Cell, column: Column) -> Any:
    if plain(cell.text) in (names := list(map(plain, column.classes))):
        return names.index(plain(cell.text))
    if cell.is_empty and column.nullable:
        return None
    if not cell.text:
        raise CellError(f"{cell.in_words}, but `{column.name}` is not declared nullable")
    value: Any = str(cell.text)
    if column.classes:
        # Where the classes are called 1, 2 and 3, a number is a class's name, not its index.
        numbers = () if any(map(str.isdecimal, names)) else map(str, range(len(names)))
        return cell.choice(
            {key: n for keys in (map(word, names), numbers) for n, key in enumerate(keys)}
        )
    if column.dtype == "bool":
        return cell.choice(_FLAGS)
    if re.match("u?int|float", column.dtype):
        value = cell.number()
        value = int(value) if "int" in column.dtype and value.is_integer() else value
    elif column.dtype.startswith("date"):
        with suppress(ValueError):
            value = date.fromisoformat(value.removesuffix(" 00:00:00"))
    if not fits(value, column):
        raise CellError(f"{cell.in_words}, which is no {column.dtype} for `{column.name}`")
    return value
