"""From what the user typed to paths on this machine."""

from collections.abc import Sequence
from pathlib import Path

from eyesets._errors import EyesetsError, raise_all
from eyesets._paths import StrPath, user_path
from eyesets._sources.download import Download, fetch_known, fetch_url
from eyesets._text import byte_size, printable


class NotDownloadedError(EyesetsError):
    """A dry run would have to download its source first."""


def locate(
    name: str, origin: Download | str, sources: Sequence[StrPath], *, may_download: bool
) -> list[Path]:
    """Download what is not here yet. With no source, that is the dataset's own archive."""
    paths = [user_path(source) for source in sources if not is_url(source)]
    raise_all(
        [f"{printable(str(p))} does not exist. Check the path." for p in paths if not p.exists()]
    )
    urls = [str(source) for source in sources if is_url(source)]
    if not sources:
        if isinstance(origin, str):
            raise EyesetsError(origin)
        urls = [origin.urls[0]]
    command = f"eyesets build {name}"
    for url in urls:
        if isinstance(origin, Download) and origin.is_at(url):
            if not (may_download or origin.cached.is_file()):
                size = byte_size(origin.size)
                raise NotDownloadedError(
                    f"The build would download {origin.file_name} ({size}) from {url}."
                )
            paths.append(fetch_known(origin, command) if may_download else origin.cached)
        elif may_download:
            paths.append(fetch_url(url, command))
        else:
            raise NotDownloadedError("The build would download its source first.")
    return paths


def is_url(source: StrPath) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))
