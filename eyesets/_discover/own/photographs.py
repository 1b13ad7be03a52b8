"""Tells which of a user's files are photographs, and reads what DICOM files say of theirs."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from eyesets._discover.own.cases import Gathered, OwnCase
from eyesets._discover.own.names import DRAWN, inner_folders, is_under_images, stem
from eyesets._errors import EyesetsError, option
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import SIDE_TAGS, is_keyword, read_tags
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
"""The header under which a case has the side that its DICOM file states."""


def is_picture(member: Member) -> bool:
    """Go by the suffix. A file without one, such as IM0001, counts if it starts as DICOM."""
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
    return any(map(DRAWN.search, inner_folders(member)))


def choose_photographs(
    gathered: Gathered, pictures: Sequence[Member], named: Collection[Member], rows: Iterable[str]
) -> list[Member]:
    """Those under `images/` or named in a sheet. With no such folder, all but what was drawn."""
    usual = [member for member in pictures if re.search(STORED_SUFFIX, member.key)]
    has_folder, passed = any(map(is_under_images, usual or pictures)), gathered.passed
    chosen: list[Member] = []
    for member in pictures:
        if member not in named and is_in_a_drawn_folder(member):
            passed[member] = (
                "for masks, the folder has to be called TARGET_masks, or be named with "
                + option("mask", ...)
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
    """Beside JPEG, PNG or TIFF photographs, another format may be a logo, a copy or a mask."""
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
            reasons[member] = "it has another format than the photographs, and lies apart from them"
        elif rows is not None and stem(member) not in listed:
            reasons[member] = "it has another format than the photographs, and no row in a sheet"
    return reasons


def _pass_over_other_dicom(gathered: Gathered, members: Sequence[Member]) -> None:
    """Beside ordinary photographs, a DICOM file may well be an OCT volume or a report."""
    found = zip(members, ordered_map(lambda member: _tags(member, ()), members), strict=True)
    if refused := {member: cause for member, cause in found if isinstance(cause, str)}:
        gathered.passed |= dict.fromkeys(refused, "it is no DICOM photograph of one 8-bit frame")
        first = next(iter(refused.values()))
        gathered.warnings.append(f"Passed over {counted(len(refused), 'DICOM file')}: {first}")


def add_dicom_tags(cases: Sequence[OwnCase], wanted: Iterable[str]) -> None:
    """Give each DICOM photograph its side, and those of the wanted columns that are tags."""
    if not (dicom := [case for case in cases if may_be_dicom(case.photograph)]):
        return
    keywords = [*SIDE_TAGS, *filter(is_keyword, wanted)]
    found = ordered_map(lambda case: _tags(case.photograph, keywords), dicom)
    for case, tags in zip(dicom, found, strict=True):
        if isinstance(tags, str):
            case.problems.append(tags)
            tags = dict.fromkeys(keywords, "")
        case.own_cells |= {f"({keyword})": value for keyword, value in tags.items()}
        sides = {tags[keyword] for keyword in SIDE_TAGS} & {"L", "R"}
        case.own_cells[SIDE] = min(sides) if len(sides) == 1 else ""
        if len(sides) > 1:
            case.problems.append(
                f"{case.photograph} states both sides in {' and '.join(SIDE_TAGS)}. Correct either."
            )


def _tags(member: Member, keywords: Collection[str]) -> dict[str, str] | str:
    """The tags, or why the file cannot be used."""
    try:
        return read_tags(member.peek(), member, keywords)
    except EyesetsError as error:
        return str(error)
