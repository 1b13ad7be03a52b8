"""Writing inside a built folder: never through a link, and never by halves."""

import os
from contextlib import suppress
from pathlib import Path

from eyesets._errors import EyesetsError
from eyesets._text import printable


def contained(root: Path, path: str) -> Path:
    """The path inside the folder, unless a link leads it elsewhere."""
    bounds = root.resolve()
    if bounds.parent.name == "snapshots" and bounds.parents[1].name.startswith("datasets--"):
        bounds = bounds.parents[2]  # A download from the Hub links into the cache's own blobs.
    if not (root / path).resolve().is_relative_to(bounds):
        raise EyesetsError(
            f"{printable(str(root / path))} is a link that leads out of the folder. Put the files "
            "themselves there, or link the whole folder instead."
        )
    return root / path


def write_whole(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f"{path.name}.unfinished")
    unfinished.write_bytes(content)
    sync(unfinished)
    unfinished.replace(path)


def sync(*paths: Path) -> None:
    """Wait until these files, or the names in these folders, are on the disk."""
    for path in paths:
        if not path.is_dir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            continue
        with suppress(OSError):  # Windows and some network drives cannot sync a folder.
            handle = os.open(path, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


def linked(source: Path, destination: Path) -> bool:
    try:
        os.link(source, destination)
    except OSError:  # FAT and cloud drives have no hard links.
        return False
    return True
