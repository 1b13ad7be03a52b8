"""Reads what a sheet says about each case. Sources and predictions both come through here."""

from dataclasses import dataclass, field
from itertools import chain

from eyesets._sheets.format import SheetFormat
from eyesets._sheets.grids import Grid, cell_at, read_grids
from eyesets._sheets.headers import (
    LINES_SEARCHED,
    HeaderFinder,
    IdColumn,
    Match,
    bare,
    id_columns,
)
from eyesets._sheets.rivals import ambiguous, finalists, other_numbers, unclaimed_rivals, values
from eyesets._sheets.section import Reading, Section
from eyesets._sources.member import Member
from eyesets._text import listing, quoted


@dataclass
class Table:
    readings: list[Reading] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    headers: dict[str, list[str]] = field(default_factory=dict)
    """By annotation, the headers that were read, the id's first."""
    problems: dict[str, str] = field(default_factory=dict)
    """By annotation, why it is not clear which columns hold it."""
    titles: list[str] = field(default_factory=list)
    """Every header, read or not."""
    strays: list[str] = field(default_factory=list)
    """Rows that have values but no id, such as totals."""
    other_names: list[str] = field(default_factory=list)
    """What those rows have in place of an id."""
    notes: list[str] = field(default_factory=list)
    unread: dict[str, list[str]] = field(default_factory=dict)
    """By annotation, other columns of numbers, if nothing marks the one read as a prediction."""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """By header and then by id, the cells of each column that could hold a prediction."""
    is_vague: bool = False
    """Whether its ids are plain numbers, as any sheet might have, under another's header."""
    counts_rows: bool = False
    """Whether they even just count up, under `ID`."""


def preview_table(member: Member, sheet: SheetFormat) -> Table | None:
    """Of the first rows alone. None if no worksheet has the format's headers over its ids."""
    grids = read_grids(member, sheet.header_words, 2 * LINES_SEARCHED)
    return _read(grids, HeaderFinder(sheet, member.key, by_start=False))


def read_table(member: Member, sheet: SheetFormat, *, by_start: bool = False) -> Table | None:
    return _read(read_grids(member, sheet.header_words), HeaderFinder(sheet, member.key, by_start))


def header_row(member: Member, sheet: SheetFormat) -> tuple[list[str], bool]:
    """Return a sheet's headers, and whether any of them is known as that of an annotation."""
    grids = read_grids(member, sheet.header_words, LINES_SEARCHED)
    finder = HeaderFinder(sheet, member.key, by_start=False)
    if header := next(filter(None, map(finder.find, grids)), None):
        return header.titles, True
    rows = (cells for grid in grids for _, cells in grid.lines)
    # A title above the header has fewer cells than the header.
    return max(rows, key=lambda cells: sum(map(bool, cells)), default=[]), False


def _read(grids: list[Grid], finder: HeaderFinder) -> Table | None:
    table, is_known, unread = Table(), False, []
    for grid in chain.from_iterable(map(finder.sections, grids)):
        header = finder.find(grid)
        if (header and _add_section(Section(grid, header, finder.sheet), table)) or (
            header and len(grid.lines) == header.line + 1 and not header.lacking
        ):
            is_known = True
        elif sum(bool(finder.sheet.id_in(cells[0])) for _, cells in grid.lines) > 1:
            unread.append(f"{grid.where}, from row {grid.lines[0][0]}")
    if unread:
        table.notes.append(
            f"{listing(unread, 3)} has ids under no known header, and is passed over."
        )
    table.notes += (note for grid in grids for note in grid.doubts())
    if is_known and not table.ids:
        table.notes.append(f"{grids[0].where} has a header but no rows.")
    return table if is_known else None


def _add_section(section: Section, table: Table) -> bool:
    """False if it has no ids, or nothing to say about them."""
    header = section.header
    columns = id_columns(
        section.titles, [cells for _, cells in section.body], section.sheet, section.used
    )
    names = dict.fromkeys(candidate.annotation.name for candidate in header.candidates)
    if not columns or not (names or header.lacking):
        return False
    ids = columns[0]
    table.ids.update(id for column in columns for id in column.ids if id)
    table.other_names += [name for name, id in zip(ids.cells, ids.ids, strict=True) if not id]
    table.titles += header.titles
    for index, title in section.other_columns(ids):
        rows = zip(ids.ids, section.body, strict=True)
        cells = {id: cell_at(cells, index) for id, (_, cells) in rows if id}
        table.columns.setdefault(title, {}).update(cells)
    is_published = bare(ids.title) == bare(section.sheet.id_headers[0])
    table.is_vague |= ids.holds_plain_numbers and not is_published
    table.counts_rows |= ids.counts_rows and not ids.has_clear_title
    if header.by_position:
        table.notes.append(
            f"{section.grid.where} has no header that is known; its columns are read in order."
        )
    for name, missing in header.lacking.items():
        table.problems[name] = (
            f"{section.grid.where} has no column like {quoted(missing)} to go with the others in "
            f"its header ({quoted(', '.join(header.titles))}). Restore that column."
        )
    for name in names:
        if len(columns) > 1:
            table.problems[name] = ambiguous(section, [(column.index,) for column in columns])
        else:
            _add_annotation(section, name, ids, table)
    table.strays += [
        f"{section.grid.where}, row {number} has no sample id ({quoted(cell_at(cells, ids.index))})"
        for (number, cells), id in zip(section.body, ids.ids, strict=True)
        if id is None and any(cell_at(cells, index) for index in section.used)
    ]
    return True


def _add_annotation(section: Section, name: str, ids: IdColumn, table: Table) -> None:
    candidates = [c for c in section.header.candidates if c.annotation.name == name]
    read = {candidate: section.readings(candidate, ids) for candidate in candidates}
    chosen, *rivals = finalists(section, read)
    differing = [c.indexes for c in rivals if values(read[c]) != values(read[chosen])]
    if section.sheet.of_predictions and chosen.match is Match.PLAIN:
        differing += unclaimed_rivals(section, chosen, read[chosen], ids)
        table.unread[name] = other_numbers(section, chosen, ids)
    if differing:
        table.problems[name] = ambiguous(section, [chosen.indexes, *differing])
    else:
        table.readings += read[chosen]
        table.headers[name] = [section.title(index) for index in (ids.index, *chosen.indexes)]
