"""Turns each `CaseFiles` into a `PlannedCase`, and records where each column came from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any, get_args

from eyesets._arguments import as_scalar
from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.features import fits
from eyesets._columns.names import CUP, DISC, SLICE, VOLUME_ID, Role
from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._pictures.fingerprints import fingerprint_of_mask, fingerprints_of_photograph
from eyesets._pictures.label_maps import ValueMasks, chosen_masks
from eyesets._pictures.masks import MaskSet
from eyesets._pictures.shapes import OutlineMask
from eyesets._plan.case_files import BScan, CaseFiles, File, TypedCase
from eyesets._plan.outlined import Outlined
from eyesets._plan.plan import PlannedCase, shown
from eyesets._plan.roots import OUTSIDE, Root
from eyesets._plan.sheet_rows import SheetCell, SheetValue, bad_value
from eyesets._schema.about import About
from eyesets._schema.plan_table import Origin
from eyesets._schema.splits import SPLIT_WORDS, SPLITS
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sources.kinds import RARE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import printable, quoted, with_and
from eyesets._types import Orientation, Row
from eyesets._volumes.header import Scale

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
Slot = tuple[str, str]
"""A split, and the name of a column or a point."""


class Planner:
    def __init__(self, about: About, roots: Mapping[Member, Root]) -> None:
        self._about, self._roots = about, roots
        self._schema = columns = about.columns_of()
        self._columns = {column.name: column for column in columns}
        self._settable = {k.name: k for k in columns.kinds if k.inputs and k.name != columns.id}
        self._sets: dict[object, MaskSet] = {}
        self._files: dict[Slot, list[Member]] = defaultdict(list)
        self._derived: dict[Slot, str] = {}
        self._split_of_volume: dict[File | str, str] = {}
        self.cases: dict[tuple[str, str], PlannedCase] = {}
        self.sources: dict[Slot, dict[tuple[str, ...], None]] = defaultdict(dict)
        """Each source of the values, with the headers that were read there."""
        self.empty: dict[Slot, list[tuple[PlannedCase, Sequence[SheetCell]]]] = defaultdict(list)
        """The cases for which no sheet has a value, each with its empty cells if it has a row."""
        self.together: dict[str, set[str]] = {}
        """For each mask that can be absent, the masks that are published with it."""
        self.used: set[Member] = set()
        self.unpublished: list[Member] = []
        self.lost: list[str] = []
        """The masks that the fingerprints know, but that have no file."""

    def add(self, listed: CaseFiles, problems: Sequence[Problem]) -> PlannedCase:
        split, schema = SPLIT_WORDS.get(word(str(listed.split))), self._schema
        if split is None:
            raise _no_split(listed, problems)
        if not isinstance(listed.id, str):
            raise UsageError(f"A case's id is text, such as photograph.stem, not {listed.id!r}.")
        if listed.orientation not in (None, *get_args(Orientation)):
            raise UsageError(f'`orientation` is "shown" or "stored", not {listed.orientation!r}.')
        case = PlannedCase(listed.id, split, orientation=listed.orientation, problems=[*problems])
        case.photographs += self._use_file(case, [schema.photograph], listed.photograph)
        releases = ((copy, self._roots.get(copy, OUTSIDE)[0]) for copy in case.photographs[1:])
        case.re_encoded = [copy for copy, release in releases if release and release.re_encoded]
        if (first := self.cases.setdefault((split, listed.id.lower()), case)) is not case:
            cause = f"and {listed.photograph} are both {case.id} of {split}."
            place = str(first.photographs[0])
            first.problems.append(Problem("same-id", place, cause, "Remove the wrong one."))
        for key, file in listed.masks.items():
            masks = self._mask_set(key)
            if file:
                self._add_mask(case, masks, file)
        self._set_absent(case, [listed.absent] if isinstance(listed.absent, str) else listed.absent)
        if listed.scans and not schema.volume:
            raise UsageError(f"The case {case.id} has scans, but COLUMNS has no volume.")
        case.scans = [self._use_file(case, [str(schema.volume)], scan) for scan in listed.scans]
        self._place_b_scans(case, listed)
        self._derived |= {(split, name): source for name, source in listed.derived.items()}
        if isinstance(listed, TypedCase):
            case.values, case.tags, case.pattern = dict(listed.values), listed.tags, listed.pattern
            case.mask_foreground, case.may_be_a_mask = listed.mask_foreground, listed.may_be_a_mask
            return case
        for name, value in listed.values.items():
            try:
                case.values |= self._read(case, name, value)
            except UsageError:
                raise
            except EyesetsError as error:
                case.problems += error.problems
        return case

    def origins(self, outside: Sequence[Member]) -> Iterator[Origin]:
        """Yield the origin of each column. `outside` has the files that are in no release."""
        schema, loose = self._schema, tuple(map(str, outside))
        roots = {**dict.fromkeys(outside, OUTSIDE), **self._roots}
        named = {k.inputs[0]: k.name for k in schema.kinds if k.inputs[1:]}
        expected = {*schema.masks, *schema.names(Role.LABEL, Role.VOLUME), *named.values()}
        for split in (split for split in SPLITS if (split, schema.photograph) in self._files):
            yield Origin(split=split, column=schema.id, source="the builder")
            for name in (named.get(column, column) for column in self._columns):
                slot, groups = (split, name), defaultdict(list)
                for member in dict.fromkeys(self._files.get(slot, ())):
                    root = roots.get(member)
                    groups[root, root and member.location.source].append(member)
                found: list[Row] = [
                    {"source": shown(members), "files": len(members), "loose": root == OUTSIDE}
                    for (root, _), members in groups.items()
                ]
                found += (
                    {"source": source, "headers": headers, "loose": source.startswith(loose)}
                    for source, *headers in self.sources.get(slot, ())
                )
                if not found and (name in expected or slot in self.empty or slot in self._derived):
                    found = [{"source": self._derived.get(slot, "not in source")}]
                yield from (Origin(split=split, column=name, **fields) for fields in found)

    def _place_b_scans(self, case: PlannedCase, listed: CaseFiles) -> None:
        if scans := [f for f in (listed.photograph, *listed.scans) if isinstance(f, BScan)]:
            values = (set(each) for each in zip(*(scan._scale for scan in scans), strict=True))
            case.scale = Scale(*(found.pop() if len(found) == 1 else None for found in values))
            case.bit_depth = scans[0]._bit_depth
        if not isinstance(scan := listed.photograph, BScan):
            return
        if not self._schema.is_oct or (scan._volume and VOLUME_ID not in self._columns):
            raise UsageError(
                f'The case {case.id} is a B-scan, so COLUMNS needs modality="oct". For volumes it '
                f'also needs oct_columns("{VOLUME_ID}", "{SLICE}").'
            )
        if volume := scan._volume:
            case.volume = listed.volume if isinstance(listed, TypedCase) else volume.stem
            case.slice = scan._slice
        named = listed.values.get(VOLUME_ID) if isinstance(listed, TypedCase) else None
        if whole := volume or named:
            first = self._split_of_volume.setdefault(whole, case.split)
            if first != case.split and not case.problems:
                name = volume.stem if volume else quoted(str(named))
                cause = f": {name} has B-scans in {first} and in {case.split}."
                remedy = "Put the whole volume in one split."
                remedy += " If these are two volumes, give each its own name." * (not volume)
                raise refusal("parted-volume", volume or scan, cause, remedy)

    def _add_mask(self, case: PlannedCase, masks: MaskSet, file: File) -> None:
        outlines = file._outlines if isinstance(file, Outlined) else {}
        if isinstance(file, Outlined):
            case.problems += [problem for problem in file._problems if problem not in case.problems]
        if outlines and (masks.columns[1:] or (isinstance(masks, ValueMasks) and masks.threshold)):
            cause = "holds outlines, so it has no greys for a threshold or for two masks."
            remedy = "Name each mask on its own, and give its shapes' labels as its `values`."
            raise refusal("bad-setting", file, cause, remedy)
        for member in self._use_file(case, masks.columns, file, masks):
            if member not in outlines:
                case.add_mask(masks, member)
            for found in (found for found in outlines.get(member, ()) if found.tell_of(masks)):
                mask = OutlineMask(masks.columns, values=masks.values, outlines=found)
                case.add_mask(mask, member)

    def _set_absent(self, case: PlannedCase, absent: Iterable[str | tuple[str, ...]]) -> None:
        groups = [{group} if isinstance(group, str) else set(group) for group in absent]
        if not groups:
            return
        together = {mask: group for group in groups for mask in group}
        _check_names("absent", together, self._schema.masks)
        self.together |= together
        case.absent_masks = frozenset(together) - case.mask_files
        on_record = self._about.fingerprints.masks
        lost = sorted(mask for mask in case.absent_masks if case.id in on_record.get(mask, ()))
        if lost and self._is_published(case.id, self._schema.photograph, case.photographs[0], None):
            case.absent_masks = case.absent_masks.difference(lost)
            self.lost += [f"`{mask}` of {case.id}" for mask in lost]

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
            copies = [copy for copy in copies if not self._is_a_stray(copy)] or copies
            published = [c for c in copies if self._is_published(case.id, names[0], c, masks)]
            self.unpublished += [copy for copy in copies if published and copy not in published]
            copies = published or copies
        self.used.update(wholes := [copy.whole for copy in copies])
        for name in names:
            self._files[case.split, name] += wholes
        return copies

    def _is_a_stray(self, copy: Member) -> bool:
        """Return whether a file in a release is a second download, `a (1).jpg`, or a preview."""
        is_odd = copy.location.is_marked_as_copy or re.search(RARE_SUFFIX, copy.key)
        return bool(is_odd) and copy in self._roots

    def _is_published(self, id: str, column: str, file: Member, masks: MaskSet | None) -> bool:
        on_record = self._about.fingerprints
        with suppress(EyesetsError):
            if masks and (expected := on_record.masks.get(column, {}).get(id)):
                band = replace(masks, members=[]).read(file, None).masks[0]
                return band is not None and fingerprint_of_mask(band.whole()) == expected
            if column == self._schema.photograph and id in on_record.photographs:
                return on_record.photographs[id] in fingerprints_of_photograph(file.peek(), file)
        return False

    def _mask_set(self, key: str | tuple[str, str] | MaskFormat | MaskSet) -> MaskSet:
        if isinstance(key, MaskSet):  # It comes from a description.
            return key
        if key not in self._sets:
            if isinstance(key, MaskFormat) and (key.values or key.threshold):
                is_region = key.columns[0] == self._schema.region
                self._sets[key] = chosen_masks(
                    key.columns[0], key.values, key.threshold, is_region=is_region
                )
            elif isinstance(key, MaskFormat):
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
        if name not in self._settable:
            _check_names("values", [name], list(self._settable))
        if isinstance(value, SheetValue):
            self._note(case, name, value)
            return {} if (found := value.settled(case.id, name)) is None else {name: found}
        parts = self._settable[name].parts(value, case.id)
        if cells := [part for part in parts.values() if isinstance(part, SheetCell)]:
            self._note(case, name, SheetValue(((cells, None),) if cells[0].sheet else ()))
        elif value is not None:
            self.sources[case.split, name]["the builder",] = None
        values = {}
        try:
            for column, part in parts.items():
                cell = Cell(column, part, frozenset()) if isinstance(part, str) else part
                is_cell = isinstance(cell, Cell)
                values[column] = _typed(cell, self._columns[column]) if is_cell else as_scalar(part)
            if cells and None in values.values() and set(values.values()) != {None}:
                raise CellError(f"`{name}` needs all of {with_and(parts)}, or none")
        except CellError as error:
            place = cells[0].where if cells else case.photographs[0]
            raise bad_value(place, case.id, error, name) from error
        return values

    def _note(self, case: PlannedCase, name: str, value: SheetValue) -> None:
        filled = [cells for cells, _ in value.filled()]
        for cells in filled:
            headers = (printable(cell.header) for cell in cells)
            self.sources[case.split, name][cells[0].sheet, cells[0].id_header, *headers] = None
        if not filled:
            self.empty[case.split, name].append((case, next((c for c, _ in value.readings), ())))


def _no_split(listed: CaseFiles, problems: Sequence[Problem]) -> EyesetsError:
    """Return the error for a case whose split is unknown. Such a case cannot be skipped."""
    splits, cell = ", ".join(SPLITS), listed.split
    if problems:
        unknown = f"{problems[0]} Until then, the photograph's split is unknown."
        return EyesetsError(unknown, problems[:1])
    if isinstance(cell, SheetCell):
        cause = f": {cell.in_words}, but a split is one of {splits}."
        remedy = "Correct the sheet, or translate the cell with .choice({...}) in the builder."
        return refusal("bad-split", cell.where, cause, remedy)
    return UsageError(
        f"The split of {listed.photograph} is {cell!r}, which is not one of the splits {splits}."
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
