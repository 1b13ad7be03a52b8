"""Exports a build in the Hub's ImageFolder layout, with a folder for each class."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from datasets.data_files import NON_WORDS_CHARS, SPLIT_KEYWORDS

from eyesets._columns.column import UNLABELLED, Column
from eyesets._columns.names import Role, flag_of, fraction_of
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._export.cases import note_on_files, picture_file, write_new
from eyesets._pictures.depth import BIT_DEPTH
from eyesets._pictures.masks import MASK_FOREGROUND
from eyesets._pictures.png import encode_mask
from eyesets._schema.splits import SPLITS
from eyesets._store.folder import Folder
from eyesets._text import file_name, listing
from eyesets._types import Row

# `datasets` takes any folder with such a word in its name for a split.
_NAMES_A_SPLIT = re.compile(
    f"[{NON_WORDS_CHARS}](?:{'|'.join(chain(*SPLIT_KEYWORDS.values()))})(?:[{NON_WORDS_CHARS}]|$)"
)
_NOTES = """\
The name of a class's folder starts with the class's number, so a script that sorts the folders
gives each class the right number. A class whose name could be taken for a split, such as `valid`,
has only its number. If the dataset has no label or several labels, the folder is `SPLIT/images/`.

`SPLIT/metadata.parquet` has each case's values and the paths of its masks. The masks lie directly
in `SPLIT/`, because a folder of masks would be taken for a class. In a mask, 255 is the foreground.
A blank mask is a true negative, and a null path means that the mask is unknown. A hidden point is
at (0, 0)."""


def write_imagefolder(built: Folder, out: Path, validation_folder: str) -> str:
    columns, files = built.columns(built.light_config), defaultdict(list)
    folders = {split: out / split for split in SPLITS} | {"validation": out / validation_folder}
    if validation_folder != "validation" and "validation" not in built.manifest.split_sizes():
        log.warning("%s has no validation split, so there will be no `val` folder.", built)
    for split, written in built.map_rows(partial(_write_case, columns, folders), "Exporting"):
        files[split].append(written)
    derived = {"width", "height", *(c.name for c in columns.ratios)}
    derived |= {point.visible for point in columns.points if point.can_hide}
    derived |= {name(mask) for mask in columns.masks for name in (flag_of, fraction_of)}
    for split, paths in files.items():
        values = built.scalars(split)
        table = {name: pa.array([p[name] for p in paths], pa.string()) for name in paths[0]}
        if columns.masks:
            # A later build cannot always tell the background from the corners: in a close crop,
            # a mask may cover them.
            table[MASK_FOREGROUND] = pa.array([255] * len(paths))
        for label in (*columns.labels, *columns.second_labels):
            prefix, labels = columns.prefix(label), values[label.name].to_pylist()
            table[label.name if prefix else "label"] = values[label.name]
            if label.classes != tuple(map(str, range(len(label.classes)))):
                names = [None if number is None else label.classes[number] for number in labels]
                table[f"{prefix}class_name"] = pa.array(names, pa.string())
            if not prefix:
                _warn_of_folders(label, folders[split].name, set(labels))
        kept = [n for n in values.column_names if n not in {*derived, *columns.names(Role.LABEL)}]
        table |= {f"{name}_in_sheet" if name in table else name: values[name] for name in kept}
        if columns.is_oct and BIT_DEPTH in kept:
            table[BIT_DEPTH] = pa.array([8] * len(paths), pa.int32())
        # In a CSV, `0007` would load as 7, and a split without masks would not load at all.
        pq.write_table(pa.table(table), folders[split] / "metadata.parquet")
    return note_on_files(columns, "SPLIT/CLASS/") + _NOTES


def _write_case(
    columns: Schema, folders: Mapping[str, Path], split: str, row: Row
) -> tuple[str, Row]:
    id, (name, photograph) = row[columns.id], picture_file(columns, row)
    classes = [_class_folder(label, row[label.name]) for label in columns.labels]
    name = f"{classes[0] if len(classes) == 1 else 'images'}/{name}"
    write_new(folders[split] / name, photograph)
    paths: Row = {"file_name": name}
    for mask in columns.masks:
        path = None
        if row[flag_of(mask)] is not None:
            path = f"{file_name(id)}.{mask}.png"
            content = row[mask] or encode_mask(np.zeros((row["height"], row["width"]), np.uint8))
            write_new(folders[split] / path, content)
        paths[f"{mask}_file_name"] = path
    return split, paths


def _class_folder(label: Column, number: int | None) -> str:
    if number is None:
        return UNLABELLED
    prefix, name = f"{number:0{len(str(len(label.classes) - 1))}}", label.classes[number]
    folder = f"{prefix}_{file_name(name)[:80].rstrip('. ')}"
    return prefix if name == str(number) or _NAMES_A_SPLIT.search(folder) else folder


def _warn_of_folders(label: Column, split: str, labels: set[int | None]) -> None:
    known = {number for number in labels if number is not None}
    if lacking := [label.classes[n] for n in range(max(known, default=0)) if n not in known]:
        log.warning(
            "The %s split has no case of the class %s. A script that numbers the classes by their "
            "folders will give the later classes wrong numbers.",
            split,
            listing(lacking),
        )
    if known and None in labels:
        log.warning(
            "%s/%s holds the cases without a label. A script that reads the classes from the "
            "folders will take it for a class.",
            split,
            UNLABELLED,
        )
