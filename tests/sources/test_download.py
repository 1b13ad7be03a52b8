"""A download survives a local server that redirects, expires its links and drops connections."""

import hashlib
import os
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from cases.palm import PALM, figshare
from eyesets._sources import download
from helpers import cli, files_up_to, loaded, places, zipped
from palm.builder import Palm

ARCHIVE = zipped(figshare())


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        if self.path == "/first" and server.first_is_gone:
            return self.answer(404)
        if not self.path.startswith("/signed"):
            server.link += 1
            return self.answer(302, Location=f"/signed/{server.link}")
        trouble = server.troubles.pop(0) if server.troubles else server.always
        if trouble == "expired" or self.path != f"/signed/{server.link}":
            return self.answer(403)
        server.link += 1  # A link works once.
        if trouble == "stall":
            return time.sleep(1)
        if isinstance(trouble, tuple):
            return self.answer(*trouble)
        content, headers = server.content, {"ETag": hashlib.md5(server.content).hexdigest()}
        start = 0 if trouble == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start)
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        return self.answer(
            206 if start else 200, content[start:], 3000 if trouble == "drop" else None, **headers
        )

    def answer(self, status, body=b"", cut=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:cut])


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            content=ARCHIVE, link=0, troubles=[], always=None, starts=[], first_is_gone=False
        )
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        origin = replace(
            Palm.ORIGIN,
            urls=(f"{server.url}/first", f"{server.url}/second"),
            size=len(ARCHIVE),
            md5=hashlib.md5(ARCHIVE).hexdigest(),
        )
        monkeypatch.setattr(Palm, "ORIGIN", origin)
        monkeypatch.setattr(download, "RETRY_WAITS", (0, 0, 0))
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
        yield server
        server.shutdown()


def cached():
    return [path.read_bytes() for path in user_cache_path("eyesets").rglob("*.zip")]


def test_palms_archive_has_the_expected_size_checksum_and_address():
    origin = Palm.ORIGIN
    assert (origin.size, origin.md5) == (1659253782, "28636601413706884ea89ec1be835e94")
    assert origin.urls[0] == "https://ndownloader.figshare.com/files/37786152"


def test_a_download_resumes_after_failures_and_is_then_cached(server):
    server.troubles = ["drop", "expired", "stall", "drop", (503,), "drop", "drop", "drop"]
    cli("build", "palm", "--partial")
    assert server.starts == [0, 3000, 6000, 9000, 12000, 15000]
    assert len(loaded("palm")) == len(PALM)
    assert cached() == [ARCHIVE]
    cli("build", "palm", "--partial")
    assert len(server.starts) == 6


def test_a_download_with_a_checksum_and_no_size_is_cached(server, monkeypatch):
    monkeypatch.setattr(Palm, "ORIGIN", replace(Palm.ORIGIN, size=None))
    for _ in range(2):
        cli("build", "palm", "--partial")
    assert server.starts == [0]


def test_the_next_run_resumes(server):
    server.troubles, server.always = ["drop"], (503,)
    said = cli("build", "palm", status=1)
    assert places(said) == {"download-failed": "PALM.zip"}
    assert "resumes" in said.problems[0].cause
    server.always = None
    cli("build", "palm", "--partial")
    assert server.starts == [0, 3000]


def test_a_full_disk_is_named_and_the_next_run_resumes(server):
    with files_up_to(5000):
        said = cli("build", "palm", "--partial", status=1).err
    assert "PALM.zip cannot be written (File too large). Free some space" in said
    cli("build", "palm", "--partial")
    assert (server.starts, cached()) == ([0, 5000], [ARCHIVE])


def test_a_download_copes_with_a_dead_first_address_and_a_server_without_ranges(server):
    server.first_is_gone, server.troubles = True, ["drop", "no ranges"]
    cli("build", "palm", "--partial")
    assert cached() == [ARCHIVE]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((202,), "empty HTTP 202"),
        ((200, b"<html>Are you a robot?"), "HTML page"),
        ((200, bytes(len(ARCHIVE))), "md5 checksum"),
        ((200, ARCHIVE[:-1]), "bytes, not"),
        (None, "connection failed"),
    ],
    ids=["202", "HTML", "checksum", "size", "no network"],
)
def test_a_failure_says_how_to_use_a_browser(server, answer, cause):
    server.always = answer
    if answer is None:
        server.shutdown()
        server.server_close()
    (problem,) = cli("build", "palm", status=1).problems
    assert (problem.code, problem.place) == ("download-failed", "PALM.zip")
    assert cause in problem.cause
    assert "https://figshare.com/" in problem.remedy
    assert cached() == []
    assert not Path("palm").exists()


def test_a_users_url_is_cached_but_downloaded_afresh_when_its_file_changes(server):
    url = f"{server.url}/mirror/PALM.zip?signature=secret"
    assert "Downloaded" in cli("build", "palm", url, "--partial").err
    assert "secret" not in Path("palm/manifest.json").read_text("utf-8")
    assert "Downloaded" not in cli("build", "palm", url, "--partial").err

    server.content, server.troubles, server.always = zipped(figshare(PALM[:5])), ["drop"], (503,)
    cli("build", "palm", url, "--partial", status=1)
    server.content, server.always = zipped(figshare(PALM[:3])), None
    cli("build", "palm", url, "--partial")
    assert len(loaded("palm")) == 3


def test_a_download_works_behind_a_socks_proxy(server, proxy):
    cli("build", "palm", "--partial")
    assert ARCHIVE in proxy.carried


def test_the_publishers_address_is_the_same_archive(server):
    cli(
        "build",
        "palm",
        "https://springernature.figshare.com/ndownloader/files/37786152",
        "--partial",
    )
    assert cached() == [ARCHIVE]
    assert user_cache_path("eyesets").is_relative_to(os.environ["HOME"])
