"""Tells the kind of a file by its suffix or by its first bytes."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from eyesets._sources.member import UnreadableError

T = TypeVar("T")

JPEG_SUFFIX = r"\.(?:jpe?g|jpe|jfif)$"
USUAL_SUFFIX = rf"(?:{JPEG_SUFFIX}|\.(?:png|tiff?|jp2|avif)$)"
"""The formats that are taken for photographs, even among photographs in another format."""
RARE_SUFFIX = r"\.(?:gif|p[pgbn]m|webp)$"
"""Formats that often hold a preview or a converted copy, so any other format is preferred."""
PICTURE_SUFFIX = rf"(?:{USUAL_SUFFIX}|\.bmp$|{RARE_SUFFIX})"
PICTURE_ENDING = re.compile(PICTURE_SUFFIX, re.IGNORECASE)
ARRAY_SUFFIX = r"\.npy$"
DICOM_SUFFIX = r"\.(?:dcm|dicom)$"
VOLUME_SUFFIX = r"\.(?:nii(?:\.gz)?|vol)$"
PHOTOGRAPH_ENDING = re.compile(f"{PICTURE_SUFFIX}|{DICOM_SUFFIX}|{VOLUME_SUFFIX}", re.IGNORECASE)
DEVICE_SUFFIX = r"\.(?:e2e|fd[as]|sdb|img|oct)$"
"""The formats of Heidelberg, Topcon, Zeiss, Optovue and Bioptigen that eyesets does not read."""
EXPORT_DICOM = "Export the volume as DICOM from the device's own program."
AS_A_VOLUME = (
    'If it is an OCT volume, write modality = "oct" at the top of dataset.toml, or pair it with a '
    "photograph under [volumes.oct]."
)
SHEET_SUFFIX = r"\.(?:xlsx|xlsm|xls|csv|tsv|txt)$"  # Excel's "Unicode text" ends in .txt.
ANY_SHEET_SUFFIX = rf"(?:{SHEET_SUFFIX}|\.(?:jsonl|parquet)$)"
OUTLINE_ENDING = re.compile(r"\.(?:json|xml|txt|csv)$", re.IGNORECASE)
OTHER_ARCHIVE_SUFFIX = r"\.(?:7z|rar|zipx|zst|lz4|cab|iso|dmg)(?:\.[0-9]+)?$"
OTHER_PICTURE_SUFFIX = (
    r"\.(?:hei[cf]s?|hif|jx[lr]|j2[ck]|jp[fx]|psd|tga|pcx|exr|dib|raw|dng|cr[23w]|nef|arw|orf|raf|rw2"
    rf"|pef|nii\.(?:bz2|xz)|(?:dcm|p[pg]m|tiff?|bmp|png|jpe?g)\.(?:gz|bz2|xz))$|{DEVICE_SUFFIX}"
)
"""The formats in which cameras and editors save pictures, but that eyesets does not read."""
DOCUMENT = re.compile(r"licen[cs]e|readme|copying|citation|terms|^cc-by", re.IGNORECASE)

_AGAIN = "Replace it with the original."
_UNPACK = "Unpack it, and name the unpacked folder instead."
_SIGNATURES = (
    (b"Rar!", "a RAR archive", _UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (b"\x89PNG", "a PNG picture", _AGAIN),
    (b"\xff\xd8\xff", "a JPEG picture", _AGAIN),
    (b"%PDF", "a PDF document", _AGAIN),
)


def outranked_formats(
    items: Sequence[T], key: Callable[[T], str], gives: Callable[[T], Hashable]
) -> list[T]:
    """Return the pictures in a rare format that also exist in a usual format.

    `key` returns an item's path. Two items are the same picture if `gives` returns the same value.
    """
    rare = dict.fromkeys(item for item in items if re.search(RARE_SUFFIX, key(item)))
    usual = {gives(item) for item in items if item not in rare} if rare else set()
    return [item for item in rare if gives(item) in usual]


def mismatch(data: bytes, expected: str) -> UnreadableError:
    """Return the error that says what a file is instead of the `expected` kind."""
    code, found, remedy = _identify(bytes(data[:1024]))
    return UnreadableError(code, f"is {found}, not {expected}.", remedy)


def is_html(data: bytes) -> bool:
    head = data[:1024].lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    return head.startswith(b"<") and any(t in head for t in (b"html", b"<head", b"<script"))


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(b"version https://git-lfs")


def _identify(head: bytes) -> tuple[str, str, str]:
    if not head:
        return "empty-file", "an empty file", "Download or copy it again."
    if is_html(head):
        return "web-page", "an HTML page", "Download the file itself in a browser."
    if is_lfs_pointer(head):
        return "lfs-pointer", "a Git LFS pointer", "Run `git lfs pull` in the clone."
    for signature, found, remedy in _SIGNATURES:
        if head.startswith(signature):
            return "wrong-format", found, remedy
    return "wrong-format", "a file of another kind", _AGAIN
