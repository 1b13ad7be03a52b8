"""Makes the plan: every case with its files and values, complete before a pixel is read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from eyesets._errors import EyesetsError
from eyesets._plan.by_products import extras
from eyesets._plan.cases import PlannedCase, gather_cases
from eyesets._plan.choose import Chooser
from eyesets._plan.finds import Find, find, is_noise, looks_like_ours
from eyesets._plan.layout import Layout, Release
from eyesets._plan.missing_masks import settle_missing_masks
from eyesets._plan.origins import origins_of
from eyesets._plan.passed_over import Objection, PassedOverFiles
from eyesets._plan.places import Masks, Photographs, Sheet
from eyesets._plan.sheets import Sheets
from eyesets._plan.siblings import Owners
from eyesets._plan.trees import recognise_trees
from eyesets._schema.about import About, Licence
from eyesets._schema.plan_table import PlanTable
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


def make_plan(sources: Sources, layout: Layout, about: About, source_names: str) -> Plan:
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
