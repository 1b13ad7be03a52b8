"""What a dataset draws its synthetic sample with. The same calls always give the same bytes."""

import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random
from typing import IO, Any

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_jpeg
from eyesets._pictures.files import encode_picture

__all__ = ["Eye", "b_scans", "encode_picture", "ordered_map", "saved_as", "workbook"]
Point = tuple[float, float]
Shape = Sequence[Point]
Colour = tuple[int, int, int]

_SHRINK = 3  # The picture is drawn this much smaller, which is quick and softens it.
# Depths below the retina's surface, as shares of its thickness, and the brightness there.
_DEPTHS = (-0.02, 0.0, 0.1, 0.16, 0.32, 0.42, 0.52, 0.6, 0.82, 0.88, 0.93, 1.0, 1.1, 1.9)
_BRIGHTNESS = (22, 190, 170, 90, 130, 60, 120, 50, 45, 200, 120, 230, 110, 22)
_DATE = (2020, 1, 1, 0, 0, 0)


@dataclass(frozen=True)
class Eye:
    """All positions are in pixels of the finished picture."""

    seed: str
    size: tuple[int, int]
    radius: float
    disc_centre: Point
    fovea: Point

    def blob(self, centre: Point, radius: float, roughness: float = 0.0) -> list[Point]:
        """An upright oval, or a ragged patch. `radius` is a share of the field's radius."""
        random = Random(f"{self.seed}{centre}{radius}")
        waves = [(order, random.uniform(0, math.tau)) for order in (2, 3, 5, 8)]
        points = []
        for step in range(120):
            angle = math.tau * step / 120
            ripple = sum(math.sin(order * angle + phase) / order for order, phase in waves)
            reach = self.radius * radius * (1 + roughness * ripple)
            x = centre[0] + 0.92 * reach * math.cos(angle) - self.size[0] / 2
            y = centre[1] + reach * math.sin(angle) - self.size[1] / 2
            inward = min(1, 0.99 * self.radius / max(math.hypot(x, y), 1))
            points.append((self.size[0] / 2 + x * inward, self.size[1] / 2 + y * inward))
        return points

    def mask(self, *layers: tuple[Shape, int]) -> Image.Image:
        """Shapes in the given greys on white, as upstream has them."""
        picture = Image.new("L", self.size, 255)
        for shape, grey in layers:
            ImageDraw.Draw(picture).polygon(shape, grey)
        return picture

    def photograph(self, patches: Iterable[tuple[Shape, Colour]], grain: int = 0) -> bytes:
        """`grain` adds sensor noise and raises the quality, for files as large as real ones."""
        random, noise, tint = self._chances()
        size = self.size[0] // _SHRINK, self.size[1] // _SHRINK
        y, x = np.ogrid[: size[1], : size[0]]

        def distance(point: Point) -> Any:
            return np.hypot(x * _SHRINK - point[0], y * _SHRINK - point[1]) / self.radius

        retina = Image.new("RGB", size, tint)
        draw = ImageDraw.Draw(retina, "RGBA")
        for shape, colour in patches:
            draw.polygon([(px / _SHRINK, py / _SHRINK) for px, py in shape], (*colour, 215))
        for line, width in self._vessels(random):
            colour_of_blood = (115, 25, 20, min(int(90 + 30 * width), 220))
            draw.line([value / _SHRINK for value in line], colour_of_blood, round(width))
        mottle = Image.fromarray(noise.integers(0, 256, (70, 70), np.uint8))
        from_centre = distance((self.size[0] / 2, self.size[1] / 2))
        light = (1 - 0.5 * from_centre**2) * (
            1 - 0.5 * np.exp(-((distance(self.fovea) / 0.11) ** 2))
        )
        light *= 0.95 + np.asarray(mottle.resize(size, Image.Resampling.BICUBIC)) / 2550
        light *= np.clip((1 - from_centre) * self.radius / _SHRINK, 0, 1)
        pixels = np.asarray(retina.filter(ImageFilter.GaussianBlur(1.1))) * light[..., None].astype(
            np.float32
        )
        small = Image.fromarray(pixels.clip(0, 245).astype(np.uint8))
        picture = small.resize(self.size, Image.Resampling.BILINEAR)
        if grain:
            smooth = np.asarray(picture)
            speckle = noise.integers(0, grain + 1, (*smooth.shape[:2], 1), np.uint8)
            picture = Image.fromarray(smooth + speckle * (smooth[..., :1] > 0))
        return encode_jpeg(picture, 100 if grain else 90)

    def vessel_mask(self, thinnest: float = 0.0) -> Image.Image:
        """The photograph's vessels in white on black, from `thinnest` pixels wide."""
        picture = Image.new("L", self.size)
        for line, width in self._vessels(self._chances()[0]):
            if width * _SHRINK >= thinnest:
                ImageDraw.Draw(picture).line(line, 255, round(width * _SHRINK))
        return ImageChops.darker(picture, self.field_mask())

    def field_mask(self) -> Image.Image:
        """The field of view in white on black."""
        field = Image.new("L", self.size)
        ImageDraw.Draw(field).circle((self.size[0] / 2, self.size[1] / 2), self.radius, 255)
        return field

    def _chances(self) -> tuple[Random, np.random.Generator, tuple[int, ...]]:
        """The generators of the vessels and of the noise, and the retina's colour."""
        random = Random(self.seed)
        noise = np.random.default_rng(random.getrandbits(32))
        ranges = (170, 215), (75, 105), (30, 50)
        return random, noise, tuple(int(random.uniform(*ends)) for ends in ranges)

    def _vessels(self, random: Random) -> Iterator[tuple[Sequence[float], float]]:
        """Each straight piece of a vessel, with its width."""
        towards_fovea = math.atan2(*np.subtract(self.fovea, self.disc_centre)[::-1])
        for side in (-1, 1):
            for angle, bend in ((1.5, -0.045), (1.2, -0.04), (2.1, 0.0), (2.7, 0.0)):
                heading = towards_fovea + side * (angle + random.uniform(-0.2, 0.2))
                width = random.uniform(4, 6.5)
                yield from self._vessel(random, self.disc_centre, heading, side * bend, width)

    def _vessel(
        self, random: Random, start: Point, heading: float, bend: float, width: float
    ) -> Iterator[tuple[Sequence[float], float]]:
        x, y, sway = *start, 0.0
        step = self.radius / 28
        while width > 0.9:
            sway = 0.6 * sway + random.gauss(0, 0.08)
            heading += bend + sway
            ahead = x + step * math.cos(heading), y + step * math.sin(heading)
            yield (x, y, *ahead), width
            (x, y), width = ahead, width * 0.965
            if width > 1.8 and random.random() < 0.11:
                turn = random.choice((-1, 1)) * random.uniform(0.5, 1.0)
                yield from self._vessel(random, ahead, heading + turn, 0, width * 0.55)


