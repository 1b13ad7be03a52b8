"""Replaces one build with another so that the folder always loads as one of the two.

New shards move in beside the old ones, under their own digest. The build then changes with a single
rename: that of the file that `load_dataset` obeys. The staged manifest is the journal. Before that
rename it lists what to take back; after it, it is the folder's true manifest until it has moved.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._folder.manifest import MANIFEST, Manifest, parse_manifest
from eyesets._limits import MB
from eyesets._text import printable

_STAGING = ".eyesets-staging"
_LOCK = ".eyesets.lock"
_PREVIOUS = "previous.json"
_MANIFEST_BYTES = 64 * MB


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


def current_manifest(root: Path) -> Manifest | None:
    return _committed(root) or _read(root, MANIFEST)


def current_path(root: Path, path: str) -> Path:
    """Where a file of the current build is, even if a swap was cut short."""
    staged = f"{_STAGING}/{path}"
    return contained(root, staged if (root / staged).exists() and _committed(root) else path)


@contextmanager
def staging(root: Path) -> Iterator[Path]:
    """Hold the folder's lock, and give a place for new data files that is tidied away after."""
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
            (root / _STAGING / "data").mkdir(parents=True)
            yield root / _STAGING / "data"
        finally:
            _settle(root)
    finally:
        if is_new and not (root / MANIFEST).exists():
            with suppress(OSError):  # Whoever waits for the lock notices, and makes both again.
                (root / _LOCK).unlink()
                root.rmdir()
        lock.release()


def swap_in(root: Path, manifest: Manifest, cards: Mapping[str, bytes]) -> None:
    """Make the staged files the folder's build. Leaving `staging` completes or undoes the swap."""
    stage = root / _STAGING
    for path, content in cards.items():
        (stage / path).write_bytes(content)
    if previous := _read(root, MANIFEST):
        _write_whole(stage / _PREVIOUS, previous.to_bytes())
    _write_whole(stage / MANIFEST, manifest.to_bytes())
    for file in manifest.data_files():
        destination = contained(root, file.path)
        destination.parent.mkdir(parents=True, exist_ok=True)
        (stage / "data" / file.path.split("/", 2)[2]).replace(destination)
    (stage / manifest.cards[0].path).replace(root / manifest.cards[0].path)


def _write_whole(path: Path, content: bytes) -> None:
    unfinished = path.with_suffix(".unfinished")
    unfinished.write_bytes(content)
    unfinished.replace(path)


def _read(root: Path, path: str) -> Manifest | None:
    if not (root / path).exists():
        return None
    with contained(root, path).open("rb") as file:
        return parse_manifest(file.read(_MANIFEST_BYTES), printable(str(root / path)))


def _committed(root: Path) -> Manifest | None:
    journal = _read(root, f"{_STAGING}/{MANIFEST}")
    is_live = journal and journal.cards and not (root / _STAGING / journal.cards[0].path).exists()
    return journal if is_live else None


def _settle(root: Path) -> None:
    """Finish or undo a swap, wherever it stopped. This too may be cut short at any point."""
    stage = contained(root, _STAGING)
    if not stage.exists():
        return
    if committed := _committed(root):
        for path in (*(card.path for card in committed.cards), MANIFEST):
            if (stage / path).exists():
                (stage / path).replace(root / path)
    for name in (MANIFEST, _PREVIOUS):
        if stale := _read(root, f"{_STAGING}/{name}"):
            _delete(root, stale, keep=_read(root, MANIFEST))
            (stage / name).unlink()
    shutil.rmtree(stage)


def _delete(root: Path, stale: Manifest, keep: Manifest | None) -> None:
    kept = {file.path for file in keep.data_files()} if keep else set()
    for path in {file.path for file in stale.data_files()} - kept:
        with suppress(EyesetsError):  # What lies behind a link is not ours.
            contained(root, str(Path(path).parent))
            (root / path).unlink(missing_ok=True)
        for folder in Path(path).parents[:-1]:
            with suppress(OSError, EyesetsError):  # It may hold someone else's files.
                contained(root, str(folder)).rmdir()
