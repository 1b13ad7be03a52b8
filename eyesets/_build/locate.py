"""From what the user typed to paths on this machine."""

from collections.abc import Sequence
from pathlib import Path

from eyesets._errors import EyesetsError, raise_all
from eyesets._paths import StrPath, user_path
from eyesets._schema.dataset import DatasetSpec
from eyesets._sources.walk import source_files
from eyesets._text import listing, printable


def locate(spec: DatasetSpec, sources: Sequence[StrPath]) -> list[Path]:
    """Download what is not here yet. With no source, that is the dataset's own archive."""
    paths = [user_path(source) for source in sources if not _is_url(source)]
    raise_all(
        [f"{printable(str(p))} does not exist. Check the path." for p in paths if not p.exists()]
    )
    if sources and len(paths) == len(sources):
        return paths

    from eyesets._sources.download import fetch_known, fetch_url

    command, origin = f"eyesets build {spec.name}", spec.origin
    if isinstance(origin, str):
        if not sources:
            raise EyesetsError(origin)
        return paths + [fetch_url(str(url), command) for url in sources if _is_url(url)]
    own = (*origin.urls, origin.browser_url)
    return paths + [
        fetch_known(origin, command) if url in own else fetch_url(str(url), command)
        for url in filter(_is_url, sources or own[:1])
    ]


def source_names(paths: Sequence[Path]) -> str:
    return printable(listing(path.name for path in source_files(paths)))


def _is_url(source: StrPath) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))
