"""Drafts where a folder's photographs, masks and sheets are, and completes a description so."""

import tomllib
from collections.abc import Sequence
from typing import Any

from eyesets._description.draft.folders import folder_roles
from eyesets._description.draft.looks import Look, frames_of, is_volume
from eyesets._description.draft.masks import (
    declare_masks,
    doubt_folders,
    oddly_named,
    propose_masks,
)
from eyesets._description.draft.modality import b_scans_among, draft_modality
from eyesets._description.draft.outlines import FoundOutlines
from eyesets._description.draft.paths import (
    Roles,
    core_pattern,
    ignoring,
    linked_masks,
    photograph_files,
    tail_pattern,
)
from eyesets._description.draft.pictures import Pictures, choose_photographs, is_under_images
from eyesets._description.draft.sheets import Sheets
from eyesets._description.draft.text import Draft
from eyesets._description.draft.volumes import (
    VOLUME_FIELDS,
    by_slice,
    could_pair,
    field_for,
    numbered_folders,
    propose_pairs,
)
from eyesets._description.files import PHOTOGRAPHS, FolderFiles
from eyesets._description.folder import OwnFolder
from eyesets._description.keys import Description
from eyesets._errors import option, raise_all
from eyesets._plan.case_files import File
from eyesets._plan.names import inner_folders, split_named
from eyesets._plan.patterns import matches
from eyesets._plan.plan import nothing_found
from eyesets._sheets.cells import word
from eyesets._sources.kinds import OUTLINE_ENDING
from eyesets._sources.member import Member
from eyesets._text import counted, listing

_Found = tuple[list[File], dict[str, list[Member]]]
"""The photographs, and the masks of each pattern."""


def completed(folder: OwnFolder, written: Description, file: str) -> FolderFiles:
    """Return the files of a description, after a draft has filled in the keys that it lacks."""
    files = FolderFiles(folder, written, file)
    draft = draft_layout(files)
    raise_all([*draft.unopened, *draft.doubts], _lines_to_confirm(draft, folder, written))
    if not (drafted := tomllib.loads(str(draft))):
        return files
    fields = _merged(drafted, written.model_dump(exclude_unset=True))
    return FolderFiles(folder, Description.model_validate(fields), file)


def _lines_to_confirm(draft: Draft, folder: OwnFolder, written: Description) -> str:
    if not draft.doubts:
        return ""
    place = f"save them as dataset.toml in {folder.name}. `eyesets describe` does that for you"
    if folder.description or written.model_fields_set - {"labels", "patient"}:
        place = "add them to the description. The first keys go before any [table]"
    elif not folder.root.is_dir():
        place = f"save them in a file for {option('description', ...)}, as `eyesets describe` does"
    lines = (line for line in str(draft).split("\n") if line.strip()[:1] not in "#")
    return "\n  ".join([f"Check the following lines, and {place}:", *lines])


def _merged(drafted: Any, written: Any) -> Any:
    if isinstance(written, dict):
        return drafted | {
            k: _merged(drafted[k], v) if k in drafted else v for k, v in written.items()
        }
    if isinstance(written, list):
        return [*written, *(drafted if isinstance(drafted, list) else [drafted])]
    return written


