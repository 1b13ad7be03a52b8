"""Predictions in the challenges' submission files."""

import re
from collections.abc import Sequence
from functools import partial

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._pictures.masks import MaskFormat
from eyesets._plan.finds import is_noise
from eyesets._plan.places import PICTURE_SUFFIX
from eyesets._score.mask_files import MaskFiles, OwnMaskFiles
from eyesets._score.nnunet import LEGEND, read_classes, read_legends, regions_for
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sheets.grids import SHEET_SUFFIX
from eyesets._sheets.readings import preview_table, read_table
from eyesets._sources.location import Folder
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest
from eyesets._text import listing, quoted

_READABLE = re.compile(rf"{PICTURE_SUFFIX}|{SHEET_SUFFIX}|/dataset\.json$")
INTEREST = Interest(
    reads=lambda key: bool(_READABLE.search(key)),
    knows=lambda key: bool(_READABLE.search(key) or re.search("licen[cs]e|readme", key)),
)


def add_files(
    predictions: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> None:
    layout, unknown = rules.layout, []
    pattern = layout.id_pattern if layout else "[^/]+"
    places = [(place.format, place.compiled(pattern)) for place in rules.scoring.masks]
    legends = read_legends(members, rules.columns)
    folders: dict[tuple[Folder, MaskFormat], MaskFiles] = {}
    for member in members:
        location, is_picture = member.location, re.search(PICTURE_SUFFIX, member.key)
        id = rules.ids.id_in(location.name) if is_picture else None
        regions = regions_for(member, legends)
        matches = ((format, regex.search(member.key)) for format, regex in places)
        format, match = next((found for found in matches if found[1]), (None, None))
        if id and regions:
            source = f"{location.folder[-1]}/ (class numbers, by {LEGEND})"
            for name in regions:
                predictions.add(
                    name, id, partial(read_classes, member, regions), str(member), source
                )
        elif format and match:
            id = id or (layout and rules.ids.id_in(match["id"])) or quoted(location.name)
            source = "/".join(location.parts[member.key.count("/", 0, match.start()) : -1])
            kind = MaskFiles if layout else OwnMaskFiles
            files = folders.setdefault((location.folder, format), kind(format, foreground))
            files.members.append(member)
            for name in format.columns:
                predictions.add(name, id, partial(files.read, member), str(member), f"{source}/")
        elif layout and is_noise(location, layout):
            continue
        elif not (_add_sheet(predictions, rules, member) or regions or location.name == LEGEND):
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
