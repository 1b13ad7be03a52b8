"""A signature that survives resizing, recompression, mirroring and cropping to the retina.

Perceptual hashes fail here, since every fundus is an orange disc with a bright spot. What tells
eyes apart is the pattern of their vessels: the fine detail of the green channel. What tells
B-scans apart is their speckle, since neighbours in a volume have nearly the same layers.
"""

import io
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.decode import open_picture
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.jpeg import decode_smaller
from eyesets._pictures.orientation import Turn
from eyesets._types import Modality, Size

Floats = NDArray[np.float32]
Patterns = NDArray[np.floating]
SIGNATURE_BYTES = 9000

NEAR_COPY = {"fundus": 0.5, "oct": 0.7}
"""Two pictures match if their similarity is at least this."""
# A large photograph that is saved again at the same size stays above this similarity.
_SAVED_AGAIN = 0.9
_LARGE_SIDE = 900

_SIDE = 80
_AXIS = np.linspace(-1, 1, _SIDE)
_RADIUS = np.hypot(_AXIS[:, None], _AXIS)
_RETINA = (_RADIUS < 0.94).astype(np.float32)
_COMPARED = _RADIUS < 0.88
_B_SCAN_SIDE = 64


class Signature(NamedTuple):
    pattern: Patterns
    size: Size


def _blur(values: Floats, sigma: float) -> Floats:
    """Blur within the retina only, so that the rim, which all photographs share, leaves no ring."""
    kernel, weights = _gaussian(sigma)
    return kernel @ (values * _RETINA) @ kernel / weights


@cache
def _gaussian(sigma: float) -> tuple[Floats, Floats]:
    """Return the Gaussian kernel and, for each pixel, the kernel's weight inside the retina."""
    steps = np.arange(_SIDE, dtype=np.float32)
    kernel = np.exp(-((steps[:, None] - steps) ** 2) / (2 * sigma**2))
    kernel[kernel < 1e-12] = 0  # Processors are many times slower on subnormal floats.
    return kernel, kernel @ _RETINA @ kernel + 1e-9


def signature(
    photograph: bytes,
    modality: Modality,
    decoded: Image.Image | None = None,
    turn: Turn | None = None,
) -> Signature:
    """Return a picture's pattern of vessels or speckle, and its size.

    To save time, a caller that has already decoded the photograph in RGB passes it as `decoded`.
    """
    picture: Image.Image = Image.open(io.BytesIO(photograph))
    size = picture.size
    decode_smaller(picture, "RGB", (2 * _SIDE, 2 * _SIDE))
    if decoded and decoded.width >= picture.width:
        picture = decoded.reduce(round(decoded.width / picture.width))
    if turn:
        picture, size = turn.picture(picture), turn.size(size)
    picture = open_picture(picture, "RGB")
    detail, compared = _speckle(picture) if modality == "oct" else _vessels(picture)
    detail -= detail[compared].mean()
    half = compared & (np.arange(len(detail)) < len(detail) // 2)
    left, right = detail[half], detail[:, ::-1][half]
    # Mirroring keeps the sum of the two halves and negates their difference, so one pattern
    # serves for both orientations.
    values = np.concatenate([left + right, left - right])
    length = float(np.linalg.norm(values))
    pattern = np.asarray(values / length if length > 2**0.5 else values * 0, np.float16)
    return Signature(pattern, size)


def _vessels(picture: Image.Image) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the fine detail of the retina, and the pixels of it that are compared."""
    box = field_of_view(picture)
    green = (
        picture.getchannel("G").convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box)
    )
    detail = np.asarray(green) - _blur(np.asarray(green), 2.0)
    # Even out the local contrast. Otherwise two bright discs in the same place would match.
    detail /= np.sqrt(_blur(detail**2, 3.0)) + 0.3
    return detail, _COMPARED


def _speckle(picture: Image.Image) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the fine detail of a whole B-scan, and the pixels of it that are compared."""
    from scipy.ndimage import gaussian_filter

    size = _B_SCAN_SIDE, _B_SCAN_SIDE
    detail = np.array(picture.convert("F").resize(size, Image.Resampling.BILINEAR))
    # The first step removes layers and margins, and the second the shadows of vessels.
    detail -= gaussian_filter(detail, (0, 1))
    detail -= gaussian_filter(detail, (1, 0))
    detail /= np.sqrt(gaussian_filter(detail**2, 1.5)) + 0.3
    return detail, np.ones(size, bool)


def similarities(first: Patterns, second: Patterns) -> tuple[Floats, Floats]:
    """Return each pair's correlation, mirrored if that is higher.

    Also return a number for each pair that is negative if the pair was mirrored.
    """
    ours, theirs = (np.hsplit(np.asarray(each, np.float32), 2) for each in (first, second))
    sums, differences = ours[0] @ theirs[0].T, ours[1] @ theirs[1].T
    sums += np.abs(differences)
    return sums, differences


def is_second_photograph(similarity: float, first: Size, second: Size) -> bool:
    """Return whether a match is too weak to be a copy.

    A copy of a small or resized picture can match just as weakly, so those always give False.
    """
    return first == second and min(first) >= _LARGE_SIDE and similarity < _SAVED_AGAIN
