"""nnU-Net's folders of predictions: class numbers, which its dataset.json explains."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from eyesets._errors import EyesetsError
from eyesets._limits import MB
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import as_mask
from eyesets._schema.columns import Columns, Pixels, Size
from eyesets._sources.location import Folder
from eyesets._sources.member import Member

Regions = Mapping[str, Sequence[int]]
"""By mask, its class numbers."""

LEGEND = "dataset.json"
_LEVELS_UP = 2  # From fold_0/validation to the folder of the model.


def legends_above(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        for parent in path.absolute().parents[:_LEVELS_UP]:
            if path.is_dir() and not (path / LEGEND).exists() and (parent / LEGEND).is_file():
                yield parent / LEGEND


def read_legends(members: Iterable[Member], columns: Columns) -> dict[Folder, Regions]:
    legends = (member for member in members if member.location.name == LEGEND)
    return {m.location.folder: regions for m in legends if (regions := _regions(m, columns))}


def regions_for(member: Member, legends: Mapping[Folder, Regions]) -> Regions | None:
    folder = member.location.folder
    nearest_first = (folder[: len(folder) - up] for up in range(_LEVELS_UP + 1))
    return next((legends[place] for place in nearest_first if place in legends), None)


def read_classes(member: Member, regions: Regions, size: Size) -> dict[str, Pixels]:
    classes = read_greys(member)
    check_size(classes, size, member)
    if classes.max() > max(map(max, regions.values())):
        raise EyesetsError(
            f"{member} holds the value {classes.max()}, which the {LEGEND} beside or above it does "
            "not explain. Move it away from that file, or put the right one beside it."
        )
    return {mask: as_mask(np.isin(classes, numbers)) for mask, numbers in regions.items()}


def _regions(member: Member, columns: Columns) -> Regions:
    try:
        labels = json.loads(member.peek(16 * MB))["labels"]
        regions = {f"{name}_mask": np.ravel(v).astype(int).tolist() for name, v in labels.items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}  # Other tools have a file of that name too.
    regions = {mask: found for mask, found in regions.items() if mask in columns.masks and found}
    for part, whole in (column.height_ratio for column in columns.ratios if column.height_ratio):
        if part in regions and whole in regions:
            regions[whole] += regions[part]
    return regions