def draft_layout(files: FolderFiles, *, is_free: bool = False) -> Draft:
    """Draft the keys that say where the files are, apart from those that `files` has already."""
    written = files.description
    modality = written.modality if written.model_fields_set & {"modality", "volumes"} else None
    draft = Draft(is_free=is_free, modality=modality)
    if written.photographs:
        if not modality:
            _notice_b_scans(draft, files)
        if files.folder.mask_folders:
            declare_masks(draft, files, Pictures(files).masks, files.find(PHOTOGRAPHS), {})
        return draft
    pictures = Pictures(files)
    scans, paired = _keep_one_modality(draft, pictures, may_pair=not written.volumes)
    known = files.masks.union(*pictures.masks.values())
    outlines = FoundOutlines(files, pictures.others, known)
    sheets = Sheets(draft, files, pictures.likely or pictures.others, outlines.members | known)
    named, in_columns = sheets.paths([*files.folder.pictures, *outlines.members])
    outlines.leave_out({*in_columns, *sheets.members})
    outlines.doubt(draft)
    pictures.others = [member for member in pictures.others if member not in in_columns]
    if len(volumes := numbered_folders(scans)) > 1:
        drawn = _drawn_beside_slices(draft, pictures, scans)
        unopened = _unopened(draft, files, scans)
        field = field_for(volumes)
        roles: Roles = {
            scan: {**known, len(inner_folders(folder)): field}
            for folder, known in folder_roles(draft, written.splits, sheets, [*volumes]).items()
            for scan in volumes[folder]
        }
    else:
        chosen, drawn = choose_photographs(draft, pictures, named, sheets.stems())
        chosen += _missed_volumes(draft, scans, {*chosen, *drawn})
        unopened = _unopened(draft, files, chosen)
        roles = folder_roles(draft, written.splits, sheets, chosen)
    has_splits = sheets.has_splits or any("split" in known.values() for known in roles.values())
    doubt_folders(draft, files, pictures.masks, list(roles), has_splits=has_splits)
    drawn += oddly_named(pictures.masks, files, roles)
    photographs, linked = _photographs_and_masks(draft, files, roles, [*drawn, *outlines.singles])
    patterns, first = sorted({file._pattern for file in photographs}), next(iter(roles))
    noun = "volume" if scans and frames_of(first)[1:] else draft.noun
    draft.top.comment(
        f"{counted(len(photographs), noun)}, such as {files.paths[first]}. A {{field}} stands for "
        "a part of the path that varies, and becomes a column. A * does not.",
        is_sure=not draft.is_free,
    )
    draft.top.patterns("photographs", patterns)
    columns = sheets.mask_columns() if in_columns or not draft.is_free else {}
    sheets.write(draft, photographs)
    if any("{label}" in pattern for pattern in patterns) and not draft.doubts:
        for name in [name for name, keys in written.labels.items() if not keys.column][:1]:
            draft.table("labels", name).key("column", "label")
    declared, mask_patterns = declare_masks(draft, files, pictures.masks, photographs, columns)
    taken = [*written.masks, *columns, *(target for target, _ in pictures.masks)]
    outlined = {p: linked.pop(p) for p in list(linked) if OUTLINE_ENDING.search(p)}
    taken += propose_masks(draft, linked, len(photographs), taken)
    outlines.propose(draft, outlined, photographs, taken)
    if paired:
        propose_pairs(draft, paired, photographs)
    used = {*roles, *paired, *in_columns, *sheets.members, *files.matched}.union(
        declared, *linked.values()
    )
    _ignore_the_rest(draft, files, used, {*patterns, *mask_patterns}, unopened)
    return draft


def _notice_b_scans(draft: Draft, files: FolderFiles) -> None:
    """Where the user has written `photographs`, only plain B-scans count.

    The build itself refuses a volume among photographs, and names the keys that read it.
    """
    pictures = [file._copies[0] for file in files.find(PHOTOGRAPHS)]
    scans = b_scans_among(pictures)
    if Look.B_SCAN in scans.values() and not is_volume(next(iter(scans))):
        others = [member for member in pictures if member not in scans]
        if unwanted := {files.paths[m] for m in draft_modality(draft, scans, others)}:
            wanted = {files.paths[member] for member in files.matched} - unwanted
            draft.top.patterns("ignore", ignoring(unwanted, wanted))


def _keep_one_modality(
    draft: Draft, pictures: Pictures, *, may_pair: bool
) -> tuple[list[Member], list[Member]]:
    """Return the files of the B-scans that are to be rows, and those that pair with photographs."""
    if not (scans := b_scans_among(pictures.likely)):
        return [], []
    chosen, _ = choose_photographs(Draft(), pictures, (), None)
    others = [member for member in chosen if member not in scans]
    if may_pair and draft.modality != "oct" and could_pair(scans, others):
        cause = "seems to be of an OCT volume that belongs to the photograph of its name."
        draft.doubt("paired-volumes", next(iter(scans)), cause)
        pictures.leave_out(scans)
        return [], [*scans]
    pictures.leave_out(draft_modality(draft, scans, others))
    return [*scans] if draft.modality == "oct" else [], []


