"""`eyesets.augment`, which transforms a photograph together with its masks and points."""

import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eyesets._arguments import as_scalar
from eyesets._columns.column import TRANSFORM_COLUMNS, is_in_frame
from eyesets._columns.names import flag_of, fraction_of
from eyesets._errors import UsageError
from eyesets._pictures.decode import foreground, mask_array, picture_array, picture_size
from eyesets._pictures.scaling import as_mask
from eyesets._training.rows import as_rows, built_in_columns, is_batch, mask_names, points_of
from eyesets._types import XY, Pixels, Row, Size

Pipeline = Callable[..., Mapping[str, Any]]

# After augmentation, these columns would map a prediction back to the wrong place.
# The hash is kept, because it still identifies the original photograph.
_OUTDATED = {column.name for column in TRANSFORM_COLUMNS} - {"native_sha256"}
_last_seeds: WeakKeyDictionary[Pipeline, list[int]] = WeakKeyDictionary()


def augment(pipeline: Pipeline) -> Callable[[Mapping[str, Any]], Row]:
    """Turn an augmentation pipeline into a transform for `Dataset.with_transform`.

    The photograph, its masks and its points move together. The sizes, `has_` flags, fractions and
    ratios are computed again. A mask that leaves the frame becomes absent, and a point that leaves
    it becomes null. `crop_x`, `crop_y`, `crop_size`, `native_width` and `native_height` become
    null, because they no longer map to the original photograph. An OCT volume is left unchanged.

    An albumentations pipeline is seeded again in each DataLoader worker and each epoch, from
    PyTorch's seed and the pipeline's own seed.

    Args:
        pipeline: An `albumentations.Compose`, or any callable that takes `image=`, `masks=` and
            `keypoints=` and returns a dict with those keys. To move points, a `Compose` needs
            `keypoint_params=KeypointParams("xy")`.

    Returns:
        A function that transforms one row or a batch of rows.

    Examples:
        >>> def mirror(image, masks, keypoints):
        ...     return {
        ...         "image": image[:, ::-1],
        ...         "masks": [mask[:, ::-1] for mask in masks],
        ...         "keypoints": [(image.shape[1] - 1 - x, y) for x, y in keypoints],
        ...     }
        >>> train = eyesets.load("./palm", split="train")
        >>> mirrored = train.with_transform(eyesets.augment(mirror))
        >>> mirrored[0]["fovea_x"] == train[0]["width"] - 1 - train[0]["fovea_x"]
        True
    """
    if not callable(pipeline):
        raise UsageError("augment() takes one callable, such as albumentations.Compose([...]).")
    return partial(_transformed, pipeline)  # A closure could not be pickled for workers.


def _transformed(pipeline: Pipeline, given: Mapping[str, Any]) -> Row:
    if "image" not in given:  # This happens when a single other column is read.
        return dict(given)
    if _is_albumentations(pipeline):
        _seed(pipeline)
    if not is_batch(given):
        return _augmented(pipeline, given)
    rows = as_rows(given, "augment") if len(given["image"]) else []
    rows = [_augmented(pipeline, row) for row in rows]
    return {name: [row[name] for row in rows] for name in given}


def _is_albumentations(pipeline: Pipeline) -> bool:
    """Recognise albumentations and AlbumentationsX without importing either."""
    return hasattr(pipeline, "set_random_state")


def _seed(pipeline: Any) -> None:
    """Seed the pipeline once per worker and epoch, so that the workers draw different numbers."""
    seeds = [] if getattr(pipeline, "seed", None) is None else [pipeline.seed]
    if (torch := sys.modules.get("torch")) and (worker := torch.utils.data.get_worker_info()):
        seeds.append(worker.seed)
    if seeds and _last_seeds.get(pipeline) != seeds:
        _last_seeds[pipeline] = seeds
        # `set_random_seed` would give every step the same random numbers, so a horizontal and a
        # vertical flip would always happen together.
        pipeline.set_random_state(np.random.default_rng(seeds), random.Random(str(seeds)))


