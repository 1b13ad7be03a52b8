"""Downloads archives into the user's cache, with resuming, retries and checks."""

import hashlib
import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tarfile import is_tarfile
from urllib.parse import unquote, urlsplit
from zipfile import is_zipfile

import httpx2
from filelock import FileLock
from platformdirs import user_cache_path
from socksio import SOCKSError
from tqdm.auto import tqdm

from eyesets._console import log
from eyesets._errors import EyesetsError, refusal, unwritable
from eyesets._network import check_network_settings, connection_advice
from eyesets._sources.kinds import is_html
from eyesets._text import printable

TIMEOUT_SECONDS = 30.0
RETRY_WAITS = (0.5, 1.0, 2.0, 4.0)
"""Seconds to wait before each retry. The sequence restarts whenever an attempt makes progress."""
# An expired signed link answers 400, 403 or 410. A retry is redirected to a fresh link.
_WORTH_RETRYING = frozenset({400, 403, 408, 410, 429, 500, 502, 503, 504})


@dataclass(frozen=True)
class Download:
    """An archive that `eyesets build` can download without a login.

    A builder declares one, or a tuple of several, as its `ORIGIN`.

    Examples:
        >>> from eyesets.builder import Download
        >>> origin = Download(
        ...     "photographs.zip",
        ...     urls=("https://example.org/files/photographs.zip",),
        ...     browser_url="https://example.org/dataset",
        ... )
        >>> origin.cached.name
        'photographs.zip'
    """

    file_name: str
    """The name under which the archive is saved."""
    urls: tuple[str, ...]
    """The archive's addresses. They are tried in order until one works."""
    browser_url: str
    """The address at which a person can get the archive. It is shown if the download fails."""
    size: int | None = None
    """The archive's size in bytes, if it is known. A server that offers another size is refused."""
    md5: str | None = None
    """The archive's MD5 checksum in lower-case hexadecimal, if it is known.

    Without a checksum, the files inside the archive are checked against the dataset's fingerprints.
    """
    other_urls: tuple[str, ...] = ()
    """Further addresses that a user may name for this archive, but that do not answer scripts.

    If the user names one and `md5` is given, the archive is downloaded from `urls` instead.
    """

    def is_at(self, url: str) -> bool:
        """Return whether a URL is one of this archive's addresses.

        Args:
            url: The URL to test. Everything from a `?` on is ignored.
        """
        return url.partition("?")[0] in (*self.urls, self.browser_url, *self.other_urls)

    @property
    def cached(self) -> Path:
        """The path of the archive in the user's cache. The file exists only after a download."""
        if self.md5:
            return user_cache_path("eyesets") / self.md5 / self.file_name
        return _cache_folder(self.urls[0]) / "checked" / self.file_name


def _cache_folder(url: str) -> Path:
    return user_cache_path("eyesets") / hashlib.sha256(url.encode()).hexdigest()[:32]


class _TransientError(Exception):
    """An attempt failed, but another attempt at the same URL may succeed."""


class _RefusedError(Exception):
    """A URL failed for good, so the next URL is tried."""


def fetch_known(
    downloads: Sequence[Download], command: str, check: Callable[[list[Path]], None]
) -> list[Path]:
    """Return the cached paths of a dataset's archives, after downloading the missing ones.

    If any new archive has no md5, `check` is called with the paths of all the archives. Such an
    archive enters the cache only if `check` raises no `EyesetsError`.
    """
    by_hand = _by_hand(downloads[0].browser_url, command, [d.file_name for d in downloads])
    paths, unchecked = [], {}
    for download in downloads:
        path = download.cached
        if download.md5 or not path.is_file():
            if not download.md5:
                path = _cache_folder(download.urls[0]) / "unchecked" / path.name
                path.unlink(missing_ok=True)
                unchecked[path] = download.cached
            _Transfer(path, download.size, download.md5).run(download.urls, by_hand)
        paths.append(path)
    try:
        if unchecked:
            check(paths)
    except EyesetsError as error:
        raise refusal(
            "not-as-published",
            "What was downloaded",
            f"is not the published data:\n{error}",
            f"\n{by_hand}\nTo build from this download anyway, run: {command} "
            + printable(shlex.join(map(str, paths))),
        ) from error
    for path, cached in unchecked.items():
        cached.parent.mkdir(exist_ok=True)
        log.info("The download passed the checks, and is kept as %s", path.replace(cached))
    return [download.cached for download in downloads]


def fetch_url(url: str, command: str) -> Path:
    """Download an archive from a URL that the user named, and return its path in the cache.

    A cached copy is reused only if the server says that the file is unchanged.
    """
    address = url.partition("?")[0]
    try:
        name = re.sub(r"[^\w.-]", "_", Path(unquote(urlsplit(url).path)).name).lstrip(".")
    except ValueError:
        name = ""
    path = _cache_folder(url) / (name[-100:] or "archive")
    shown = re.sub(r"//[^/]*@", "//", address)  # Without credentials or a signature.
    return _Transfer(path).run((url,), _by_hand(shown, command, [path.name]))


def _by_hand(browser_url: str, command: str, names: Sequence[str]) -> str:
    """Return the remedy for a failed download, which is to use a browser."""
    return (
        f"Download {', '.join(names)} in a browser from {printable(browser_url)} and run: "
        f"{command} {' '.join(names)}"
    )


