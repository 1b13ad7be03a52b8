"""Reads the cases of a plan and yields their rows. It stops if a case or a count is wrong."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from eyesets._build.read_case import CaseReader, Outcome
from eyesets._columns.names import flag_of
from eyesets._columns.schema import Schema
from eyesets._console import progress
from eyesets._errors import Problem, one_per_cause, option, raise_all
from eyesets._parallel import ordered_map
from eyesets._pictures.colours import commonest
from eyesets._pictures.masks import MaskSet
from eyesets._pictures.shapes import OutlineMask, label_problems, unnamed_labels
from eyesets._plan.plan import Plan, PlannedCase, by_volume, stored_bytes
from eyesets._schema.published import Count
from eyesets._schema.splits import SPLITS
from eyesets._sources.member import Member
from eyesets._store.census import twin_groups
from eyesets._text import counted, listing, text_table
from eyesets._types import Row

_MOST_READ_IN_VAIN = 2000


@dataclass(frozen=True)
class Difference:
    """A count in one split that differs from the published number."""

    split: str
    count: Count
    found: int
    lacking: Sequence[str]
    """The ids of the cases that were not counted. It is empty unless every case should count."""

    @property
    def is_firm(self) -> bool:
        return self.split in self.count.firm


@dataclass
class RowReader:
    reader: CaseReader
    counts: Sequence[Count]
    partial: bool
    skip_invalid: bool
    workers: int | None = None
    counted_splits: set[str] = field(default_factory=set)
    """The splits whose counts are checked. `rows` adds each split that it is asked for."""
    check: Callable[[Sequence[PlannedCase]], Iterable[Outcome]] | None = None
    """What reads cases in place of `reader`. `eyesets.build` resizes them too, on its workers."""
    _read: dict[str, Outcome] = field(default_factory=dict)
    """The outcome of each case that was read, by id. The pictures are not kept."""

    @property
    def plan(self) -> Plan:
        return self.reader.plan

    @cached_property
    def _volumes(self) -> dict[str, str]:
        """The volume of each B-scan. Messages name it once, in place of all its B-scans."""
        return {case.id: case.volume for case in self.plan.cases if case.volume}

    def rows(self, split: str) -> Iterator[Row]:
        self.counted_splits.add(split)
        self.stop_at_a_problem()
        cases = [case for case in self.plan.cases if case.split == split]
        for outcome in progress(self._outcomes(cases), f"Building {split}", len(cases), "case"):
            self.note(self._counted(outcome))
            if outcome.row is not None:
                yield outcome.row
            elif not self.skip_invalid:
                break
        self.stop_at_a_problem()

    @cached_property
    def counted_columns(self) -> list[str]:
        """The only columns of a row that are kept after it was read."""
        columns, counted = self.reader.columns, {c.column for c in self.counts if c.published}
        return [c.name for c in columns if counted and c.name in {*counted, columns.id}]

    def note(self, outcome: Outcome) -> None:
        self._read[outcome.case.id] = outcome

    def problems(self) -> list[Problem]:
        """Return the problems that are already certain, whatever the unread cases hold."""
        problems = [*self.plan.problems, *self._mixed_polarities()]
        problems += (problem for masks in self._mask_sets() for problem in masks.problems())
        problems += (problem for problem in self._label_problems if problem.code != "unused-label")
        if not self.partial:
            problems += self.gaps()
        invalid = self.invalid_cases()
        if not self.skip_invalid or len(invalid) == len(self.plan.cases):
            named = ((self._volumes.get(id, id), p) for id, found in invalid.items() for p in found)
            problems += one_per_cause(named)
        return problems

    def gaps(self) -> list[Problem]:
        """Return the problems that a partial build accepts."""
        firm = [difference for difference in self._differences() if difference.is_firm]
        # A missing sheet may explain the counts, so it is reported alone.
        if not firm or any(gap.code == "no-sheet" for gap in self.plan.gaps):
            return list(self.plan.gaps)
        reason, remedy = ", so files are missing or extra", "Restore the files"
        if self.plan.changes:
            reason, remedy = "", f"{' '.join(self.plan.changes)} Get the owner's files"
        cause = f"The counts differ from the published ones{reason}:\n{differences_table(firm)}\n "
        remedy += f", or pass {option('partial')} to build what is there."
        return [*self.plan.gaps, Problem("counts-differ", "", cause, remedy)]

    def invalid_cases(self, split: str | None = None) -> dict[str, list[Problem]]:
        cases = [case for case in self.plan.cases if split in (None, case.split)]
        found = {case.id: self._read.get(case.id, case).problems for case in cases}
        return {id: problems for id, problems in found.items() if problems}

    def warnings(self, split: str | None = None) -> list[str]:
        ids: dict[str, list[str]] = defaultdict(list)
        for id, outcome in self._read.items():
            if split in (None, outcome.case.split):
                for warning in dict.fromkeys(outcome.warnings):
                    ids[warning].append(self._volumes.get(id, id))
        warnings = [f"{warning}: {listing(found)}." for warning, found in ids.items()]
        doubts = (text for masks in self._mask_sets() for text in masks.doubts())
        labels = (str(found) for found in self._label_problems if found.code == "unused-label")
        return [*warnings, *self._odd_backgrounds(), *self._shared_volumes(), *doubts, *labels]

    def notes(self) -> Iterator[str]:
        """Yield the summary's lines on turned photographs, and on drawings that are in no mask."""
        read = [outcome for outcome in self._read.values() if outcome.row is not None]
        if turned := sum(outcome.is_turned for outcome in read):
            yield (
                f"Turned upright, as the EXIF orientation asks: {counted(turned, 'photograph')}. "
                "Each is stored as PNG, so that no pixel changes."
            )
        seen = ((file, s.unnamed_colours) for o in read for (_, file), s in o.seen.items())
        yield from _unnamed("colour", "pixel", seen)
        files = (item for outcome in read for item in outcome.case.masks_by_file.items())
        yield from _unnamed("label", "shape", ((f, unnamed_labels(sets, f)) for f, sets in files))

    def _shared_volumes(self) -> Iterator[str]:
        twins = twin_groups((id, o.volume_key) for id, o in self._read.items() if o.volume_key)
        if parted := [ids for ids in twins if len({self._read[id].case.split for id in ids}) > 1]:
            groups = listing((listing(ids, 4, " = ") for ids in parted), between="; ")
            yield f"Identical volumes in different splits make scores too good: {groups}."

    def _mask_sets(self) -> list[MaskSet]:
        return [*dict.fromkeys(masks for o in self._read.values() for masks, _ in o.case.masks)]

    @cached_property
    def _label_problems(self) -> list[Problem]:
        found: dict[object, list[tuple[OutlineMask, Member]]] = defaultdict(list)
        for masks, member in (item for case in self.plan.cases for item in case.masks):
            if isinstance(masks, OutlineMask):
                found[masks.columns, masks.values].append((masks, member))
        return [problem for masks in found.values() for problem in label_problems(masks)]

    def read_the_rest(self, title: str) -> None:
        unread = [case for case in self.plan.cases if case.id not in self._read]
        found = self.check(unread) if self.check else map(self._counted, self._outcomes(unread))
        for outcome in progress(found, title, len(unread), "case"):
            self.note(outcome)

    def soft_differences(self) -> list[str]:
        """Return a warning about the counts that differ in splits where they are not firm."""
        found = [] if self.gaps() else self._differences()
        title = "These counts differ from the published ones, which are themselves not certain"
        return [f"{title}:\n{differences_table(found)}"] if found else []

    def stop_at_a_problem(self) -> None:
        """Raise if there is a problem. Read all cases first, so that every problem is listed.

        A large dataset is not read at all if its plan already shows a problem.
        """
        if not self.problems():
            return
        if self._read or len(self.plan.cases) <= _MOST_READ_IN_VAIN:
            self.read_the_rest("Listing the problems")
        invalid = self.invalid_cases()
        would_help = invalid and not self.skip_invalid and len(invalid) < len(self.plan.cases)
        names = dict.fromkeys(self._volumes.get(id, id) for id in invalid)
        remedy = f"Or pass {option('skip_invalid')} to leave out {listing(names)}."
        raise_all(self.problems(), remedy if would_help else "")

    def _outcomes(self, cases: Sequence[PlannedCase]) -> Iterator[Outcome]:
        groups = ordered_map(self.reader.read, by_volume(cases), self.workers, stored_bytes)
        return chain.from_iterable(groups)

    def _counted(self, outcome: Outcome) -> Outcome:
        return replace(outcome, row=self.reader.counted_values(outcome, self.counted_columns))

    def _differences(self) -> list[Difference]:
        found: list[Difference] = []
        for split in SPLITS:
            is_there = split in self.plan.splits
            if split in self.counted_splits if is_there else self.plan.needs_every_split:
                cases = [case for case in self.plan.cases if case.split == split]
                rows = {
                    id: o.row for id, o in self._read.items() if o.row and o.case.split == split
                }
                rest = [case for case in cases if case.id not in rows]
                found += differences(
                    self.counts, self.reader.columns, split, [*rows.values()], rest
                )
        return found

    def _backgrounds(self) -> dict[MaskSet | None, dict[tuple[bool | None, bool], list[str]]]:
        """Group the files of each mask set by (has a dark background, is blank).

        All mask sets with declared greys share the key None.
        """
        found: dict[MaskSet | None, Any] = defaultdict(lambda: defaultdict(list))
        for (masks, file), seen in (item for o in self._read.values() for item in o.seen.items()):
            if seen.is_dark is not None:
                found[None if masks.greys else masks][seen.is_dark, seen.is_blank].append(str(file))
        return found

    def _mixed_polarities(self) -> Iterator[Problem]:
        """Yield a problem for each mask set that has both black and white backgrounds.

        The odd file may have a structure that covers all four corners, and would then be inverted.
        """
        for masks, files in self._backgrounds().items():
            if (black := files[True, False]) and (white := files[False, False]):
                odd, usual = sorted((black, white), key=len)
                others = counted(len(usual), f"other {masks.title} mask" if masks else "other mask")
                remedy = "Restore the masks from the original archive"
                if masks:
                    remedy = f"Save them all with the same background{masks.advice}"
                has = f"{'have' if odd[1:] else 'has'} a {'black' if odd is black else 'white'}"
                cause = f"{has} background, unlike {others}, so this copy mixes polarities."
                yield Problem("mixed-polarity", listing(odd, 3), cause, f"{remedy}.")

    def _odd_backgrounds(self) -> Iterator[str]:
        for masks, files in self._backgrounds().items():
            if masks is None and files[True, False] and not files[False, False]:
                yield (
                    "The masks have black corners, so they were inverted already. The build does "
                    "not invert them again."
                )
            for is_dark in (True, False):
                if masks and files[is_dark, False] and (blanks := files[not is_dark, True]):
                    yield (
                        "These masks are filled with the colour that marks the structure in the "
                        f"other {masks.title} masks. They count as blank: "
                        f"{listing(blanks)}."
                    )


