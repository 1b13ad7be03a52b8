"""Reads and checks one case's files, and makes its row."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from eyesets._build.b_scans import Scan, ScanReader
from eyesets._build.upright import Upright
from eyesets._columns.features import value_faults
from eyesets._columns.kind import Case
from eyesets._columns.mask import band_in
from eyesets._columns.names import target
from eyesets._columns.oct import OCT_COLUMNS
from eyesets._columns.schema import Schema
from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._pictures.colours import ColourMasks, read_colours, unnamed_colours
from eyesets._pictures.depth import BIT_DEPTH
from eyesets._pictures.dicom import BURNED_IN_TAG, extract_picture, read_tags, refuse_burned_in_text
from eyesets._pictures.files import copies_differ, drawn_among_pictures, read_photograph
from eyesets._pictures.greys import read_values
from eyesets._pictures.label_maps import ValueMasks
from eyesets._pictures.masks import MaskFile, MaskSet
from eyesets._pictures.png import Band, BandsByName
from eyesets._pictures.shapes import OutlineMask, unnamed_labels
from eyesets._plan.plan import Plan, PlannedCase
from eyesets._sources.kinds import JPEG_SUFFIX, is_dicom
from eyesets._sources.member import Member
from eyesets._store.census import volume_key
from eyesets._types import Row, Size
from eyesets._volumes.frames import Frame, decoded

_ORIGINAL = "Replace it with the original."


def row_of(case: Case, columns: Schema, photograph: bytes, scans: list[bytes] | None) -> Row:
    row: Row = dict.fromkeys(column.name for column in columns)
    of_parts = {k.name: k for k in columns.kinds if k.inputs and k.name not in row}
    row |= {name: value for name, value in case.values.items() if name not in of_parts}
    for name, kind in of_parts.items():
        if (value := case.values.get(name)) is not None:
            row |= kind.parts(value, case.id)
    row |= {columns.id: case.id, columns.photograph: photograph}
    if columns.volume:
        row[columns.volume] = scans
    for kind in columns.kinds:
        row |= kind.stored(row, case)
    if faults := list(value_faults(row, columns)):
        raise UsageError(f"The builder's row for {case.id} is wrong: {'; '.join(faults)}.")
    return row


class Seen(NamedTuple):
    """What one mask file shows besides its masks, for the checks that compare all files."""

    is_dark: bool | None = None
    is_blank: bool = False
    borrowed: bool | None = None
    held: list[Any] | None = None
    unnamed_colours: dict[str, int] | None = None
    """The number of drawn pixels of each colour that no mask names."""


@dataclass(slots=True)
class Outcome:
    """The result of reading one case: its row, or the problems that kept it from having one."""

    case: PlannedCase
    problems: list[Problem]
    row: Row | None = None
    warnings: list[str] = field(default_factory=list)
    seen: dict[tuple[MaskSet, Member], Seen] = field(default_factory=dict)
    is_turned: bool = False
    """Whether the photograph was turned upright, as its EXIF orientation asked."""
    volume_key: str | None = None

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except EyesetsError as error:
            self.problems += error.problems


@dataclass(frozen=True)
class CaseReader:
    columns: Schema
    plan: Plan
    complete: Callable[[Case], None] | None = None
    with_volume: bool = True

    def read(self, cases: Sequence[PlannedCase]) -> list[Outcome]:
        """Read one case, or all B-scans of a volume. A fault in one of those refuses them all."""
        outcomes = [Outcome(case, list(case.problems)) for case in cases]
        files = [copies for case in cases for copies in (case.photographs, *self._scans_of(case))]
        masks = (member for case in cases for _, member in case.masks)
        try:
            with decoded(chain(*files, masks)):
                if not self.columns.is_oct:
                    self._read_photograph(outcomes[0])
                elif not any(case.problems for case in cases):
                    scans = self._b_scans(files, outcomes[0])
                    for outcome, scan in zip(outcomes, scans, strict=False):
                        self._read_the_rest(outcome, scan.data, scan.size, [scan])
        except UsageError:
            raise
        except EyesetsError as error:
            outcomes[0].problems += error.problems
        if problems := [*dict.fromkeys(p for outcome in outcomes for p in outcome.problems)]:
            return [replace(outcome, row=None, problems=problems) for outcome in outcomes]
        return outcomes

    def counted_values(self, outcome: Outcome, names: Sequence[str]) -> Row | None:
        """Return these values of the outcome's row, with True in place of a picture."""
        row = outcome.row and self.columns.scalars(outcome.row)
        return row and {name: row[name] for name in names}

    def _scans_of(self, planned: PlannedCase) -> list[list[Member]]:
        return planned.scans if self.with_volume else []

    def _b_scans(self, files: Sequence[Sequence[Member]], outcome: Outcome) -> list[Scan]:
        """Return the B-scans, or none if they have a problem."""
        private, case = self.plan.private, outcome.case
        reader = ScanReader(
            case.bit_depth,
            strips_metadata=bool(private and private.strips_metadata),
            are_published=self.plan.has_published_jpegs,
            may_be_a_mask=case.may_be_a_mask and self.columns.is_oct and not case.volume,
        )
        scans = reader.read(files)
        if private and not private.keeps_burned_in_text:
            for frame in (file for file, *_ in files if isinstance(file, Frame)):
                refuse_burned_in_text(frame.file.header.tags, frame)
        if scans and scans[0].bits > 8 and BIT_DEPTH not in self._of_oct:
            raise UsageError(
                f'{files[0][0]} has more than 8 bits, so COLUMNS needs oct_columns("{BIT_DEPTH}").'
            )
        outcome.problems += reader.problems
        return [] if reader.problems else scans

    @cached_property
    def _of_oct(self) -> list[str]:
        return [column.name for column in self.columns if column in OCT_COLUMNS.values()]

    def _read_photograph(self, outcome: Outcome) -> None:
        planned, photograph, size, upright = outcome.case, b"", None, None
        if planned.photographs:
            with outcome.noting_problems():
                photograph, size, upright = self._photograph(planned, outcome)
        scans = self._b_scans(self._scans_of(planned), outcome)
        self._read_the_rest(outcome, photograph, size, scans, upright)

    def _read_the_rest(
        self,
        outcome: Outcome,
        picture: bytes,
        size: Size | None,
        scans: Sequence[Scan],
        upright: Upright | None = None,
    ) -> None:
        planned, outcome.is_turned = outcome.case, upright is not None
        masks = _masks(outcome, size, self.columns.region, upright)
        if size is None or outcome.problems:
            return
        location = planned.photographs[0].location
        path = "/".join(location.parts[len(location.above) :])
        facts = planned.volume, planned.slice, scans[0].bits if scans else None, *planned.scale
        values = {n: fact for n, fact in zip(OCT_COLUMNS, facts, strict=True) if n in self._of_oct}
        shape = (len(scans), *scans[0].size[::-1]) if planned.scans and scans else None
        id, values = planned.stand_in or planned.id, values | planned.values
        case = Case(id, planned.split, path, size, values, masks, outcome.warnings, shape)
        with outcome.noting_problems():
            self._include_inner_masks(case, planned)
            if upright:
                upright.move_points(case, self.columns.points)
        if outcome.problems:
            return
        try:
            if self.complete:
                self.complete(case)
        except EyesetsError as error:
            outcome.problems.append(Problem("refused", str(location), str(error), ""))
        else:
            volume = [scan.data for scan in scans] if planned.scans else None
            outcome.volume_key = volume_key(volume)
            outcome.row = row_of(case, self.columns, picture, volume)

    def _photograph(
        self, planned: PlannedCase, outcome: Outcome
    ) -> tuple[bytes, Size, Upright | None]:
        kept, *copies = planned.photographs
        data, private = kept.read(), self.plan.private
        if private and not private.keeps_burned_in_text and is_dicom(data):
            refuse_burned_in_text(read_tags(data, kept, [BURNED_IN_TAG]), kept)
        jpeg_only = self.plan.has_published_jpegs and bool(re.search(JPEG_SUFFIX, kept.key))
        picture = extract_picture(data, kept) if is_dicom(data) and not jpeg_only else data
        strip = private is not None and private.strips_metadata
        read = partial(read_photograph, may_turn=not self.plan.has_published_jpegs)
        photograph = read(
            picture, kept, jpeg_only=jpeg_only, strip=strip, may_be_a_mask=planned.may_be_a_mask
        )
        if photograph.looks_drawn:
            raise drawn_among_pictures(kept, "photograph")
        if jpeg_only and photograph.mode != "RGB":
            raise refusal("not-rgb", kept, "is not an RGB photograph.", _ORIGINAL)
        if sibling := self.plan.foreign_sizes.get((planned.split, photograph.size)):
            cause = f"has the size of {sibling}'s photographs, which have the same ids."
            raise refusal("other-dataset", kept, cause, _ORIGINAL)
        for copy in copies:
            if (other := copy.read()) == data:
                continue
            if read(other, copy).size != photograph.size or copy not in planned.re_encoded:
                raise copies_differ(kept, copy)
            volume = str(self.columns.volume).upper()
            which = f"the one beside the {volume}" if planned.scans else "the first by name"
            outcome.warnings.append(
                f"Copies of a photograph differ in bytes but not in size; {which} is kept"
            )
        where = "at the top of dataset.toml" if private else "in the builder's `CaseFiles`"
        turn, size = photograph.turn, photograph.size
        upright = Upright(kept, turn, size, planned.orientation, where) if turn else None
        return photograph.data, size, upright

    def _include_inner_masks(self, case: Case, planned: PlannedCase) -> None:
        """Add each inner mask to its outer one, since a separate disc file may be only the rim."""
        for column in (column for column in self.columns if column.within):
            if column.within not in case.masks or not band_in(case, column.name):
                continue
            if not band_in(case, str(column.within)):
                raise _without_outer(planned, column.name, str(column.within))
            if len(planned.masks) < 2:
                continue
            outer, inner = case.masks.get(str(column.within)), case.masks.get(column.name)
            if outer is not None and inner is not None and (inner > outer).any():
                area = np.count_nonzero(outer)
                if np.count_nonzero(inner) > area and 2 * np.count_nonzero(inner & outer) > area:
                    raise _swapped(planned, column.name, str(column.within))
                case.masks[str(column.within)] = outer | inner
                case.warnings.append(
                    f"The {target(str(column.within))} mask did not include the whole "
                    f"{target(column.name)}, which was added"
                )


