"""Lists a folder, following links."""

import os
from collections.abc import Iterator
from pathlib import Path

from eyesets._sources.member import Entry, is_junk
from eyesets._sources.spans import file_span


def walk_files(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file that is not junk, with its path inside the folder, in a fixed order."""
    yield from _walk(str(folder), "", frozenset())


def folder_entries(folder: Path) -> Iterator[Entry]:
    for name, item in walk_files(folder):
        # A broken link stays listed, so that reading it fails by name.
        size = item.stat().st_size if item.is_file() else 1
        yield Entry(name, file_span(item.path, size))


def _walk(path: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    real = os.path.realpath(path)
    if real in above:
        return
    with os.scandir(path) as listing:
        items = sorted(listing, key=lambda item: item.name)
    for item in items:
        if item.is_dir():
            if not is_junk(f"{item.name}/"):
                yield from _walk(item.path, f"{prefix}{item.name}/", above | {real})
        elif not is_junk(item.name) and (item.is_file() or not Path(item.path).exists()):
            yield prefix + item.name, item
