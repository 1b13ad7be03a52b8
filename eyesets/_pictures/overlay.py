"""Draws a row's annotations on its photograph."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eyesets._pictures.decode import open_picture, picture_size
from eyesets._pictures.scaling import as_mask, bounds, scale_mask
from eyesets._types import XY, Pixels

_GAP, _CAPTION = 8, 24
_TINT_OPACITY = 0.75
_THIN, _THIN_PIXELS = 1 / 70, 2
"""A thin mask's mean width is under this share of the longer side, or under this many pixels."""
# These stand out on a red retina. The first five are Okabe and Ito's, safe for colour blindness.
_COLOURS = (
    ("blue", "#56b4e9"),
    ("yellow", "#f0e442"),
    ("green", "#009e73"),
    ("pink", "#cc79a7"),
    ("dark blue", "#0072b2"),
    ("mint", "#b8ffd9"),
    ("violet", "#9d4edd"),
    ("orange", "#ff8c1a"),
    ("lime", "#8fd400"),
    ("red", "#e8303a"),
)


def mask_colours(masks: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the name and the hex code of each mask's colour."""
    return {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(masks)}


def overlay(
    photograph: Any,
    masks: Mapping[str, Pixels | None],
    points: Mapping[str, XY | None],
    size: int | None,
) -> Image.Image:
    """Return the photograph with thin masks and bands tinted, others outlined, and points marked.

    `size` is the length of the result's longer side. None keeps the photograph's size.
    """
    picture = thumbnail(photograph, size)
    colours = mask_colours(list(masks))
    drawn = [(mask, colours[name][1]) for name, mask in masks.items() if mask is not None]
    tint, outlined = Image.new("RGBA", picture.size), []
    for mask, colour in drawn:
        if is_thin(mask) or _is_band(mask):
            layer = Image.new("RGBA", picture.size, colour)
            layer.putalpha(_visible_cover(mask, picture.size))
            tint = Image.alpha_composite(layer, tint)  # Earlier masks are drawn on top.
        else:
            outlined.append((mask, colour))
    opacity = tint.getchannel("A").point(lambda alpha: round(alpha * _TINT_OPACITY))
    picture.paste(tint, mask=opacity)
    for mask, colour in outlined:
        picture.paste(colour, mask=Image.fromarray(outline(mask, picture.size)))
    scale, draw = picture.width / picture_size(photograph)[0], ImageDraw.Draw(picture)
    arm, width = max(max(picture.size) // 40, 3), _line_width(picture.size)
    for name, place in points.items():
        if place is None:
            continue
        x, y = (round((value + 0.5) * scale - 0.5) for value in place)
        for colour, extra in (("black", 2), ("white", 0)):
            draw.line((x - arm, y, x + arm, y), colour, width + extra)
            draw.line((x, y - arm, x, y + arm), colour, width + extra)
        if sum(map(bool, points.values())) > 1:
            font = ImageFont.load_default(max(2 * arm, 11))
            draw.text(
                (x, y + arm + 1), name, "white", font, "mt", stroke_width=1, stroke_fill="black"
            )
    return picture


def contact_sheet(tiles: Sequence[tuple[Image.Image, str]], across: int) -> Image.Image:
    """Return a grid of the pictures with `across` in each row, and a caption below each."""
    width, height = (max(picture.size[axis] for picture, _ in tiles) + _GAP for axis in (0, 1))
    across = min(across, len(tiles))
    sheet = Image.new("RGB", (across * width, -(-len(tiles) // across) * (height + _CAPTION)))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (picture, caption) in enumerate(tiles):
        x, y = index % across * width, index // across * (height + _CAPTION)
        sheet.paste(picture, (x + (width - picture.width) // 2, y + (height - picture.height) // 2))
        caption = caption[-width:]  # Cut roughly first, because measuring text is slow.
        while len(caption) > 4 and font.getlength(caption) > width - _GAP:
            caption = f"...{caption[4:]}"
        draw.text((x + width / 2, y + height + _CAPTION / 2 - 2), caption, "white", font, "mm")
    return sheet


def thumbnail(photograph: Any, size: int | None) -> Image.Image:
    width, height = picture_size(photograph)
    scale = size / max(width, height) if size else 1
    wanted = max(round(width * scale), 1), max(round(height * scale), 1)
    return open_picture(photograph, "RGB", wanted).resize(wanted, Image.Resampling.BICUBIC)


def is_thin(mask: Pixels) -> bool:
    """Return whether an outline would hide the mask, as it would hide vessels.

    The mask's mean width is estimated as 2 * area / perimeter.
    """
    left, top, right, bottom = bounds(mask) or (0, 0, 0, 0)
    part = mask[top:bottom, left:right]
    inside = np.count_nonzero(part[1:] & part[:-1]) + np.count_nonzero(part[:, 1:] & part[:, :-1])
    area = np.count_nonzero(part)
    edge = 4 * area - 2 * inside
    return bool(2 * area < edge * max(max(mask.shape) * _THIN, _THIN_PIXELS))


def _is_band(mask: Pixels) -> bool:
    """Return whether the mask runs across the picture as a layer of a B-scan does.

    The outlines of such layers would lie on top of each other.
    """
    return bool(mask.any(axis=0).mean() > 0.9 and np.count_nonzero(mask) < mask.size / 4)


def cover(mask: Pixels, size: tuple[int, int]) -> Image.Image:
    """Return how much of each pixel the mask covers at that size, from 0 to 255."""
    return Image.fromarray(mask).resize(size, Image.Resampling.BOX)


def _visible_cover(mask: Pixels, size: tuple[int, int]) -> Image.Image:
    """Return `cover` with low values raised, so that a lesion smaller than a pixel still shows."""
    return cover(mask, size).point(lambda share: round(255 * (share / 255) ** 0.5))


def outline(mask: Pixels, size: tuple[int, int]) -> Pixels:
    """Return the inner edge of the mask, scaled to `size`."""
    shape = scale_mask(mask, (0, 0, mask.shape[1], mask.shape[0]), size) > 0
    core = shape
    for _ in range(_line_width(size)):
        padded = np.pad(core, 1)
        core = core & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    return as_mask(shape & ~core)


def _line_width(size: tuple[int, int]) -> int:
    return max(round(max(size) / 256), 2)
