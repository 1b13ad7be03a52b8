"""Plans a build from the cases that a builder's `cases` method yields."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from eyesets._discover.case_files import CaseFiles
from eyesets._discover.copies import find_copies
from eyesets._discover.described import Described
from eyesets._discover.files import Files
from eyesets._discover.patterns import expanded
from eyesets._discover.plan import Plan, PlannedCase, nothing_found, prefix_repeated_ids, shown
from eyesets._discover.planner import Planner
from eyesets._discover.releases import PHOTOGRAPHS, Dataset
from eyesets._discover.whole_splits import (
    check_annotations,
    doubt_absent_masks,
    lacking_masks,
    lost_folder,
)
from eyesets._errors import EyesetsError, Problem, option, refusal
from eyesets._schema.about import About, Licence
from eyesets._schema.plan_table import PassedOver, PlanTable
from eyesets._schema.splits import SPLITS
from eyesets._sheets.cells import CellError
from eyesets._sources.kinds import DOCUMENT
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable


def licences_of(dataset: Dataset) -> dict[str, Licence]:
    """Return the licence of each release by its name, and last that of any other copy."""
    other = "any other layout" if dataset.RELEASES else "the published files"
    return {release.name: release.licence for release in dataset.RELEASES} | {
        other: dataset.LICENCE
    }


def plan_listed(
    sources: Sources,
    cases: Callable[[Files], Iterable[CaseFiles]],
    dataset: Dataset,
    about: About,
    described: Described | None = None,
) -> Plan:
    copies = described.copies if described else find_copies(sources.members, dataset, about)
    files = Files(sources.members, dataset, copies)
    planner = Planner(about, files._roots)
    try:
        for listed in cases(files):
            problems = files._problems.get(listed.photograph, [])
            planner.add(*(described.completed(listed) if described else (listed, problems)))
    except CellError as error:
        raise refusal("bad-value", error.place, f": {error}.", "Correct that row.") from error
    sheets, orphans = files._sheets.used(), list(_orphans(files, dataset))
    for sheet in sheets:
        sheet.member.read()  # Reading the sheet adds it to the source's fingerprint.
    used = [*planner.used, *(sheet.member for sheet in sheets), *(m for _, m in orphans)]
    passed, unknown = _unused(files, planner, [*used, *copies.described], about)
    origins = planner.origins([*copies.named_sheets, *copies.described])
    table = PlanTable(origins=list(origins), passed_over=passed)
    if not planner.cases:
        raise _nothing_found(sources, files, dataset, about, table)

    releases = {files._roots[member][0] for member in planner.used if member in files._roots}
    *_, other = licences = licences_of(dataset)
    names = {release.name if release else other for release in releases or [None]}
    is_complete = bool(releases) and all(release and release.complete for release in releases)
    doubted = doubt_absent_masks(planner, about, is_complete=is_complete or bool(described))
    general = list(files._sheets.problems)
    if dataset.RELEASES:
        lacking = [slot for slot, is_annotated in doubted.items() if is_annotated]
        incomplete = list(check_annotations(planner, about, is_complete=is_complete))
        general = general or incomplete
    else:
        lacking = list(dict.fromkeys([*doubted, *lacking_masks(planner, about)]))
    notes = [*dict.fromkeys([*files._warnings, *files._sheets.warnings()])]
    if planner.lost:
        notes += [
            f"These published masks have no file, so they are unknown: {listing(planner.lost)}."
        ]
    notes += (
        f"{split} has no file at all for `{mask}`, so that mask is stored as unknown there, not as "
        "absent."
        for split, mask in lacking
    )
    planned = [*planner.cases.values(), *{case.id: case for case, _ in orphans}.values()]
    planned.sort(key=lambda case: (SPLITS.index(case.split), case.id))
    prefix_repeated_ids(planned)
    return Plan(
        cases=planned,
        licences={name: licence for name, licence in licences.items() if name in names},
        table=table,
        unknown_files=len(unknown) + len(sources.unopened),
        warnings=[*_unread(unknown, sources, dataset), *(described.warnings if described else ())],
        notes=notes,
        problems=[*general, *(described.problems if described else ())],
        gaps=[
            *(gap for sheet in sheets for gap in sheet.gaps()),
            *(lost_folder(*slot) for slot in lacking if is_complete),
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


def _orphans(files: Files, dataset: Dataset) -> Iterator[tuple[PlannedCase, Member]]:
    """Yield a refused case for each of a release's masks and B-scans that has no photograph."""
    if not dataset.IDS:
        return
    ids = {item.fields["id"] for item in files._placed[PHOTOGRAPHS]}
    for file in (file for key in files._found if key in files._placed for file in files.find(key)):
        if (id := file.fields.get("id")) and id not in ids:
            remedy = "Add the source that has it."
            problem = Problem("no-photograph", str(file), f"has no photograph {id}.", remedy)
            case = PlannedCase(id, dataset.IDS.splits[id], problems=[problem])
            yield from ((case, member) for member in file._copies)


