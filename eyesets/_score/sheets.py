"""Predictions in a sheet, and the checks that the right columns were read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from eyesets._errors import EyesetsError, option
from eyesets._schema.columns import Column
from eyesets._score.labels import CLASS_NAME, CLASS_NUMBER, NameOrNumber, class_named, settled
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.stated import CONFIDENCE, RISK
from eyesets._sheets.cells import value_key, word
from eyesets._sheets.format import header_key
from eyesets._sheets.readings import Reading, Table, header_row, preview_table, read_table
from eyesets._sources.kinds import SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import listing, printable, quoted

_MOST_HEADERS = 30


def add_sheet(predictions: Predictions, rules: Rules, member: Member) -> bool:
    """Add a sheet's predictions, or the reason why it has none. Return False for other files."""
    name, could_be_a_log = member.location.name, member.key.endswith(".txt")
    if not re.search(SHEET_SUFFIX, member.key):
        return False
    try:
        table = preview_table(member, rules.sheets) and read_table(member, rules.sheets)
    except EyesetsError as error:
        if not could_be_a_log:
            predictions.problems.append((name, str(error)))
        return not could_be_a_log
    if table is None:
        if could_be_a_log and not member.location.is_named:
            return False
        predictions.passed_over.append(_why_passed_over(predictions, rules, member))
        return True
    predictions.warnings += table.notes
    predictions.titles += table.titles
    for task, problem in table.problems.items():
        predictions.problems.append((name, f"{problem} {_how_to_name(rules, task)}"))
    if table.strays:
        problem = f"{listing(table.strays, 3)}. Correct or remove such rows."
        predictions.problems.append((name, problem))
    for task in table.headers:
        _add_task(predictions, rules, member, table, task)
    read = {title for headers in table.headers.values() for title in headers}
    predictions.read_titles |= read
    if unread := [title for title in table.columns if title not in read]:
        predictions.notes.append(f"Not read from {printable(name)}: {_listed(unread)}.")
    return True


def _add_task(
    predictions: Predictions, rules: Rules, member: Member, table: Table, task: str
) -> None:
    name, headers = member.location.name, table.headers[task]
    readings = [reading for reading in table.readings if reading.name == task]
    if titles := table.unread.get(task):
        predictions.doubts[task] = (
            f"{member} has the truth itself in {quoted(', '.join(headers[1:]))}, so the "
            f"prediction may be in {_listed(titles)}. {_how_to_name(rules, task)}"
        )
    if label := next((label for label in rules.columns.labels if label.name == task), None):
        try:
            readings = list(_with_classes_settled(rules, label, headers[1], readings))
            if rules.is_a_risk(label) and len(headers) == 2:
                _check_it_is_no_confidence(rules, label, headers[1], readings, table)
        except EyesetsError as error:
            predictions.problems.append((name, f"{member}: {error}"))
            readings = [replace(reading, value=None) for reading in readings]
    for reading in readings:
        source = f"{name} ({', '.join(headers)})"
        predictions.add(task, reading.id, reading.value, reading.where, source)
        if reading.fault:
            predictions.problems.append((reading.id, reading.problem))


def _with_classes_settled(
    rules: Rules, label: Column, header: str, readings: Sequence[Reading]
) -> Iterator[Reading]:
    unsettled = [r.value for r in readings if isinstance(r.value, NameOrNumber)]
    if (values := settled(label, unsettled)) is None:
        as_names, as_numbers = (
            _stating({rules.columns.prefix(label) + kind: header})
            for kind in (CLASS_NAME, CLASS_NUMBER)
        )
        raise EyesetsError(
            f"it is not clear whether {quoted(header)} holds the names of the classes "
            f"({_listed(label.classes)}) or their numbers (0 to {len(label.classes) - 1}). "
            f"For names, pass {as_names}. For numbers, pass {as_numbers}."
        )
    each = iter(values)
    for item in readings:
        yield replace(item, value=next(each)) if isinstance(item.value, NameOrNumber) else item


def _check_it_is_no_confidence(
    rules: Rules, label: Column, header: str, readings: Sequence[Reading], table: Table
) -> None:
    """The confidence in the likelier of two classes is at least a half, even for a negative."""
    risks = [reading.value for reading in readings if reading.fault is None]
    is_stated = header_key(header) in rules.sheets.stated_headers
    if not risks or is_stated or any(w in word(header) for w in (RISK, word(label.classes[1]))):
        return
    if not any(whole / 2 <= min(risks) and max(risks) <= whole for whole in (1, 100)):
        return
    for title, cells in table.columns.items():
        keys = set(map(value_key, cells))
        are_classes = keys <= {"0", "1"} or None not in (class_named(label, key) for key in keys)
        if title != header and are_classes and keys & {"0", value_key(label.classes[0])}:
            prefix = rules.columns.prefix(label)
            as_confidence = _stating({label.name: title, prefix + CONFIDENCE: header})
            raise EyesetsError(
                f"no value under {quoted(header)} is below a half, so it may be the confidence in "
                f"the class under {quoted(title)}. If so, pass {as_confidence}. If it is the risk "
                f"of {quoted(label.classes[1])}, pass {_stating({prefix + RISK: header})}."
            )


def _why_passed_over(predictions: Predictions, rules: Rules, member: Member) -> str:
    titles, has_predictions = header_row(member, rules.sheets)
    predictions.titles += titles
    if not titles:
        return f"{member} is passed over, since it is empty."
    if has_predictions:
        cause = f"no column holds ids like {printable(rules.example_id)} under a known header"
        naming = _stating({rules.columns.id: "HEADER"})
        remedy = f"Correct the ids, or name their column with {naming}."
    elif ways := rules.sheets.annotations:
        cause, remedy = "no header is known as a prediction", _how_to_name(rules, ways[0].name)
    else:
        cause, remedy = "the build has no label or point", "Give masks as files."
    return f"{member} is passed over, since {cause}. Its headers are {_listed(titles)}. {remedy}"


def _how_to_name(rules: Rules, task: str) -> str:
    place = next((point for point in rules.columns.points if point.name == task), None)
    names = (place.x, place.y) if place else (task,)
    return f"You can name the prediction's column with {_stating(dict.fromkeys(names, 'HEADER'))}."


def _stating(headers: Mapping[str, str]) -> str:
    return option("column", [f"{name}={printable(header)}" for name, header in headers.items()])


def _listed(titles: Sequence[str]) -> str:
    return listing(map(quoted, titles), _MOST_HEADERS)
