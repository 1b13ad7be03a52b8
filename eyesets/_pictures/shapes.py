"""Fills the shapes that annotation tools save. A pixel is in a shape if its centre is.

The coordinates here number pixels, so (0, 0) is the centre of the top-left pixel.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import shapely
from numpy.typing import NDArray

from eyesets._errors import Problem, refusal
from eyesets._pictures.masks import MaskFile, MaskSet, band_of
from eyesets._sources.member import Member
from eyesets._text import common_start, listing, nearest, quoted
from eyesets._types import Size

Canvas = NDArray[np.bool_]
Points = NDArray[np.float64]
REDRAW = "Correct or delete that shape in the tool that drew it."
_OVERSHOOT = 0.1
"""How far a point may lie outside the picture, as a share of the picture's longer side."""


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
            slack = _OVERSHOOT * max(size) if outlines.size else 1
            slack = max(slack, *shape.radii) if isinstance(shape, Ellipse) else slack
            is_outside = (shape.points < -slack) | (shape.points > np.add(size, slack))
            if is_outside.any():
                x, y = shape.points[is_outside.any(axis=1)][0]
                cause = f"has the point ({x:g}, {y:g}), but the photograph is {width}x{height}."
                raise refusal("mask-size", member, cause, again)
            shape.fill(canvas)
        if used and not (canvas[2:].any() or canvas[:, 2:].any()):
            covered = "only the top-left corner" if canvas.any() else "no pixel"
            cause = f": the {self.title} outline{of} covers {covered}."
            remedy = f"Give its coordinates in pixels, and not from 0 to 1. {REDRAW}"
            raise refusal("bad-outline", member, cause, remedy)
        return MaskFile([band_of(canvas)])


def unnamed_labels(masks: Iterable[MaskSet], member: Member) -> Counter[str]:
    """Count the shapes of one file that no mask uses, by their label. Refuse a mistyped label."""
    users = [mask for mask in masks if isinstance(mask, OutlineMask)]
    shapes = (s for outlines in dict.fromkeys(m.outlines for m in users) for s in outlines.shapes)
    labels = Counter(n for n, _ in shapes if n is not None and not any(_uses(m, n) for m in users))
    for label, mask, value in ((n, m, str(v)) for n in labels for m in users for v in m.values):
        if _is_mistyped(label, value):
            of = f" of {quoted(mask.outlines.picture)}" if mask.outlines.picture else ""
            raise refusal(
                "near-value",
                member,
                f": a shape{of} has the label {quoted(label)}, which no mask names. That label is "
                f"close to {quoted(value)} of the {mask.title} mask.",
                "Correct the label, or add it to that mask's `values`. If it marks another "
                "structure, give it a mask of its own.",
            )
    return Counter({quoted(label): count for label, count in labels.items()})


def _is_mistyped(label: str, value: str) -> bool:
    """Return whether the texts differ only in their separators, or by one slip in one word.

    Short words often differ by one letter on purpose, as NVD and NVE do. So do numbers.
    """
    typed, meant = (re.split(r"[\s_-]+", label_key(text)) for text in (label, value))
    if "".join(typed) == "".join(meant):
        return True
    pairs = [(a, b) for a, b in zip_longest(typed, meant, fillvalue="") if a != b]
    (a, b), length = pairs[0], len(pairs[0][1])
    for _ in range(2):  # Remove the common start, and then the common end.
        same = len(common_start([a, b]))
        a, b = a[same:][::-1], b[same:][::-1]
    is_swapped, is_replaced = len(a) == 2 and a == b[::-1], len(a) == len(b) == 1 and length > 3
    is_slip = len(a + b) == 1 or is_swapped or is_replaced
    return is_slip and length > 2 and not pairs[1:] and bool(re.fullmatch("[a-z]+", a + b))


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
