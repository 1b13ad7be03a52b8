"""Plans a build from the cases that a builder's `cases` method yields."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from eyesets._columns.names import PATIENT
from eyesets._errors import Problem, raise_all, refusal
from eyesets._plan.case_files import CaseFiles
from eyesets._plan.copies import Copies, find_copies
from eyesets._plan.files import Files
from eyesets._plan.plan import Plan, PlannedCase, prefix_repeated_ids
from eyesets._plan.planner import Planner
from eyesets._plan.releases import PHOTOGRAPHS, Dataset, Release
from eyesets._plan.unused import no_case, unread_warnings, unused_files
from eyesets._plan.whole_splits import check_annotations, doubt_absent_masks, empty_columns
from eyesets._schema.about import About, Licence
from eyesets._schema.plan_table import PlanTable
from eyesets._sheets.cells import CellError
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import counted, listing, with_and


class Described(Protocol):
    """A description of a copy that is arranged like none of the dataset's releases."""

    copies: Copies
    warnings: list[str]
    problems: list[Problem]
    gaps: list[Problem]

    def completed(self, listed: CaseFiles) -> tuple[CaseFiles, list[Problem]]: ...


def licences_of(dataset: Dataset) -> dict[str, Licence]:
    """Return the licence of each release by its name, and last that of any other copy."""
    licences = {release.name: release.licence for release in dataset.RELEASES}
    return licences | {_name_of(None, dataset): dataset.LICENCE}


def _name_of(release: Release | None, dataset: Dataset) -> str:
    if release:
        return release.name
    return "any other layout" if dataset.RELEASES else "the published files"


def plan_listed(
    sources: Sources,
    cases: Callable[[Files], Iterable[CaseFiles]],
    dataset: Dataset,
    about: About,
    described: Described | None = None,
) -> Plan:
    copies = described.copies if described else find_copies(sources.members, dataset, about)
    keys = (key for release in dataset.RELEASES for key in release.paths)
    files = Files(sources.members, copies, keys, dataset.IDS)
    planner, added = Planner(about, files._roots), []
    try:
        for listed in cases(files):
            problems = files._problems[listed.photograph]
            case = planner.add(*(described.completed(listed) if described else (listed, problems)))
            added.append((case, problems, len(problems)))
    except CellError as error:
        raise refusal("bad-value", error.place, f": {error}.", "Correct that row.") from error
    if not dataset.RELEASES and len(planner.cases) < max(about.published_total, 1):
        raise_all(sources.unopened_parts)  # They may hold the photographs that are lacking.
    for case, problems, known in added:  # A later case may have claimed its mask or its row.
        case.problems += problems[known:]
    sheets, orphans = files._sheets.used(), list(_orphans(files, dataset))
    for sheet in sheets:
        sheet.member.read()  # Reading the sheet adds it to the source's fingerprint.
    used = [*planner.used, *(sheet.member for sheet in sheets), *(m for _, m in orphans)]
    loose = [*copies.named_sheets, *copies.described]
    passed, unknown = unused_files(files, planner, {*used, *loose}, about)
    table = PlanTable(origins=list(planner.origins(loose)), passed_over=passed)
    if not planner.cases:
        raise no_case(sources, files, dataset, about, table)

    releases = {files._roots[member][0] for member in planner.used if member in files._roots}
    names = {_name_of(release, dataset) for release in releases or [None]}
    is_complete = bool(releases) and all(release and release.complete for release in releases)
    lost = doubt_absent_masks(planner, about, dataset, is_vouched=is_complete or bool(described))
    lacking = list(check_annotations(planner, about, is_complete)) if dataset.RELEASES else []
    notes = [*files._warnings.values(), *files._sheets.notes()]
    notes += (f"{problem.place} {problem.cause}" for problem in lost)
    if masks := listing(planner.lost):
        notes.append(f"These published masks have no file, so they are unknown: {masks}.")
    planned = [*planner.cases.values(), *{case.id: case for case, _ in orphans}.values()]
    planned.sort(key=lambda case: case.order)
    prefix_repeated_ids(planned)
    notes += _shared_patients(planned, about.columns_of().noun)
    licences = {name: licence for name, licence in licences_of(dataset).items() if name in names}
    return Plan(
        cases=planned,
        licences={copy.name: dataset.LICENCE for copy in files._changed_copies} or licences,
        changes=[f"This is {copy.name}. {copy.differences}" for copy in files._changed_copies],
        table=table,
        unknown_files=len(unknown) + len(sources.unopened),
        warnings=[
            *files._sheets.unused(),
            *unread_warnings(unknown, sources, dataset),
            *(described.warnings if described else ()),
        ],
        notes=list(dict.fromkeys(notes)),
        problems=[*(files._sheets.problems or lacking), *(described.problems if described else ())],
        gaps=[
            *files._missing_sheets.values(),
            *(gap for sheet in sheets for gap in sheet.gaps()),
            *files._outlines.strays(),
            *(() if dataset.RELEASES else empty_columns(planner, about)),
            *(lost if is_complete else ()),
            *(described.gaps if described else ()),
        ],
        needs_every_split=is_complete or not dataset.RELEASES,
        has_published_jpegs=any(releases),
        foreign_sizes={
            (split, size): sibling.name
            for sibling in dataset.SIBLINGS
            for split, sizes in sibling.sizes.items()
            for size in sizes
        },
    )


def _shared_patients(cases: Sequence[PlannedCase], noun: str) -> Iterator[str]:
    """Yield a warning for each split that has patients of an earlier split."""
    patients = defaultdict(list)
    for case in cases:
        patients[case.split].append(case.values.get(PATIENT))
    earlier: dict[str, set[object]] = {}
    for split, own in patients.items():
        known = set().union(*earlier.values()) - {None}
        if shared := [patient for patient in own if patient in known]:
            others = [name for name, theirs in earlier.items() if theirs.intersection(shared)]
            yield (
                f"The {split} split shares {counted(len(set(shared)), 'patient')} with "
                f"{with_and(others)}. That affects {len(shared):,} of its "
                f"{counted(len(own), noun)} ({len(shared) / len(own):.1%}), and makes its scores "
                f"too good. Before you train, remove those patients from {with_and(others)} by "
                f"their `{PATIENT}`."
            )
        earlier[split] = set(own)


def _orphans(files: Files, dataset: Dataset) -> Iterator[tuple[PlannedCase, Member]]:
    """Yield a refused case for each of a release's masks and B-scans that has no photograph."""
    if not dataset.IDS:
        return
    ids = {item.fields["id"] for item in files._placed[PHOTOGRAPHS]}
    for key in (key for key in files._matched if key in files._placed):
        for member, fields in files._matched[key]:
            if (id := fields.get("id")) and id not in ids:
                remedy = "Add the source that has it."
                problem = Problem("no-photograph", str(member), f"has no photograph {id}.", remedy)
                yield PlannedCase(id, dataset.IDS.splits[id], problems=[problem]), member
