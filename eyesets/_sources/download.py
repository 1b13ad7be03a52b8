"""Downloads an archive into the user's cache: resumed, retried and checked before it is kept."""

import hashlib
import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx2
from filelock import FileLock
from platformdirs import user_cache_path
from socksio import SOCKSError
from tqdm.auto import tqdm

from eyesets._console import log
from eyesets._errors import EyesetsError, unwritable
from eyesets._network import check_network_settings, connection_advice
from eyesets._sources.kinds import is_html
from eyesets._text import printable

TIMEOUT_SECONDS = 30.0
RETRY_WAITS = (0.5, 1.0, 2.0, 4.0)
"""Seconds between attempts that got no further. An attempt that gets further starts them anew."""
# A signed link that has expired answers 400, 403 or 410; asking again yields a fresh one.
_WORTH_RETRYING = frozenset({400, 403, 408, 410, 429, 500, 502, 503, 504})


@dataclass(frozen=True)
class Download:
    """An archive that anyone may fetch."""

    file_name: str
    urls: tuple[str, ...]
    """Tried in turn."""
    browser_url: str
    size: int | None = None
    md5: str | None = None
    """Without it, the files inside are checked against the dataset's fingerprints."""
    other_urls: tuple[str, ...] = ()
    """Addresses that people may name for it, but that do not answer scripts."""

    def is_at(self, url: str) -> bool:
        return url.partition("?")[0] in (*self.urls, self.browser_url, *self.other_urls)

    @property
    def cached(self) -> Path:
        if self.md5:
            return user_cache_path("eyesets") / self.md5 / self.file_name
        return _cache_folder(self.urls[0]) / "checked" / self.file_name


def _cache_folder(url: str) -> Path:
    return user_cache_path("eyesets") / hashlib.sha256(url.encode()).hexdigest()[:32]


class _TransientError(Exception):
    pass


class _RefusedError(Exception):
    pass


def fetch_known(
    downloads: Sequence[Download], command: str, check: Callable[[list[Path]], None]
) -> list[Path]:
    """Return a dataset's own archives from the cache, after downloading those that it lacks.

    An archive without an md5 enters the cache only if `check` raises no EyesetsError for them all.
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
        raise EyesetsError(
            f"What was downloaded is not the published data:\n{error}\n{by_hand}\nTo build from "
            f"this download anyway, run: {command} {printable(shlex.join(map(str, paths)))}"
        ) from error
    for path, cached in unchecked.items():
        cached.parent.mkdir(exist_ok=True)
        log.info("Its files passed the checks, so it is kept as %s", path.replace(cached))
    return [download.cached for download in downloads]


def fetch_url(url: str, command: str) -> Path:
    """Any other archive. A cached copy is reused only while the server says it is unchanged."""
    address = url.partition("?")[0]
    try:
        name = re.sub(r"[^\w.-]", "_", Path(unquote(urlsplit(url).path)).name).lstrip(".")
    except ValueError:
        name = ""
    path = _cache_folder(url) / (name[-100:] or "archive")
    shown = re.sub(r"//[^/]*@", "//", address)  # Without credentials or a signature.
    return _Transfer(path).run((url,), _by_hand(shown, command, [path.name]))


def _by_hand(browser_url: str, command: str, names: Sequence[str]) -> str:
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
            cause = unwritable(printable(str(self.target)), error, "download it to another disk")
            raise EyesetsError(f"{cause}{self._resuming()}\n{by_hand}") from error

    def _run(self, urls: tuple[str, ...], by_hand: str) -> Path:
        self.target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.target.with_name(".lock")):
            if self.target.is_file() and self.target.stat().st_size == self.size:
                return self.target
            check_network_settings()
            causes = []
            for url in urls:
                try:
                    self._retry(url)
                    return self.target
                except _RefusedError as error:
                    causes.append(printable(str(error)))
        kept = self._resuming()
        raise EyesetsError(
            f"{self.target.name} could not be downloaded: {'; '.join(dict.fromkeys(causes))}.{kept}"
            f"\n{by_hand}"
        )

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
                raise _RefusedError(f"the address leads nowhere ({error})") from error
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
        """Where in the file this answer starts, and the size of the whole file."""
        status = response.status_code
        ranged = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if status == 206 and ranged and int(ranged[1]) == held:
            return held, int(ranged[2])
        if status in (206, 416):
            self._partial.unlink(missing_ok=True)
            raise _TransientError("the server would not resume")
        if status == 202:
            raise _RefusedError("the server answered with an empty HTTP 202, as it does to scripts")
        if status != 200:
            failure = _TransientError if status in _WORTH_RETRYING else _RefusedError
            raise failure(f"the server answered HTTP {status}")
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None

    def _is_cached(self, response: httpx2.Response, start: int, total: int | None) -> bool:
        """Without a checksum, only the server's word shows that bytes on disk are still good."""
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
            raise _RefusedError(f"the server sent {'an HTML page' if first else 'nothing'} instead")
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
        self._partial.replace(self.target)
        log.info("Downloaded to %s", self.target)
