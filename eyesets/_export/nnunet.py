"""Exports a build as raw datasets for nnU-Net v2."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from eyesets._arguments import whole_number
from eyesets._columns.mask import BACKGROUND, in_class_order, legend_name
from eyesets._columns.names import flag_of, target
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._errors import option, refusal
from eyesets._export.cases import stored_greys, write_new
from eyesets._pictures.decode import decoding, open_picture
from eyesets._pictures.files import encode_picture
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._store.folder import Folder
from eyesets._store.swap import linked
from eyesets._text import counted, file_name, listing, printable
from eyesets._training.folds import fold_of_each_id
from eyesets._types import Row

_FIRST_ID, _LAST_ID = 501, 999
_NNUNET_FOLDERS = ("nnUNet_raw", "nnUNet_preprocessed", "nnUNet_results")
_FOLDS = 5
_PARTS = {"train": "Tr", "validation": "Val", "test": "Ts"}
_NOTES = """\
Each folder is a raw dataset for nnU-Net v2. Set `nnUNet_raw` to this folder, or move the datasets
into your existing `nnUNet_raw` folder. Each mask has a dataset of its own, because masks may
overlap. But a cup is a region within its disc, and the layers of one label map are the classes of
one dataset. The {noun}s are converted to PNG, since nnU-Net cannot read JPEG.

**No two datasets may share an id,** the number in the folder's name, across `nnUNet_raw`,
`nnUNet_preprocessed` and `nnUNet_results`. If one of these ids is taken, export again with
`--first-id`.

`imagesTr` is the train split. It includes the true negatives, and leaves out the cases whose mask
is unknown. nnU-Net takes its folds from `splits_final.json`, in which identical {noun}s share a
fold, and so do the {noun}s of one patient. `imagesVal` and `imagesTs` are the validation and test
splits. `eyesets score` can read nnU-Net's folder of predictions directly."""
_SCAN_NOTES = """

A B-scan is one grey channel, with its stored values in 8 or 16 bits. No fold parts a volume."""


@dataclass(frozen=True)
class _Dataset:
    folder: Path
    masks: tuple[str, ...]
    """The mask of each class from 1. Of nested masks the outer one is first, as in disc and cup."""
    is_nested: bool

    def knows(self, row: Row) -> bool:
        return all(row[flag_of(mask)] is not None for mask in self.masks)


def write_nnunet(built: Folder, out: Path, first_id: int | None) -> str:
    columns = built.columns(built.light_config)
    rows = {split: built.scalars(split).to_pylist() for split in built.splits(built.light_config)}
    if not (groups := _groups(columns, rows)):
        cause = "has no masks, so nnU-Net has nothing to learn or predict."
        raise refusal("no-mask", built, cause, "Name a build that has masks.")
    first_id = _FIRST_ID if first_id is None else first_id
    first_id = whole_number("first_id", first_id, most=_LAST_ID + 1 - len(groups))
    _warn_of_taken_ids(range(first_id, first_id + len(groups)), out)
    datasets = [
        _Dataset(
            out / file_name(f"Dataset{number:03}_{built.about.title}_{name}"),
            masks,
            masks in columns.nested,
        )
        for number, (masks, name) in enumerate(groups.items(), first_id)
    ]
    for _ in built.map_rows(partial(_write_case, columns, datasets), "Exporting"):
        pass
    train = rows.get("train", [])
    fold_of = fold_of_each_id(train, columns, built.manifest.duplicates, _FOLDS)
    for dataset in datasets:
        known = [row for row in train if dataset.knows(row)]
        folds = {file_name(row[columns.id]): fold_of[row[columns.id]] for row in known}
        _warn_if_untrainable(dataset, known, len(set(folds.values())))
        _describe(built, dataset, folds)
    return _NOTES.format(noun=columns.noun) + _SCAN_NOTES * columns.is_oct


def _warn_of_taken_ids(ids: range, out: Path) -> None:
    """Warn of ids that are in use in nnU-Net's own folders, or in the folders beside `out`."""
    pattern = "Dataset[0-9][0-9][0-9]_*"
    roots = [Path(root) for name in _NNUNET_FOLDERS if (root := os.environ.get(name))]
    others = [path for root in roots for path in root.glob(pattern)]
    others += out.parent.glob(f"*/{pattern}")
    taken = {int(path.name[7:10]): printable(str(path)) for path in others}
    if clashes := [taken[id] for id in ids if id in taken]:
        starts = (*range(ids.stop, _LAST_ID + 2 - len(ids)), *range(1, ids.start))
        free = next((n for n in starts if taken.keys().isdisjoint(range(n, n + len(ids)))), ...)
        log.warning(
            "This export uses the same dataset id as %s, but nnU-Net needs unique ids. "
            "To use both, export again with %s.",
            listing(clashes, 3),
            option("first_id", free),
        )