def _augmented(pipeline: Pipeline, row: Mapping[str, Any]) -> Row:
    image, points = np.array(picture_array(row["image"])), points_of(row)
    shown = {point: place for point, place in points.items() if place}
    present = [name for name in mask_names(row) if as_scalar(row[name]) is not None]
    masks = [as_mask(foreground(row[name], f"`{name}`")) for name in present]
    masks = masks or [np.zeros(image.shape[:2], np.uint8)]  # np.stack fails on an empty list.
    arguments: Row = {
        "image": image,
        "masks": np.stack(masks) if _is_albumentations(pipeline) else masks,
    }
    if _moves_points(pipeline, needed=bool(shown)):
        arguments["keypoints"] = _keypoints(list(shown.values()), pipeline)
    try:
        moved = pipeline(**arguments)
    except TypeError as error:
        if "argument" not in str(error):
            raise
        raise UsageError(
            f"The pipeline must take image=, masks= and keypoints=, as in albumentations ({error})."
        ) from error
    if not isinstance(moved, Mapping) or not moved.keys() >= arguments.keys():
        raise UsageError(f"The pipeline must return a dict with {', '.join(arguments)}.")
    size = picture_size(moved["image"])
    changes: Row = {"image": moved["image"], "width": size[0], "height": size[1]}
    if present:
        changes |= _mask_values(row, dict(zip(present, moved["masks"], strict=True)), size)
    for point, places in zip(shown, _by_point(moved.get("keypoints", ()), len(shown)), strict=True):
        # A reflected border can show a point several times. The point then becomes null.
        inside = [(float(x), float(y)) for x, y, *_ in places if is_in_frame((x, y), size)]
        moved_to = zip((point.x, point.y), inside[0], strict=True) if len(inside) == 1 else None
        changes |= dict(moved_to or dict.fromkeys(point.names))
    for point in points.keys() - shown.keys():
        if as_scalar(row[point.x]) or as_scalar(row[point.y]):
            changes |= dict.fromkeys(point.names)  # It was hidden or outside the frame already.
    changes |= dict.fromkeys(_OUTDATED)
    return {name: changes.get(name, value) for name, value in row.items()}


def _moves_points(pipeline: Any, *, needed: bool) -> bool:
    """Return whether the pipeline takes keypoints, and raise if it does not but they are needed.

    An albumentations Compose takes them only if it was given `keypoint_params` in the "xy" format.
    """
    if not (hasattr(pipeline, "processors") or _is_albumentations(pipeline)):
        return True
    points = getattr(pipeline, "processors", {}).get("keypoints")
    names = ("format", "coord_format")  # AlbumentationsX calls it coord_format.
    fits = points is not None and all(getattr(points.params, n, "xy") == "xy" for n in names)
    if needed and not fits:
        raise UsageError(
            'To move points, use a Compose with keypoint_params=KeypointParams("xy"), or '
            "remove the points' columns, such as fovea_x and fovea_y."
        )
    return fits


def _mask_values(row: Mapping[str, Any], moved: Mapping[str, Any], size: Size) -> Row:
    """Return the moved masks, with their flags, fractions and ratios computed again."""
    values: Row = {}
    kept: dict[str, Pixels] = {}
    for name, mask in moved.items():
        # The pipeline was given 0 and 255, so low values at an interpolated edge are background.
        array = mask_array(mask, f"`{name}`")
        pixels = as_mask(array >= 128 if array.max() > 1 else array > 0.5)
        if pixels.shape != size[::-1]:
            raise UsageError(
                f"The pipeline gave `{name}` the shape {pixels.shape}, but the photograph the "
                f"shape {size[::-1]}. The pipeline has to move both alike."
            )
        if area := int(np.count_nonzero(pixels)):
            kept[name] = pixels
        values[name], values[flag_of(name)] = kept.get(name), bool(area)
        values[fraction_of(name)] = area / pixels.size or None
    for column in (built_in_columns()[name] for name in row if name in built_in_columns()):
        has_both = column.height_ratio and set(column.height_ratio) <= row.keys()
        if has_both and as_scalar(row[column.name]) is not None:
            values[column.name] = column.measure(kept)
    return values


def _keypoints(places: list[XY], pipeline: Any) -> list[tuple[float, ...]]:
    """Give each point its number as a third value, as albumentations drops and repeats points."""
    is_tagged = hasattr(pipeline, "processors") and len(places) > 1
    return [(*place, number) if is_tagged else place for number, place in enumerate(places)]


def _by_point(moved: Any, count: int) -> list[list[Any]]:
    """Return, for each of the original points, the positions that the pipeline gave it."""
    places = list(moved)
    if count < 2:
        return [places] * count
    if all(len(place) > 2 for place in places):
        return [[place for place in places if round(place[-1]) == n] for n in range(count)]
    if len(places) != count:
        raise UsageError(
            f"The pipeline was given {count} keypoints and returned {len(places)}, so it is not "
            "clear which is which. Return all of them in order, even those outside the picture."
        )
    return [[place] for place in places]
