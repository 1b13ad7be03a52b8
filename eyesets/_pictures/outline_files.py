"""Parses the files of annotation tools: LabelMe, CVAT for images, COCO, and lists of x y pairs."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from eyesets._errors import EyesetsError, refusal
from eyesets._pictures.shapes import Ellipse, Fault, Outlines, Points, Polygon, Runs, Shape
from eyesets._sources.kinds import is_html, is_lfs_pointer, mismatch
from eyesets._sources.member import Member
from eyesets._text import counted, decode, printable, quoted
from eyesets._types import Size

_HALF = 0.5
"""The tools measure from the picture's corner, so the first pixel's centre is at (0.5, 0.5)."""
_FARTHEST = 10**7
_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
_EXPORT = "Export the outlines as LabelMe, as CVAT for images 1.1, or as COCO."


@dataclass(frozen=True)
class OutlineFile:
    pictures: list[Outlines]
    is_list: bool
    """Whether the format is for many pictures, so that their names must find the photographs."""


def parse_outlines(data: bytes, member: Member) -> OutlineFile:
    if is_html(data) or is_lfs_pointer(data):
        raise mismatch(data, "a file of outlines").at(member)
    suffix = member.location.plain_name.lower().rpartition(".")[2]
    try:
        if suffix == "xml":
            return OutlineFile(_cvat(_xml(data, member), member), is_list=True)
        text = decode(bytes(data))[0]
        if text is None:
            raise mismatch(data, "a file of outlines").at(member)
        if suffix != "json":
            return OutlineFile([_pairs(text, member)], is_list=False)
        if "shapes" in (fields := json.loads(text)):
            return OutlineFile([_labelme(fields)], is_list=False)
        return OutlineFile(_coco(fields), is_list=True)
    except (json.JSONDecodeError, expat.ExpatError, RecursionError) as error:
        cause = f"is cut off or damaged: {printable(str(error))}."
        raise refusal("cut-off", member, cause, "Export or copy it again.") from error
    except _MALFORMED as error:
        raise _other_format(member) from error


def _other_format(member: Member) -> EyesetsError:
    cause = "does not hold outlines in a format that eyesets reads."
    return refusal("wrong-format", member, cause, _EXPORT)


def _shape(read: Callable[..., Shape], *arguments: Any) -> Shape:
    try:
        return read(*arguments)
    except _MALFORMED:
        return Fault("bad-outline", "has missing or impossible numbers")


def _unread(kind: str) -> Fault:
    remedy = "Draw it as a polygon, or give it a label that is not among the mask's `values`."
    return Fault("unread-shape", f"is of the kind {quoted(kind)}, which is not read", remedy)


def _points(rows: Any) -> Points:
    points = np.array(rows, float).reshape(len(rows), 2)
    if not (np.abs(points) < _FARTHEST).all():
        raise ValueError(points)
    return points


def _polygon(points: Points) -> Shape:
    if (count := len(np.unique(points, axis=0))) < 3:
        what = f"has {counted(count, 'point')}, but an outline needs three"
        return Fault("bad-outline", what, "Draw it with three points or more, or delete it.")
    return Polygon(points)


def _box(points: Points, degrees: float = 0) -> Shape:
    """Return the upright box around the points, turned clockwise about its centre."""
    low, high = points.min(axis=0), points.max(axis=0)
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    if degrees:
        cos, sin, centre = math.cos(a := math.radians(degrees)), math.sin(a), (low + high) / 2
        corners = (corners - centre) @ [[cos, sin], [-sin, cos]] + centre
    return _polygon(_points(corners))


def _ellipse(centre: Points, radii: Any, degrees: float = 0) -> Shape:
    ((x, y),) = _points([radii])
    if min(x, y) <= 0 or not math.isfinite(degrees):
        raise ValueError(radii)
    return Ellipse(centre, (x, y), degrees)


def _runs(lengths: list[int], box: list[int], size: Size | None, *, by_column: bool) -> Shape:
    left, top, width, height = box
    fits = size and 0 <= left < left + width <= size[0] and 0 <= top < top + height <= size[1]
    if not fits or min(lengths) < 0 or sum(lengths) != width * height:
        return Fault("bad-outline", "has run lengths that do not fit its picture")
    ends = _points([(left, top), (left + width - 1, top + height - 1)])
    return Runs(ends, np.array(lengths, np.int64), by_column)


def _size(width: Any, height: Any) -> Size | None:
    return (int(width), int(height)) if width and height else None


def _pairs(text: str, member: Member) -> Outlines:
    """Read a line of x and y for each point. An empty line ends an outline."""
    outlines: list[list[list[float]]] = [[]]
    for number, line in enumerate(text.splitlines(), 1):
        cells = re.findall(r'[^\s,;"]+', line.lower())
        if not cells or cells == ["x", "y"]:
            outlines.append([])
            continue
        try:
            x, y = map(float, cells)
        except ValueError:
            cause = f": line {number:,} is {quoted(line.strip())}, and not a point's x and y."
            remedy = "Write one point on each line, as in 1274.4 886.2."
            raise refusal("bad-outline", member, cause, remedy) from None
        outlines[-1].append([x, y])
    return Outlines([(None, _shape(lambda p: _polygon(_points(p)), p)) for p in outlines if p])


def _labelme(fields: Any) -> Outlines:
    shapes = [(str(s["label"]), _shape(_labelme_shape, s)) for s in fields["shapes"]]
    size = _size(fields.get("imageWidth"), fields.get("imageHeight"))
    return Outlines(shapes, str(fields.get("imagePath") or ""), size)


def _labelme_shape(shape: Any) -> Shape:
    kind, points = shape.get("shape_type") or "polygon", _points(shape["points"]) - _HALF
    if kind in ("polygon", "oriented_rectangle"):
        return _polygon(points)
    if kind == "rectangle":
        return _box(points)
    if kind == "circle":
        centre, on_the_edge = points
        return _ellipse(points[:1], [math.dist(centre, on_the_edge)] * 2)
    return _unread(str(kind))


def _xml(data: bytes, member: Member) -> Element:
    """Parse XML that has no document type, since only that can declare entities to expand."""

    def refuse(*_: object) -> None:
        raise _other_format(member)

    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.StartDoctypeDeclHandler = refuse
    parser.Parse(bytes(data), True)
    return builder.close()


def _cvat(root: Element, member: Member) -> list[Outlines]:
    if root.tag != "annotations" or root.find("track") is not None:  # A video's shapes are tracks.
        raise _other_format(member)
    pictures = []
    for image in root.findall("image"):
        size = _size(image.get("width"), image.get("height"))
        drawn = (element for element in image if element.tag != "tag")
        shapes = [(e.attrib["label"], _shape(_cvat_shape, e.tag, e.attrib, size)) for e in drawn]
        pictures.append(Outlines(shapes, image.attrib["name"], size))
    return pictures


def _cvat_shape(kind: str, at: dict[str, str], size: Size | None) -> Shape:
    degrees = float(at.get("rotation", 0))
    if kind == "polygon":
        return _polygon(_points([pair.split(",") for pair in at["points"].split(";")]) - _HALF)
    if kind == "box":
        return _box(_points([(at["xtl"], at["ytl"]), (at["xbr"], at["ybr"])]) - _HALF, degrees)
    if kind == "ellipse":
        return _ellipse(_points([(at["cx"], at["cy"])]) - _HALF, (at["rx"], at["ry"]), degrees)
    if kind == "mask":
        box = [int(at[key]) for key in ("left", "top", "width", "height")]
        return _runs([*map(int, at["rle"].split(","))], box, size, by_column=False)
    return _unread(kind)


def _coco(fields: Any) -> list[Outlines]:
    labels = {category["id"]: str(category["name"]) for category in fields["categories"]}
    sizes = {i["id"]: _size(i.get("width"), i.get("height")) for i in fields["images"]}
    if len(sizes) < len(fields["images"]) or len(labels) < len(fields["categories"]):
        raise ValueError("An id is used twice.")
    shapes = defaultdict(list)
    for annotation in fields["annotations"]:
        id, drawn = annotation["image_id"], annotation.get("segmentation")
        for part in drawn if drawn and isinstance(drawn, list) else [drawn]:
            shape = _shape(_coco_shape, part, sizes[id])
            shapes[id].append((labels[annotation["category_id"]], shape))
    return [
        Outlines(
            shapes[image["id"]],
            str(image["file_name"]),
            sizes[image["id"]],
            frozenset(labels[id] for id in image.get("not_exhaustive_category_ids", ())),
        )
        for image in fields["images"]
    ]


def _coco_shape(part: Any, size: Size | None) -> Shape:
    if not part:
        return _unread("bbox or keypoints without segmentation")
    if isinstance(part, list):
        return _polygon(_points(np.reshape(part, (-1, 2))) - _HALF)
    (height, width), counts = part["size"], part["counts"]
    if size and (width, height) != size:
        return Fault("mask-size", f"has run lengths for a picture of {width}x{height}")
    lengths = _unpacked(counts) if isinstance(counts, str) else [*map(int, counts)]
    return _runs(lengths, [0, 0, width, height], size, by_column=True)


def _unpacked(text: str) -> list[int]:
    """Return COCO's compressed run lengths.

    Each character holds five bits of a signed number, and a bit that says whether more follow.
    From the fourth number on, each is the difference from the length two places before.
    """
    lengths: list[int] = []
    for digits in re.findall(r"[P-o]{0,12}[0-O]", text):
        bits = [ord(digit) - 48 & 31 for digit in digits]
        number = sum(bit << 5 * place for place, bit in enumerate(bits))
        number -= (bits[-1] >> 4) << 5 * len(bits)
        lengths.append(number + (lengths[-2] if len(lengths) > 2 else 0))
    return lengths
