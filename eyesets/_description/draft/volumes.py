"""Drafts the patterns of volumes: folders of numbered B-scans, and volumes beside photographs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from eyesets._description.dicom_tags import may_be_dicom
from eyesets._description.draft.looks import frames_of, is_volume
from eyesets._description.draft.paths import distinct, linked_masks, suffix_of
from eyesets._description.draft.text import Draft
from eyesets._plan.case_files import File
from eyesets._plan.names import split_by_folder, split_named, stem
from eyesets._sheets.cells import side_of
from eyesets._sheets.class_words import mentions_health
from eyesets._sheets.fields import EYE
from eyesets._sources.member import Member
from eyesets._text import counted

_LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")
_FEWEST_SLICES = 3
VOLUME_FIELDS = "id", EYE, "scan"


def numbered_folders(scans: Iterable[Member]) -> dict[Member, list[Member]]:
    """Return the B-scans of each folder if most folders look like volumes, and otherwise none.

    Each key stands for a folder as if it were a file.
    """
    folders = defaultdict(list)
    for scan in scans:
        path, key = (text.rpartition("/")[0] for text in (scan.location.path, scan.key))
        folders[replace(scan.location, path=path, key=key)].append(scan)
    names = [folder.name for folder in folders]
    if any(not f.path for f in folders) or any(split_named(n) or mentions_health(n) for n in names):
        return {}
    if 2 * sum(map(_is_numbered, folders.values())) <= len(folders):
        return {}
    return {Member(folder, files[0].content): files for folder, files in folders.items()}


def field_for(folders: Collection[Member]) -> str:
    """Return the field for the volumes' folders. Names that repeat, such as OD, are no ids."""
    id, eye, other = VOLUME_FIELDS
    if all(side_of(folder.location.name) for folder in folders):
        return eye
    names = {(split_by_folder(folder), folder.location.name.lower()) for folder in folders}
    return id if len(names) == len(folders) else other


def _is_numbered(files: Sequence[Member]) -> bool:
    """A few numbers may be missing, which the build then reports."""
    numbers = {int(number) for file in files for number in _LAST_NUMBER.findall(stem(file))}
    if len(numbers) < max(len(files), _FEWEST_SLICES) or frames_of(files[0])[1:]:
        return False
    is_counted = min(numbers) <= 1 and max(numbers) < 1.5 * len(numbers)
    return is_counted or may_be_dicom(files[0])  # A DICOM file has its place in its header.


def by_slice(linked: Mapping[str, list[Member]]) -> dict[str, list[Member]]:
    """Join the patterns of the files in each volume's folder into one, which ends in `{slice}`."""
    joined: dict[str, list[Member]] = defaultdict(list)
    for pattern, members in linked.items():
        joined[re.sub(r"(\{id\}/(?:.*/)?)[^/]*$", r"\1{slice}", pattern)] += members
    return dict(joined)


def could_pair(scans: Collection[Member], photographs: Sequence[Member]) -> bool:
    """Return whether the B-scans are volumes, most of which are named after a photograph."""
    linked = linked_masks([*scans], [File(stem(m), {"id": stem(m)}, [m]) for m in photographs])
    is_named_so = 2 * sum(map(len, linked.values())) > len(scans)
    return is_named_so and (is_volume(next(iter(scans))) or bool(numbered_folders(scans)))


def propose_pairs(draft: Draft, scans: Collection[Member], photographs: Sequence[File]) -> None:
    linked = linked_masks([*scans], photographs)
    if numbered_folders(scans):
        linked = by_slice(linked)
    table = draft.table("volumes", "oct", on=bool(linked))
    table.confirm(
        f"These patterns match {counted(sum(map(len, linked.values())), 'file')} of B-scans. Each "
        "photograph's row gets the volume of its name, in the column oct."
    )
    table.patterns("files", distinct(p + suffix_of(m) for p in linked for m in linked[p]))
