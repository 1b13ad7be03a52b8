"""Chooses among the columns of a sheet that could hold the same annotation."""

import re
from typing import Any

from eyesets._sheets.grids import cell_at
from eyesets._sheets.headers import Candidate, IdColumn, Match, bare, says_prediction
from eyesets._sheets.section import Reading, Section
from eyesets._text import quoted

# These yield to the publisher's own header where a sheet has both.
_VAGUE_HEADERS = frozenset({"x", "y", "class", "label"})


def finalists(section: Section, read: dict[Candidate, list[Reading]]) -> list[Candidate]:
    # A prediction that cannot be read is an error, and no reason to score the truth instead.
    if stated := [c for c in read if c.match is Match.STATED]:
        return stated
    found = [c for c in read if c.match < Match.PLAIN] or list(read)
    found = [c for c in found if any(r.fault is None for r in read[c])] or found
    found = [c for c in found if c.match == min(other.match for other in found)]
    published = [
        c for c in found if _words(section, c) == [bare(h[0]) for h in c.annotation.headers]
    ]
    if not published:
        return found
    vague = {"x", "y"} if section.sheet.of_predictions else _VAGUE_HEADERS
    return published + [c for c in found if not vague.intersection(_words(section, c))]


def unclaimed_rivals(
    section: Section, chosen: Candidate, readings: list[Reading], ids: IdColumn
) -> list[tuple[int, ...]]:
    """Other columns that may be the prediction, beside a header that may as well be truth."""
    rivals: list[tuple[int, ...]] = []
    for index, title in section.other_columns(ids):
        if index in section.used:
            continue
        if len(chosen.indexes) > 1:
            could_be = says_prediction(title) and "pred" in bare(title)
        else:
            other = section.readings(Candidate(chosen.annotation, (index,), chosen.match), ids)
            is_readable = all(reading.fault is None for reading in other)
            could_be = values(other) != values(readings) if is_readable else says_prediction(title)
        if could_be:
            rivals.append((index,))
    return rivals


def other_numbers(section: Section, chosen: Candidate, ids: IdColumn) -> list[str]:
    read = {
        i
        for c in section.header.candidates
        if c.annotation.name != chosen.annotation.name
        for i in c.indexes
    }
    return [
        title
        for index, title in section.other_columns(ids)
        if index not in (*read, *chosen.indexes)
        and all(re.fullmatch(r"[-+\d.,e]+", cell_at(cells, index)) for _, cells in section.body)
    ]


def ambiguous(section: Section, rivals: list[tuple[int, ...]]) -> str:
    names = (quoted(", ".join(map(section.title, indexes))) for indexes in dict.fromkeys(rivals))
    return (
        f"{section.grid.where} has the columns {' and '.join(names)}, which differ, and either "
        "could be meant. Remove the wrong one."
    )


def _words(section: Section, candidate: Candidate) -> list[str]:
    return [bare(section.title(index)) for index in candidate.indexes]


def values(readings: list[Reading]) -> list[Any]:
    return [reading.value for reading in readings]
