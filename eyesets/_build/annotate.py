"""Joins the sheets to the cases by id, and checks that they agree and leave nobody out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from eyesets._build.cases import Case, Index
from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._schema.dataset import SPLITS, DatasetSpec
from eyesets._sheets.readings import Reading, read_possible_table
from eyesets._sources.member import Member
from eyesets._text import counted, listing

# A CSV export holds numbers as they were displayed, usually to two decimals.
_ROUNDING = 0.0051


def annotate(spec: DatasetSpec, index: Index, sheets: Sequence[Member]) -> None:
    cases = {case.id: case for case in index.cases}
    readings: dict[tuple[str, str], list[Reading]] = defaultdict(list)
    homes: dict[tuple[str, str], Member] = {}
    # Workbooks come first, so that their values win over those of a rounded export.
    for member in sorted(sheets, key=lambda member: ".xls" not in member.key[-5:]):
        found = _read(spec, index, member)
        for reading in found:
            readings[reading.id, reading.name].append(reading)
            if reading.id in cases and not reading.empty:
                homes.setdefault((cases[reading.id].split, reading.name), member)
        if orphans := sorted({reading.id for reading in found} - set(cases)):
            index.rows_without_photograph.append(
                f"{member} has {counted(len(orphans), 'row')} without a photograph: "
                f"{listing(orphans, 20)}. Add the photographs, or pass --partial."
            )
    if not index.complete:  # Any sheet with the right headers is believed, so say which were.
        for member in dict.fromkeys(homes.values()):
            gives = (
                f"{name} of {split}" for (split, name), home in homes.items() if home is member
            )
            log.info("Read %s from %s", ", ".join(gives), member)
    all_sheets_read = not index.problems
    required = {item.name: not item.optional for item in spec.sheets.annotations}
    for split in SPLITS:
        members = [case for case in index.cases if case.split == split and case.photographs]
        for name, is_required in required.items():
            home = homes.get((split, name))
            for case in members:
                _settle(case, name, readings[case.id, name], home if is_required else None)
            if members and is_required and not home and index.complete and all_sheets_read:
                index.problems.append(
                    f"{members[0].photographs[0].source}: no sheet gives `{name}` for the {split} "
                    f"photographs ({listing((case.id for case in members), 3)}), though this "
                    "release has one. Restore that sheet and its header."
                )


def _read(spec: DatasetSpec, index: Index, member: Member) -> list[Reading]:
    try:
        table = read_possible_table(member, spec.sheets)
    except EyesetsError as error:
        index.problems.append(str(error))
        return []
    if table is None:
        index.unknown.append(member)
        return []
    if table.strays:
        log.warning("%s, so it is passed over.", listing(table.strays, 3))
    names = {reading.name for reading in table.readings}
    for name in sorted(names - {reading.name for reading in table.readings if not reading.empty}):
        log.warning("%s has a column for `%s`, but all of its cells are empty.", member, name)
    return table.readings


def _settle(case: Case, name: str, readings: list[Reading], home: Member | None) -> None:
    """`home` is the sheet that gives this annotation for the split, if every case must have it."""
    given = [reading for reading in readings if reading.fault is None]
    faulty = [reading for reading in readings if reading.fault and not reading.empty]
    case.problems += [reading.problem for reading in faulty]
    if given:
        first = given[0]
        case.values[name] = first.value
        case.problems += [
            f"{first.where} and {other.where} disagree on `{name}` for {case.id} ({first.value} "
            f"against {other.value}). Correct or remove the wrong one."
            for other in given
            if not _agree(first.value, other.value)
        ]
    elif home and not faulty:
        case.problems.append(
            readings[0].problem
            if readings
            else f"{case.photographs[0]} has no row in {home}. Restore the row for {case.id}."
        )


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_agree, first, second))
    return bool(abs(first - second) <= _ROUNDING if isinstance(first, float) else first == second)