def _masks(
    outcome: Outcome, size: Size | None, region: str | None, upright: Upright | None
) -> BandsByName:
    planned, found = outcome.case, dict[str, tuple[Member, Band | None]]()
    for member, sets in planned.masks_by_file.items():
        with outcome.noting_problems():
            read = partial(_read_together, member, sets, outcome)
            is_bare = any(isinstance(m, OutlineMask) and not m.outlines.size for m in sets)
            files = upright.masks(member, read, has_a_size=not is_bare) if upright else read(size)
            for masks, file in zip(sets, files, strict=True):
                if size and masks.columns == (region,) and file.is_dark is False:
                    file = _region_with_white_corners(file, size, masks, member)
                unnamed = outcome.seen.get((masks, member), Seen()).unnamed_colours
                outcome.seen[masks, member] = Seen(
                    file.is_dark, file.is_blank, file.borrowed, unnamed_colours=unnamed
                )
                for name, band in zip(masks.columns, file.masks, strict=True):
                    first, known = found.setdefault(name, (member, band))
                    if known is not band and known != band:
                        raise copies_differ(first, member)
    bands = {name: band for name, (_, band) in found.items()}
    return BandsByName(dict.fromkeys(planned.absent_masks) | bands)


def _read_together(
    member: Member, sets: list[MaskSet], outcome: Outcome, size: Size | None
) -> list[MaskFile]:
    """Read all masks of one file, since together they have to name most of its colours."""
    foreground = outcome.case.mask_foreground
    unnamed_labels(sets, member)  # This refuses a mistyped label.
    colours = cache(partial(read_colours, member, size))
    values = cache(partial(read_values, member, as_greys=False))

    def read(masks: MaskSet) -> MaskFile:
        if isinstance(masks, ColourMasks):
            return masks.pick(colours(), member)
        if isinstance(masks, ValueMasks) and masks.threshold is None:
            return masks.pick(values(), member, size, foreground)
        return masks.read(member, size, foreground)

    files = list(map(read, sets))
    if not any(isinstance(masks, ColourMasks) for masks in sets):
        return files
    if unnamed := unnamed_colours(colours(), dict(zip(sets, files, strict=True)), member):
        outcome.seen[sets[0], member] = Seen(unnamed_colours=dict(unnamed))
    return files


