"""`eyesets.augment`."""

import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eyesets._arguments import as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import foreground, mask_array, picture_array, picture_size
from eyesets._pictures.scaling import as_mask
from eyesets._schema.columns import TRANSFORM_COLUMNS, XY, Pixels, Row, Size, is_in_frame
from eyesets._schema.names import flag_of, fraction_of
from eyesets._training.rows import as_rows, first_columns, is_batch, mask_names, points_of

Pipeline = Callable[..., Mapping[str, Any]]

# They would map a prediction back to the wrong place. The hash still names the photograph.
_OUTDATED = {column.name for column in TRANSFORM_COLUMNS} - {"native_sha256"}
_last_seeds: WeakKeyDictionary[Pipeline, list[int]] = WeakKeyDictionary()


def augment(pipeline: Pipeline) -> Callable[[Mapping[str, Any]], Row]:
    """Wrap `pipeline(image=, masks=, keypoints=)`, as in albumentations, for `with_transform`.

    Photograph, masks and points move together, and the sizes, flags and fractions follow. A mask
    that leaves the frame is absent, and a point that does is null. A pipeline of albumentations
    draws anew in each DataLoader worker and each epoch, from PyTorch's seed and its own.
    """
    if not callable(pipeline):
        raise UsageError("augment() takes one callable, such as albumentations.Compose([...]).")
    return partial(_transformed, pipeline)  # Unlike a closure, it reaches spawned workers.


def _transformed(pipeline: Pipeline, given: Mapping[str, Any]) -> Row:
    if "image" not in given:  # As when one column is read.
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
    """Seed once per worker and epoch, or all workers would draw from copies of one state."""
    seeds = [] if getattr(pipeline, "seed", None) is None else [pipeline.seed]
    if (torch := sys.modules.get("torch")) and (worker := torch.utils.data.get_worker_info()):
        seeds.append(worker.seed)
    if seeds and _last_seeds.get(pipeline) != seeds:
        _last_seeds[pipeline] = seeds
        # `set_random_seed` would give every step the same draws, so two flips would go together.
        pipeline.set_random_state(np.random.default_rng(seeds), random.Random(str(seeds)))


def _augmented(pipeline: Pipeline, row: Mapping[str, Any]) -> Row:
    image, points = np.array(picture_array(row["image"])), points_of(row)
    shown = {point: place for point, place in points.items() if place}
    present = [name for name in mask_names(row) if as_scalar(row[name]) is not None]
    masks = [as_mask(foreground(row[name], f"`{name}`")) for name in present]
    masks = masks or [np.zeros(image.shape[:2], np.uint8)]  # Stacking would fail on none.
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
        # A reflected border can show a point several times, and then no one place is right.
        inside = [(float(x), float(y)) for x, y, *_ in places if is_in_frame((x, y), size)]
        moved_to = zip((point.x, point.y), inside[0], strict=True) if len(inside) == 1 else None
        changes |= dict(moved_to or dict.fromkeys(point.names))
    for point in points.keys() - shown.keys():
        if as_scalar(row[point.x]) or as_scalar(row[point.y]):
            changes |= dict.fromkeys(point.names)  # It lay outside to begin with.
    changes |= dict.fromkeys(_OUTDATED)
    return {name: changes.get(name, value) for name, value in row.items()}


def _moves_points(pipeline: Any, *, needed: bool) -> bool:
    """A Compose of albumentations has to be told of points, and of their order."""
    if not (hasattr(pipeline, "processors") or _is_albumentations(pipeline)):
        return True
    points = getattr(pipeline, "processors", {}).get("keypoints")
    names = ("format", "coord_format")  # The second is AlbumentationsX's.
    fits = points is not None and all(getattr(points.params, n, "xy") == "xy" for n in names)
    if needed and not fits:
        raise UsageError(
            'To move points, use a Compose with keypoint_params=KeypointParams("xy"), or '
            "remove the points' columns, such as fovea_x and fovea_y."
        )
    return fits


def _mask_values(row: Mapping[str, Any], moved: Mapping[str, Any], size: Size) -> Row:
    values: Row = {}
    kept: dict[str, Pixels] = {}
    for name, mask in moved.items():
        # It went in as 0 and 255, so the faint trace of an interpolated edge is background.
        array = mask_array(mask, f"`{name}`")
        pixels = as_mask(array >= 128 if array.max() > 1 else array > 0.5)
        if pixels.shape != size[::-1]:
            raise UsageError(
                f"The pipeline gave `{name}` the shape {pixels.shape}, but the photograph "
                f"{size[::-1]}. It has to move both alike."
            )
        if area := int(np.count_nonzero(pixels)):
            kept[name] = pixels
        values[name], values[flag_of(name)] = kept.get(name), bool(area)
        values[fraction_of(name)] = area / pixels.size or None
    for column in (first_columns()[name] for name in row if name in first_columns()):
        has_both = column.height_ratio and set(column.height_ratio) <= row.keys()
        if has_both and as_scalar(row[column.name]) is not None:
            values[column.name] = column.measure(kept)
    return values


def _keypoints(places: list[XY], pipeline: Any) -> list[tuple[float, ...]]:
    """albumentations drops and repeats points, but carries a third value along with each."""
    is_tagged = hasattr(pipeline, "processors") and len(places) > 1
    return [(*place, number) if is_tagged else place for number, place in enumerate(places)]


def _by_point(moved: Any, count: int) -> list[list[Any]]:
    """The places that the pipeline has made of each point."""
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
