"""Reads the tags of DICOM photographs."""

from collections.abc import Collection

from eyesets._description.table import SIDE, Table
from eyesets._errors import EyesetsError, Problem
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import PERSONAL_TAGS, SIDE_TAGS, is_keyword, read_tags
from eyesets._sources.kinds import PICTURE_ENDING
from eyesets._sources.member import Member


def may_be_dicom(member: Member) -> bool:
    return PICTURE_ENDING.search(member.key) is None


def tags_of(member: Member, keywords: Collection[str] = ()) -> dict[str, str] | Problem:
    """Return the file's tags, or the problem if the file cannot be used."""
    try:
        return read_tags(member.peek(), member, keywords)
    except EyesetsError as error:
        return error.problems[0]


def add_dicom_tags(table: Table) -> None:
    """Add to each DICOM entry its side, its patient's details, and the tags that keys name."""
    if not (dicom := [entry for entry in table.entries if may_be_dicom(entry.photograph)]):
        return
    wanted = (*table.description.named_columns().values(), *table.description.keep)
    keywords = [*SIDE_TAGS, *filter(is_keyword, wanted)]
    table.own |= dict.fromkeys([*(f"({keyword})" for keyword in keywords), SIDE])
    found = ordered_map(lambda entry: tags_of(entry.photograph, [*keywords, *PERSONAL_TAGS]), dicom)
    for entry, tags in zip(dicom, found, strict=True):
        if isinstance(tags, Problem):
            entry.problems.append(tags)
            tags = dict.fromkeys((*keywords, *PERSONAL_TAGS), "")
        entry.own_cells |= {f"({keyword})": tags[keyword] for keyword in keywords}
        entry.tags = {keyword: tags[keyword] for keyword in PERSONAL_TAGS if tags[keyword]}
        sides = {tags[keyword] for keyword in SIDE_TAGS} & {"L", "R"}
        entry.own_cells[SIDE] = min(sides) if len(sides) == 1 else ""
        if len(sides) > 1:
            cause, remedy = f"states both sides in {' and '.join(SIDE_TAGS)}.", "Correct one tag."
            entry.problems.append(Problem("both-sides", str(entry.photograph), cause, remedy))
