"""Reads masks from files whose pixel values a description or nnU-Net explains."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from eyesets._errors import refusal
from eyesets._pictures.greys import levels_of, read_drawing, read_values
from eyesets._pictures.masks import (
    FEW_CLASSES,
    LEGEND,
    MaskFile,
    MaskSet,
    band_of,
    check_size,
)
from eyesets._pictures.scaling import as_mask
from eyesets._schema.columns import MaskPixels, Size
from eyesets._schema.names import target
from eyesets._sources.member import Member
from eyesets._text import listing


@dataclass(eq=False)
class ValueMasks(MaskSet):
    """Label maps or vote maps, for which dataset.toml gives `values` or a `threshold`."""

    values: tuple[int, ...] = ()
    threshold: int | None = None
    _held: dict[Member, list[int]] = field(default_factory=dict)

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        drawing = read_values(member, as_greys=self.threshold is not None)
        numbers = drawing.greys
        if size:
            check_size(numbers, size, member)
        self._held[member] = levels_of(numbers)
        if self.threshold is None:
            if drawing.is_coloured:
                cause = "is coloured and has no palette, so it has no class numbers."
                remedy = "Save it as 8-bit grey, or leave out `values` if it has two colours."
                raise refusal("mask-colours", member, cause, remedy)
            return MaskFile([band_of(np.isin(numbers, self.values))])
        if drawing.is_coloured and 0 < numbers.max() < self.threshold:
            raise refusal(
                "below-threshold",
                member,
                f"is drawn in a colour that counts as the grey {numbers.max()}, so the "
                f"`threshold` of {self.threshold} would make it blank.",
                "Save it as white on black, or lower the threshold.",
            )
        return MaskFile([band_of(numbers >= self.threshold)])

    def doubts(self) -> Iterator[str]:
        """Yield warnings about files whose values are not the ones that dataset.toml expects."""
        table, seen = f"[masks.{target(self.columns[0])}]", set().union(*self._held.values())
        wanted = set(range(self.threshold, 256) if self.threshold else self.values)
        lacking = [f"the value {value}" for value in self.values if value not in seen]
        if self.threshold and not seen & wanted:
            lacking = [f"a grey of {self.threshold} or more"]
        if lacking and seen:
            yield (
                f"No file of {table} holds {listing(lacking)}. They hold "
                f"{listing(map(str, sorted(seen)), 12)}. Check {table} in dataset.toml."
            )
        usual = {0}.union(*(held for held in self._held.values() if wanted.intersection(held)))
        odd = [
            member
            for member in self.members
            if (drawn := set(self._held.get(member, ())) - {0})
            and drawn.isdisjoint(usual)
            and (max(drawn) < FEW_CLASSES) != (max(usual) < FEW_CLASSES)
        ]
        if odd and not lacking:
            yield (
                f"{listing(map(str, odd), 3)} hold{'s' * (len(odd) == 1)} values such as "
                f"{max(self._held[odd[0]])}, which the other files of {table} do not use. Those "
                "values count as background. If they mark the structure, save these masks with "
                "the same values as the others."
            )


def read_classes(member: Member, regions: Mapping[str, Sequence[int]]) -> MaskPixels:
    """Read a map of class numbers. `regions` lists the numbers that belong to each mask."""
    classes = read_drawing(member).numbers
    if classes.max() > max(map(max, regions.values())):
        raise refusal(
            "mask-values",
            member,
            f"holds the value {classes.max()}, which the {LEGEND} beside or above it does not "
            "list.",
            f"Put the right {LEGEND} beside the mask, or move the mask away from the wrong one.",
        )
    return {mask: as_mask(np.isin(classes, numbers)) for mask, numbers in regions.items()}
