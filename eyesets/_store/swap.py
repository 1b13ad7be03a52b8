"""Replaces one build with another so that the folder always loads as one of the two.

1. The new shards, card and manifest are written to a staging folder.
2. The new shards move in beside the old ones, in a folder named after their digest.
3. One rename commits the swap: it replaces the card file whose YAML `load_dataset` reads.
4. The manifest moves in, and the old shards are deleted.

The staged manifest is the journal of a swap that is interrupted. Before the commit, it lists the
files to delete again. After the commit, it is the folder's true manifest until it has moved in.

A first build commits before its shards move in, and then moves them all with one rename. In a
folder without a card, `load_dataset` would load whatever shards it finds.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from eyesets._console import log
from eyesets._errors import EyesetsError, refusal
from eyesets._output import replacing
from eyesets._store.manifest import (
    CONFIG_FOLDER,
    MANIFEST,
    MONTAGE_PATH,
    Manifest,
    is_data_path,
    parse_manifest,
)
from eyesets._text import counted, printable

_STAGING = ".eyesets-staging"
_LOCK = ".eyesets.lock"
_PREVIOUS = "previous.json"
_NEW_FILES = "new"
_WAITING = ".eyesets-stale"
_ANY_SHARD_PATH = rf"data/[0-9a-f]{{16}}/{CONFIG_FOLDER}/[^/]+\.(?:arrow|parquet)$"
# `datasets` saves the rows of a `map` beside the shards, under a temporary name until it is done.
_CACHE_PATH = rf"data/(?P<digest>[0-9a-f]{{16}})/{CONFIG_FOLDER}/(?:cache-\w+\.arrow|tmp\w{{8}})"


def current_manifest(root: Path) -> Manifest | None:
    return _committed(root) or _read(root, MANIFEST)


def current_path(root: Path, path: str) -> Path:
    """Return where a file of the current build is. After an interrupted swap it may be staged."""
    staged = f"{_STAGING}/{path}"
    return contained(root, staged if (root / staged).exists() and _committed(root) else path)


def has_staged_data(root: Path) -> bool:
    """Return whether a first build was committed, and its shards have not moved in yet."""
    return _committed(root) is not None and any((root / _STAGING).glob("data/*/*/*"))


@contextmanager
def staging(root: Path) -> Iterator[Path]:
    """Lock the folder, and yield a staging folder for new data files. It is removed on exit."""
    is_new = not root.exists()
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(contained(root, _LOCK))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Waiting for another build in %s to end.", printable(str(root)))
        lock.acquire()
    try:
        contained(root, "data")
        _settle(root)
        try:
            (root / _STAGING / _NEW_FILES).mkdir(parents=True)
            yield root / _STAGING / _NEW_FILES
        finally:
            _settle(root)
    finally:
        lock.release()
        if is_new and not (root / MANIFEST).exists():
            with suppress(OSError, Timeout):  # Another build may have begun meanwhile.
                with lock.acquire(timeout=0), suppress(PermissionError):
                    (root / _LOCK).unlink()  # Windows refuses, and deletes it on release.
                root.rmdir()


def swap_in(root: Path, manifest: Manifest, cards: Mapping[str, bytes]) -> None:
    """Make the staged files the folder's build. Leaving `staging` completes or undoes the swap."""
    stage, previous = root / _STAGING, _read(root, MANIFEST)
    (stage / "data").mkdir()
    (stage / _NEW_FILES).rename(stage / "data" / manifest.digest)
    for path, content in cards.items():
        write_whole(stage / path, content)
    if previous:
        write_whole(stage / _PREVIOUS, previous.to_bytes())
    write_whole(stage / MANIFEST, manifest.to_bytes())
    if previous:  # The new shards must be on the disk before the old ones are deleted.
        paths = [Path(file.path) for file in manifest.data_files()]
        sync(*(stage / path for path in paths), stage)
        _move_data_in(root, manifest)
        sync(*{root / folder for path in paths for folder in path.parents})
    (stage / manifest.cards[0].path).replace(root / manifest.cards[0].path)


def _move_data_in(root: Path, manifest: Manifest) -> None:
    stage, data = root / _STAGING, f"data/{manifest.digest}"
    if not (stage / data).exists():
        return
    if not contained(root, data).exists():
        (root / "data").mkdir(exist_ok=True)
        (stage / data).rename(root / data)
        return
    for file in (file for file in manifest.data_files() if (stage / file.path).exists()):
        destination = contained(root, file.path)
        destination.parent.mkdir(exist_ok=True)
        try:
            (stage / file.path).replace(destination)
        except PermissionError:
            # Windows cannot replace a loaded shard. If it has the right content, it can stay.
            if not (destination.is_file() and file.describes(destination.read_bytes())):
                raise
            (stage / file.path).unlink()


