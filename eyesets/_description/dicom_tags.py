"""Reads the tags of DICOM photographs, and checks their side against the sheets."""

from collections.abc import Collection

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._description.names import SIDES
from eyesets._description.table import SIDE, Table
from eyesets._errors import EyesetsError, Problem
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import PERSONAL_TAGS, SIDE_TAGS, is_keyword, read_tags
from eyesets._sheets.cells import word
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


def side_column(table: Table, taken: Collection[str]) -> Column:
    """Return the column `eye`, and fill it with the side that each DICOM file states."""
    name = "eye"
    while name in map(str.lower, taken):
        name += "_in_dicom"
    table.note(name, table.source_of(SIDE))
    table.titles[name] = "eye"
    for entry in table.entries:
        entry.values[name] = entry.own_cells.get(SIDE) or None
    _refuse_other_sides(table)
    meaning = "`L` or `R`, as the DICOM file states; null where there is none"
    return Column(name, "string", meaning, Role.TRAIT, nullable=True)


def _refuse_other_sides(table: Table) -> None:
    """Refuse each entry whose row gives the other eye, since the row may be another file's.

    Of several columns of sides, such as a dominant eye, the one that fits best is the eye's.
    """
    stated, differing = [entry for entry in table.entries if entry.own_cells.get(SIDE)], {}
    for header in (*table.headers, *table.fields):
        cells = ((entry, entry.cell(header)) for entry in stated)
        said = {
            entry: SIDES.get(word(cell.text).removesuffix("eye"))
            for entry, cell in cells
            if not cell.is_empty
        }
        are_sides = 2 * sum(map(bool, said.values())) > len(said)
        if are_sides and not table.description.drops(table.title(header)):
            differing[header] = [
                e for e, side in said.items() if side and side != e.own_cells[SIDE]
            ]
    header = min(differing, key=lambda header: len(differing[header]), default="")
    for entry in differing.get(header, ()):
        entry.refuse(
            header,
            f"{entry.cell(header)}, but {entry.photograph} states the other eye.",
            "Check that the row names the right file, and correct the row or the tag. If that "
            "column is not about the photograph's eye, list it under `drop` in dataset.toml.",
        )
