"""Predictions in a sheet."""

import re

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sheets.readings import preview_table, read_table
from eyesets._sources.kinds import SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import listing, quoted


def add_sheet(predictions: Predictions, rules: Rules, member: Member) -> bool:
    name = member.location.name
    try:
        is_ours = re.search(SHEET_SUFFIX, member.key) and preview_table(member, rules.sheets)
        table = read_table(member, rules.sheets) if is_ours else None
    except EyesetsError as error:
        if member.key.endswith(".txt"):  # Logs and notes end so too.
            return False
        predictions.problems.append((name, str(error)))
        return True
    if table is None:
        return False
    for note in table.notes:
        log.warning("%s", note)
    predictions.problems += [(name, problem) for problem in table.problems.values()]
    for task, titles in table.unread.items():
        if titles and task in table.headers:
            predictions.doubts[task] = (
                f"{member} has the truth itself in {quoted(', '.join(table.headers[task][1:]))}, "
                f"so the prediction may be in {listing(map(quoted, titles))}. Remove the truth's "
                "columns, or put `pred` in the names of the prediction's."
            )
    if table.strays:
        predictions.problems.append(
            (name, f"{listing(table.strays, 3)}. Correct or remove such rows.")
        )
    for reading in table.readings:
        source = f"{name} ({', '.join(table.headers[reading.name])})"
        predictions.add(reading.name, reading.id, reading.value, reading.where, source)
        if reading.fault:
            predictions.problems.append((reading.id, reading.problem))
    return True
