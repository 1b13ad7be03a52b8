"""Predictions in a sheet, and the checks that the right columns were read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from eyesets._columns.column import Column
from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._patients.stand_ins import is_stand_in
from eyesets._score.confidence import check_it_is_no_confidence
from eyesets._score.labels import CLASS_NAME, CLASS_NUMBER, NameOrNumber, own_names, settled
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.stated import stating
from eyesets._sheets.cells import value_key, word
from eyesets._sheets.format import header_key
from eyesets._sheets.readings import Table, header_row, preview_table, read_table
from eyesets._sheets.section import Reading
from eyesets._sources.kinds import SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import listing, printable, quoted

_MOST_HEADERS = 30
_FEWEST_TO_DOUBT = 4


def add_sheet(predictions: Predictions, rules: Rules, member: Member, *, is_native: bool) -> bool:
    """Add a sheet's predictions, or why it has none. Return False if the file is no sheet."""
    name, could_be_a_log = member.location.name, member.key.endswith(".txt")
    if not re.search(SHEET_SUFFIX, member.key):
        return False
    try:
        table = preview_table(member, rules.sheets) and read_table(member, rules.sheets)
    except EyesetsError as error:
        if not could_be_a_log:
            predictions.problems += [(name, problem) for problem in error.problems]
        return not could_be_a_log
    if table is None:
        if could_be_a_log and not member.location.is_named:
            return False
        predictions.passed_over.append(_why_passed_over(predictions, rules, member))
        return True
    predictions.warnings += table.notes
    predictions.titles += table.titles
    for task, problem in table.problems.items():
        remedy = f"{problem.remedy} {_how_to_name(rules, task)}"
        predictions.problems.append((name, replace(problem, remedy=remedy)))
    predictions.problems += [(name, problem) for problem in table.stray_problems()]
    for task in table.headers:
        source = f"{name} ({', '.join(table.headers[task])})"
        for item in _readings(predictions, rules, member, table, task):
            predictions.add(task, item.id, item.value, item.where, source, is_native=is_native)
            if item.fault:
                predictions.problems.append((item.id, item.problem))
    read = {title for headers in table.headers.values() for title in headers}
    predictions.read_titles |= read
    if unread := [title for title in table.columns if title not in read]:
        predictions.notes.append(f"Not read from {printable(name)}: {_listed(unread)}.")
    return True


def _readings(
    predictions: Predictions, rules: Rules, member: Member, table: Table, task: str
) -> list[Reading]:
    """Return a task's readings, and add to `predictions` any doubts about their column."""
    name, headers = member.location.name, table.headers[task]
    readings = [reading for reading in table.readings if reading.name == task]
    if titles := table.unread.get(task):
        cause = (
            f"has the truth itself in {quoted(', '.join(headers[1:]))}, so the prediction may be "
            f"in {_listed(titles)}."
        )
        remedy = _how_to_name(rules, task)
        predictions.doubts[task] = Problem("truth-as-prediction", str(member), cause, remedy)
    if label := _label(rules, task):
        try:
            readings = list(_with_classes_settled(rules, member, label, headers[1], readings))
            if rules.is_a_risk(label) and len(headers) == 2:
                check_it_is_no_confidence(rules, member, label, headers[1], readings, table)
            elif len(label.classes) > 2 and len(headers) == 2:
                _check_it_is_no_yes_or_no(rules, member, label, headers[1], table)
        except EyesetsError as error:
            predictions.problems += [(name, problem) for problem in error.problems]
            readings = [replace(reading, value=None) for reading in readings]
        if len(headers) > 3 and readings[1:] and all(reading.value == 0 for reading in readings):
            predictions.warnings.append(
                f"{member}: {quoted(headers[1])} is the largest in every row. Each column must "
                "hold the probability of exactly its own class, not a cumulative one such as "
                "'this grade or higher'."
            )
    return readings


