"""Tells the user which files a builder has not used, and why."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from eyesets._errors import EyesetsError, option
from eyesets._plan.files import Files
from eyesets._plan.patterns import expanded
from eyesets._plan.plan import nothing_found, shown
from eyesets._plan.planner import Planner
from eyesets._plan.releases import PHOTOGRAPHS, Dataset
from eyesets._schema.about import About
from eyesets._schema.plan_table import PassedOver, PlanTable
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, DOCUMENT
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable


def unused_files(
    files: Files, planner: Planner, used: set[Member], about: About
) -> tuple[list[PassedOver], list[Member]]:
    """Return the files that resemble the dataset's but are not used, and the unrelated files."""
    matched = (member for matches in files._matched.values() for member, _ in matches)
    reasons = (
        dict.fromkeys(matched, f"named like a file of {about.title}, but no case uses it.")
        | dict.fromkeys(planner.unpublished, "not the published file. The published copy is used.")
        | files._passed
    )
    # One file can be in two sources, and be used through one of them.
    rest = [member for member in files._members if member not in used]
    taken = {member.location.parts for member in used} if rest else set()
    passed, unknown = defaultdict(list), []
    for member in (member for member in rest if member.location.parts not in taken):
        if not (member in reasons or member in files._roots):
            unknown += [] if DOCUMENT.search(member.location.name) else [member]
        elif member in reasons:
            place = member.location.folder if files._placed else member.location.source
            passed[reasons[member], place].append(member)
    return [_passed_over(members, reason) for (reason, *_), members in passed.items()], unknown


def _passed_over(members: Sequence[Member], reason: str) -> PassedOver:
    names = listing((printable(member.location.name) for member in members), 3)
    where = f"{names} in {shown(members)}" if len(members) > 1 else str(members[0])
    return PassedOver(where=where, files=len(members), reason=reason)


def unread_warnings(unknown: Sequence[Member], sources: Sources, dataset: Dataset) -> Iterator[str]:
    if unknown:
        rule = ""
        if dataset.RELEASES and any(re.search(ANY_SHEET_SUFFIX, m.key) for m in unknown):
            rule = " To use a sheet from outside a release, name it as a source."
        yield f"These files belong to no case: {listing(map(str, unknown), 3)}.{rule}"
    if unopened := [str(problem) for problem in sources.unopened.values()]:
        others = f" That also applies to {len(unopened) - 3:,} more." if len(unopened) > 3 else ""
        yield (
            "Some files could not be opened, and were passed over: "
            f"{' '.join(unopened[:3])}{others}"
        )


def no_case(
    sources: Sources, files: Files, dataset: Dataset, about: About, table: PlanTable
) -> EyesetsError:
    cause = f"no case of {about.title}; looked for {listing(map(repr, files._matched), 3)}"
    remedy = (
        "Name a copy whose files have their published names. If you wrote the builder, check its "
        "patterns."
    )
    if dataset.RELEASES:
        example = next(expanded(dataset.RELEASES[0].paths[PHOTOGRAPHS]))
        cause = f"no {about.title} photograph in the folders of a release, such as {example}"
        remedy = (
            "If your copy is arranged in another way, say in a description where its files are, "
            f"and pass {option('description', 'FILE.toml')}. `eyesets describe FOLDER` drafts one."
        )
    passed = (f"Passed over {line}" for line in table.passed_over_lines(3))
    return nothing_found(sources, cause, remedy, passed)
