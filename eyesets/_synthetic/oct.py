"""Draws something that looks like the B-scans of a macular OCT volume."""

from collections.abc import Iterator
from random import Random

import numpy as np
from PIL import Image

from eyesets._pictures.decode import encode_jpeg

# Depths below the retina's surface, as shares of its thickness, and the brightness there.
_DEPTHS = (-0.02, 0.0, 0.1, 0.16, 0.32, 0.42, 0.52, 0.6, 0.82, 0.88, 0.93, 1.0, 1.1, 1.9)
_BRIGHTNESS = (22, 190, 170, 90, 130, 60, 120, 50, 45, 200, 120, 230, 110, 22)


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