def _warn_if_untrainable(dataset: _Dataset, train: Sequence[Row], folds: int) -> None:
    name, mask = dataset.folder.name, dataset.masks[0]
    if not any(row[flag_of(each)] for row in train for each in dataset.masks):
        log.warning(
            "%s has nothing to train on, because no case of the train split has a `%s`. It serves "
            "only for prediction. To train, build with masks in the train split. To split your "
            "own folder at random, set `shares` under [splits] in dataset.toml.",
            *(name, mask),
        )
    elif folds < _FOLDS:
        log.warning(
            "%s has only %s in splits_final.json, not %d, because its train split has too few "
            "cases or patients. Train the fold `all`, or add cases.",
            *(name, counted(folds, "fold"), _FOLDS),
        )


def _groups(columns: Schema, rows: dict[str, list[Row]]) -> dict[tuple[str, ...], str]:
    """Return each nnU-Net dataset's masks and name. They are nested, or layers, or just one."""

    def is_known(*masks: str) -> bool:
        flags = list(map(flag_of, masks))
        return any(None not in map(row.get, flags) for part in rows.values() for row in part)

    groups: dict[tuple[str, ...], str] = {p: "_".join(map(target, p)) for p in columns.nested}
    for name, layers in columns.label_maps.items():
        groups[tuple(layer.name for layer in in_class_order(layers))] = name
    groups = {masks: name for masks, name in groups.items() if is_known(*masks)}
    alone = (m for m in columns.targets if is_known(m) and not any(m in each for each in groups))
    return groups | {(mask,): target(mask) for mask in alone}


def _write_case(columns: Schema, datasets: Sequence[_Dataset], split: str, row: Row) -> None:
    name, part = file_name(row[columns.id]), _PARTS[split]
    images = [
        dataset.folder / f"images{part}" / f"{name}_0000.png"
        for dataset in datasets
        if split != "train" or dataset.knows(row)
    ]
    if not images:
        return
    with decoding(row[columns.id]):
        stored = row[columns.photograph]
        picture = (
            Image.fromarray(stored_greys(stored)) if columns.is_oct else open_picture(stored, "RGB")
        )
        content = encode_picture(picture, "PNG", compress_level=1)
    write_new(images[0], content)
    for path in images[1:]:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not linked(images[0], path):
            write_new(path, content)
    for dataset in (dataset for dataset in datasets if dataset.knows(row)):
        classes = np.zeros((row["height"], row["width"]), np.uint8)
        for number, mask in enumerate(dataset.masks, 1):
            if row[mask] is not None:
                classes[decode_mask(row[mask]) > 0] = number
        write_new(dataset.folder / f"labels{part}" / f"{name}.png", encode_mask(classes))


def _describe(built: Folder, dataset: _Dataset, fold_of: dict[str, int]) -> None:
    """Write the dataset's dataset.json and splits_final.json."""
    numbers = list(range(1, len(dataset.masks) + 1))
    labels = {
        legend_name(mask): numbers[n - 1 :] if dataset.is_nested and numbers[n:] else n
        for n, mask in enumerate(dataset.masks, 1)
    }
    channels = ["OCT"] if built.about.columns_of().is_oct else ["R", "G", "B"]
    description = {
        "channel_names": dict(enumerate(channels)),
        "labels": {BACKGROUND: 0} | labels,
        **({"regions_class_order": numbers} if dataset.is_nested else {}),
        "numTraining": len(fold_of),
        "file_ending": ".png",
        "overwrite_image_reader_writer": "NaturalImage2DIO",
        "name": dataset.folder.name,
        "description": built.about.description,
        "licence": built.manifest.source.licence.name,
        "citation": built.about.citation,
    }
    splits = [
        {
            "train": [name for name in fold_of if fold_of[name] != fold],
            "val": [name for name in fold_of if fold_of[name] == fold],
        }
        for fold in sorted(set(fold_of.values()))
    ]
    for name, document in (("dataset.json", description), ("splits_final.json", splits)):
        write_new(dataset.folder / name, json.dumps(document, indent=2).encode())
    for name in ("imagesTr", "labelsTr"):
        (dataset.folder / name).mkdir(exist_ok=True)
