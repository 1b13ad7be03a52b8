"""Exports a build in COCO's format, with an instances and a keypoints file for each split."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np

from eyesets._columns.names import flag_of, target
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._export.cases import note_on_files, picture_file, write_new
from eyesets._pictures.decode import decoding, open_picture
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds
from eyesets._store.folder import Folder
from eyesets._text import counted
from eyesets._types import Pixels, Row

_VISIBLE = 2
_SIGMA = 0.03
_NOTES = """\
`annotations/instances_SPLIT.json` has one annotation for each separate piece of a mask, with its
exact run lengths and its box. A piece is a set of pixels that touch at a side or a corner. If the
dataset has points, `annotations/keypoints_SPLIT.json` has one annotation for each known point. A
hidden point is `[0, 0, 0]`. Each image also has its `case_id` and its `label`. If there are several
labels, each is stored under its own name.

**COCO readers take a mask that is not listed for a negative, even if it is only unknown.** An
image's `neg_category_ids` lists its true negatives, and `not_exhaustive_category_ids` lists its
unknown masks.

`COCOeval` assumes the 17 points of a person, so set its `params.kpt_oks_sigmas` to the category's
`sigmas`, as a NumPy array. If an image's point is unknown, leave that image out of `params.imgIds`.
"""
_OF_THE_RETINA = """\
A keypoint's `bbox` and `area` are those of the retina. A point that is off by 1/16 of the retina's
diameter, about the radius of the optic disc, has the similarity 0.5."""
_OF_THE_SCAN = "A keypoint's `bbox` and `area` are those of the whole B-scan."


@dataclass
class _Document:
    """One COCO file. Annotations are written at once, since they would not all fit in memory."""

    file: IO[str]
    images: list[Row] = field(default_factory=list)
    annotations: int = 0

    def add(self, image: Row, annotations: list[Row]) -> None:
        self.images.append({"id": len(self.images) + 1} | image)
        for annotation in annotations:
            self.annotations += 1
            ids = {"id": self.annotations, "image_id": len(self.images), "iscrowd": 0}
            self.file.write(
                ("\n" if self.annotations == 1 else ",\n") + json.dumps(ids | annotation)
            )


def write_coco(built: Folder, out: Path) -> str:
    columns = built.columns(built.light_config)
    categories = [{"id": n, "name": target(mask)} for n, mask in enumerate(columns.targets, 1)]
    points = [
        {"id": n, "name": point.name, "keypoints": [point.name], "skeleton": [], "sigmas": [_SIGMA]}
        for n, point in enumerate(columns.points, 1)
    ]
    window = built.manifest.resize.window if built.manifest.resize else None
    (out / "annotations").mkdir()
    for split, cases in groupby(
        built.map_rows(partial(_case, columns, window, out), "Exporting"), lambda c: c[0]
    ):
        with (
            _document(built, out / f"annotations/instances_{split}.json", categories) as instances,
            _document(built, out / f"annotations/keypoints_{split}.json", points) as keypoints,
        ):
            unknown = Counter[str]()
            for _, image, masks, places in cases:
                flags = image.pop("flags")
                absent, unseen = (
                    [n for n, flag in enumerate(flags, 1) if flag is wanted]
                    for wanted in (False, None)
                )
                unknown.update(columns.targets[number - 1] for number in unseen)
                lists = {"neg_category_ids": absent, "not_exhaustive_category_ids": unseen}
                instances.add(image | lists, masks)
                keypoints.add(image, places)
        if not points:
            (out / f"annotations/keypoints_{split}.json").unlink()
        for mask, count in unknown.items():
            log.warning(
                "`%s` is unknown for %s of the %s split. Most COCO readers will count an unknown "
                "mask as a negative.",
                *(mask, counted(count, "case"), split),
            )
    scale = _OF_THE_SCAN if columns.is_oct else _OF_THE_RETINA
    return note_on_files(columns, "images/SPLIT/") + _NOTES + scale


@contextmanager
def _document(built: Folder, path: Path, categories: list[dict[str, Any]]) -> Iterator[_Document]:
    about = built.about
    with path.open("w", encoding="ascii") as file:
        file.write('{"annotations": [')
        document = _Document(file)
        yield document
        rest = {
            "images": document.images,
            "categories": categories,
            "info": {
                "description": about.description,
                "url": about.homepage,
                "citation": about.citation,
            },
            "licenses": [{"id": 1, "name": built.manifest.source.licence.name}],
        }
        file.write("\n],\n" + json.dumps(rest).removeprefix("{"))


def _case(
    columns: Schema, window: float | None, out: Path, split: str, row: Row
) -> tuple[str, Row, list[Row], list[Row]]:
    """Write a case's photograph. Return its split, image entry, and mask and point annotations."""
    id, width, height = row[columns.id], row["width"], row["height"]
    name, content = picture_file(columns, row)
    write_new(out / "images" / split / name, content)
    image = {"file_name": name, "width": width, "height": height, "license": 1, "case_id": id}
    image |= {c.name if columns.prefix(c) else "label": row[c.name] for c in columns.labels}
    image["flags"] = [row[flag_of(mask)] for mask in columns.targets]
    masks = [
        {"category_id": number} | piece
        for number, mask in enumerate(columns.targets, 1)
        if row[mask] is not None
        for piece in _pieces(decode_mask(row[mask]))
    ]
    has_points = any(row[point.x] is not None for point in columns.points)
    with decoding(id):
        extent = _extent(row, columns, window) if has_points else {}
    places = [
        {
            "category_id": number,
            "keypoints": [*place, _VISIBLE] if (place := point.shown_in(row)) else [0, 0, 0],
            "num_keypoints": int(bool(place)),
            **extent,
        }
        for number, point in enumerate(columns.points, 1)
        if row[point.x] is not None
    ]
    return split, image, masks, places


def _extent(row: Row, columns: Schema, window: float | None) -> Row:
    """Return the box and area against which COCO measures a keypoint's error."""
    if columns.is_oct:
        return {"bbox": [0, 0, row["width"], row["height"]], "area": row["width"] * row["height"]}
    if window:  # A disc crop shows this fraction of the retina's diameter.
        box, diameter = [0, 0, row["width"], row["height"]], row["width"] / window
    else:
        picture = open_picture(row[columns.photograph], "RGB", (256, 256))
        shrink = row["width"] / picture.width
        left, top, right, bottom = (round(edge * shrink) for edge in field_of_view(picture))
        box = [left, top, right - left, min(bottom, row["height"]) - top]
        diameter = max(box[2:])
    return {"bbox": box, "area": round(math.pi / 4 * diameter**2)}


def _pieces(mask: Pixels) -> Iterator[Row]:
    """Encode each piece as COCO's run lengths, which go down the columns from a background run."""
    from scipy import ndimage

    left, top, right, bottom = bounds(mask) or (0, 0, 1, 1)
    labels, _ = ndimage.label(mask[top:bottom, left:right], np.ones((3, 3)))
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        piece, x, y = labels[rows, columns] == number, left + columns.start, top + rows.start
        xs, ys = np.nonzero(np.diff(piece.T, prepend=False, append=False))
        # A run that ends at the bottom and goes on at the top of the next column has no edge there.
        edges, times = np.unique((x + xs) * len(mask) + y + ys, return_counts=True)
        edges = edges[(times == 1) & (edges < mask.size)]
        yield {
            "segmentation": {
                "size": mask.shape,
                "counts": np.diff([0, *edges, mask.size]).tolist(),
            },
            "bbox": [x, y, *piece.shape[::-1]],
            "area": int(np.count_nonzero(piece)),
        }
