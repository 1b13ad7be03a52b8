"""Lists the versions of all software that may change the bytes of a row."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

import PIL
from PIL import features

import eyesets

_LIBRARIES = (
    *("numpy", "scipy", "shapely", "zlib-ng", "deflate", "pyarrow", "datasets"),
    *("pydicom", "nibabel", "eyepy", "python-gdcm", "pyjpegls", "pylibjpeg"),
    *("pylibjpeg-libjpeg", "pylibjpeg-openjpeg", "pylibjpeg-rle"),
)
"""The libraries that decode, draw, scale or store pictures."""
_CODECS = ("jpg", "libjpeg_turbo", "jpg_2000", "zlib", "zlib_ng", "libtiff", "webp", "avif")


def versions() -> dict[str, str | None]:
    ours = {"eyesets": eyesets.__version__, "eyesets with the source hash": code_of("eyesets")}
    # Pillow may be linked to the system's codecs, which are upgraded without it.
    codecs = {f"Pillow's {name}": features.version(name) for name in _CODECS}
    return {**ours, **_installed(), "pillow": PIL.__version__, **codecs}


@cache
def _installed() -> dict[str, str | None]:
    found: dict[str, str | None] = dict.fromkeys(_LIBRARIES)
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def code_of(package: str) -> str:
    """Return a hash of a package's source. In a clone, that changes more often than the version."""
    sources = (path.read_bytes() for path in sorted(Path(str(files(package))).rglob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]
