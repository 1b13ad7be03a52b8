"""The EXIF orientation, which says how to rotate or mirror a picture's pixels to show it.

`datasets` applies it when it decodes a picture, and that cannot be turned off. So a build never
holds a picture that has one.
"""

from dataclasses import dataclass
from typing import Self

from PIL import ExifTags, Image

from eyesets._types import XY, Size

_METHODS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Turn:
    """The move from a picture as it is stored in its file to the picture as it is shown."""

    tag: int

    @classmethod
    def of(cls, picture: Image.Image) -> Self | None:
        """Return what an opened file's EXIF or XMP data asks for. Call it before loading a TIFF."""
        if picture.format == "PNG":  # Its XMP data may follow the pixels.
            picture.load()
        tag = picture.getexif().get(ExifTags.Base.Orientation)
        return cls(int(tag)) if tag and tag in _METHODS else None

    def picture(self, stored: Image.Image) -> Image.Image:
        stored.load()  # Pillow turns a TIFF as it loads it.
        return stored if stored.format == "TIFF" else stored.transpose(_METHODS[self.tag])

    def size(self, size: Size) -> Size:
        """Return the shown size for the stored one, or the reverse."""
        return size[::-1] if self.tag > 4 else size

    def point(self, stored: XY, shown_size: Size) -> XY:
        """Move a point. 0 is the centre of the first pixel, so a point stays on its pixel."""
        x, y = stored[::-1] if self.tag > 4 else stored
        return (
            shown_size[0] - 1 - x if self.tag in (2, 3, 6, 7) else x,
            shown_size[1] - 1 - y if self.tag in (3, 4, 7, 8) else y,
        )
