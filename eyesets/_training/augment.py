"""`eyesets.augment`, which transforms a photograph together with its masks and points."""

import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eyesets._columns.kind import Scene, is_in_frame
from eyesets._columns.kinds import scene_of
from eyesets._errors import UsageError
from eyesets._pictures.decode import mask_array, picture_array, picture_size
from eyesets._pictures.scaling import as_mask
from eyesets._training.rows import as_rows, is_batch, kinds_in
from eyesets._types import XY, Pixels, Row, Size

Pipeline = Callable[..., Mapping[str, Any]]

_last_seeds: WeakKeyDictionary[Pipeline, list[int]] = WeakKeyDictionary()


def augment(pipeline: Pipeline) -> Callable[[Mapping[str, Any]], Row]:
    """Turn an augmentation pipeline into a transform for `Dataset.with_transform`.

    The photograph, its masks and its points move together. The sizes, `has_` flags, fractions and
    ratios are computed again. A mask that leaves the frame becomes absent, and a point that leaves
    it becomes null. `crop_x`, `crop_y`, `crop_size`, `native_width` and `native_height` become
    null, because they no longer map to the original photograph. An OCT volume is left unchanged.

    The pipeline gets a B-scan as 8-bit RGB, like a photograph. So its `bit_depth` becomes 8, and
    its `mm_per_pixel_x` and `mm_per_pixel_y` become null.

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
    kinds, changes = kinds_in(row), dict[str, Any]()
    scene = _moved(pipeline, scene_of(row, kinds, picture_size(row["image"])))
    for kind in kinds:
        changes |= kind.moved(row, scene)
    return {name: changes.get(name, value) for name, value in row.items()}


def _moved(pipeline: Pipeline, scene: Scene) -> Scene:
    image, drawn = np.array(picture_array(scene.photograph, scene.bits)), scene.drawn_masks()
    shown = scene.points_in_frame()
    # The masks are copied, as a pipeline may change them in place. np.stack fails on an empty list.
    masks = list(map(np.array, drawn.values())) or [np.zeros(image.shape[:2], np.uint8)]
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
    result = Scene(size, moved["image"], dict(scene.masks), dict.fromkeys(scene.points))
    for name, mask in zip(drawn, moved["masks"] if drawn else (), strict=True):
        result.masks[name] = _binary(mask, name, size)
    for name, places in zip(shown, _by_point(moved.get("keypoints", ()), len(shown)), strict=True):
        # A reflected border can show a point several times. The point is then lost.
        inside = [(float(x), float(y)) for x, y, *_ in places if is_in_frame((x, y), size)]
        result.points[name] = inside[0] if len(inside) == 1 else None
    return result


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


def _binary(mask: Any, name: str, size: Size) -> Pixels:
    array = mask_array(mask, f"`{name}`")
    if array.shape != size[::-1]:
        raise UsageError(
            f"The pipeline gave `{name}` the shape {array.shape}, but the photograph the shape "
            f"{size[::-1]}. The pipeline has to move both alike."
        )
    # The pipeline was given 0 and 255, so low values at an interpolated edge are background.
    return as_mask(array >= 128 if array.max() > 1 else array > 0.5)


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
