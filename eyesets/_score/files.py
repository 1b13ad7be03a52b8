"""Predictions in the challenges' submission files."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import MaskFormat, as_mask
from eyesets._plan.finds import is_noise
from eyesets._plan.places import PICTURE_SUFFIX
from eyesets._schema.columns import Pixels, Size
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sheets.grids import SHEET_SUFFIX
from eyesets._sheets.readings import preview_table, read_table
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest
from eyesets._text import listing, quoted

_READABLE = re.compile(f"{PICTURE_SUFFIX}|{SHEET_SUFFIX}")
INTEREST = Interest(
    reads=lambda key: bool(_READABLE.search(key)),
    knows=lambda key: bool(_READABLE.search(key) or re.search("licen[cs]e|readme", key)),
)


def add_files(
    predictions: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> None:
    layout, unknown = rules.layout, []
    places = [(place.format, place.compiled(layout.id_pattern)) for place in rules.scoring.masks]
    for member in members:
        for format, regex in places:
            if match := regex.search(member.key):
                id, reader = (
                    layout.sheets.id_in(match["id"]),
                    partial(_read_file, member, format, foreground == "white"),
                )
                folder = member.location.parts[member.key.count("/", 0, match.start()) : -1]
                for name in format.columns:
                    predictions.add(name, str(id), reader, str(member), f"{'/'.join(folder)}/")
                break
        else:
            if not (is_noise(member.location, layout) or _add_sheet(predictions, rules, member)):
                unknown.append(str(member))
    if unknown:
        log.warning("Not part of a submission, so passed over: %s.", listing(unknown, 3))


def _add_sheet(predictions: Predictions, rules: Rules, member: Member) -> bool:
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


def _read_file(member: Member, format: MaskFormat, white: bool, size: Size) -> dict[str, Pixels]:
    greys = read_greys(member, lossy=True)
    check_size(greys, size, member)
    if 0 < greys.max() <= len(format.columns):
        raise EyesetsError(
            f"{member} holds class numbers, which are all black. Save it as 0 to 255."
        )
    darkness = np.invert(greys) if white else greys
    # Halfway between the levels, so that an interpolated grey counts as the nearest one.
    limits = ((lighter + darker + 1) // 2 for lighter, darker in pairwise(format.greys))
    return {
        name: as_mask(darkness < limit) for name, limit in zip(format.columns, limits, strict=True)
    }
