"""Protects what an output folder holds: someone else's files, and builds of other data."""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import yaml
from huggingface_hub import DatasetCard

from eyesets._console import log
from eyesets._errors import EyesetsError, Problem, option, refusal, unwritable
from eyesets._output import replacing
from eyesets._store.changes import Changes, changes
from eyesets._store.manifest import MANIFEST, README, SIDE_CARD, SIDE_YAML, Manifest
from eyesets._store.stand_in_table import copy_table
from eyesets._store.swap import contained, current_manifest, linked, sync, unlisted_data
from eyesets._text import printable

_DERAIL_LOADING = ("state.json", "dataset_infos.json")


def refuse_inside(out: Path, sources: Iterable[Path]) -> None:
    places = [place for place in (out.resolve(), *out.resolve().parents) if place.exists()]
    for source in sources:
        # Comparing names is not enough: on macOS and Windows, `palm` and `PALM` are one folder.
        if any(place.samefile(source) for place in places):
            raise refusal(
                "out-in-source",
                f"The output folder {printable(str(out))}",
                f"is, or is inside, the source {printable(str(source))}, and sources are never "
                "written to.",
                f"Pass {option('out', ...)} with another folder.",
            )


def output_problems(out: Path, sources: Iterable[Path]) -> Iterator[Problem]:
    """Yield the reasons why a build could not be written to `out`, without writing anything."""
    nearest = next(place for place in (out.resolve(), *out.resolve().parents) if place.exists())
    try:
        refuse_inside(out, sources)
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            code = errno.EACCES if nearest.is_dir() else errno.ENOTDIR
            raise OSError(code, os.strerror(code))
        if out.exists():
            contained(out, "data")
            card_goes_beside_readme(out)
    except EyesetsError as error:
        yield from error.problems
    except OSError as error:
        yield from unwritable(printable(str(out)), error).problems


def card_goes_beside_readme(root: Path) -> bool:
    """Return whether the card must go in its own file, because README.md belongs to the user.

    A card that was edited counts as the user's. Raise EyesetsError if one of the user's files would
    be overwritten, or would keep the build from loading.
    """
    manifest = current_manifest(root)
    ours = {
        card.path
        for card in (manifest.cards if manifest else [])
        if (root / card.path).is_file() and card.describes((root / card.path).read_bytes())
    }
    ours.update(_cards_without_manifest(root))
    theirs = {path.name for path in root.iterdir()} - ours
    beside = ((root / README).exists() and README not in ours) or SIDE_YAML in ours
    in_the_way = [SIDE_YAML, f"{root.resolve().name}.py", *_DERAIL_LOADING]
    if beside:
        in_the_way += [SIDE_CARD] if _is_loadable(root / README) else [SIDE_CARD, README]
    for name in in_the_way:
        if name in theirs:
            remedy = (
                "The build would not load with that file there. Move it away, or pass "
                f"{option('out', ...)} with another folder."
            )
            cause = "was not written by eyesets, or was changed since."
            raise refusal("in-the-way", printable(str(root / name)), cause, remedy)
    return beside


def _is_loadable(readme: Path) -> bool:
    """Return whether the README parses. `load_dataset` parses it even if its YAML is overridden."""
    try:
        DatasetCard(readme.read_text(encoding="utf-8"))
    except (ValueError, TypeError, OSError, yaml.YAMLError):
        return False
    return True


def set_aside(root: Path, stage: Path, new: Manifest) -> Changes | None:
    """Save the old build in a folder beside `root`, unless the new one rebuilds the same data.

    For a rebuild, return the cases that changed, if the two builds can be compared.
    """
    old = current_manifest(root)
    _move_aside(root, [*_cards_without_manifest(root), *unlisted_data(root, old)])
    if not old:
        return None
    is_another = new.is_no_rebuild_of(old)
    found = None if is_another else changes(root, old, stage, new)
    # One path, such as a USB drive's, may hold another clinic's folder the next day.
    if is_another or (found and new.source.place and not found.has_the_same_source):
        _keep_whole(root, old)
        return None
    return found if new.resize == old.resize else None


def _move_aside(root: Path, remains: Sequence[str]) -> None:
    """Move files that no manifest lists to a folder beside `root`.

    They cannot stay, since they may hold a withdrawn case. They are not deleted, since they may be
    the only copy of a build.
    """
    if not remains:
        return
    aside = _free_name(root, "earlier")
    for path in remains:
        (aside / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(contained(root, path), aside / path)
        with suppress(OSError):  # The folder may hold more files.
            os.removedirs((root / path).parent)
    log.warning(
        "%s held files of another build that no manifest lists. They are now in %s. Delete that "
        "folder if you do not need them.",
        printable(str(root)),
        printable(str(aside)),
    )


def _cards_without_manifest(root: Path) -> list[str]:
    """Return the card files of a build whose manifest was moved away."""
    if (root / MANIFEST).exists():
        return []
    for cards in ([SIDE_CARD, SIDE_YAML], [README]):
        if all((root / name).is_file() for name in cards):
            text = "".join((root / name).read_text("utf-8", "replace") for name in cards)
            lists_shards = re.search(r"^ +path: data/[0-9a-f]{16}/", text, re.MULTILINE)
            if lists_shards and "\nBuilt by eyesets " in text:
                return cards
    return []


def _keep_whole(root: Path, old: Manifest) -> None:
    """Put the old build in a new folder beside `root`.

    Its files are linked or copied, not moved, so that `root` stays complete until the swap ends.
    """
    aside = _free_name(root, old.dataset)
    unfinished = aside.with_name(f".eyesets-{aside.name}")
    shutil.rmtree(unfinished, ignore_errors=True)
    data = {file.path for file in old.data_files()}
    with replacing(aside, unfinished):
        for path in (*data, *(card.path for card in old.cards), MANIFEST):
            if contained(root, path).is_file():
                (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
                if path not in data or not linked(root / path, unfinished / path):
                    shutil.copyfile(root / path, unfinished / path)
                    sync(unfinished / path)
    if old.key:
        copy_table(root, aside)
    sync(*(folder for folder in aside.rglob("*") if folder.is_dir()), aside, aside.parent)
    log.warning(
        "%s held %s, which was moved aside to %s. Nothing was lost.",
        printable(str(root)),
        old.in_words,
        printable(str(aside)),
    )


def _free_name(root: Path, word: str) -> Path:
    root = root.resolve()
    names = (f"{root.name}-{word}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(root.with_name(name) for name in names if not os.path.lexists(root.with_name(name)))
