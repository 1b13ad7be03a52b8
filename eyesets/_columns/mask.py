"""A binary mask, with its flag and the fraction of the photograph that it covers.

A null mask is absent if its flag is False, and unknown if its flag is null.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._arguments import as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.kind import (
    Case,
    Columns,
    Counted,
    Kind,
    Scene,
    VolumeSizes,
    fault,
    miscalculated,
)
from eyesets._columns.names import Role, flag_of, fraction_of, target
from eyesets._columns.picture import decode_stored, frame_of
from eyesets._errors import EyesetsError, Problem, UsageError
from eyesets._pictures.colours import is_colour
from eyesets._pictures.decode import encoded, foreground, mask_array
from eyesets._pictures.greys import levels_of
from eyesets._pictures.png import Band, BandsByName, decode_own_mask, encode_band, encode_mask
from eyesets._pictures.scaling import as_mask, drawn_rows
from eyesets._types import Pixels, Row, Size

BACKGROUND = "background"


def mask_columns(
    *,
    observer_of: Mapping[str, str] | None = None,
    within: Mapping[str, str] | None = None,
    region: str | None = None,
    label_maps: Mapping[str, Iterable[MaskFormat]] | None = None,
    **meanings: str,
) -> list[Column]:
    """Declare mask columns, each with a `has_NAME` flag.

    Args:
        observer_of: For each second observer's mask, the first observer's mask of that structure.
        within: For each inner mask, the mask that includes it, as in `{"cup_mask": "disc_mask"}`.
            The schema adds the ratio of their heights.
        region: The mask inside which the other masks are scored, such as `"fov_mask"`.
        label_maps: For each label map, its name and the `MaskFormat` of each of its layers. The
            layers' `values` must not overlap. Give the same formats in `CaseFiles.masks`.
        **meanings: Each mask's name, which ends in `_mask`, with its text for the dataset card.

    Returns:
        The masks' columns, followed by their flags. Put a `*` before the list in a `Schema`.

    Examples:
        >>> from eyesets.builder import mask_columns
        >>> columns = mask_columns(disc_mask="The optic disc", cup_mask="The optic cup")
        >>> [column.name for column in columns]
        ['disc_mask', 'cup_mask', 'has_disc_mask', 'has_cup_mask']

        In these label maps, the grey 0 is one layer and the grey 30 is another:

        >>> from eyesets.builder import MaskFormat
        >>> rnfl = MaskFormat(("rnfl_mask",), values=(0,))
        >>> rpe = MaskFormat(("rpe_mask",), values=(30,))
        >>> meanings = {"rnfl_mask": "The nerve fibres", "rpe_mask": "The pigment epithelium"}
        >>> columns = mask_columns(label_maps={"layers": [rnfl, rpe]}, **meanings)
        >>> columns[1].label_map, columns[1].values
        ('layers', (30,))
    """
    observer_of, within = observer_of or {}, within or {}
    layers: dict[str, Row] = {
        format.columns[0]: {"label_map": name, "values": format.values}
        for name, formats in (label_maps or {}).items()
        for format in formats
    }
    if strange := {*observer_of, *within, *layers, region} - {*meanings, None}:
        name = strange.pop()
        raise UsageError(
            f"mask_columns() refers to `{name}`, which it does not declare. Add the argument "
            f'{name}="its meaning".'
        )
    masks = (
        Column(
            name,
            "image",
            meaning,
            Role.MASK,
            nullable=True,
            observer_of=observer_of.get(name),
            within=within.get(name),
            region=name == region,
            **layers.get(name, {}),
        )
        for name, meaning in meanings.items()
    )
    return [*masks, *map(flag_column, meanings)]


def are_layers(values: Sequence[Sequence[int | str]]) -> bool:
    """Return whether two or more masks with these values can share no pixel of a label map."""
    each = [{str(value).lower() for value in own} for own in values]
    listed = [value for own in values for value in own]
    is_one_kind = all(map(is_colour, listed)) or all(isinstance(value, int) for value in listed)
    are_apart = sum(map(len, each)) == len(set().union(*each))
    return len(each) > 1 and all(each) and is_one_kind and are_apart


def in_class_order(layers: Sequence[Column]) -> list[Column]:
    """Return layers in the order of their numbers in an export, which start at 1.

    They follow the source's numbers, so a source that counts from 1 keeps its numbering.
    """
    return sorted(layers, key=lambda layer: 0 if is_colour(layer.values[0]) else min(layer.values))


def legend_name(mask: str) -> str:
    """Return a mask's name in nnU-Net's dataset.json, where two names have a fixed meaning."""
    return mask if target(mask) in (BACKGROUND, "ignore") else target(mask)


def flag_column(mask: str) -> Column:
    meaning = f"Whether `{mask}` is present; null if that is unknown"
    return Column(flag_of(mask), "bool", meaning, nullable=True)


def fraction_column(mask: str) -> Column:
    meaning = f"Fraction of the picture that `{mask}` covers; null if the mask is null"
    return Column(fraction_of(mask), "float32", meaning, nullable=True)


def band_in(case: Case, name: str) -> Band | None:
    """Return the drawn rows of a case's mask, or None if it is absent or unknown."""
    masks = case.masks.data if isinstance(case.masks, BandsByName) else case.masks
    band = Band.of(mask) if isinstance(mask := masks.get(name), np.ndarray) else mask
    return band if band and band.pixels.size else None


