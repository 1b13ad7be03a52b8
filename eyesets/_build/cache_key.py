"""A key that changes whenever a source does, since that of `datasets` ignores the content."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from eyesets._sources.folders import walk_files
from eyesets._sources.walk import source_files
from eyesets._version import __version__


def cache_key(paths: Sequence[Path], *options: object) -> str:
    stamps = [
        (str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for file in _files(paths)
        if file.exists() and (stat := file.stat())
    ]
    return hashlib.sha256(ascii((__version__, options, stamps)).encode()).hexdigest()[:16]


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for files in source_files(paths).values():
        for file in files:
            if file.is_dir():
                yield from (Path(item) for _, item in walk_files(file, lambda *_: None))
            else:
                yield file