def _unused(
    files: Files, planner: Planner, used: Iterable[Member], about: About
) -> tuple[list[PassedOver], list[Member]]:
    """Return the files that resemble the dataset's but are not used, and the unrelated files."""
    matched = (m for found in files._found.values() for file in found for m in file._copies)
    reasons = (
        dict.fromkeys(matched, f"named like a file of {about.title}, but no case uses it.")
        | dict.fromkeys(planner.unpublished, "not the published file. The published copy is used.")
        | files._passed
    )
    # One file can be in two sources, and be used through one of them.
    taken = {member.location.parts for member in used}
    passed, unknown = defaultdict(list), []
    for member in (member for member in files._members if member.location.parts not in taken):
        if member in files._any_sheets or not (member in reasons or member in files._roots):
            unknown += [] if DOCUMENT.search(member.location.name) else [member]
        elif member in reasons:
            place = member.location.folder if files._placed else member.location.source
            passed[reasons[member], place].append(member)
    return [_passed_over(members, reason) for (reason, *_), members in passed.items()], unknown


def _passed_over(members: Sequence[Member], reason: str) -> PassedOver:
    names = listing((printable(member.location.name) for member in members), 3)
    where = f"{names} in {shown(members)}" if len(members) > 1 else str(members[0])
    return PassedOver(where=where, files=len(members), reason=reason)


def _unread(unknown: Sequence[Member], sources: Sources, dataset: Dataset) -> Iterator[str]:
    if unknown:
        rule = (
            " A sheet is read only if it is in a release, or is named and has a release's headers."
        )
        names = listing(map(str, unknown), 3)
        yield f"These files belong to no case: {names}.{rule if dataset.RELEASES else ''}"
    if unopened := sources.unopened:
        others = f" That also applies to {len(unopened) - 3:,} more." if len(unopened) > 3 else ""
        yield (
            "Some files could not be opened, and were passed over: "
            f"{' '.join(unopened[:3])}{others}"
        )


def _nothing_found(
    sources: Sources, files: Files, dataset: Dataset, about: About, table: PlanTable
) -> EyesetsError:
    cause = f"no case of {about.title}; looked for {listing(map(repr, files._found), 3)}"
    remedy = (
        "Name a copy whose files have their published names. If you wrote the builder, check its "
        "patterns."
    )
    if dataset.RELEASES:
        example = next(expanded(dataset.RELEASES[0].paths[PHOTOGRAPHS]))
        cause = f"no {about.title} photograph; expected a release, with files such as {example}"
        remedy = (
            "If your copy is arranged in another way, say in a description where its files are, "
            f"and pass {option('description', 'FILE.toml')}. `eyesets describe FOLDER` drafts one."
        )
    passed = (f"Passed over {line}" for line in table.passed_over_lines(3))
    return nothing_found(sources, cause, remedy, passed)