def saved_as(photograph: bytes, format: str) -> bytes:
    """Return the same pixels in another of Pillow's formats, such as TIFF."""
    return encode_picture(Image.open(io.BytesIO(photograph)), format)


def b_scans(seed: str, shape: tuple[int, int, int], quality: int = 60) -> Iterator[bytes]:
    count, height, width = shape
    noise = np.random.default_rng(Random(seed).getrandbits(32))
    across, depth = np.linspace(-1, 1, width), np.arange(height)[:, None] / height
    tilt, level = noise.uniform(-0.04, 0.04), noise.uniform(0.5, 0.6)
    profile_at = np.linspace(-0.1, 2, 1024)
    profile = np.interp(profile_at, _DEPTHS, _BRIGHTNESS).astype(np.float32)
    speckle = noise.uniform(0.6, 1.25, (2 * height, width)).astype(np.float32)
    for along in np.linspace(-1, 1, count):
        floor = level + tilt * across - 0.02 * (across**2 + along**2)
        thickness = 0.16 * (1 - 0.45 * np.exp(-(across**2 + along**2) / 0.08))
        layer = (depth - floor) / thickness + 1
        pixels = profile[((layer + 0.1) / 2.1 * 1023).clip(0, 1023).astype(np.intp)]
        pixels *= speckle[(start := noise.integers(height)) : start + height]
        yield encode_jpeg(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), quality)


def write_zip(path: Path, files: Iterable[tuple[str, bytes]]) -> Path:
    with path.open("wb") as file:
        _zip(file, files)
    return path


def workbook(rows: Iterable[Sequence[object]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook()
    book.properties.created = book.properties.modified = datetime(*_DATE)
    for row in rows:
        book.worksheets[0].append(list(row))
    dated, undated = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(dated, "w")).save()
    with zipfile.ZipFile(dated) as archive:
        _zip(undated, ((name, archive.read(name)) for name in archive.namelist()))
    return undated.getvalue()


def _zip(file: IO[bytes], files: Iterable[tuple[str, bytes]]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name, _DATE), content, zipfile.ZIP_DEFLATED)