@dataclass
class _Transfer:
    target: Path
    size: int | None = None
    md5: str | None = None

    def __post_init__(self) -> None:
        self._partial = self.target.with_name(".partial")
        self._version = self.target.with_name(".version")

    def run(self, urls: tuple[str, ...], by_hand: str) -> Path:
        try:
            return self._run(urls, by_hand)
        except OSError as error:
            place, note = printable(str(self.target)), f"{self._resuming()}\n{by_hand}"
            raise unwritable(place, error, "download it to another disk", note) from error

    def _run(self, urls: tuple[str, ...], by_hand: str) -> Path:
        self.target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.target.with_name(".lock")):
            if self._is_kept():
                return self.target
            check_network_settings()
            causes = []
            for url in urls:
                try:
                    self._retry(url)
                    return self.target
                except _RefusedError as error:
                    causes.append(printable(str(error)))
        cause = f"could not be downloaded: {'; '.join(dict.fromkeys(causes))}.{self._resuming()}"
        raise refusal("download-failed", self.target.name, cause, f"\n{by_hand}")

    def _is_kept(self) -> bool:
        """Return whether an earlier run has downloaded the file and checked its size or md5."""
        if not self.target.is_file():
            return False
        return self.target.stat().st_size == self.size if self.size else self.md5 is not None

    def _resuming(self) -> str:
        return " What has arrived is kept, and the next run resumes." if self._held() else ""

    def _held(self) -> int:
        return self._partial.stat().st_size if self._partial.exists() else 0

    def _retry(self, url: str) -> None:
        waits, furthest = iter(RETRY_WAITS), self._held()
        while True:
            try:
                return self._attempt(url)
            except (httpx2.InvalidURL, httpx2.TooManyRedirects) as error:
                raise _RefusedError(
                    f"the address is invalid or redirects too often ({error})"
                ) from error
            except (httpx2.RequestError, SOCKSError, _TransientError) as error:
                if self._held() > furthest:
                    waits, furthest = iter(RETRY_WAITS), self._held()
                if (wait := next(waits, None)) is None:
                    known = isinstance(error, _TransientError)
                    failed = f"the connection failed ({error}). {connection_advice(error)}"
                    cause = str(error) if known else failed.removesuffix(".")
                    raise _RefusedError(cause) from error
                time.sleep(wait)

    def _attempt(self, url: str) -> None:
        held = self._held()
        if held != self.size:
            headers = {"Accept-Encoding": "identity"} | (
                {"Range": f"bytes={held}-"} if held else {}
            )
            with httpx2.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT_SECONDS
            ) as response:
                start, total = self._extent(response, held)
                if self.md5 is None and self._is_cached(response, start, total):
                    return
                self._receive(response, start, total)
        self._keep()

    def _extent(self, response: httpx2.Response, held: int) -> tuple[int, int | None]:
        """Return the offset at which the response starts, and the whole file's size if known."""
        status = response.status_code
        ranged = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if status == 206 and ranged and int(ranged[1]) == held:
            return held, int(ranged[2])
        if status in (206, 416):
            self._partial.unlink(missing_ok=True)
            raise _TransientError("the server would not resume")
        if status == 202:
            raise _RefusedError(
                "the server answered with an empty HTTP 202, which is how it refuses scripts"
            )
        if status != 200:
            failure = _TransientError if status in _WORTH_RETRYING else _RefusedError
            raise failure(f"the server answered HTTP {status}")
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None

    def _is_cached(self, response: httpx2.Response, start: int, total: int | None) -> bool:
        """Return whether the cached file is current, by the server's ETag or date and the size.

        If the file has changed on the server, the outdated bytes on disk are deleted.
        """
        tag = response.headers.get("ETag") or response.headers.get("Last-Modified")
        version = f"{tag} {total}".encode()
        if self._version.exists() and self._version.read_bytes() == version:
            return tag is not None and self.target.exists()
        self.target.unlink(missing_ok=True)
        if start:
            self._partial.unlink()
            raise _TransientError("the file keeps changing on the server")
        self._version.write_bytes(version)
        return False

    def _receive(self, response: httpx2.Response, start: int, total: int | None) -> None:
        chunks = response.iter_bytes()
        first = next(chunks, b"")
        if start == 0 and (not first or is_html(first)):
            sent = "an HTML page" if first else "an empty file"
            raise _RefusedError(f"the server sent {sent} instead of the archive")
        if self.size and total and total != self.size:
            raise _RefusedError(f"the server offers {total:,} bytes, not {self.size:,}")
        bar = tqdm(
            desc="Downloading",
            total=total,
            initial=start,
            unit="B",
            unit_scale=True,
            disable=None,
            leave=False,
        )
        with bar, self._partial.open("ab" if start else "wb") as file:
            bar.update(file.write(first))
            for chunk in chunks:
                bar.update(file.write(chunk))
                if self.size and file.tell() > self.size:
                    break
        if self._held() < (total or self.size or 0):
            raise _TransientError("the connection keeps closing early")

    def _keep(self) -> None:
        if self.md5 is not None:
            with self._partial.open("rb") as file:
                md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            if md5.hexdigest() != self.md5:
                self._partial.unlink()
                raise _RefusedError(
                    f"its md5 checksum is {md5.hexdigest()}, not {self.md5}, so it was damaged on "
                    "the way or replaced"
                )
        elif self.target.suffix.lower() in (".zip", ".tar") and not (
            is_zipfile(self._partial) or is_tarfile(self._partial)
        ):
            self._partial.unlink()
            raise _RefusedError("it is not a zip or tar archive, and may be a check for robots")
        self._partial.replace(self.target)
        log.info("Downloaded to %s", self.target)
