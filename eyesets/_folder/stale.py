"""Deletes the data files of earlier builds. Those that are still in use wait for the next run."""

import re
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._folder.disk import contained, write_whole
from eyesets._folder.manifest import MONTAGE_PATH, SHARD_PATH, Manifest
from eyesets._text import counted, printable

_WAITING = ".eyesets-stale"


def delete_stale(root: Path, paths: Set[str], keep: Manifest | None) -> None:
    waiting = contained(root, _WAITING)
    lines = waiting.read_text("utf-8", "replace").splitlines() if waiting.exists() else []
    stale = paths | {line for line in lines if re.match(f"{SHARD_PATH}|{MONTAGE_PATH}", line)}
    kept = {file.path for file in keep.data_files()} if keep else set()
    in_use = [path for path in sorted(stale - kept) if not _delete(root, Path(path))]
    if in_use:
        write_whole(waiting, "\n".join(in_use).encode())
        log.info(
            "%s of an earlier build in %s cannot be deleted while in use. The next build will.",
            counted(len(in_use), "file"),
            printable(str(root)),
        )
    elif lines:
        waiting.unlink()


def _delete(root: Path, path: Path) -> bool:
    try:
        contained(root, str(path.parent))
        (root / path).unlink(missing_ok=True)
    except EyesetsError:  # What lies behind a link is not ours.
        return True
    except PermissionError:  # Windows cannot delete a file that is open or mapped.
        return False
    for folder in path.parents[:-1]:
        with suppress(OSError, EyesetsError):  # It may hold someone else's files.
            contained(root, str(folder)).rmdir()
    return True