def _region_with_white_corners(
    file: MaskFile, size: Size, masks: MaskSet, member: Member
) -> MaskFile:
    """A region may fill the frame, so white corners alone do not make white its background."""
    (band,), (width, height) = file.masks, size
    if band is None:
        return MaskFile([Band.of(np.full((height, width), 255, np.uint8))])
    if not band.whole()[height // 2, width // 2]:
        remedy = _ORIGINAL
        if masks.advice:
            table = f"[masks.{masks.title}]"
            remedy = (
                f"Under {table} in dataset.toml, write `values = [255]` if the region is white, or "
                "`values = [0]` if it is black."
            )
        cause = (
            "is white both in its corners and in its middle, so either colour could be the region."
        )
        raise refusal("mask-background", member, cause, remedy)
    return file


def _without_outer(planned: PlannedCase, inner: str, outer: str) -> EyesetsError:
    member = next(member for masks, member in planned.masks if inner in masks.columns)
    cause = f"gives {planned.id} a {target(inner)}, but its {target(outer)} mask is empty."
    remedy = f"Draw the {target(outer)} too. If it is drawn, correct its label, colour or number."
    return refusal("mask-nesting", member, cause, remedy)


def _swapped(planned: PlannedCase, inner: str, outer: str) -> EyesetsError:
    files = {name: member for masks, member in planned.masks for name in masks.columns}
    cause = (
        f"is the {target(inner)} mask, but it is larger than the {target(outer)} mask "
        f"{files[outer]} and covers most of it."
    )
    remedy = "If the two files are swapped, swap them back. Otherwise correct the wrong one."
    return refusal("mask-nesting", files[inner], cause, remedy)
