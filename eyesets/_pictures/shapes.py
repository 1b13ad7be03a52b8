"""Fills the shapes that annotation tools save. A pixel is in a shape if its centre is.

The coordinates here number pixels, so (0, 0) is the centre of the top-left pixel.
"""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from eyesets._errors import Problem, refusal
from eyesets._pictures.masks import MaskFile, MaskSet, band_of
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, quoted
from eyesets._types import Size

Canvas = NDArray[np.bool_]
Points = NDArray[np.float64]
REDRAW = "Correct or delete that shape in the tool that drew it."


@dataclass(frozen=True, eq=False)
class Polygon:
    points: Points

    def fill(self, canvas: Canvas) -> None:
        part, x, y = _window(canvas, self.points)
        polygon = shapely.Polygon(self.points)
        shapely.prepare(polygon)
        part |= shapely.intersects_xy(polygon, x, y)


@dataclass(frozen=True, eq=False)
class Ellipse:
    points: Points
    """The centre, as the only row."""
    radii: tuple[float, float]
    degrees: float = 0
    """The clockwise rotation."""

    def fill(self, canvas: Canvas) -> None:
        part, x, y = _window(canvas, self.points + np.array([[-1], [1]]) * max(self.radii))
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        x, y, (a, b) = x - self.points[0, 0], y - self.points[0, 1], self.radii
        part |= ((x * cos + y * sin) * b) ** 2 + ((y * cos - x * sin) * a) ** 2 <= (a * b) ** 2


@dataclass(frozen=True, eq=False)
class Runs:
    """The pixels of a box, as the lengths of the runs that are outside and inside in turn."""

    points: Points
    """The box's first and last pixel."""
    lengths: NDArray[np.int64]
    by_column: bool

    def fill(self, canvas: Canvas) -> None:
        part, _, _ = _window(canvas, self.points)
        pixels = np.repeat(np.arange(len(self.lengths)) % 2 == 1, self.lengths)
        part |= pixels.reshape(part.shape, order="F" if self.by_column else "C")


@dataclass(frozen=True)
class Fault:
    """A shape that cannot be filled. It matters only if a mask uses its label."""

    code: str
    what: str
    remedy: str = REDRAW


Shape = Polygon | Ellipse | Runs | Fault


def _window(canvas: Canvas, points: Points) -> tuple[Canvas, Points, Points]:
    """Return the part of the canvas that the points span, with the x and y of its pixels."""
    left, top = np.clip(np.ceil(points.min(axis=0)), 0, canvas.shape[::-1]).astype(int)
    right, bottom = np.clip(np.floor(points.max(axis=0)) + 1, 0, canvas.shape[::-1]).astype(int)
    x, y = np.arange(left, right, dtype=float), np.arange(top, bottom, dtype=float)
    return canvas[top:bottom, left:right], x[None], y[:, None]


@dataclass(frozen=True, eq=False)
class Outlines:
    """What one file says about one picture."""

    shapes: Sequence[tuple[str | None, Shape]]
    """Each shape after its label. A text file has no labels."""
    picture: str = ""
    """The picture's name or path, if the file states it."""
    size: Size | None = None
    unknown: frozenset[str] = frozenset()
    """The labels that the file says were not annotated on this picture."""

    def tell_of(self, masks: MaskSet) -> bool:
        """A picture without any shape may not have been annotated yet, so it tells nothing."""
        return bool(self.shapes) and not any(_uses(masks, label) for label in self.unknown)


def label_key(label: object) -> str:
    return unicodedata.normalize("NFKC", str(label)).strip().lower()


def _uses(masks: MaskSet, label: str | None) -> bool:
    return label is None or not masks.values or label_key(label) in map(label_key, masks.values)


@dataclass(eq=False, kw_only=True)
class OutlineMask(MaskSet):
    """One mask of one case. The plan holds its shapes, so its file is not parsed again."""

    outlines: Outlines

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        if size is None:
            return MaskFile([None])
        outlines, (width, height) = self.outlines, size
        of = f" of {quoted(outlines.picture)}" if outlines.picture else ""
        again = "Use the photograph that the outlines were drawn on, or draw them again."
        if outlines.size and outlines.size != size:
            cause = "has outlines{} for a size of {}x{}, but the photograph is {}x{}."
            raise refusal("mask-size", member, cause.format(of, *outlines.size, *size), again)
        canvas = np.zeros((height, width), bool)
        used = [(label, shape) for label, shape in outlines.shapes if _uses(self, label)]
        for label, shape in used:
            if isinstance(shape, Fault):
                called = f" with the label {quoted(label)}" if label else ""
                cause = f": a shape{of}{called} {shape.what}."
                raise refusal(shape.code, member, cause, shape.remedy)
            # Where no size is stated, only a point outside the photograph can show another size.
            is_outside = ((shape.points < -1) | (shape.points > np.add(size, 1))).any(axis=1)
            if not outlines.size and is_outside.any():
                x, y = shape.points[is_outside][0]
                cause = f"has the point ({x:g}, {y:g}), but the photograph is {width}x{height}."
                raise refusal("mask-size", member, cause, again)
            shape.fill(canvas)
        if used and not canvas.any():
            cause = f": the {self.title} outline{of} covers no pixel."
            raise refusal("bad-outline", member, cause, f"Coordinates must be in pixels. {REDRAW}")
        return MaskFile([band_of(canvas)])


def unnamed_labels(masks: Iterable[MaskSet]) -> Counter[str]:
    """Count the shapes that no mask uses, by their label."""
    readers = defaultdict(list)
    for mask in masks:
        if isinstance(mask, OutlineMask):
            readers[mask.outlines].append(mask)
    return Counter(
        quoted(label)
        for outlines, users in readers.items()
        for label, _ in outlines.shapes
        if label is not None and not any(_uses(mask, label) for mask in users)
    )


def label_problems(masks: Sequence[tuple[OutlineMask, Member]]) -> Iterator[Problem]:
    """Yield a problem if the labels in all files of one mask would leave it blank, or merge in it.

    The code is `unused-label` if some of the mask's labels do occur. That is only worth a warning.
    """
    shapes = (shape for mask, _ in masks for shape in mask.outlines.shapes)
    labels = {label_key(label): label for label, _ in shapes if label is not None}
    (mask, member), there = masks[0], listing(map(quoted, sorted(labels.values())), 12)
    lacking = [str(value) for value in mask.values if label_key(value) not in labels]
    if not mask.values and len(labels) > 1:
        cause = f"is read for the {mask.title} mask, whose files have several labels: {there}."
        remedy = "Under `values`, list the labels that belong to this mask."
        yield Problem("several-labels", str(member), cause, remedy)
    elif lacking and labels:
        code = "no-label" if len(lacking) == len(mask.values) else "unused-label"
        cause = (
            f"is read for the {mask.title} mask, but no shape in that mask's files has the label "
            f"{listing(map(quoted, lacking))}.{nearest(lacking[0], labels.values())}"
        )
        yield Problem(code, str(member), cause, f"Correct `values`. The labels are: {there}.")
