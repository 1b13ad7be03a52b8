"""A signature that survives resizing, recompression, mirroring and cropping to the retina.

Perceptual hashes fail here, since every fundus is an orange disc with a bright spot. What tells
eyes apart is the pattern of their vessels: the fine detail of the green channel.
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
from eyesets._types import Size

Patterns = NDArray[np.float32]

NEAR_COPY = 0.5
"""Two pictures match if their similarity is at least this."""
# A large photograph that is saved again at the same size stays above this similarity.
_SAVED_AGAIN = 0.9
_LARGE_SIDE = 900

_SIDE = 80
_AXIS = np.linspace(-1, 1, _SIDE)
_RADIUS = np.hypot(_AXIS[:, None], _AXIS)
_RETINA = (_RADIUS < 0.94).astype(np.float32)
_COMPARED = _RADIUS < 0.88
_LEFT_HALF = _COMPARED & (_AXIS < 0)
_HALF = int(_LEFT_HALF.sum())
LENGTH = 2 * _HALF


class Signature(NamedTuple):
    pattern: Patterns
    size: Size


def _blur(values: NDArray[np.float32], sigma: float) -> NDArray[np.float32]:
    """Blur within the retina only, so that the rim, which all photographs share, leaves no ring."""
    kernel, weights = _gaussian(sigma)
    return kernel @ (values * _RETINA) @ kernel / weights


@cache
def _gaussian(sigma: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the Gaussian kernel and, for each pixel, the kernel's weight inside the retina."""
    steps = np.arange(_SIDE, dtype=np.float32)
    kernel = np.exp(-((steps[:, None] - steps) ** 2) / (2 * sigma**2))
    kernel[kernel < 1e-12] = 0  # Processors are many times slower on subnormal floats.
    return kernel, kernel @ _RETINA @ kernel + 1e-9


def signature(
    photograph: bytes, decoded: Image.Image | None = None, turn: Turn | None = None
) -> Signature:
    """Return a photograph's pattern of vessels, and its size.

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
    box = field_of_view(picture)
    green = (
        picture.getchannel("G").convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box)
    )
    detail = np.asarray(green) - _blur(np.asarray(green), 2.0)
    # Even out the local contrast. Otherwise two bright discs in the same place would match.
    detail /= np.sqrt(_blur(detail**2, 3.0)) + 0.3
    detail -= detail[_COMPARED].mean()
    left, right = detail[_LEFT_HALF], detail[:, ::-1][_LEFT_HALF]
    # Mirroring keeps the sum of the two halves and negates their difference, so one pattern
    # serves for both orientations.
    values = np.concatenate([left + right, left - right])
    length = float(np.linalg.norm(values))
    pattern = np.asarray(values / length if length > 2**0.5 else values * 0, np.float32)
    return Signature(pattern, size)


def similarities(first: Patterns, second: Patterns) -> tuple[Patterns, NDArray[np.bool_]]:
    """Return each pair's correlation, mirrored if that is higher, and which were mirrored."""
    sums = first[:, :_HALF] @ second[:, :_HALF].T
    differences = first[:, _HALF:] @ second[:, _HALF:].T
    return sums + np.abs(differences), differences < 0


def is_second_photograph(similarity: float, first: Size, second: Size) -> bool:
    """Return whether a match is too weak to be a copy.

    A copy of a small or resized picture can match just as weakly, so those always give False.
    """
    return first == second and min(first) >= _LARGE_SIDE and similarity < _SAVED_AGAIN
