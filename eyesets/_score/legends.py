"""nnU-Net's `dataset.json`, which says what the class numbers in a folder of masks stand for."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyesets._columns.mask import BACKGROUND, legend_name
from eyesets._columns.schema import Schema
from eyesets._errors import refusal
from eyesets._limits import MB
from eyesets._pictures.greys import levels_of, read_drawing
from eyesets._pictures.label_maps import split_classes
from eyesets._pictures.masks import LEGEND
from eyesets._sources.member import FolderParts, Member
from eyesets._types import MaskPixels

Regions = Mapping[str, Sequence[int]]
"""The class numbers that make up each mask."""

_LEVELS_UP = 2  # nnU-Net's predictions lie in fold_0/validation, below its dataset.json.


def legends_above(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each `dataset.json` that lies just above a folder that has none of its own."""
    for path in paths:
        for parent in path.absolute().parents[:_LEVELS_UP]:
            if path.is_dir() and not (path / LEGEND).exists() and (parent / LEGEND).is_file():
                yield parent / LEGEND


class Legend(NamedTuple):
    regions: Regions
    """The class numbers of the build's masks."""
    labels: Regions
    """The class numbers of every name in the file."""

    def read(self, member: Member) -> MaskPixels:
        classes = read_drawing(member).numbers
        if unknown := set(levels_of(classes)).difference({0}, *self.labels.values()):
            raise refusal(
                "mask-values",
                member,
                f"holds the value {max(unknown)}, which the {LEGEND} beside or above it does not "
                "list.",
                f"Put the right {LEGEND} beside the mask, or move the mask away from the wrong "
                "one.",
            )
        return split_classes(classes, self.regions)


class Legends:
    """The `dataset.json` files among the predictions, and the folders that each one explains."""

    def __init__(
        self, columns: Schema, members: Iterable[Member], named: Mapping[Member, Sequence[str]]
    ) -> None:
        """`named` has each picture of a case, with the masks that its folder is named after."""
        found = {m.location.folder: _labels(m) for m in members if m.location.name == LEGEND}
        self._labels = {folder: each for folder, each in found.items() if _regions(each, columns)}
        self._columns = columns
        by_folder = defaultdict(list)
        for member in named:
            by_folder[member.location.folder].append(member)
        self._unrelated = {
            folder
            for folder, files in by_folder.items()
            if self._is_unrelated(set(named[files[0]]), files)
        }

    def of(self, folder: FolderParts) -> Legend | None:
        labels = {} if folder in self._unrelated else self._nearest(folder)
        return Legend(_regions(labels, self._columns), labels) if labels else None

    def _nearest(self, folder: FolderParts) -> Regions:
        places = (folder[: len(folder) - up] for up in range(_LEVELS_UP + 1))
        return next((self._labels[place] for place in places if place in self._labels), {})

    def _is_unrelated(self, named: set[str], files: Sequence[Member]) -> bool:
        """Return whether a folder holds ordinary masks, although a legend lies near it.

        A folder that is named after a mask is read by the legend only if the legend fits both the
        folder's name and the values in its files.
        """
        folder = files[0].location.folder
        if not (named and (labels := self._nearest(folder))):
            return False
        drawn = {name for name in labels if any(labels[name])} - {BACKGROUND}
        named = set(map(legend_name, named))
        if not (named <= drawn if folder in self._labels else named == drawn):
            return True
        highest = max(max(numbers, default=0) for numbers in labels.values())
        return any(read_drawing(file).numbers.max() > highest for file in files)


def _labels(member: Member) -> Regions:
    """Return the class numbers of each structure, which need not be a mask of the build."""
    try:
        labels = json.loads(member.peek(16 * MB))["labels"]
        return {name: np.ravel(v).astype(int).tolist() for name, v in labels.items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}  # Other tools have a file of that name too.


def _regions(labels: Regions, columns: Schema) -> Regions:
    masks = {legend_name(mask): mask for mask in columns.targets}
    regions = {masks[name]: list(labels[name]) for name in labels if name in masks}
    for whole, part in columns.nested:
        if part in regions and whole in regions:
            regions[whole] += regions[part]
    return regions
