"""`eyesets.submission`, which writes predictions in a challenge's format."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from eyesets._arguments import StrPath
from eyesets._console import log, progress
from eyesets._errors import Problem, UsageError, one_per_cause, raise_all
from eyesets._output import csv_cell, output_file, writing
from eyesets._parallel import ordered_map
from eyesets._pictures.files import encode_picture
from eyesets._score.entry import InMemory, check_is_new, opened_entry
from eyesets._score.frames import SUBMITTED, Frame
from eyesets._score.maps import as_cut
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._store.folder import Folder
from eyesets._text import counted, file_name, listing, printable, with_and


def submission(folder: StrPath, predictions: InMemory, *, split: str, out: StrPath) -> Path:
    """Write predictions in the submission format of the dataset's challenge.

    For a dataset without a challenge, the zip has a sheet for each label and point, and a folder
    for each mask. `score` reads either kind of zip. Probability maps are thresholded at 0.5.

    Args:
        folder: The built folder that the model saw. Give masks and points as for `score`. If it
            is a resized build, they are mapped back to the native pixels.
        predictions: The predictions by id, as in `{"V0001": {"pm_label": 0.9, "fovea": (x, y)}}`.
            The values are the same as for `score`. Every id of the split must be there.
        split: The split that is predicted, such as `"test"`. It may be unlabelled. Join several
            with a plus sign, as in `"validation+test"`.
        out: The `.zip` file to write. If the submission is one sheet, it may be a `.csv` file.

    Returns:
        The path of the file.

    Examples:
        >>> import zipfile
        >>> risks = {"V0001": 0.2, "V0002": 0.9, "V0003": 0.4, "V0004": 0.6}
        >>> predictions = {id: {"pm_label": risk} for id, risk in risks.items()}
        >>> path = eyesets.submission("./palm", predictions, split="validation", out="ours.zip")
        >>> with zipfile.ZipFile(path) as archive:
        ...     archive.namelist()
        ['Classification_Results.csv']
    """
    built, out, split = Folder(folder), output_file(out, ".zip", ".csv"), str(split)
    check_is_new(out, built, predictions)
    rules = replace(Rules.of(built, split), resize=built.manifest.resize)
    rows = (row for _, row in built.scalar_rows(split))
    frames = {row[rules.columns.id]: Frame.of(row, rules.resize) for row in rows}
    with opened_entry(rules, predictions, None) as given:
        _check(rules, given, list(frames), split)
        sheets = dict(_sheets(rules, given, frames))
        if out.suffix.lower() == ".csv":
            _check_is_one_sheet(rules, given, list(sheets), out)
            with writing(out) as path:
                path.write_bytes(*sheets.values())
        else:
            masks = ordered_map(lambda id: _mask_files(rules, given, id, frames[id]), frames)
            with writing(out) as path, zipfile.ZipFile(path, "w") as archive:
                for files in chain(
                    [sheets.items()], progress(masks, "Writing", len(frames), "case")
                ):
                    for name, content in files:
                        _add(archive, name, content)
    if left_out := [item.id for item in built.manifest.skipped]:
        log.warning(
            "%s lacks %s, so the submission may be incomplete: %s.",
            built,
            counted(len(left_out), "case"),
            listing(left_out),
        )
    return out


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """Add a file with a fixed date, so that the same predictions always give the same zip."""
    info = zipfile.ZipInfo(name)
    info.comment = SUBMITTED
    archive.writestr(info, content, zipfile.ZIP_DEFLATED)


def _check_is_one_sheet(rules: Rules, given: Predictions, sheets: Sequence[str], out: Path) -> None:
    masks = [name for name in rules.columns.targets if name in given.tasks]
    if masks or sheets[1:]:
        cause = f"cannot hold {with_and([*sheets, *masks])}"
    elif rules.resize and any(point.name in given.tasks for point in rules.columns.points):
        cause = "cannot show that its points were mapped back to the native pixels"
    else:
        return
    raise UsageError(
        f"{printable(str(out))} {cause}. Name a file that ends in .zip, or predict only the labels "
        "of one sheet."
    )


def _check(rules: Rules, given: Predictions, ids: Sequence[str], split: str) -> None:
    problems = [*one_per_cause(given.problems), *given.unknown_ids(set(ids), split)]
    problems += given.missing_ids(dict.fromkeys(given.tasks, ids), split)
    files = {name: format.columns for name, format in rules.submitted_masks.items()}
    for name, sheet in rules.submitted_sheets.items():
        files[name] = tuple(t.name for t in rules.sheet_tasks if t.columns[0] in sheet.values())
    for name, tasks in files.items():
        lacking = [task for task in tasks if task not in given.tasks]
        if 0 < len(lacking) < len(tasks):
            cause = f"holds {with_and(tasks)} in one file, but {listing(lacking)} is not predicted."
            blank = " For an empty mask, give None." * (name in rules.submitted_masks)
            remedy = f"Add that prediction.{blank}"
            problems.append(Problem("no-prediction", name, cause, remedy))
    raise_all(problems)


def _sheets(
    rules: Rules, given: Predictions, frames: Mapping[str, Frame]
) -> Iterator[tuple[str, bytes]]:
    for name, sheet in rules.submitted_sheets.items():
        tasks = [
            t for t in rules.sheet_tasks if t.name in given.tasks and t.columns[0] in sheet.values()
        ]
        if tasks and rules.patients and sheet == rules.patients.sheet:
            values = rules.patients.written(given, list(frames))
        else:
            values = {h: each for task in tasks for h, each in task.written(given, frames).items()}
        if values:
            prefix = rules.prefix * (name in rules.challenge.sheets)
            names = [id.removeprefix(prefix) + rules.challenge.id_suffix for id in frames]
            columns = ([header, *values.get(header, names)] for header in sheet)
            lines = (",".join(map(_cell, row)) + "\n" for row in zip(*columns, strict=True))
            yield name, "".join(lines).encode()


def _cell(value: object) -> str:
    """Leave plain names unquoted, as the challenges' own example files do."""
    return str(value) if re.fullmatch(r"\w[\w .()-]*", str(value)) else csv_cell(value)


def _mask_files(rules: Rules, given: Predictions, id: str, frame: Frame) -> list[tuple[str, bytes]]:
    masks, files = given.masks(id, rules.columns.targets, frame.native_mask), []
    for pattern, format in rules.submitted_masks.items():
        if format.columns[0] not in masks:
            continue
        layers = [as_cut(masks[name]) > 0 for name in format.columns]
        greys = np.full(layers[0].shape, format.greys[0], np.uint8)
        for layer, grey in zip(layers, format.greys[1:], strict=True):
            greys[layer] = grey
        content = encode_picture(Image.fromarray(greys), pattern.rpartition(".")[2].upper())
        files.append((pattern.replace("{id}", file_name(id)), content))
    return files
