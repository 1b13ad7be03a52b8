"""Plans the build of a release that a dataset's `Layout` describes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

from eyesets._discover.choose import Chooser, extras
from eyesets._discover.finds import Find, find, is_noise, looks_like_ours, recognise_trees
from eyesets._discover.layout import Layout, Masks, Photographs, RawVolume, Release, Sheet
from eyesets._discover.plan import Objection, PassedOverFiles
from eyesets._discover.release_cases import PlannedCase, gather_cases, settle_missing_masks
from eyesets._discover.release_sheets import Sheets
from eyesets._discover.siblings import Owners
from eyesets._errors import EyesetsError
from eyesets._schema.about import About, Licence
from eyesets._schema.columns import SPLITS, Schema
from eyesets._schema.plan_table import Origin, PlanTable
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable


@dataclass(frozen=True)
class Plan:
    cases: list[PlannedCase]
    releases: list[Release]
    table: PlanTable
    unknown_files: int
    warnings: list[str]
    problems: list[str]
    """Those that leaving out a case would not solve."""
    gaps: list[str]
    """Problems that a partial build accepts."""

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(case.split for case in self.cases if case.photographs))

    @property
    def is_of_complete_release(self) -> bool:
        return all(release.complete for release in self.releases)

    @property
    def licence(self) -> Licence:
        """The strictest of its releases'."""
        licences = [release.licence for release in self.releases]
        return next((licence for licence in licences if licence.restriction), licences[0])


class NothingFoundError(EyesetsError):
    pass


def plan_release(sources: Sources, layout: Layout, about: About, source_names: str) -> Plan:
    columns, passed = about.columns_of(), PassedOverFiles()
    finds, unknown = _sort_out(sources.members, layout, passed)
    recognise_trees(finds, layout)

    owners = Owners(sources.members, layout, about.fingerprints)
    chooser = Chooser(columns, owners, passed)
    files = chooser.photographs(finds)
    if not files:
        raise NothingFoundError("\n".join(_nothing_found(sources, layout, passed, source_names)))
    files += chooser.annotations([f for f in finds if not isinstance(f.place, Photographs | Sheet)])
    cases = gather_cases(files, layout)
    used = {found.release for found in files if isinstance(found.place, Photographs | Masks)}
    releases = [release for release in (*layout.releases, layout.loose) if release in used]

    sheets = Sheets(layout, columns.label.name, cases, passed)
    sheets.choose([found for found in finds if isinstance(found.place, Sheet)], owners, chooser)
    sheets.join()
    if all(release.complete for release in releases) and not sheets.problems:
        sheets.problems += _missing_sheets(cases, sheets, layout)
    lost_masks, unknown_masks = settle_missing_masks(cases, releases, layout, about)

    taken = [*files, *(sheet.found for group in sheets.sources.values() for sheet in group)]
    unknown += sheets.unknown
    unopened = [*sources.unopened, *sheets.unopened]
    warnings = [f"No rule knows {listing(map(str, unknown), 3)}."] if unknown else []
    if unopened:
        others = f" So are {len(unopened) - 3:,} more." if len(unopened) > 3 else ""
        warnings.append(
            f"Could not be opened, and so passed over: {' '.join(unopened[:3])}{others}"
        )
    return Plan(
        cases=cases,
        releases=releases,
        table=PlanTable(
            origins=origins_of(files, sheets, layout, columns),
            passed_over=passed.records(f.location for f in taken),
        ),
        unknown_files=len(unknown) + len(unopened),
        warnings=[*warnings, *sheets.warnings, *unknown_masks],
        problems=sheets.problems,
        gaps=[*sheets.rows_without_photograph, *lost_masks],
    )


