"""Reads the tags of DICOM photographs and of volumes."""

import re
from collections.abc import Collection, Mapping

from eyesets._description.table import SIDE, Entry, Table
from eyesets._errors import EyesetsError, Problem
from eyesets._limits import VOLUME_BYTES
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import PATIENT_TAG, PERSONAL_TAGS, SIDE_TAGS, read_tags
from eyesets._plan.case_files import BScan
from eyesets._sheets.cells import patient_key, says_nothing
from eyesets._sources.kinds import (
    AS_A_VOLUME,
    DEVICE_SUFFIX,
    EXPORT_DICOM,
    PICTURE_ENDING,
    VOLUME_SUFFIX,
)
from eyesets._sources.member import Member
from eyesets._text import with_or
from eyesets._volumes.frames import Frame


def may_be_dicom(member: Member) -> bool:
    return PICTURE_ENDING.search(member.key) is None


def tags_of(member: Member, keywords: Collection[str] = ()) -> dict[str, str] | Problem:
    """Return the file's tags, or the problem if the file cannot be used."""
    if re.search(VOLUME_SUFFIX, member.key):
        return Problem("several-pages", str(member), "is no photograph.", AS_A_VOLUME)
    if re.search(DEVICE_SUFFIX, member.key):
        return Problem("wrong-format", str(member), "is in a device's own format.", EXPORT_DICOM)
    try:
        return read_tags(member.peek(VOLUME_BYTES), member, keywords)
    except EyesetsError as error:
        return error.problems[0]


def add_dicom_tags(table: Table) -> None:
    """Add to each entry the side, the patient's details and the named tags of its files.

    A volume's header gives them too, in any format.
    """
    found = {e: [tags] for e in table.entries if (tags := _tags_of_volume(e))}
    dicom = [
        e for e in table.entries if may_be_dicom(e.photograph) and not isinstance(e.file, BScan)
    ]
    if not (dicom or found):
        return
    keywords = [*SIDE_TAGS, *table.description.keywords]
    table.own |= dict.fromkeys([*(f"({keyword})" for keyword in keywords), SIDE])
    read = ordered_map(lambda entry: tags_of(entry.photograph, [*keywords, *PERSONAL_TAGS]), dicom)
    for entry, own in zip(dicom, read, strict=True):
        entry.problems += [own] if isinstance(own, Problem) else []
        found.setdefault(entry, []).insert(0, {} if isinstance(own, Problem) else own)
    for entry, files in found.items():
        tags = {keyword: text for file in reversed(files) for keyword, text in file.items() if text}
        entry.add_cells({f"({keyword})": tags.get(keyword, "") for keyword in keywords})
        entry.tags = {keyword: tags[keyword] for keyword in PERSONAL_TAGS if keyword in tags}
        sides = {file.get(keyword, "") for file in files for keyword in SIDE_TAGS} & {"L", "R"}
        entry.add_cells({SIDE: min(sides) if len(sides) == 1 else ""})
        place = " with ".join(map(str, (entry.photograph, *entry.scans[:1])))
        if len(sides) > 1 and not entry.problems:
            cause = f"states both sides in {with_or(SIDE_TAGS)}."
            entry.problems.append(Problem("both-sides", place, cause, "Correct one tag."))
        patients = (file.get(PATIENT_TAG, "") for file in files)
        if len({patient_key(p) for p in patients if not says_nothing(p)}) > 1:
            remedy = "Check that they belong together. If they do, give them the same one."
            entry.problems.append(
                Problem("two-patients", place, f"states two {PATIENT_TAG}s.", remedy)
            )


def _tags_of_volume(entry: Entry) -> Mapping[str, str]:
    member = (entry.scans[0] if entry.scans else entry.file)._copies[0]
    return member.file.header.tags if isinstance(member, Frame) else {}
