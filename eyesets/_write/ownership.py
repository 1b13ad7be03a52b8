"""Tells our files in an output folder from someone else's, which are never replaced."""

from collections.abc import Iterable
from pathlib import Path

import yaml
from huggingface_hub import DatasetCard

from eyesets._errors import EyesetsError
from eyesets._folder.manifest import README, SIDE_CARD, SIDE_YAML
from eyesets._folder.swap import current_manifest
from eyesets._text import printable
from eyesets._wording import option
from eyesets._write.aside import without_manifest

_DERAIL_LOADING = ("state.json", "dataset_infos.json")


def refuse_inside(out: Path, sources: Iterable[Path]) -> None:
    places = [place for place in (out.resolve(), *out.resolve().parents) if place.exists()]
    for source in sources:
        # Not by name: on macOS and Windows, `palm` is the source folder `PALM`.
        if any(place.samefile(source) for place in places):
            raise EyesetsError(
                f"The output folder {printable(str(out))} is, or is inside, the source "
                f"{printable(str(source))}, and sources are never written to. Pass "
                f"{option('out', ...)} with another folder."
            )


def card_goes_beside_readme(root: Path) -> bool:
    """Raises if someone else's file is in the way even so. A card that was edited is theirs."""
    manifest = current_manifest(root)
    ours = {
        card.path
        for card in (manifest.cards if manifest else [])
        if (root / card.path).is_file() and card.describes((root / card.path).read_bytes())
    }
    ours.update(without_manifest(root))
    theirs = {path.name for path in root.iterdir()} - ours
    beside = ((root / README).exists() and README not in ours) or SIDE_YAML in ours
    in_the_way = [SIDE_YAML, f"{root.resolve().name}.py", *_DERAIL_LOADING]
    if beside:
        in_the_way += [SIDE_CARD] if _is_loadable(root / README) else [SIDE_CARD, README]
    for name in in_the_way:
        if name in theirs:
            raise EyesetsError(
                f"{printable(str(root / name))} was not written by eyesets, or was changed since, "
                "and with it the build would not load. Move it away, or pass "
                f"{option('out', ...)} with another folder."
            )
    return beside


def _is_loadable(readme: Path) -> bool:
    """`load_dataset` parses the README even where its YAML is overridden."""
    try:
        DatasetCard(readme.read_text(encoding="utf-8"))
    except (ValueError, TypeError, OSError, yaml.YAMLError):
        return False
    return True
