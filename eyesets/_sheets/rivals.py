"""Chooses among the columns of a sheet that could hold the same annotation."""

import re
from typing import Any

from eyesets._errors import Problem
from eyesets._sheets.grids import cell_at
from eyesets._sheets.headers import Candidate, IdColumn, Match, bare, says_prediction
from eyesets._sheets.section import Reading, Section
from eyesets._text import quoted

# If a sheet also has the publisher's header, a column with one of these headers is ignored.
_VAGUE_HEADERS = frozenset({"x", "y"})


def best_candidates(section: Section, read: dict[Candidate, list[Reading]]) -> list[Candidate]:
    """Return the candidates that fit an annotation best, with the preferred one first.

    `read` has each candidate's readings. The caller reports an ambiguity if the returned candidates
    hold different values.
    """
    if stated := [c for c in read if c.match is Match.STATED]:
        return stated
    # A column marked as a prediction wins even if it is unreadable. A plain one may be the truth.
    found = [c for c in read if c.match < Match.PLAIN] or list(read)
    found = [c for c in found if any(r.fault is None for r in read[c])] or found
    found = [c for c in found if c.match == min(other.match for other in found)]
    published = [
        c for c in found if _bare_headers(section, c) == [bare(h[0]) for h in c.annotation.headers]
    ]
    if not published:
        return found
    return published + [c for c in found if _VAGUE_HEADERS.isdisjoint(_bare_headers(section, c))]


def other_possible_predictions(
    section: Section, chosen: Candidate, readings: list[Reading], ids: IdColumn
) -> list[tuple[int, ...]]:
    """Return the unused columns that could hold the prediction instead of `chosen`.

    This matters when `chosen` has a plain header such as `label`, which could also be the truth.
    Each column is returned as a tuple of one index, like `Candidate.indexes`.
    """
    rivals: list[tuple[int, ...]] = []
    for index, title in section.other_columns(ids):
        if index in section.used:
            continue
        if len(chosen.indexes) > 1:
            could_be = says_prediction(title) and "pred" in bare(title)
        else:
            other = section.readings(Candidate(chosen.annotation, (index,), chosen.match), ids)
            is_readable = all(reading.fault is None for reading in other)
            could_be = (
                values_of(other) != values_of(readings) if is_readable else says_prediction(title)
            )
        if could_be:
            rivals.append((index,))
    return rivals


def unread_numeric_headers(section: Section, chosen: Candidate, ids: IdColumn) -> list[str]:
    """Return the headers of numeric columns that neither `chosen` nor another annotation uses."""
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


def ambiguity(section: Section, rivals: list[tuple[int, ...]]) -> Problem:
    """Return the problem of rival columns. Each rival is a tuple of column indexes."""
    names = (quoted(", ".join(map(section.title, indexes))) for indexes in dict.fromkeys(rivals))
    cause = f"has the columns {' and '.join(names)}, which differ, and either could be meant."
    return Problem("unclear-column", section.grid.where, cause, "Remove the wrong one.")


def _bare_headers(section: Section, candidate: Candidate) -> list[str]:
    """Return the candidate's headers, reduced to their letters and digits."""
    return [bare(section.title(index)) for index in candidate.indexes]


def values_of(readings: list[Reading]) -> list[Any]:
    """Return the readings' values, so that two columns can be compared row by row."""
    return [reading.value for reading in readings]
