"""Reads predicted centres of the optic disc from a sheet or a dict."""

from collections.abc import Mapping
from typing import Any

from eyesets._arguments import StrPath, as_scalar, finite_numbers, user_path
from eyesets._columns.column import XY, Size, is_in_frame
from eyesets._console import log
from eyesets._errors import Problem, one_per_cause, raise_all, refusal
from eyesets._sheets.cells import point
from eyesets._sheets.format import Annotation, KnownIds
from eyesets._sheets.readings import read_table
from eyesets._sheets.section import Reading
from eyesets._sources.member import Member
from eyesets._text import quoted

Centres = StrPath | Mapping[str, Any]

_WORDS = ("disc", "centre", "center", "disc centre", "disc center", "od", "c", "")
_CENTRE = Annotation("centre", tuple(tuple(f"{w}_{axis}" for w in _WORDS) for axis in "xy"), point)


def read_centres(given: Centres, ids: KnownIds, sizes: Mapping[str, Size]) -> dict[str, XY | None]:
    """Return the centres by id, with None for an empty row. `sizes` has each photograph's size."""
    readings = _of_dict(given, ids) if isinstance(given, Mapping) else _of_sheet(given, ids)
    centres: dict[str, XY | None] = {}
    problems = []
    for item in readings:
        if item.fault and not item.empty:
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
    member, sheets = Member.of_file(user_path(path)), ids.sheets(_CENTRE)
    table = read_table(member, sheets)
    if table is None or not (table.readings or table.problems):
        remedy = "It needs columns like (image_id, disc_x, disc_y)."
        raise refusal("no-column", member, "has no centres for this build's ids.", remedy)
    raise_all([*table.problems.values(), *table.stray_problems()])
    log.info("Read the centres from %s (%s).", member, ", ".join(table.headers[_CENTRE.name]))
    return table.readings


def _of_dict(given: Mapping[str, Any], ids: KnownIds) -> list[Reading]:
    readings = []
    for key, value in given.items():
        name = str(as_scalar(key))
        where, id = f"centres[{quoted(name)}]", ids.find(name)
        if id is None:
            cause = "names no case of this build."
            raise refusal("unknown-id", where, cause, "Correct or remove it.")
        centre = tuple(finite_numbers(value) or ()) or None
        fault = None if centre and len(centre) == 2 else "the value is not (x, y) or None"
        readings.append(Reading(id, _CENTRE.name, where, centre, fault, empty=value is None))
    return readings
