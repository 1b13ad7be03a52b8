"""Decides which of a user's files are photographs, and reads the tags of DICOM photographs."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from eyesets._description.names import DRAWN, inner_folders, is_under_images, stem
from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import EyesetsError, Problem, option
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import PERSONAL_TAGS, SIDE_TAGS, is_keyword, read_tags
from eyesets._sheets.format import KnownIds
from eyesets._sources.kinds import (
    OTHER_FORMAT,
    PHOTOGRAPH_ENDING,
    PICTURE_ENDING,
    STORED_SUFFIX,
    is_dicom,
)
from eyesets._sources.member import Member
from eyesets._text import counted

SIDE = "(eye)"
"""The header in `OwnCase.own_cells` for the side, left or right, that a DICOM file states."""


def is_picture(member: Member) -> bool:
    """Judge a file by its suffix. A file without one, such as IM0001, counts if it is DICOM."""
    if PHOTOGRAPH_ENDING.search(member.key):
        return True
    if re.search(r"\.[0-9]*[a-z]\w*$|/dicomdir$", member.key):
        return False
    with suppress(EyesetsError):
        return is_dicom(member.peek())
    return False


def may_be_dicom(member: Member) -> bool:
    return PICTURE_ENDING.search(member.key) is None


def is_in_a_drawn_folder(member: Member) -> bool:
    """Return whether a folder above the file has a name such as `masks`, `overlays` or `gt`."""
    return any(map(DRAWN.search, inner_folders(member)))


def choose_photographs(
    gathered: Gathered, pictures: Sequence[Member], named: Collection[Member], rows: Iterable[str]
) -> list[Member]:
    """Return the pictures that are photographs, and record why the others are passed over.

    A picture counts if a sheet gives its path (`named`) or if it is under `images/`. If there is no
    such folder, every picture counts. Folders that are named like masks or overlays are left out.
    `rows` are the file names that the sheets list.
    """
    usual = [member for member in pictures if re.search(STORED_SUFFIX, member.key)]
    has_folder, passed = any(map(is_under_images, usual or pictures)), gathered.passed
    chosen: list[Member] = []
    for member in pictures:
        if member not in named and is_in_a_drawn_folder(member):
            passed[member] = (
                "its folder's name suggests masks or overlays. To read masks from that folder, "
                "rename it to TARGET_masks, or name it with " + option("mask", ...)
            )
        elif member not in named and has_folder and not is_under_images(member):
            passed[member] = "it is neither under images/ nor in a folder of masks"
        else:
            chosen.append(member)
    passed |= _doubtful_formats(chosen, rows if gathered.sheets else None)
    if usual and not gathered.sheets:
        _pass_over_other_dicom(gathered, [m for m in chosen if may_be_dicom(m) and m not in passed])
    return [member for member in chosen if member not in passed]


def _doubtful_formats(pictures: Sequence[Member], rows: Iterable[str] | None) -> dict[Member, str]:
    """Return the pictures in an unusual format that should be passed over, with the reasons.

    Beside JPEG, PNG or TIFF photographs, a file in another format may be a logo, a copy or a mask.
    """
    others = dict.fromkeys(m for m in pictures if not re.search(STORED_SUFFIX, m.key))
    usual = [member for member in pictures if member not in others]
    if not (others and usual):
        return {}
    stems, folders = {stem(m).lower() for m in usual}, {m.location.folder for m in usual}
    listed = set(map(KnownIds(map(stem, pictures)).find, rows or ()))
    reasons = {}
    for member in others:
        lies_among_them = is_under_images(member) or member.location.folder in folders
        if stem(member).lower() in stems:
            reasons[member] = f"it is {OTHER_FORMAT.removesuffix('.')}"
        elif rows is None and not (lies_among_them or may_be_dicom(member)):
            reasons[member] = (
                "it has a different format from the photographs, and is in another folder"
            )
        elif rows is not None and stem(member) not in listed:
            reasons[member] = (
                "it has a different format from the photographs, and no row in a sheet"
            )
    return reasons


def _pass_over_other_dicom(gathered: Gathered, members: Sequence[Member]) -> None:
    """Pass over the DICOM files that are not photographs, such as OCT volumes and reports."""
    found = zip(members, ordered_map(lambda member: _tags(member, ()), members), strict=True)
    if refused := {member: cause for member, cause in found if isinstance(cause, Problem)}:
        gathered.passed |= dict.fromkeys(
            refused, "it is not a DICOM photograph with a single 8-bit frame"
        )
        first = next(iter(refused.values()))
        gathered.warnings.append(f"Passed over {counted(len(refused), 'DICOM file')}: {first}")


def add_dicom_tags(cases: Sequence[OwnCase], wanted: Iterable[str]) -> None:
    """Add to each DICOM case its side, its patient's details, and the tags in `wanted`."""
    if not (dicom := [case for case in cases if may_be_dicom(case.photograph)]):
        return
    keywords = [*SIDE_TAGS, *filter(is_keyword, wanted)]
    found = ordered_map(lambda case: _tags(case.photograph, [*keywords, *PERSONAL_TAGS]), dicom)
    for case, tags in zip(dicom, found, strict=True):
        if isinstance(tags, Problem):
            case.problems.append(tags)
            tags = dict.fromkeys((*keywords, *PERSONAL_TAGS), "")
        case.own_cells |= {f"({keyword})": tags[keyword] for keyword in keywords}
        case.tags = {keyword: tags[keyword] for keyword in PERSONAL_TAGS if tags[keyword]}
        sides = {tags[keyword] for keyword in SIDE_TAGS} & {"L", "R"}
        case.own_cells[SIDE] = min(sides) if len(sides) == 1 else ""
        if len(sides) > 1:
            cause = f"states both sides in {' and '.join(SIDE_TAGS)}."
            remedy = "Correct the wrong tag."
            case.problems.append(Problem("both-sides", str(case.photograph), cause, remedy))


def _tags(member: Member, keywords: Collection[str]) -> dict[str, str] | Problem:
    """Return the file's tags, or the problem if the file cannot be used."""
    try:
        return read_tags(member.peek(), member, keywords)
    except EyesetsError as error:
        return error.problems[0]