def _unnamed(
    kind: str, unit: str, found: Iterable[tuple[Member, Mapping[str, int] | None]]
) -> Iterator[str]:
    names, files = Counter[str](), Counter[str]()
    for member, counts in found:
        if counts:
            names.update(counts)
            files[str(member)] += sum(counts.values())
    if names:
        yield (
            f"No mask names the {kind} of {counted(names.total(), unit)}: {commonest(names)}.\n"
            f"  In {counted(len(files), 'file')}: {commonest(files, 3)}."
        )


def differences(
    counts: Sequence[Count],
    columns: Schema,
    split: str,
    rows: Sequence[Row],
    without_row: Sequence[PlannedCase],
) -> Iterator[Difference]:
    """Yield the counts that differ from the published ones, whatever the cases without a row hold.

    A case has no row if it is invalid, or if it was not read yet.
    """
    size = next((count.expected(split) for count in counts if count.column == columns.id), None)
    for count in counts:
        if (expected := count.expected(split)) is None:
            continue
        counted = count.among(rows)
        chances = [_would_count(count, case, columns) for case in without_row]
        least = counted or 0
        if count.column == columns.id:
            least += sum(bool(case.photographs) for case in without_row)
        elif counted is None and not any(chances):
            continue  # The split does not have this annotation.
        most = (counted or 0) + sum(chance is not False for chance in chances)
        if not count.admits(split, least, most):
            lacking = [row[columns.id] for row in rows if not count.holds(row.get(count.column))]
            yield Difference(split, count, most, lacking if expected == size else [])


def _would_count(count: Count, case: PlannedCase, columns: Schema) -> bool | None:
    """Return whether the case would be counted, or None if that is unknown until it is read."""
    if count.column == columns.id:
        return True
    if count.column == columns.volume:
        return bool(case.scans) or (None if case.problems else False)
    if count.column in map(flag_of, columns.masks):
        return count.column in map(flag_of, case.mask_files)
    return count.holds(case.values[count.column]) if count.column in case.values else None


def differences_table(found: Sequence[Difference]) -> str:
    rows = [
        [
            item.split,
            item.count.title,
            str(item.found),
            str(item.count.expected(item.split)),
            f"none for {listing(item.lacking)}" if item.lacking else "",
        ]
        for item in found
    ]
    return text_table([["split", "count", "found", "published", ""], *rows])