def _sort_out(
    members: Sequence[Member], layout: Layout, passed: PassedOverFiles
) -> tuple[list[Find], list[Member]]:
    finds, unknown = [], []
    misplaced = Objection(
        "has a case's id, but not a name, type and folder that any release gives it. To use it, "
        "name and place it as the release does."
    )
    for member in members:
        if is_noise(member.location, layout):
            continue
        if found := find(member, layout):
            finds.append(found)
        elif looks_like_ours(member.location, layout):
            passed.add(member.location, misplaced)
        else:
            unknown.append(member)
    not_data = extras(finds, layout)
    for found, objection in not_data.items():
        passed.add(found.location, objection)
    return [found for found in finds if found not in not_data], unknown


def _missing_sheets(cases: Sequence[PlannedCase], sheets: Sheets, layout: Layout) -> Iterator[str]:
    required = dict.fromkeys(item.name for item in layout.sheets.annotations if not item.optional)
    for split, case in {case.split: case for case in cases if case.photographs}.items():
        if lacking := [f"`{name}`" for name in required if not sheets.sources.get((split, name))]:
            yield (
                f"{case.photographs[0].location.source}: no sheet gives {', '.join(lacking)} for "
                f"the {split} photographs, though this release has one. Restore that sheet and "
                "its header."
            )


def _nothing_found(
    sources: Sources, layout: Layout, passed: PassedOverFiles, source_names: str
) -> Iterator[str]:
    contents = "no files"
    if members := sources.members:
        suffixes = Counter(PurePosixPath(member.key).suffix or "other" for member in members)
        kinds = listing((f"{n:,} {printable(suffix)}" for suffix, n in suffixes.most_common()), 4)
        first = members[0].location
        contents = f"{kinds} files, such as {printable(first.path or first.source)}"
    yield (
        f"{source_names} holds {contents}, but no {layout.marks.dataset} photograph; expected "
        f"{layout.expected}."
    )
    for line in PlanTable(passed_over=passed.records()).passed_over_lines(3):
        yield f"Passed over {line}"
    yield from sources.unopened[:3]


def origins_of(
    finds: Sequence[Find], sheets: Sheets, layout: Layout, columns: Schema
) -> list[Origin]:
    found = [*_of_files(finds, columns), *_of_sheets(sheets)]
    annotations = {item.name for item in layout.sheets.annotations if not item.optional}
    expected = {*annotations, *columns.masks, columns.volume, columns.label.name}
    names = ["fovea" if c.name == "fovea_x" else c.name for c in columns]
    origins = []
    for split in (split for split in SPLITS if any(origin.split == split for origin in found)):
        implied = {item.column: item.source for item in layout.implied if split in item.splits}
        for name in names:
            given = [o for o in found if (o.split, o.column) == (split, name)]
            if not given and (name in implied or name in expected):
                given = [
                    Origin(split=split, column=name, source=implied.get(name, "not in source"))
                ]
            origins += given
    return origins


def _of_files(finds: Sequence[Find], columns: Schema) -> Iterator[Origin]:
    groups: dict[object, list[Find]] = defaultdict(list)
    for found in finds:
        if not isinstance(found.place, RawVolume):
            source = None if found.location.is_named else found.location.source
            groups[found.split, found.place, source, found.root].append(found)
    for group in groups.values():
        first = group[0]
        if first.location.is_named or (first.is_loose and len(group) <= 3):
            source = listing((str(found.member) for found in group), 3)
        else:
            levels = zip(*{found.location.folder for found in group}, strict=False)
            shared = takewhile(lambda names: len(set(names)) == 1, levels)
            source = first.location.shown_to(len(list(shared)))
        values = first.place.values if isinstance(first.place, Photographs) else ()
        for column in (*first.columns(columns), *values):
            yield Origin(
                split=first.split,
                column=column,
                source=f"the name of {source}" if column in values else source,
                files=len(group),
                loose=first.is_loose,
            )


def _of_sheets(sheets: Sheets) -> Iterator[Origin]:
    for (split, name), sources in sheets.sources.items():
        for sheet in sources:
            yield Origin(
                split=split,
                column=name,
                source=str(sheet.member),
                headers=[printable(header) for header in sheet.table.headers.get(name, [])],
                loose=sheet.found.is_loose,
            )
