"""A local stand-in for the Hugging Face Hub, which the real clients can use.

It logs each request, counts the bytes that it sends, and fails on demand.
"""

import base64
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from xet_store import fetch, xet_hashes

TOKEN = "hf_loopbackSecret123"
REPO = r"(?P<repo>[^/]+/[^/]+?)"


@dataclass
class Repo:
    private: bool
    gated: object = False
    commits: dict = field(default_factory=dict)  # sha -> {path: (blob name, is LFS)}

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        self.commits[hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()] = files


@dataclass
class Fault:
    """A failure that the Hub gives to matching requests, `times` times, after `skip` of them."""

    request: str  # A pattern for "METHOD /path"
    status: int | None = None  # 0 drops the connection
    times: int = 1
    skip: int = 0
    after_doing_it: bool = False
    meanwhile: object = None  # A function to call before answering
    body: bytes | None = None
    headers: dict | None = None


class Hub(ThreadingHTTPServer):
    def __init__(self, blobs, xet=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.blobs = Path(blobs)
        self.blobs.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.faults, self.log, self.commit_sizes = {}, [], [], []
        self.xet_store, self.xet_hashes = self.blobs / "xet", {}
        self.xet, self.downloaded, self.ignored = xet, 0, "(?!)"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Ignore the error from a client that stops streaming in the middle of an answer."""

    def environment(self, home):
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": TOKEN,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "0" if self.xet else "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    def create(self, name, private=True):
        self.repos[name] = Repo(private)
        self.repos[name].commit({".gitattributes": (self.store(b"*.parquet filter=lfs\n"), False)})

    def store(self, content):
        name = hashlib.sha256(content).hexdigest()
        (self.blobs / name).write_bytes(content)
        return name

    def take_from_xet(self, pointers):
        """Copy files out of the Xet store, because the real Hub also serves them over HTTP."""
        self.xet_hashes |= xet_hashes(self.xet_store)
        new = [
            p
            for p in pointers
            if p["oid"] in self.xet_hashes and not (self.blobs / p["oid"]).exists()
        ]
        if new:
            fetch(
                self.xet_store,
                {self.blobs / p["oid"]: (self.xet_hashes[p["oid"]], p["size"]) for p in new},
            )

    def add_file(self, name, path, content):
        self.repos[name].commit(self.repos[name].files | {path: (self.store(content), False)})

    def read(self, name, path):
        return (self.blobs / self.repos[name].files[path][0]).read_bytes()

    @property
    def writes(self):
        return [line for line in self.log if not line.startswith(("GET", "HEAD"))]

    @property
    def uploads(self):
        return [line for line in self.log if re.search(self.upload, line)]

    @property
    def upload(self):
        """Return a pattern that matches the request that each upload makes."""
        return "GET .*/xet-write-token/" if self.xet else "PUT /lfs/"


def is_private(body, otherwise):
    """Older clients say `private`, and newer ones `visibility`."""
    return (
        body["visibility"] == "private" if "visibility" in body else body.get("private", otherwise)
    )


def failure(status, code="", message="loopback says no"):
    return status, {"error": message}, {"X-Error-Code": code, "Retry-After": "0"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def respond(self):
        hub, url = self.server, urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = parse_qs(url.query)
        line = f"{self.command} {unquote(url.path)}"
        hub.log.append(line)
        fault = next((f for f in hub.faults if f.times and re.search(f.request, line)), None)
        if fault and fault.skip:
            fault.skip, fault = fault.skip - 1, None
        if fault:
            fault.times -= 1
            if fault.meanwhile:
                fault.meanwhile()
            if fault.after_doing_it:
                self.route(line)
            if fault.status == 0:
                self.close_connection = True
                return
        if fault and (fault.body or fault.headers):
            self.answer(fault.status, fault.body or {}, fault.headers)
        elif fault and fault.status:
            self.answer(*failure(fault.status, message=f"no: {self.headers.get('Authorization')}"))
        else:
            self.answer(*self.route(line))

    do_GET = do_HEAD = do_POST = do_PUT = respond  # noqa: N815

    def answer(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"Content-Length": len(body), "Content-Type": "application/json"}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.server.downloaded += len(body)
            self.wfile.write(body)

    def route(self, line):
        is_known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        for pattern, method in ROUTES.items():
            if match := re.fullmatch(pattern, line):
                arguments = match.groupdict()
                if "repo" in arguments:
                    self.name = arguments.pop("repo")
                    self.repo = self.server.repos.get(self.name)
                    if not self.repo or (self.repo.private and not is_known):
                        return failure(404 if is_known else 401, "RepoNotFound")
                elif not is_known and method is not Handler.put_blob:
                    return failure(401)
                if "rev" in arguments:
                    rev = arguments.pop("rev")
                    self.sha = self.repo.head if rev in (None, "main") else rev
                    self.files = self.repo.commits[self.sha]
                return method(self, **arguments)
        return failure(404, "NoSuchRoute")

    def create(self):
        body = json.loads(self.body)
        name = f"{body['organization'] or 'me'}/{body['name']}"
        exists = name in self.server.repos
        if not exists:
            self.server.create(name, is_private(body, otherwise=False))
        return 409 if exists else 200, {"url": f"{self.server.url}/datasets/{name}"}

    def settings(self):
        body = json.loads(self.body)
        self.repo.gated = body.get("gated", self.repo.gated)
        self.repo.private = is_private(body, otherwise=self.repo.private)
        return 200, body

    def info(self):
        siblings = [{"rfilename": path} for path in self.files]
        state = {"private": self.repo.private, "gated": self.repo.gated, "siblings": siblings}
        return 200, {"id": self.name, "sha": self.sha, **state}

    def refs(self):
        main = {"name": "main", "ref": "refs/heads/main", "targetCommit": self.repo.head}
        return 200, {"branches": [main], "tags": [], "converts": [], "pullRequests": []}

    def commits(self):
        about = {"title": "", "message": "", "authors": [], "date": "2020-01-01T00:00:00.000Z"}
        shas = list(self.repo.commits)
        return 200, [{"id": sha, **about} for sha in shas[shas.index(self.sha) :: -1]]

    def entries(self):
        found = {}
        for path, (blob, is_lfs) in self.files.items():
            file = self.server.blobs / blob
            size = file.stat().st_size
            found[path] = {"type": "file", "path": path, "size": size, "oid": blob[:40]}
            if is_lfs:
                found[path]["lfs"] = {"oid": blob, "size": size, "pointerSize": 130}
            else:
                found[path]["oid"] = hashlib.sha1(
                    b"blob %d\0" % size + file.read_bytes()
                ).hexdigest()
            for folder in map(Path.as_posix, Path(path).parents[:-1]):
                found[folder] = {"type": "directory", "path": folder, "oid": "0" * 40, "size": 0}
        return found

    def tree(self, path):
        prefix = f"{path}/" if path else ""
        deep = self.query.get("recursive", [""])[0].lower() == "true"
        listed = [
            entry
            for name, entry in self.entries().items()
            if name.startswith(prefix) and (deep or "/" not in name[len(prefix) :])
        ]
        return (200, listed) if listed else failure(404, "EntryNotFound")

    def paths_info(self):
        paths = parse_qs(self.body.decode()).get("paths", [])
        return 200, [entry for name, entry in self.entries().items() if name in paths]

    def preupload(self):
        def mode(path):
            return "lfs" if path.endswith((".parquet", ".arrow", ".jpg")) else "regular"

        paths = [file["path"] for file in json.loads(self.body)["files"]]
        return 200, {
            "files": [
                {
                    "path": p,
                    "uploadMode": mode(p),
                    "shouldIgnore": bool(re.search(self.server.ignored, p)),
                }
                for p in paths
            ]
        }

    def batch(self):
        request = json.loads(self.body)
        objects = request["objects"]
        if "xet" in request.get("transfers", ()):  # Older clients ask before they use Xet.
            return 200, {"transfer": "xet", "objects": objects}
        for item in objects:
            if not (self.server.blobs / item["oid"]).exists():
                item["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{item['oid']}"}}
        return 200, {"transfer": "basic", "objects": objects}

    def xet_token(self):
        store, expires = f"local://{self.server.xet_store}", int(time.time()) + 3600
        headers = {
            "X-Xet-Access-Token": "xet",
            "X-Xet-Token-Expiration": expires,
            "X-Xet-Cas-Url": store,
        }
        return 200, {"accessToken": "xet", "exp": expires, "casUrl": store}, headers

    def put_blob(self, oid):
        return (200, {}) if self.server.store(self.body) == oid else failure(400)

    def commit(self):
        files = dict(self.files)
        items = list(map(json.loads, self.body.splitlines()))
        if self.server.xet:
            self.server.take_from_xet([item["value"] for item in items if item["key"] == "lfsFile"])
        for item in items:
            value = item["value"]
            if item["key"] == "header" and value.get("parentCommit", self.sha) != self.sha:
                return failure(412, message="A commit has happened since.")
            if item["key"] == "file":
                files[value["path"]] = self.server.store(base64.b64decode(value["content"])), False
            elif item["key"] == "lfsFile":
                if not (self.server.blobs / value["oid"]).exists():
                    return failure(400, message="An LFS pointer points to no file.")
                files[value["path"]] = value["oid"], True
            elif item["key"] == "deletedFile" and not files.pop(value["path"], None):
                return failure(404, "EntryNotFound")
            elif item["key"] == "deletedFolder":
                files = {p: file for p, file in files.items() if not p.startswith(value["path"])}
        self.server.commit_sizes.append(len(items) - 1)
        self.repo.commit(files)
        url = f"{self.server.url}/datasets/{self.name}/commit/{self.repo.head}"
        return 200, {"commitOid": self.repo.head, "commitUrl": url}

    def resolve(self, path):
        if path not in self.files:
            status, body, headers = failure(404, "EntryNotFound")
            return status, body, headers | {"X-Repo-Commit": self.sha}
        blob = self.server.blobs / self.files[path][0]
        size = blob.stat().st_size
        headers = {"X-Repo-Commit": self.sha, "ETag": f'"{blob.name}"', "Accept-Ranges": "bytes"}
        if xet_hash := self.server.xet_hashes.get(blob.name):
            route = f"{self.server.url}/api/datasets/{self.name}/xet-read-token/{self.sha}"
            headers |= {"X-Xet-Hash": xet_hash, "X-Xet-Refresh-Route": route}
        if self.command == "HEAD":
            return 200, b"", headers | {"Content-Length": size}
        ranged = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not ranged:
            return 200, blob.read_bytes(), headers
        start, last = int(ranged[1]), min(int(ranged[2] or size), size - 1)
        with blob.open("rb") as file:
            file.seek(start)
            part = file.read(last + 1 - start)
        return 206, part, headers | {"Content-Range": f"bytes {start}-{last}/{size}"}


ROUTES = {
    "POST /api/repos/create": Handler.create,
    "GET /api/whoami-v2": lambda _: (200, {"name": "me"}),
    "POST /api/validate-yaml": lambda _: (200, {}),
    f"PUT /api/datasets/{REPO}/settings": Handler.settings,
    f"GET /api/datasets/{REPO}(?:/revision/(?P<rev>[^/]+))?": Handler.info,
    f"GET /api/datasets/{REPO}/refs": Handler.refs,
    f"GET /api/datasets/{REPO}/commits/(?P<rev>[^/]+)": Handler.commits,
    f"GET /api/datasets/{REPO}/tree/(?P<rev>[^/]+)/?(?P<path>.*)": Handler.tree,
    f"POST /api/datasets/{REPO}/paths-info/(?P<rev>[^/]+)": Handler.paths_info,
    f"POST /api/datasets/{REPO}/preupload/(?P<rev>[^/]+)": Handler.preupload,
    f"POST /datasets/{REPO}.git/info/lfs/objects/batch": Handler.batch,
    f"GET /api/datasets/{REPO}/xet-(?:read|write)-token/(?P<rev>[^/]+)": Handler.xet_token,
    "PUT /lfs/(?P<oid>.+)": Handler.put_blob,
    f"POST /api/datasets/{REPO}/commit/(?P<rev>[^/]+)": Handler.commit,
    f"(?:GET|HEAD) /datasets/{REPO}/resolve/(?P<rev>[^/]+)/(?P<path>.+)": Handler.resolve,
}
