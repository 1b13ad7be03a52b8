"""Raw datasets for nnU-Net v2."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from eyesets._errors import EyesetsError
from eyesets._export.cases import write_new
from eyesets._pictures.decode import decoding, open_picture
from eyesets._pictures.files import encode_picture
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._schema.columns import Row, Schema
from eyesets._schema.names import flag_of, target
from eyesets._store.folder import Folder
from eyesets._store.swap import linked
from eyesets._text import file_name
from eyesets._training.folds import fold_of_each_id

_FIRST_NUMBER = 501
_FOLDS = 5
_PARTS = {"train": "Tr", "validation": "Val", "test": "Ts"}
_NOTES = """\
Each folder is a raw dataset for nnU-Net v2: set `nnUNet_raw` to this folder. Masks that may
overlap have a dataset each, and a cup is a region within its disc. Photographs are decoded into
PNG, since nnU-Net reads no JPEG.

`imagesTr` is the train split, with its negatives and without the cases whose mask is unknown.
After preprocessing, **copy `splits_final.json` into the dataset's folder in
`nnUNet_preprocessed`**: its folds keep identical photographs and patients together. `imagesVal`
and `imagesTs` are the other splits. `eyesets score` reads the folder of predictions as it is."""


@dataclass(frozen=True)
class _Dataset:
    folder: Path
    masks: tuple[str, ...]
    """Outermost first."""

    def knows(self, row: Row) -> bool:
        return all(row[flag_of(mask)] is not None for mask in self.masks)


def write_nnunet(built: Folder, out: Path) -> str:
    columns = built.columns(built.light_config)
    rows = {split: built.scalars(split).to_pylist() for split in built.splits(built.light_config)}
    datasets = [
        _Dataset(out / _name(built, number, masks), masks)
        for number, masks in enumerate(_groups(columns, rows), _FIRST_NUMBER)
    ]
    if not datasets:
        raise EyesetsError(f"{built} has no masks, so nnU-Net has nothing to learn or predict.")
    for _ in built.map_rows(partial(_write_case, columns, datasets), "Exporting"):
        pass
    train = rows.get("train", [])
    fold_of = fold_of_each_id(train, columns, built.manifest.duplicates, _FOLDS)
    for dataset in datasets:
        ids = [row[columns.id] for row in train if dataset.knows(row)]
        _describe(built, dataset, {file_name(id): fold_of[id] for id in ids})
    return _NOTES


def _groups(columns: Schema, rows: dict[str, list[Row]]) -> list[tuple[str, ...]]:
    def is_known(*masks: str) -> bool:
        flags = list(map(flag_of, masks))
        return any(None not in map(row.get, flags) for part in rows.values() for row in part)

    nested = [pair for pair in columns.nested if is_known(*pair)]
    alone = [m for m in columns.targets if is_known(m) and not any(m in pair for pair in nested)]
    return [*nested, *((mask,) for mask in alone)]


def _name(built: Folder, number: int, masks: Sequence[str]) -> str:
    return file_name("_".join([f"Dataset{number}", built.about.title, *map(target, masks)]))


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
        picture = open_picture(row[columns.photograph], "RGB")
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
    numbers = list(range(1, len(dataset.masks) + 1))
    regions = {target(mask): numbers[n:] for n, mask in enumerate(dataset.masks)}
    description = {
        "channel_names": {"0": "R", "1": "G", "2": "B"},
        "labels": {"background": 0} | {name: r if r[1:] else r[0] for name, r in regions.items()},
        **({"regions_class_order": numbers} if numbers[1:] else {}),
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
