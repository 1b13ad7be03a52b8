"""Reads predicted centres of the optic disc from a sheet or a dict."""

from collections.abc import Mapping
from typing import Any

from eyesets._arguments import StrPath, as_scalar, finite_numbers, user_path
from eyesets._columns.kind import is_in_frame
from eyesets._console import log
from eyesets._errors import Problem, one_per_cause, raise_all, refusal
from eyesets._sheets.cells import point
from eyesets._sheets.format import KnownIds
from eyesets._sheets.readings import IdRule, Reading
from eyesets._sources.member import Member
from eyesets._text import quoted
from eyesets._types import XY, Size

Centres = StrPath | Mapping[str, Any]


def read_centres(given: Centres, ids: KnownIds, sizes: Mapping[str, Size]) -> dict[str, XY | None]:
    """Return the centres by id, with None for an empty row. `sizes` has each photograph's size."""
    readings = _of_dict(given, ids) if isinstance(given, Mapping) else _of_sheet(given, ids)
    centres: dict[str, XY | None] = {}
    problems = []
    for item in readings:
        if item.problem and item.problem.code != "no-value":
            problems.append((item.id, item.problem))
        elif centres.setdefault(item.id, item.value) != item.value:
            cause = f"gives {item.id} a second centre."
            problems.append((item.id, Problem("same-id", item.where, cause, "Keep one.")))
        elif item.value and (max(item.value) <= 1 or not is_in_frame(item.value, sizes[item.id])):
            problem = Problem(
                "point-outside",
                item.where,
                f": the centre of {item.id} points to no pixel of its photograph: it lies outside, "
                "or is given as fractions from 0 to 1.",
                "Give native pixels, as eyesets.native_point does, or leave it empty where no disc "
                "was found.",
            )
            problems.append((item.id, problem))
    raise_all(one_per_cause(problems))
    return centres


def _of_sheet(path: StrPath, ids: KnownIds) -> list[Reading]:
    member, readings = Member.of_file(user_path(path)), []
    for table in IdRule(ids.find).tables(member):
        x, y = (table.columns_titled([f"disc_{a}"]) or table.columns_titled([a]) for a in "xy")
        if len(table.id_columns) == len(x) == len(y) == 1:
            raise_all(table.stray_rows([*x, *y]))
            titles = ", ".join(table.titles([*table.id_columns, *x, *y]))
            log.info("Read the centres from %s (%s).", table.grid.where, titles)
            readings += table.read("centre", (*x, *y), point)
    if not readings:
        remedy = "It needs one column each with the headers image_id, disc_x and disc_y."
        raise refusal("no-column", member, "has no centres for this build's ids.", remedy)
    return readings


def _of_dict(given: Mapping[str, Any], ids: KnownIds) -> list[Reading]:
    readings = []
    for key, value in given.items():
        name = str(as_scalar(key))
        where, id = f"centres[{quoted(name)}]", ids.find(name)
        if id is None:
            cause = "names no case of this build."
            raise refusal("unknown-id", where, cause, "Correct or remove it.")
        centre = tuple(finite_numbers(value) or ()) or None
        is_fit = value is None or len(centre or ()) == 2
        problem = Problem("bad-value", where, "is not (x, y) or None.", "Correct that centre.")
        readings.append(Reading(id, where, centre, None if is_fit else problem))
    return readings