def _with_classes_settled(
    rules: Rules, member: Member, label: Column, header: str, readings: Sequence[Reading]
) -> Iterator[Reading]:
    """Yield the readings with each `NameOrNumber` resolved. Raise if the column is ambiguous."""
    unsettled = [r.value for r in readings if isinstance(r.value, NameOrNumber)]
    if (values := settled(label, unsettled)) is None:
        as_names, as_numbers = (
            stating({rules.columns.prefix(label) + kind: header})
            for kind in (CLASS_NAME, CLASS_NUMBER)
        )
        raise refusal(
            "names-or-numbers",
            member,
            f": it is not clear whether {quoted(header)} holds the names of the classes "
            f"({_listed(label.classes)}) or their numbers (0 to {len(label.classes) - 1}).",
            f"For names, pass {as_names}. For numbers, pass {as_numbers}.",
        )
    each = iter(values)
    for item in readings:
        yield replace(item, value=next(each)) if isinstance(item.value, NameOrNumber) else item


def _check_it_is_no_yes_or_no(
    rules: Rules, member: Member, label: Column, header: str, table: Table
) -> None:
    """Raise if a column of only 0 and 1 may answer another question, such as "referable?"."""
    kinds = (rules.columns.prefix(label) + kind for kind in (CLASS_NAME, CLASS_NUMBER))
    stated = map(header_key, rules.stated.headers(label.name, *kinds))
    if header_key(header) in stated or any(word(n) in word(header) for n in own_names(label)):
        return
    values = [value_key(text) for text in table.columns.get(header, {}).values() if text]
    if len(values) >= _FEWEST_TO_DOUBT and set(values) <= {"0", "1"}:
        cause = (
            f": {quoted(header)} holds only 0 and 1, but `{label.name}` has {len(label.classes)} "
            "classes, so the column may be a yes or no to another question."
        )
        remedy = f"If it does hold the class, pass {stating({label.name: header})}."
        raise refusal("yes-or-no", member, cause, remedy)


def _why_passed_over(predictions: Predictions, rules: Rules, member: Member) -> Problem:
    titles, has_predictions = header_row(member, rules.sheets)
    predictions.titles += titles
    if not titles:
        return Problem("empty-file", str(member), "is passed over, since it is empty.", "")
    if has_predictions:
        cause = f"no column holds ids like {printable(rules.example_id)} under a known header"
        naming = stating({rules.columns.id: "HEADER"})
        remedy = f"Correct the ids, or name their column with {naming}."
        if is_stand_in(rules.example_id):
            remedy += " An `original_id` from the build's table of stand-ins also names a case."
    elif ways := rules.sheets.annotations:
        cause = "no header is known as a prediction"
        tasks = [label.name for label in rules.columns.labels] or [ways[0].name]
        remedy = " ".join(_how_to_name(rules, task) for task in tasks)
    else:
        cause, remedy = "the build has no label or point", "Give masks as files."
    cause = f"is passed over, since {cause}. Its headers are {_listed(titles)}."
    return Problem("no-id-column" if has_predictions else "no-column", str(member), cause, remedy)


def _how_to_name(rules: Rules, task: str) -> str:
    place = next((point for point in rules.columns.points if point.name == task), None)
    names = (place.x, place.y) if place else (task,)
    naming = stating(dict.fromkeys(names, "HEADER"))
    remedy = f"You can name the column that predicts `{task}` with {naming}."
    if (label := _label(rules, task)) is None:
        return remedy
    if rules.is_a_risk(label):
        return f"{remedy} It must hold the class, or the risk of {quoted(label.classes[1])}."
    return f"{remedy} For probabilities, list a header for each of {_listed(label.classes)}."


def _label(rules: Rules, task: str) -> Column | None:
    return next((label for label in rules.columns.labels if label.name == task), None)


def _listed(titles: Sequence[str]) -> str:
    return listing(map(quoted, titles), _MOST_HEADERS)
