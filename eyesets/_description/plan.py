"""Plans the build of a user's own folder, and works out its columns from what the folder holds."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from eyesets._arguments import StrPath, named_values, user_path
from eyesets._cards.card import plain_prose
from eyesets._description.builder import gather
from eyesets._description.columns import read_columns
from eyesets._description.keys import FILE_NAME, Description, LabelTable, read_description
from eyesets._description.names import DRAWN, label_name, stem, target_name
from eyesets._description.photographs import may_be_dicom
from eyesets._description.splits import settle_ids
from eyesets._description.table import Gap, Gathered
from eyesets._errors import Problem, UsageError, option, refusal
from eyesets._plan.plan import MASKS_AMONG_PHOTOGRAPHS, Plan, Private, shown
from eyesets._schema.about import CUSTOM, About, Licence
from eyesets._schema.plan_table import PlanTable
from eyesets._schema.published import Fingerprints, plain_counts
from eyesets._schema.splits import SPLITS
from eyesets._sheets.format import bare_name
from eyesets._sheets.records import is_called
from eyesets._sources.member import Location, Member
from eyesets._sources.walk import Sources
from eyesets._store.manifest import place_of
from eyesets._text import listing, printable, quoted

MaskFolders = Mapping[str, StrPath] | str | Sequence[str]
_RELEASE = "a folder of your own"
_LICENCE = Licence(
    hub_id="unknown",
    name="none is claimed",
    restriction="These photographs are private, and may be those of patients.",
)

_DESCRIPTION = "Fundus photographs from a private collection."


def own_sources(
    sources: Sequence[StrPath], mask: MaskFolders
) -> tuple[list[Path], dict[Path, str]]:
    """Return the paths to open, and the target of each mask folder that `--mask` names."""
    if len(sources) != 1:
        raise UsageError("A custom build takes one folder, which holds your photographs.")
    root = _absolute(sources[0])
    if not root.exists():
        raise refusal("not-found", printable(str(sources[0])), "does not exist.", "Check the path.")
    folders = _mask_folders(root, mask)
    return [root, *(path for path in folders if not path.is_relative_to(root))], folders


def plan_own_folder(
    sources: Sources,
    root: Path,
    mask_folders: Mapping[Path, str],
    labels: Sequence[str],
    patient: str | None,
    description: StrPath | None,
) -> tuple[About, Plan]:
    """Return the dataset's `About` and its plan.

    `labels`, `patient` and `description` are the values of `--label`, `--patient` and
    `--description`.
    """
    wrapper = wrapper_of(sources.members, root)
    own = [m for m in sources.members if m.location.name.lower() == FILE_NAME]
    at_top = (m for m in own if m.location.path.removeprefix(wrapper).lower() == FILE_NAME)
    file = Member.of_file(user_path(description)) if description else next(at_top, None)
    written = read_description(file) if file else Description()
    described, flags = _with_flags(written, labels, patient)
    gathered = Gathered(sources.names, described, str(file or FILE_NAME), flags)
    gathered.warnings += [
        f"{member} is not read, since it is not at the top of the folder. To use it, build from "
        "the folder that contains it."
        for member in ([] if file else own[:1])
    ]
    used = {*own, *(m for m in sources.members if file and m.location.parts == file.location.parts)}
    members = [member for member in sources.members if member not in used]
    places = {Location.of_source(path).parts: name for path, name in mask_folders.items()}
    headers = gather(gathered, members, wrapper, places)
    settle_ids(gathered)
    photographs = [case.photograph for case in gathered.cases]
    gathered.note("image", shown(photographs), files=len(photographs))
    columns = read_columns(gathered, headers)
    named = [*mask_folders.values(), *map(target_name, described.masks)]
    if empty := [name for name in named if name not in gathered.masks]:
        gap = f"No photograph has a mask for {listing(empty)}."
        gathered.gaps.append(Gap("no-mask", gap, gap))
    for case in gathered.cases:
        case.tags = {row.id_header: bare_name(row.file_name) for row in case.rows} | case.tags
    about = About(
        name=CUSTOM,
        description=_DESCRIPTION,
        homepage="",
        citation="",
        columns=tuple(columns),
        published_counts=plain_counts(columns),
        fingerprints=Fingerprints(),
        hub_metadata={"pretty_name": "Fundus photographs", "tags": ["medical", "fundus"]},
        card=plain_prose(CUSTOM, _DESCRIPTION, ""),
    )
    remedy = f"Correct the names, or pass {option('partial')} to build what is there."
    warnings = [*_encoding_doubts(sources), *gathered.warnings, *_mask_doubts(gathered)]
    gaps = [gap.in_full for gap in gathered.gaps]
    return about, Plan(
        cases=sorted(gathered.cases, key=lambda case: SPLITS.index(case.split)),
        licences={_RELEASE: _LICENCE},
        table=PlanTable(origins=gathered.origins, passed_over=gathered.passed_over()),
        notes=[*sources.unopened, *dict.fromkeys(warnings), *gaps],
        problems=gathered.problems,
        gaps=[Problem(g.code, sources.names, f": {g.in_full}", remedy) for g in gathered.gaps],
        private=Private(
            source=sources.names,
            place=place_of(root),
            headers=gathered.titles,
            patient=gathered.patient,
            folder_label=gathered.folder_label,
            keep=described.keep,
            drop=described.drop,
            ids=described.ids,
            strips_metadata=described.strip_metadata,
            shares=described.splits.shares,
            seed=described.splits.seed,
            description=written.for_the_manifest() if file else None,
            excluded=gathered.excluded,
            gaps_in_numbers=[gap.in_numbers for gap in gathered.gaps],
            unused_files=len(gathered.passed),
        ),
    )


def wrapper_of(members: Sequence[Member], root: Path) -> str:
    """Return the folder that holds all files of an archive, with its slash, or else "".

    The description's patterns may leave this folder out.
    """
    tops = {"".join(member.location.path.partition("/")[:2]) for member in members}
    return top if len(tops) == 1 and (top := min(tops)).endswith("/") and not root.is_dir() else ""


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


def _encoding_doubts(sources: Sources) -> Iterator[str]:
    for place, encoding in sources.guessed.items():
        yield (
            f"{place} does not state the encoding of its files' names, so they were read as "
            f"{encoding}, which is a guess. If the ids look wrong, unpack it and name the folder."
        )


def _mask_doubts(gathered: Gathered) -> Iterator[str]:
    """Warn of photographs that are named like masks, and mark the others for a pixel check."""
    if gathered.description.photographs:
        return
    cases = [case for case in gathered.cases if not (case.rows or may_be_dicom(case.photograph))]
    for case in cases:
        case.may_be_a_mask = not DRAWN.search(stem(case.photograph))
    if named := [case.id for case in cases if not case.may_be_a_mask]:
        yield f"{MASKS_AMONG_PHOTOGRAPHS.format('are named')}: {listing(named)}."


def _mask_folders(root: Path, given: MaskFolders) -> dict[Path, str]:
    """Return each mask folder's target. A relative path is tried inside the source first."""
    folders = {}
    for name, folder in named_values("mask", given, "TARGET=FOLDER"):
        places = (_absolute(root / user_path(folder)), _absolute(folder))
        found = next((place for place in places if place.is_dir()), None)
        if found is None or root.is_relative_to(found):
            remedy = (
                "Name a folder that exists, and that is neither the source nor a folder above it."
            )
            raise refusal("not-found", printable(str(folder)), "is not a folder of masks.", remedy)
        folders[found] = target_name(name)
    return folders


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100 - a link keeps its own name
