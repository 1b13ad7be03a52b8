"""Runs the command line with one hand-written fast path replaced by its plain equivalent.

Usage: untricked.py TRICK ARGUMENT...
"""

import atexit
import hashlib
import math
import os
import sys
import zipfile
from functools import cache
from typing import Any
from unittest import mock

from eyesets._tuning import tune_the_process


def png_in_one_call(band: Any) -> bytes:
    import deflate
    import numpy as np

    from eyesets._pictures.png import _chunk, _start

    whole = band.whole()
    packed = bytes(deflate.zlib_compress(np.pad(whole, ((0, 0), (1, 0))).data, 1))
    return _start(*whole.shape[::-1]) + _chunk(b"IDAT", packed) + _chunk(b"IEND", b"")


@cache
def opened_by_zipfile(whole: Any) -> zipfile.ZipFile:
    from eyesets._sources.spans import SpanFile

    return zipfile.ZipFile(SpanFile(whole.span))


def read_by_zipfile(self: Any) -> bytes:
    return opened_by_zipfile(self.whole).read(self.name)


def size_by_pillow(self: Any, data: bytes, name: object) -> tuple[int, int]:
    from eyesets._pictures.files import read_photograph

    return read_photograph(data, name, jpeg_only=True).size


def levels_by_histogram(pixels: Any) -> Any:
    import numpy as np
    from PIL import Image

    return np.flatnonzero(Image.fromarray(pixels).histogram()).tolist()


def mapped_by_table(pixels: Any, values: dict[int, int]) -> Any:
    import numpy as np
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).point([values.get(n, 0) for n in range(256)]))


def whole_mask_scaled(mask: Any, box: Any, size: tuple[int, int]) -> Any:
    import numpy as np
    from PIL import Image

    from eyesets._pictures.scaling import as_mask, resample

    cover = resample(Image.fromarray(mask), box, size, Image.Resampling.BILINEAR)
    return as_mask(np.asarray(cover) >= 128)


# A replacement is patched in before any other module has imported the original.
REPLACEMENTS: dict[str, tuple[str, Any]] = {
    "zip": ("eyesets._sources.archives._Zipped.read", read_by_zipfile),
    "png": ("eyesets._pictures.png.encode_band", png_in_one_call),
    "unpng": ("eyesets._pictures.png.decode_own_mask", lambda data: None),
    "bmp": ("eyesets._pictures.greys._plain_bmp", lambda data: None),
    "bits": ("eyesets._pictures.greys._plain_bits", lambda picture, data: None),
    "levels": ("eyesets._pictures.greys.levels_of", levels_by_histogram),
    "mapped": ("eyesets._pictures.greys.mapped", mapped_by_table),
    "scans": ("eyesets._pictures.files.ScanSizes.of", size_by_pillow),
    "pieces": ("eyesets._store.shards._BYTES_A_WRITE", sys.maxsize),
    "window": ("eyesets._pictures.scaling.scale_mask", whole_mask_scaled),
    "types": ("eyesets._columns.features._plainly_fits", lambda value, column: False),
    "hash": ("xxhash.xxh3_128_hexdigest", lambda data: hashlib.sha256(data).hexdigest()),
}

if __name__ == "__main__":
    trick = sys.argv.pop(1)
    if trick != "process":
        tune_the_process()
    if trick in REPLACEMENTS:
        mock.patch(*REPLACEMENTS[trick]).start()
    # A replacement would not reach other processes, so all but this one run on threads.
    mock.patch("eyesets._workers._WORTH_PROCESSES", 0 if trick == "processes" else math.inf).start()
    atexit.register(lambda: print(sum(os.times()[:2]), sum(os.times()[2:4])))

    from eyesets._cli import main

    main()
