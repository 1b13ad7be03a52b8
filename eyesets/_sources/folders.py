"""Lists a folder, following links."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from eyesets._sources.member import Entry, is_junk
from eyesets._sources.spans import file_span

OnError = Callable[[str, OSError], None]
"""Is told of each subfolder that cannot be listed, by its path inside the folder."""


def walk_files(folder: Path, on_error: OnError) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file that is not junk, with its path inside the folder, in a fixed order."""

    def walk(
        path: str, prefix: str, above: frozenset[str]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        real = os.path.realpath(path)
        if real in above:
            return
        try:
            with os.scandir(path) as listing:
                items = sorted(listing, key=lambda item: item.name)
        except OSError as error:
            on_error(prefix.rstrip("/"), error)
            return
        for item in items:
            if os.path.isdir(item) if item.is_symlink() else item.is_dir():  # noqa: PTH112
                if not is_junk(f"{item.name}/"):
                    yield from walk(item.path, f"{prefix}{item.name}/", above | {real})
            elif not is_junk(item.name):
                yield prefix + item.name, item

    return walk(str(folder), "", frozenset())


def folder_entries(folder: Path, on_error: OnError) -> Iterator[Entry]:
    for name, item in walk_files(folder, on_error):
        try:
            status = item.stat()
        except OSError:  # A broken link stays listed, so that reading it fails by name.
            yield Entry(name, file_span(item.path, 1))
        else:
            if stat.S_ISREG(status.st_mode):
                yield Entry(name, file_span(item.path, status.st_size))
