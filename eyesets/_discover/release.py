"""Plans the build of a dataset that declares a `Layout`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eyesets._discover.choose import Chooser, extras
from eyesets._discover.finds import Find, find, is_noise, looks_like_ours, recognise_trees
from eyesets._discover.layout import Layout, Masks, Photographs, RawVolume, Sheet
from eyesets._discover.plan import (
    NothingFoundError,
    Objection,
    PassedOverFiles,
    Plan,
    PlannedCase,
    shown,
    unread_warnings,
)
from eyesets._discover.release_cases import gather_cases, settle_missing_masks
from eyesets._discover.release_sheets import Sheets
from eyesets._discover.siblings import Owners
from eyesets._schema.about import About
from eyesets._schema.names import Role
from eyesets._schema.plan_table import Origin, PlanTable
from eyesets._schema.schema import Schema
from eyesets._schema.splits import SPLITS
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable


def plan_release(sources: Sources, layout: Layout, about: About) -> Plan:
    columns, passed = about.columns_of(), PassedOverFiles()
    finds, unknown = _sort_out(sources.members, layout, passed)
    recognise_trees(finds, layout)

    owners = Owners(sources.members, layout, about.fingerprints)
    chooser = Chooser(columns, owners, passed)
    files = chooser.photographs(finds)
    if not files:
        lines = PlanTable(passed_over=passed.records()).passed_over_lines(3)
        expected = f"no {layout.marks.dataset} photograph; expected {layout.expected}"
        raise NothingFoundError(sources, expected, [f"Passed over {line}" for line in lines])
    files += chooser.annotations([f for f in finds if not isinstance(f.place, Photographs | Sheet)])
    cases = gather_cases(files, layout)
    used = {found.release for found in files if isinstance(found.place, Photographs | Masks)}
    releases = [release for release in (*layout.releases, layout.loose) if release in used]

    sheets = Sheets(layout, columns.names(Role.LABEL), cases, passed)
    sheets.choose([found for found in finds if isinstance(found.place, Sheet)], owners, chooser)
    sheets.join()
    if all(release.complete for release in releases) and not sheets.problems:
        sheets.problems += _missing_sheets(cases, sheets, layout)
    lost_masks, unknown_masks = settle_missing_masks(cases, releases, layout, about)

    taken = [*files, *(sheet.found for group in sheets.sources.values() for sheet in group)]
    unknown += sheets.unknown
    unopened = [*sources.unopened, *sheets.unopened]
    return Plan(
        cases=cases,
        licences={release.name: release.licence for release in releases},
        table=PlanTable(
            origins=origins_of(files, sheets, layout, columns),
            passed_over=passed.records(f.location for f in taken),
        ),
        unknown_files=len(unknown) + len(unopened),
        warnings=[*unread_warnings(unknown, unopened), *sheets.warnings, *unknown_masks],
        problems=sheets.problems,
        gaps=[*sheets.rows_without_photograph, *lost_masks],
        needs_every_split=all(release.complete for release in releases),
        layout=layout,
    )


def _sort_out(
    members: Sequence[Member], layout: Layout, passed: PassedOverFiles
) -> tuple[list[Find], list[Member]]:
    """Return the files that match a place of the layout, and the files that are not recognised."""
    finds, unknown = [], []
    misplaced = Objection(
        "has a case's id, but no known release has a file of this name and type in such a folder. "
        "To use it, name and place it as the release does."
    )
    for member in members:
        found = find(member, layout)
        if is_noise(member.location, layout.overlays, found):
            continue
        if found:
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


def origins_of(
    finds: Sequence[Find], sheets: Sheets, layout: Layout, columns: Schema
) -> list[Origin]:
    found = [*_of_files(finds, columns), *_of_sheets(sheets)]
    annotations = {item.name for item in layout.sheets.annotations if not item.optional}
    expected = {*annotations, *columns.masks, columns.volume, *columns.names(Role.LABEL)}
    points = {point.x: point.name for point in columns.points}
    names = [points.get(column.name, column.name) for column in columns]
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
            source = shown(found.member for found in group)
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
