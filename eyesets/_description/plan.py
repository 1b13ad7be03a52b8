"""Plans the build of a user's own folder, from its description or from a draft of one."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from eyesets._arguments import StrPath, user_path
from eyesets._cards.card import plain_prose
from eyesets._description.builder import DescriptionBuilder
from eyesets._description.draft.layout import completed
from eyesets._description.files import FolderFiles
from eyesets._description.findings import unnamed_items
from eyesets._description.folder import OwnFolder, is_readme
from eyesets._description.keys import FILE_NAME, Description, LabelTable, read_description
from eyesets._description.names import label_name
from eyesets._description.table import Gap, Table
from eyesets._errors import UsageError, option, raise_all
from eyesets._plan.patterns import matches
from eyesets._plan.plan import Plan, Private
from eyesets._plan.planner import Planner
from eyesets._schema.about import OWN_DESCRIPTION, About, Licence
from eyesets._schema.plan_table import PassedOver, PlanTable
from eyesets._schema.published import Fingerprints, plain_counts
from eyesets._sheets.headers import is_called
from eyesets._sources.member import Member
from eyesets._store.manifest import place_of
from eyesets._text import printable, quoted

_LICENCE = Licence(
    hub_id="unknown",
    name="none is claimed",
    restriction="These pictures are private, and may be those of patients.",
)


def plan_own_folder(
    folder: OwnFolder, labels: Sequence[str], patient: str | None, description: StrPath | None
) -> tuple[About, Plan]:
    """Return the dataset's `About` and its plan, with the values of the options of those names."""
    file = Member.of_file(user_path(description)) if description else folder.description
    written = read_description(file) if file else Description()
    own = [member for member in folder.paths if file and member.key == file.key]
    if not description:
        ignored, paths = folder.ignoring(written.ignore), folder.paths.items()
        raise_all([*folder.near_misses(m for m, p in paths if not (m in own or ignored.match(p)))])
    described, flags = _with_flags(written, labels, patient)
    files = completed(folder, described, str(file or FILE_NAME))
    return plan_described(files, flags, written if file else None, own)


def plan_described(
    files: FolderFiles,
    flags: Mapping[str, str],
    written: Description | None = None,
    own: Iterable[Member] = (),
) -> tuple[About, Plan]:
    """Plan the cases of a complete description. `written` is the part of it that the user gave.

    `own` has the file of that part, if it lies in the folder.
    """
    builder, folder, described = DescriptionBuilder(flags), files.folder, files.description
    cases = builder.cases(files)
    table = builder.table
    title, tags = "Fundus photographs", ["fundus", *["oct"] * bool(builder.columns.volume)]
    if builder.columns.is_oct:
        title, tags = "OCT B-scans", ["oct"]
    about = About(
        name=builder.NAME,
        description=title + OWN_DESCRIPTION,
        homepage="",
        citation="",
        columns=tuple(builder.columns),
        published_counts=plain_counts(builder.columns),
        fingerprints=Fingerprints(),
        hub_metadata={"pretty_name": title, "tags": ["medical", *tags]},
        card=plain_prose(builder.NAME, title + OWN_DESCRIPTION, ""),
    )
    _check_ignore(table, written.ignore if written else [])
    planner = Planner(about, {})
    planned = [planner.add(case, files._problems.pop(case.photograph, ())) for case in cases]
    used = {*planner.used, *own, *(files.matched - files._passed.keys())}
    passed = files.passed_over(used, written or Description())
    closed = (problem.place for problem in folder.sources.unopened.values())
    passed += (PassedOver(where=place, files=1, reason="it cannot be opened") for place in closed)
    guesses = (
        f"{place} does not state the encoding of its files' names, so they were read as "
        f"{encoding}, which is a guess. If the ids look wrong, unpack it and name the folder."
        for place, encoding in folder.sources.guessed.items()
    )
    return about, Plan(
        cases=sorted(planned, key=lambda case: case.order),
        licences={"a folder of your own": _LICENCE},
        table=PlanTable(origins=table.origins, passed_over=passed),
        notes=[*guesses, *dict.fromkeys(table.warnings), *(gap.in_full for gap in table.gaps)],
        problems=table.problems,
        gaps=[gap.problem(folder.name) for gap in table.gaps],
        private=Private(
            source=folder.name,
            place=place_of(folder.root),
            headers=table.titles,
            patient=table.patient,
            folder_label=table.folder_label,
            keep=described.keep,
            drop=described.drop,
            ids=described.ids,
            strips_metadata=described.strip_metadata,
            shares=described.splits.shares,
            seed=described.splits.seed,
            description=written.for_the_manifest() if written else None,
            remarks=unnamed_items(table),
            excluded=table.excluded,
            gaps_in_numbers=[gap.in_numbers for gap in table.gaps],
            unused_files=sum(m not in used and not is_readme(m) for m in folder.sources.members),
        ),
    )


def _check_ignore(table: Table, patterns: Sequence[str]) -> None:
    """Stop at a pattern that matches nothing, if it nearly matches a photograph that is built."""
    folder = table.files.folder
    for pattern in patterns:
        if any(map(folder.ignoring([pattern]).match, (*folder.paths.values(), *folder.closed))):
            continue
        paths = {entry.photograph: folder.paths[entry.photograph.whole] for entry in table.entries}
        fixed = pattern.removesuffix("/*").rstrip("/")
        deeper = matches(fixed, paths, "/")
        folders = {name: path for path in paths.values() for name in path.split("/")[:-1]}
        close = get_close_matches(fixed.rpartition("/")[2], folders, 1, 0.75)
        start = f"`ignore` has {printable(pattern)}, which matches no path from the folder's top."
        if meant := [*map(paths.__getitem__, deeper), *map(folders.__getitem__, close)]:
            cause = f"{start} It may be meant for {printable(meant[0])}."
            table.gaps.append(
                Gap("not-ignored", "A pattern under `ignore` matches nothing.", cause)
            )
        else:
            table.warnings.append(start)


def _with_flags(
    written: Description, labels: Sequence[str], patient: str | None
) -> tuple[Description, dict[str, str]]:
    """Add `--label` and `--patient` to the description. Also return which flag set each key."""
    tables, flags = dict(written.labels), {}
    described = [table.column or name for name, table in tables.items()]
    new = [c for c in dict.fromkeys(labels) if not any(is_called(d, c) for d in described)]
    for column in new:
        name = label_name(column) if len(new) + len(described) > 1 else "label"
        if written.drops(column):
            raise UsageError(
                f"The label {quoted(column)} is also listed in `drop` in dataset.toml. Remove it "
                "from `drop`, or choose another label."
            )
        if name in map(label_name, tables):
            raise UsageError(
                f"The label {quoted(column)} and another label would get the same column name. "
                "Give each its own name, with [labels.NAME] in dataset.toml."
            )
        tables[name] = LabelTable(column=column)
        flags[f"labels.{name}.column"] = option("label", ...)
    if patient:
        flags["patient"] = option("patient", ...)
    changes = {"labels": tables, "patient": patient or written.patient}
    return written.model_copy(update=changes), flags