@dataclass(frozen=True)
class Mask(Kind):
    is_region: bool = False

    ROLE, DTYPES = Role.MASK, ("image",)
    TAKES_A_VALUE = False

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        return (cls(name, c.region) for name, c in columns.items() if c.role is cls.ROLE)

    @classmethod
    def is_in(cls, name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
        """The name alone is not enough, as a tokenizer's `attention_mask` shows."""
        has_flag = any(flag_of(name) in row for row in rows)
        return has_flag or all(_could_be_a_mask(row.get(name), row) for row in rows)

    @classmethod
    def declaration_faults(cls, column: Column, columns: Columns) -> Iterator[str]:
        yield from super().declaration_faults(column, columns)
        if column.region and sum(other.region for other in columns.values()) > 1:
            yield "Only one mask can be the region to score within."
        for name in filter(None, (column.within, column.observer_of)):
            if (other := columns.get(name, column)) is column or not other.is_target:
                yield (
                    f"`{column.name}` refers to `{name}`, but no other mask to predict has that "
                    "name."
                )
        if not column.label_map:
            return
        layers = [other for other in columns.values() if other.label_map == column.label_map]
        is_nested = column.within or any(other.within == column.name for other in columns.values())
        if is_nested or not (column.is_target and are_layers([layer.values for layer in layers])):
            yield (
                f"The label map `{column.label_map}` needs two or more masks to predict, of which "
                "none lies within another. Give each its own `values`: all numbers, or all colours."
            )

    @classmethod
    def feature(cls, column: Column) -> Any:
        import datasets

        return datasets.Image(mode="L")

    @classmethod
    def type_on_card(cls, column: Column) -> str:
        return "Image (L)"

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def fraction(self) -> str:
        return fraction_of(self.name)

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, self.flag, self.fraction

    def counts(self) -> Iterator[Counted]:
        yield f"{target(self.name)} masks", self.flag, True

    def stored(self, row: Row, case: Case) -> Row:
        if self.name not in case.masks:
            return dict.fromkeys(self.names)
        band = band_in(case, self.name)
        values = self._measured(band.pixels if band else None, case.size)
        return values | {self.name: band and encode_band(band)}

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        if bool(flag := row[self.flag]) != (row[self.name] is not None):
            cause = f"is {flag}, but `{self.name}` is {'null' if flag else 'there'}"
            yield fault("bad-value", self.flag, cause)
        if row[self.name] is not None:
            mode, pixels = _decode_stored(row[self.name], f"`{self.name}`")
            if (mode, size := pixels.shape[1::-1]) != ("L", scene.size):
                yield fault("mask-size", self.name, f"is {mode} {size}, not L {scene.size}")
                return
            drawn = scene.masks[self.name] = pixels[drawn_rows(pixels)]
            if not drawn.size:
                yield fault("empty-mask", self.name, "is empty, where it should be null")
            elif not set(levels_of(drawn)) <= {0, 255}:
                yield fault("mask-values", self.name, "holds values other than 0 and 255")
        measured = self._measured(scene.masks.get(self.name), scene.size)
        yield from miscalculated(row, self.fraction, measured[self.fraction])

    def add_to_scene(self, row: Mapping[str, Any], scene: Scene) -> None:
        value = row.get(self.name)
        pixels = decode_own_mask(value) if isinstance(value, bytes) else None
        if pixels is None and as_scalar(value) is not None:
            pixels = as_mask(foreground(value, f"`{self.name}`"))
        scene.masks[self.name] = pixels

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        if (pixels := scene.masks[self.name]) is None:
            return {}
        values = self._measured(pixels, scene.size)
        return values | {self.name: pixels if values[self.flag] else None}

    def resized(self, row: Row, scene: Scene, sizes: VolumeSizes) -> Row:
        values = self.moved(row, scene)
        return values | (
            {self.name: encode_mask(values[self.name])} if values.get(self.flag) else {}
        )

    def add_to_batch(self, batch: Batch) -> None:
        if batch.has(self.flag):
            batch.stack(self.flag, "bool")
        if batch.has(self.fraction):
            batch.stack(self.fraction, "float32")
            batch.valid[self.fraction] = batch.known(
                self.flag if batch.has(self.flag) else self.fraction
            )
        if batch.has(self.name):
            known = batch.valid[self.name] = list(map(self._is_known, batch.rows))
            cases = zip(batch.column(self.name), known, batch.frames, strict=True)
            batch.pad(self.name, [self._as_array(*case) for case in cases])

    def _measured(self, pixels: Pixels | None, size: Size) -> Row:
        area = 0 if pixels is None else int(np.count_nonzero(pixels))
        return {self.flag: bool(area), self.fraction: area / (size[0] * size[1]) if area else None}

    def _is_known(self, row: Mapping[str, Any]) -> bool:
        if self.name in row and as_scalar(row[self.name]) is None and self.flag not in row:
            raise UsageError(
                f"A row has a null `{self.name}` and no flag that says whether the mask is absent "
                f"or unknown. Keep `{self.flag}` when you select columns."
            )
        return self.name in row and as_scalar(row.get(self.flag, True)) is not None

    def _as_array(self, value: Any, is_known: bool, frame: Size | None) -> NDArray[Any]:
        if value is None:
            return np.full((frame or (0, 0))[::-1], self.is_region and not is_known, np.uint8)
        array = mask_array(value, f"`{self.name}`")
        is_soft = array.dtype.kind == "f" and 0 <= array.min() <= array.max() <= 1
        return array if is_soft else foreground(array, f"`{self.name}`")


def _could_be_a_mask(value: Any, row: Mapping[str, Any]) -> bool:
    if as_scalar(value) is None or isinstance(value, Image.Image) or encoded(value) is not None:
        return True
    shape, frame = tuple(getattr(value, "shape", ())), frame_of(row)
    if frame and shape[-2:] == frame[::-1]:
        return True
    return len(shape) > 1 and bool(value.any() and ((value == 0) | (value == 255)).all())


def _decode_stored(data: bytes, name: str) -> tuple[str, Pixels]:
    """Return the mask's Pillow mode and its pixels."""
    # If the mask is too large, `decode_stored` raises below, with an error that names the column.
    with suppress(EyesetsError):
        if (pixels := decode_own_mask(data)) is not None:
            return "L", pixels
    picture, _ = decode_stored(data, ["PNG"], name)
    return picture.mode, np.asarray(picture)
