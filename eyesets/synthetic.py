"""Tools for drawing a dataset's synthetic sample: photographs, masks, B-scans and sheets.

The same calls always give the same bytes.
"""

import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from random import Random
from typing import IO, Any, Literal, Self

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_jpeg
from eyesets._pictures.files import encode_picture

__all__ = ["Eye", "b_scans", "encode_picture", "ordered_map", "saved_as", "workbook"]
Point = tuple[float, float]
Shape = Sequence[Point]
Colour = tuple[int, int, int]

_SHRINK = 3  # Photographs are drawn this many times smaller, which is quick and softens them.
# Depths below the retina's surface, as fractions of its thickness, and the brightness at each.
_DEPTHS = (-0.02, 0.0, 0.1, 0.16, 0.32, 0.42, 0.52, 0.6, 0.82, 0.88, 0.93, 1.0, 1.1, 1.9)
_BRIGHTNESS = (22, 190, 170, 90, 130, 60, 120, 50, 45, 200, 120, 230, 110, 22)
_DISC, _CUP, _BLOOD = (255, 190, 115), (255, 235, 190), (110, 20, 15)
_DATE = (2020, 1, 1, 0, 0, 0)


@dataclass(frozen=True)
class Eye:
    """A synthetic retina, from which a photograph and matching masks are drawn.

    All positions are (x, y) in pixels of the finished picture. A shape is a list of such positions,
    which are the corners of a polygon.

    Examples:
        >>> from eyesets.synthetic import Eye, encode_picture
        >>> eye = Eye("case 1", (600, 400), 190, disc_centre=(380, 195), fovea=(280, 200))
        >>> disc = eye.blob(eye.disc_centre, 0.15)
        >>> jpeg = eye.photograph([(disc, (250, 210, 140))])
        >>> mask = eye.mask((disc, 0))
        >>> mask.getpixel((380, 195)), mask.getpixel((0, 0))
        (0, 255)
        >>> files = {"images/1.jpg": jpeg, "discs/1.png": encode_picture(mask, "PNG")}
    """

    seed: str
    """Any text, such as the case's id. It decides the vessels, the colour and the noise."""
    size: tuple[int, int]
    """The (width, height) of the photograph and of its masks."""
    radius: float
    """The radius of the round field of view, which lies in the middle of the picture."""
    disc_centre: Point
    """The centre of the optic disc, where the vessels start."""
    fovea: Point
    """The position of the fovea, which is drawn as a dark spot."""
    calibre: float = 1.0
    """A factor for the vessels' width. With 1, the widest are about 20 pixels wide."""

    @classmethod
    def typical(
        cls,
        seed: str,
        side: Literal["L", "R"] | None = None,
        *,
        size: tuple[int, int] = (360, 300),
        on_disc: bool = False,
    ) -> Self:
        """Return an eye whose field of view, disc and fovea lie where they usually do.

        Args:
            seed: Any text, such as the case's id.
            side: `L` for a left eye and `R` for a right eye. By default, the seed decides.
            size: The (width, height) of the photograph.
            on_disc: Whether the photograph is centred on the optic disc, and not on the fovea.
        """
        random, radius = Random(f"{seed} layout"), 0.48 * min(size)
        x, y = (length / 2 + random.uniform(-0.06, 0.06) * radius for length in size)
        is_right = side == "R" if side else random.random() < 0.5
        to_disc = radius * (0.68 if is_right else -0.68)
        disc_x = x if on_disc else x + to_disc
        disc, fovea = (disc_x, y - 0.03 * radius), (disc_x - to_disc, y + 0.03 * radius)
        return cls(seed, size, radius, disc, fovea, calibre=radius / 600)

    def disc(self, share: float = 1.0) -> list[Point]:
        """Return the shape of the optic disc, or of a cup inside it.

        Args:
            share: The shape's height, as a share of the disc's height.
        """
        return self.blob(self.disc_centre, 0.18 * share)

    def fundus(self, *, cup: float = 0.3, haemorrhages: int = 0) -> bytes:
        """Return a `photograph` that shows the optic disc and its cup.

        Args:
            cup: The vertical cup-to-disc ratio.
            haemorrhages: The number of dark red spots around the fovea.
        """
        random, patches = Random(self.seed), [(self.disc(), _DISC), (self.disc(cup), _CUP)]
        for _ in range(haemorrhages):
            x, y = (middle + random.uniform(-0.45, 0.45) * self.radius for middle in self.fovea)
            patches.append((self.blob((x, y), 0.03, roughness=0.5), _BLOOD))
        return self.photograph(patches)

    def blob(self, centre: Point, radius: float, roughness: float = 0.0) -> list[Point]:
        """Return the shape of an upright oval or a ragged patch, kept inside the field of view.

        Args:
            centre: The centre of the shape.
            radius: Half the shape's height, as a fraction of the radius of the field of view.
            roughness: How ragged the edge is. 0 gives a smooth oval, as for an optic disc.
        """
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
        """Return a grey picture with shapes on a white background, like the masks of PALM.

        Args:
            *layers: Pairs of a shape and its grey level. Later shapes cover earlier ones.
        """
        picture = Image.new("L", self.size, 255)
        for shape, grey in layers:
            ImageDraw.Draw(picture).polygon(shape, grey)
        return picture

    def photograph(self, patches: Iterable[tuple[Shape, Colour]], grain: int = 0) -> bytes:
        """Return a fundus photograph with vessels and a dark fovea, as the bytes of a JPEG file.

        Args:
            patches: Pairs of a shape and its (red, green, blue) colour, such as the optic disc
                and lesions. The disc is drawn only if it is among them.
            grain: The strength of sensor noise, in grey levels. Above 0 it also raises the JPEG
                quality from 90 to 100, which makes files as large as real ones.
        """
        random, noise, tint = self._generators_and_tint()
        size = self.size[0] // _SHRINK, self.size[1] // _SHRINK
        y, x = np.ogrid[: size[1], : size[0]]

        def distance(point: Point) -> Any:
            return np.hypot(x * _SHRINK - point[0], y * _SHRINK - point[1]) / self.radius

        retina = Image.new("RGB", size, tint)
        draw = ImageDraw.Draw(retina, "RGBA")
        for shape, colour in patches:
            draw.polygon([(px / _SHRINK, py / _SHRINK) for px, py in shape], (*colour, 215))
        for line, width in chain.from_iterable(self._trees(random)):
            colour_of_blood = (115, 25, 20, min(int(90 + 30 * width), 220))
            pixels_wide = max(1, round(width * self.calibre))
            draw.line([value / _SHRINK for value in line], colour_of_blood, pixels_wide)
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

    def vessel_mask(
        self, thinnest: float = 0.0, *, only: Literal["arteries", "veins"] | None = None
    ) -> Image.Image:
        """Return a mask of the photograph's vessels, in white on black.

        Args:
            thinnest: Vessels narrower than this many pixels are left out, for example to imitate
                a second observer.
            only: The one kind of vessel to draw. The last tree of vessels is of neither kind.
        """
        picture, trees = Image.new("L", self.size), self._trees(self._generators_and_tint()[0])
        chosen = {None: trees, "arteries": trees[:-1:2], "veins": trees[1:-1:2]}[only]
        for line, width in chain.from_iterable(chosen):
            if (pixels_wide := width * _SHRINK * self.calibre) >= thinnest:
                ImageDraw.Draw(picture).line(line, 255, max(1, round(pixels_wide)))
        return ImageChops.darker(picture, self.field_mask())

    def artery_vein_picture(self) -> Image.Image:
        """Return the vessels on black: arteries red, veins blue, crossings green, others white."""
        arteries, veins = self.vessel_mask(only="arteries"), self.vessel_mask(only="veins")
        picture = self.vessel_mask().convert("RGB")
        picture.paste("#ff0000", mask=arteries)
        picture.paste("#0000ff", mask=veins)
        picture.paste("#00ff00", mask=ImageChops.darker(arteries, veins))
        return picture

    def field_mask(self) -> Image.Image:
        """Return a mask of the field of view, in white on black."""
        field = Image.new("L", self.size)
        ImageDraw.Draw(field).circle((self.size[0] / 2, self.size[1] / 2), self.radius, 255)
        return field

    def _generators_and_tint(self) -> tuple[Random, np.random.Generator, tuple[int, ...]]:
        """Return the random generators for the vessels and the noise, and the retina's colour."""
        random = Random(self.seed)
        noise = np.random.default_rng(random.getrandbits(32))
        ranges = (170, 215), (75, 105), (30, 50)
        return random, noise, tuple(int(random.uniform(*ends)) for ends in ranges)

    def _trees(self, random: Random) -> list[list[tuple[Sequence[float], float]]]:
        """Return each tree of vessels as its straight pieces (x0, y0, x1, y1), with their width."""
        towards_fovea, trees = math.atan2(*np.subtract(self.fovea, self.disc_centre)[::-1]), []
        for side in (-1, 1):
            for angle, bend in ((1.5, -0.045), (1.2, -0.04), (2.1, 0.0), (2.7, 0.0)):
                heading = towards_fovea + side * (angle + random.uniform(-0.2, 0.2))
                width = random.uniform(4, 6.5)
                trees.append([*self._vessel(random, self.disc_centre, heading, side * bend, width)])
        return trees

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
    """Convert a picture file to another format.

    Args:
        photograph: The bytes of a picture file, such as the result of `Eye.photograph`.
        format: Pillow's name of the new format, such as `"TIFF"` or `"PNG"`.

    Returns:
        The bytes of the new file.

    Examples:
        >>> from eyesets.synthetic import Eye, saved_as
        >>> eye = Eye("case 1", (600, 400), 190, disc_centre=(380, 195), fovea=(280, 200))
        >>> saved_as(eye.photograph([]), "PNG")[1:4]
        b'PNG'
    """
    return encode_picture(Image.open(io.BytesIO(photograph)), format)


