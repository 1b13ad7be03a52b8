"""`eyesets.submission`, which writes predictions as a zip in a challenge's format."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from eyesets._arguments import StrPath
from eyesets._columns.column import Row, is_in_frame
from eyesets._console import log, progress
from eyesets._errors import Problem, one_per_cause, raise_all
from eyesets._output import csv_cell, output_file, writing
from eyesets._parallel import ordered_map
from eyesets._pictures.files import encode_picture
from eyesets._score.entry import InMemory, check_is_new, opened_entry
from eyesets._score.frames import SUBMITTED, Frame
from eyesets._score.maps import as_cut
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._store.folder import Folder
from eyesets._text import counted, file_name, listing


def submission(folder: StrPath, predictions: InMemory, *, split: str, out: StrPath) -> Path:
    """Write predictions as a zip in the submission format of the dataset's challenge.

    For a dataset without a challenge, the zip has a sheet for each label and point, and a folder
    for each mask. `score` reads either kind of zip. Probability maps are thresholded at 0.5.

    Args:
        folder: The built folder that the model saw. Give masks and points as for `score`. If it
            is a resized build, they are mapped back to the native pixels.
        predictions: The predictions by id, as in `{"V0001": {"pm_label": 0.9, "fovea": (x, y)}}`.
            The values are the same as for `score`. Every id of the split must be there.
        split: The split that is predicted, such as `"test"`. It may be unlabelled.
        out: The `.zip` file to write.

    Returns:
        The path of the zip.

    Examples:
        >>> import zipfile
        >>> risks = {"V0001": 0.2, "V0002": 0.9, "V0003": 0.4, "V0004": 0.6}
        >>> predictions = {id: {"pm_label": risk} for id, risk in risks.items()}
        >>> path = eyesets.submission("./palm", predictions, split="validation", out="ours.zip")
        >>> with zipfile.ZipFile(path) as archive:
        ...     archive.namelist()
        ['Classification_Results.csv']
    """
    built, out, split = Folder(folder), output_file(out, ".zip"), str(split)
    check_is_new(out, built, predictions)
    rules = replace(Rules.of(built, split), resize=built.manifest.resize)
    rows = [row for _, row in built.scalar_rows(split)]
    with opened_entry(rules, predictions, None) as given:
        _check(rules, given, [row[rules.columns.id] for row in rows], split)
        masks = ordered_map(partial(_mask_files, rules, given), rows)
        with writing(out) as path, zipfile.ZipFile(path, "w") as archive:
            for name, content in _sheets(rules, given, rows):
                _add(archive, name, content)
            for files in progress(masks, "Writing", len(rows), "case"):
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


def _check(rules: Rules, given: Predictions, ids: Sequence[str], split: str) -> None:
    problems = [*one_per_cause(given.problems), *given.unknown_ids(set(ids), split)]
    problems += filter(None, (given.missing_ids(task, ids, split) for task in given.tasks))
    for name, format in rules.submitted_masks.items():
        lacking = [mask for mask in format.columns if mask not in given.tasks]
        if 0 < len(lacking) < len(format.columns):
            masks = " and ".join(format.columns)
            cause = f"holds {masks} in one file, but {listing(lacking)} is not predicted."
            remedy = "Add that prediction. For an empty mask, give None."
            problems.append(Problem("no-prediction", name, cause, remedy))
    raise_all(problems)


def _sheets(rules: Rules, given: Predictions, rows: Sequence[Row]) -> Iterator[tuple[str, bytes]]:
    ids, form = [row[rules.columns.id] for row in rows], rules.scoring
    names = [id + form.id_suffix for id in ids]
    for label in (label for label in rules.columns.labels if label.name in given.tasks):
        guesses, is_risk = [given.tasks[label.name][id] for id in ids], rules.is_a_risk(label)
        if is_risk and not all(0 <= risk <= 1 for risk in guesses):
            log.warning("Some risks lie outside 0 to 1, like logits. They are written as they are.")
        sheet, headers = rules.submitted_sheet(label.name)
        cells = [[guess if is_risk else int(guess)] for guess in guesses]
        if len(headers) > 2:
            cells = [[int(guess == n) for n in range(len(label.classes))] for guess in guesses]
        yield sheet, _csv(headers, names, cells)
    for point in (point.name for point in rules.columns.points if point.name in given.tasks):
        pairs = [(row, given.tasks[point][id]) for id, row in zip(ids, rows, strict=True)]
        if 2 * sum(is_in_frame(p, (row["width"], row["height"])) for row, p in pairs) < len(pairs):
            log.warning(
                "Most predicted %ss lie outside their photographs. Check that they are in the "
                "pixels of the folder that you named.",
                point,
            )
        points = [Frame.of(row, rules.resize).native_point(p) for row, p in pairs]
        sheet, headers = rules.submitted_sheet(point)
        yield sheet, _csv(headers, names, points)


def _csv(headers: Sequence[str], names: Sequence[str], cells: Sequence[Sequence[float]]) -> bytes:
    def written(cell: object) -> str:
        """Leave plain names unquoted, as the challenges' own example files do."""
        is_plain = re.fullmatch(r"\w[\w .()-]*", str(cell))
        return str(cell) if is_plain else csv_cell(cell)

    rows = ([name, *values] for name, values in zip(names, cells, strict=True))
    return "".join(",".join(map(written, row)) + "\n" for row in (headers, *rows)).encode()


def _mask_files(rules: Rules, given: Predictions, row: Row) -> list[tuple[str, bytes]]:
    id, files = row[rules.columns.id], []
    masks = given.masks(id, rules.columns.targets, Frame.of(row, rules.resize).native_mask)
    for pattern, format in rules.submitted_masks.items():
        if format.columns[0] not in masks:
            continue
        layers = [as_cut(masks[name]) > 0 for name in format.columns]
        greys = np.full(layers[0].shape, format.greys[0], np.uint8)
        for layer, grey in zip(layers, format.greys[1:], strict=True):
            greys[layer] = grey
        kind = pattern.rpartition(".")[2].upper()
        files.append(
            (pattern.format(id=file_name(id)), encode_picture(Image.fromarray(greys), kind))
        )
    return files