def _missed_volumes(draft: Draft, scans: Sequence[Member], taken: set[Member]) -> list[Member]:
    """Return the volumes that were passed over for their folder or their format."""
    if missed := [scan for scan in scans if scan not in taken and is_volume(scan)]:
        cause = "is a volume in another folder or format than the other B-scans. It is read too."
        draft.doubt("other-format", missed[0], cause)
    return missed


def _drawn_beside_slices(draft: Draft, pictures: Pictures, scans: Sequence[Member]) -> list[Member]:
    """Doubt that the numbers are slices, and return the pictures that may be the volumes' masks."""
    cause = (
        "seems to be a slice of a volume, which is named after its folder. If the numbers are no "
        "places in a volume, write {id} for {slice}, and {patient} or {label} for the folder."
    )
    draft.doubt("numbered-scans", scans[0], cause)
    _, drawn = choose_photographs(Draft(), pictures, (), None)
    return [*drawn, *(mask for key in [*pictures.masks] for mask in pictures.masks.pop(key))]


def _ignore_the_rest(
    draft: Draft, files: FolderFiles, used: set[Member], patterns: set[str], unopened: list[str]
) -> None:
    """List under `ignore` the unused pictures that a wildcard would match after all."""
    unused = {m: p for m, p in files.paths.items() if m in files.folder.pictures and m not in used}
    if unused:
        text = f"{counted(len(unused), 'picture')} will not be read: {listing(unused.values(), 3)}."
        draft.top.comment(text, is_sure=not draft.is_free)
    caught = {unused[member] for pattern in patterns for member in matches(pattern, unused, "^")}
    if caught or unopened:
        wanted = [files.paths[member] for member in used]
        draft.top.patterns("ignore", ignoring(caught, wanted), ignoring(unopened, wanted))


def _unopened(draft: Draft, files: FolderFiles, photographs: Sequence[Member]) -> list[str]:
    """Note what may hold photographs but cannot be read, and return its paths."""
    has_folder = any(map(is_under_images, photographs))
    formats = files.other_pictures(lambda p: not has_folder or "images" in map(word, p.split("/")))
    closed = files.closed(bool)
    draft.unopened += [*closed.values(), *formats]
    if not photographs:
        raise_all(draft.unopened)
        remedy = "Name the folder that holds them, or give their pattern in dataset.toml."
        raise nothing_found(files.folder.sources, "no photograph", remedy)
    for problem in draft.unopened[:3]:
        draft.top.confirm(str(problem))
    return [*closed, *(path for problem in formats for path in problem.ids)]


def _photographs_and_masks(
    draft: Draft, files: FolderFiles, roles: Roles, drawn: Sequence[Member]
) -> _Found:
    """Return the photographs, and the drawn pictures that belong to them by their names."""

    def plainly() -> _Found:
        return photograph_files(roles, files.paths, "{id}", is_free=False), {}

    def freely(likely: str | None) -> _Found:
        """Use the first pattern of a stem that gives each photograph of a split its own id."""
        for name in filter(None, (likely, "{id}", "*")):
            found = photograph_files(roles, files.paths, name, is_free=True)
            keys = {(split_named(f.fields.get("split", "")), f.fields["id"].lower()) for f in found}
            if len(keys) == len(roles):
                break
        return found, linked_masks(drawn, found)

    def masks_in(found: _Found) -> int:
        return sum(map(len, found[1].values()))

    if named := set(VOLUME_FIELDS).intersection(next(iter(roles.values())).values()):
        slices = photograph_files(roles, files.paths, "{slice}", is_free=True)
        return slices, by_slice(linked_masks(drawn, slices)) if "id" in named else {}
    if not (drawn or draft.is_free):
        return plainly()
    best = freely(tail_pattern(list(roles)))
    if masks_in(best) < len(drawn) / 2:
        best = max(best, freely(core_pattern(list(roles))), key=masks_in)
    if best[1] and not {"not-a-photograph", "unnamed-outlines"} & {d.code for d in draft.doubts}:
        cause = "looks like the mask of a photograph, but its path does not clearly say of what."
        draft.doubt("unnamed-mask", next(iter(best[1].values()))[0], cause)
    return best if draft.is_free else plainly()