def b_scans(seed: str, shape: tuple[int, int, int], quality: int = 60) -> Iterator[bytes]:
    """Draw a synthetic OCT volume, with retinal layers, a foveal pit and speckle.

    Args:
        seed: Any text, such as the case's id. The same seed gives the same volume.
        shape: The number of B-scans, and the height and width of each in pixels.
        quality: The JPEG quality, up to 100.

    Returns:
        An iterator over the B-scans, each as the bytes of a grey JPEG file.

    Examples:
        >>> from eyesets.synthetic import b_scans
        >>> len(list(b_scans("case 1", (4, 248, 128))))
        4
    """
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


def workbook(rows: Iterable[Sequence[object]], worksheet: str = "Sheet") -> bytes:
    """Make an Excel workbook with one sheet. Its dates are fixed, so its bytes never vary.

    Args:
        rows: The rows of the sheet, starting with the header.
        worksheet: The name of the sheet.

    Returns:
        The bytes of an `.xlsx` file.

    Examples:
        >>> import io
        >>> import pandas as pd
        >>> from eyesets.synthetic import workbook
        >>> content = workbook([["file", "grade"], ["1.jpg", 2]])
        >>> pd.read_excel(io.BytesIO(content)).to_dict("records")
        [{'file': '1.jpg', 'grade': 2}]
    """
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook()
    book.properties.created = book.properties.modified = datetime(*_DATE)
    book.worksheets[0].title = worksheet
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