def _read(root: Path, path: str) -> Manifest | None:
    if not (root / path).exists():
        return None
    return parse_manifest(contained(root, path).read_bytes(), printable(str(root / path)))


def _committed(root: Path) -> Manifest | None:
    """Return the staged manifest if its swap was committed but has not finished."""
    journal = _read(root, f"{_STAGING}/{MANIFEST}")
    is_live = journal and journal.cards and not (root / _STAGING / journal.cards[0].path).exists()
    return journal if is_live else None


def _settle(root: Path) -> None:
    """Finish or undo a swap, wherever it stopped. It is safe to interrupt this function too."""
    stage = contained(root, _STAGING)
    if not stage.exists():
        return
    if committed := _committed(root):
        _move_data_in(root, committed)
        for path in (*(card.path for card in committed.cards), MANIFEST):
            if (stage / path).exists():
                (stage / path).replace(root / path)
        sync(root)
    journals = [_read(root, f"{_STAGING}/{name}") for name in (MANIFEST, _PREVIOUS)]
    stale = {file.path for journal in journals if journal for file in journal.data_files()}
    delete_stale(root, stale, keep=_read(root, MANIFEST))
    # The manifest goes first, because a staged manifest without its card looks committed.
    (stage / MANIFEST).unlink(missing_ok=True)
    shutil.rmtree(stage)


def delete_stale(root: Path, paths: Set[str], keep: Manifest | None) -> None:
    """Delete the paths that `keep` does not list. Record those in use for the next build."""
    waiting, lines = root / _WAITING, _waiting(root)
    stale = paths | set(filter(is_data_path, lines))
    kept = {file.path for file in keep.data_files()} if keep else set()
    stale |= set(_cache_files(root, other_than=keep.digest)) if keep else set()
    in_use = [path for path in sorted(stale - kept) if not _delete(root, Path(path))]
    if in_use:
        write_whole(waiting, "\n".join(in_use).encode())
        log.info(
            "%s of an earlier build in %s cannot be deleted while in use. The next build will try "
            "again.",
            counted(len(in_use), "file"),
            printable(str(root)),
        )
    elif lines:
        waiting.unlink()


def unlisted_data(root: Path, manifest: Manifest | None) -> list[str]:
    """Return the shards and montages that the manifest does not list and no build will delete."""
    known = {file.path for file in manifest.data_files()} if manifest else set()
    known.update(_waiting(root))
    files = (*root.glob("data/*/*/*"), *root.glob("data/*/montage.jpg"))
    paths = (file.relative_to(root).as_posix() for file in files)
    return sorted(
        path
        for path in paths
        if path not in known
        and re.match(f"{_ANY_SHARD_PATH}|{MONTAGE_PATH}", path)
        and not re.fullmatch(_CACHE_PATH, path)
        and (root / path).resolve().is_relative_to(root.resolve())
    )


def _waiting(root: Path) -> list[str]:
    file = contained(root, _WAITING)
    return file.read_text("utf-8", "replace").splitlines() if file.exists() else []


def _cache_files(root: Path, *, other_than: str) -> Iterator[str]:
    """Yield the files that `datasets` wrote beside the shards of builds with another digest."""
    for file in root.glob("data/*/*/*"):
        match = re.fullmatch(_CACHE_PATH, file.relative_to(root).as_posix())
        if match and match["digest"] != other_than and file.is_file():
            yield match[0]


def _delete(root: Path, path: Path) -> bool:
    """Delete a file and its empty folders. Return False if it is in use and has to wait."""
    try:
        contained(root, str(path.parent))
        (root / path).unlink(missing_ok=True)
    except EyesetsError:  # A link leads out of the folder, so the file is not ours to delete.
        return True
    except PermissionError:  # Windows cannot delete a file that is open or mapped.
        return False
    for folder in path.parents[:-1]:
        with suppress(OSError, EyesetsError):  # It may hold someone else's files.
            contained(root, str(folder)).rmdir()
    return True


def contained(root: Path, path: str) -> Path:
    """Return `root / path`. Raise EyesetsError if a link leads it out of the folder."""
    bounds = root.resolve()
    if bounds.parent.name == "snapshots" and bounds.parents[1].name.startswith("datasets--"):
        bounds = bounds.parents[2]  # A download from the Hub links into the cache's own blobs.
    if not (root / path).resolve().is_relative_to(bounds):
        cause = "is a link that leads out of the folder."
        remedy = "Put the files themselves there, or link the whole folder instead."
        raise refusal("link-outside", printable(str(root / path)), cause, remedy)
    return root / path


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path, path.with_name(f"{path.name}.unfinished")) as unfinished:
        unfinished.write_bytes(content)
        sync(unfinished)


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
