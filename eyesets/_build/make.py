"""A worker's part of a build: each case gets an earlier build's row, or else a new one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from eyesets._build.read_case import CaseReader, Outcome, Seen
from eyesets._columns.features import as_stored
from eyesets._errors import EyesetsError, Problem
from eyesets._pictures.masks import MaskSet
from eyesets._pictures.shapes import OutlineMask
from eyesets._plan.plan import PlannedCase, by_volume
from eyesets._resize.row import resize_row
from eyesets._schema.about import About
from eyesets._sources.member import Member
from eyesets._store.comparison import compare_pictures
from eyesets._store.hashes import hash_of
from eyesets._store.manifest import Resize
from eyesets._store.shelf import Made, Shelf
from eyesets._types import Row
from eyesets._volumes.frames import hash_files


def made_from(split: str, row: Row, about: About, how: Resize | None) -> Made:
    """Return a full-size row ready to be stored, and resized if `how` says so."""
    columns = about.columns_of()
    row = as_stored(row, columns)  # So `build --size` starts from the values that `resize` would.
    made = Made(split, row[columns.id], row, notes={"published": compare_pictures(row, about)})
    if how:
        made.row, made.native, _ = resize_row(row, about, how, None)
    return made


class Finding(NamedTuple):
    """What a worker has learnt about a case. It refers to none of that worker's objects."""

    problems: list[Problem]
    counted: Row | None
    """The values that are compared with the published counts, or None if there is no row."""
    notes: list[Any]
    checksums: list[int | None]
    """The CRC-32 of each of the case's files, for the source's fingerprint."""

    def outcome(self, case: PlannedCase) -> Outcome:
        """Return the case's outcome, and record what reading it here would have recorded."""
        for file, crc32 in zip(case.files, self.checksums, strict=True):
            file.whole.crc32 = file.whole.crc32 if crc32 is None else crc32
        return _recalled(case, self.problems, self.counted, self.notes)


@dataclass(frozen=True)
class RowMaker:
    reader: CaseReader
    about: About
    how: Resize | None
    counted_columns: Sequence[str]
    may_reuse: bool

    def make(self, cases: Sequence[PlannedCase], shelf: Shelf) -> tuple[list[Made], list[Finding]]:
        rows, findings = list[Made](), list[Finding]()
        for whole in by_volume(cases):
            shelf.stop_with_the_build()
            outcomes, made = self._reused(whole, shelf) or self._new(whole)
            rows += made
            findings += map(self._finding, outcomes)
        return rows, findings

    def check(self, whole: Sequence[PlannedCase]) -> list[Finding]:
        """Make the rows of one case, or of all B-scans of a volume, and keep only the findings."""
        return list(map(self._finding, self._new(whole)[0]))

    def _reused(
        self, cases: Sequence[PlannedCase], shelf: Shelf
    ) -> tuple[list[Outcome], list[Made]] | None:
        places = [case.place for case in cases]
        if not (found := self.may_reuse and shelf.find(places, partial(self._key, cases))):
            return None
        outcomes = [
            _recalled(case, [], _for_the_counts(made), made.notes["read"])
            for case, made in zip(cases, found, strict=True)
        ]
        return (outcomes, found) if all(map(_has_the_same_backgrounds, outcomes)) else None

    def _new(self, cases: Sequence[PlannedCase]) -> tuple[list[Outcome], list[Made]]:
        outcomes, rows = self.reader.read(cases), []
        key = self._key(cases)  # Only now, since a file may have changed before it was read.
        try:
            for outcome in outcomes:
                if outcome.row:
                    made = made_from(outcome.case.split, outcome.row, self.about, self.how)
                    made.key, made.notes["read"] = key if self.may_reuse else None, _notes(outcome)
                    outcome.row = _for_the_counts(made)
                    rows.append(made)
        except EyesetsError as error:
            place, remedy = str(outcome.case.photographs[0]), "Download or copy it again."
            cause = "does not decode, because it is cut off or damaged."
            if outcome.case.scans:
                cause = f"or one of its B-scans {cause}"
            problem = replace(error.problems[0], place=place, cause=cause, remedy=remedy)
            return [replace(each, row=None, problems=[problem]) for each in outcomes], []
        return outcomes, rows

    def _key(self, cases: Sequence[PlannedCase]) -> str:
        files = [file for case in cases for file in _files_of(case)]
        hash_files(files)
        # A builder may take a value from a path. The paths of private data may name patients.
        is_private = self.reader.plan.private is not None
        paths = [PurePosixPath(file.key).suffix if is_private else str(file) for file in files]
        return hash_of(paths, list(map(_without_outline_files, cases)))

    def _finding(self, outcome: Outcome) -> Finding:
        counted = self.reader.counted_values(outcome, self.counted_columns)
        checksums = [file.whole.crc32 for file in outcome.case.files]
        return Finding(outcome.problems, counted, _notes(outcome), checksums)


def settings_of(reader: CaseReader) -> object:
    """Return what the plan says about all its cases, as far as that affects their rows."""
    plan, private = reader.plan, reader.plan.private
    kept = private and (private.strips_metadata, private.keeps_burned_in_text)
    return kept, plan.has_published_jpegs, list(plan.foreign_sizes.items())


def _files_of(case: PlannedCase) -> Iterator[Member]:
    yield from (file for copies in (case.photographs, *case.scans) for file in copies)
    yield from (file for masks, file in case.masks if not isinstance(masks, OutlineMask))


def _without_outline_files(case: PlannedCase) -> PlannedCase:
    """The plan holds the case's shapes. Their file may hold all cases, and change with any."""
    masks: list[Any] = [(m, None if isinstance(m, OutlineMask) else f) for m, f in case.masks]
    return replace(case, masks=masks)


def _mask_files(case: PlannedCase) -> list[tuple[MaskSet, Member]]:
    return [(masks, file) for file, sets in case.masks_by_file.items() for masks in sets]


def _notes(outcome: Outcome) -> list[object]:
    seen = [
        outcome.seen.get((masks, file), Seen())._replace(held=masks.held.get(file))
        for masks, file in _mask_files(outcome.case)
    ]
    return [outcome.warnings, seen, outcome.is_turned, outcome.volume_key]


def _recalled(
    case: PlannedCase, problems: list[Problem], row: Row | None, notes: Sequence[Any]
) -> Outcome:
    warnings, noted, is_turned, volume_key = notes
    seen = {item: Seen(*facts) for item, facts in zip(_mask_files(case), noted, strict=True)}
    for (masks, file), facts in seen.items():
        if facts.held is not None:
            masks.held[file] = facts.held
    return Outcome(case, problems, row, warnings, seen, is_turned, volume_key)


def _has_the_same_backgrounds(outcome: Outcome) -> bool:
    """Where a mask's corners disagree, its row depends on another case's file."""
    borrowed = ((masks, seen.borrowed) for (masks, _), seen in outcome.seen.items())
    return all(was is None or was == masks.first_background for masks, was in borrowed)


def _for_the_counts(made: Made) -> Row:
    """The published counts are those of the masks and points before resizing."""
    return made.row | {
        name: value for name, value in (made.native or {}).items() if value is not None
    }
