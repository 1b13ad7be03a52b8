"""Reads and changes a dataset repo on the Hub, with retries and plain error messages."""

import hashlib
import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Self, TypeVar

import huggingface_hub
from huggingface_hub import (
    CommitOperation,
    CommitOperationAdd,
    HfApi,
    RepoFile,
    constants,
)
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from socksio import SOCKSError

from eyesets._console import log
from eyesets._errors import EyesetsError, Problem, refusal, using_temporary_files
from eyesets._network import check_network_settings, connection_advice
from eyesets._store.manifest import MANIFEST, Manifest, parse_manifest
from eyesets._text import printable

T = TypeVar("T")

_http = import_module("httpx" if huggingface_hub.__version__.startswith("1.") else "httpx2")
_RETRY_WAITS = (1.0, 2.0, 4.0, 8.0)
_LONGEST_WAIT = 300
UNCHANGED = "The published version is unchanged, and running this again sends only what is missing."


class HubError(EyesetsError):
    """A failed call to the Hub. `state` says what has happened to the published version."""

    def __init__(self, problem: Problem, status: int | None, state: str = UNCHANGED) -> None:
        super().__init__(f"{problem} {state}", [problem])
        self.problem, self.status = problem, status


@dataclass(frozen=True)
class _Failure:
    error: BaseException
    status: int | None
    wait: int | None = None
    """How many seconds the Hub asked the client to wait."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        # The client wraps the failure of an upload or a download in errors of its own.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, HfHubHTTPError | _http.TransportError):
            cause = cause.__cause__
        if isinstance(cause, HfHubHTTPError):
            headers = cause.response.headers
            window = re.search(r"\br=0;\s*t=(\d+)", headers.get("RateLimit", ""))
            asked = window[1] if window else headers.get("Retry-After", "")
            return cls(cause, cause.response.status_code, int(asked) if asked.isdecimal() else None)
        if isinstance(error, json.JSONDecodeError):
            return cls(ValueError("the answer was not JSON"), 502)
        # Xet raises a plain ConnectionError, which has the status only in its message.
        status = re.search(r"status[^(]*\((\d{3}) ", str(error))
        return cls(cause or error, int(status[1]) if status else None)

    @property
    def is_unreachable(self) -> bool:
        return self.status is None and isinstance(
            self.error, _http.TransportError | ConnectionError | SOCKSError
        )

    @property
    def is_temporary(self) -> bool:
        if self.status is None:
            return self.is_unreachable
        may_pass = self.status in (408, 429) or self.status >= 500
        return may_pass and (self.wait or 0) <= _LONGEST_WAIT

    def explained(self, repo_id: str, token: str) -> Problem:
        words = str(getattr(self.error, "server_message", None) or self.error)
        said, status = printable(words.replace(token, "<token>").strip())[:300], self.status
        if status == 401:
            remedy = "Run `hf auth login` with a write token."
            return Problem("bad-token", "The Hub", "does not accept your token.", remedy)
        if status in (402, 403):
            cause = f"refuses to let you write to {repo_id} ({said})."
            remedy = "Check the name, your storage quota, and that the token may write there."
            return Problem("no-access", "The Hub", cause, remedy)
        if status in (409, 412):
            cause = "got a commit from someone else in the meantime, so nothing was overwritten."
            return Problem("other-commit", repo_id, cause, "Look at their commit first.")
        if status == 429:
            remedy = f"Wait {self.wait} s." if self.wait else "Wait five minutes."
            return Problem("rate-limit", "The Hub's rate limit", "was reached.", remedy)
        if self.is_unreachable:
            remedy = connection_advice(self.error)
            return Problem("unreachable", "The Hub", f"cannot be reached ({said}).", remedy)
        kind = "a server error" if status and status >= 500 else "an error"
        cause = f"HTTP {status}: {said}" if status else said
        return Problem("hub-error", f"Publishing to {repo_id}", f"ended in {kind} ({cause}).", "")


@dataclass(frozen=True)
class Snapshot:
    """A repo's settings and files at one commit. The defaults describe an empty, private repo."""

    commit: str | None = None
    public: bool = False
    gated: bool = False
    files: dict[str, RepoFile] = field(default_factory=dict)
    manifest: Manifest | None = None

    def path_of(self, content: bytes) -> str | None:
        """Return where the repo has a large file with exactly this content, if it has one."""
        return self._large_files.get(hashlib.sha256(content).hexdigest()) if self.files else None

    @cached_property
    def _large_files(self) -> dict[str, str]:
        return {file.lfs.sha256: path for path, file in self.files.items() if file.lfs}

    def holds(self, path: str, content: bytes) -> bool:
        """Return whether the repo has exactly this content at this path."""
        file = self.files.get(path)
        if file is None or file.size != len(content):
            return False
        if file.lfs:
            return file.lfs.sha256 == hashlib.sha256(content).hexdigest()
        git_hash = hashlib.sha256 if len(file.blob_id) == 64 else hashlib.sha1
        return file.blob_id == git_hash(b"blob %d\0%b" % (len(content), content)).hexdigest()


class Repo:
    def __init__(self, repo_id: str, token: str) -> None:
        check_network_settings()
        self._api, self._token, self.id = HfApi(token=token), token, repo_id
        if "/" not in repo_id:
            self.id = f"{self._call(self._api.whoami)['name']}/{repo_id}"

    def snapshot(self) -> Snapshot | None:
        """Return the repo's current state, or None if the repo does not exist."""
        return self._call(self._snapshot)

    def history(self) -> Iterator[Snapshot]:
        """Yield the repo's state at every commit of every branch, tag and pull request."""
        refs = self._ask(self._api.list_repo_refs, include_pull_requests=True)
        commits: dict[str, None] = {}
        for ref in (*refs.branches, *refs.tags, *(refs.pull_requests or ())):
            found = self._ask(self._api.list_repo_commits, revision=ref.target_commit)
            commits |= dict.fromkeys(commit.commit_id for commit in found)
        for commit in commits:
            files, manifest = self._call(partial(self._files, commit)), None
            content = self.download(MANIFEST, commit) if MANIFEST in files else b""
            with suppress(EyesetsError):  # Other tools write a file of that name too.
                manifest = parse_manifest(content, MANIFEST)
            yield Snapshot(commit, files=files, manifest=manifest)

    def download(self, path: str, commit: str | None) -> bytes:
        return self._call(partial(self._download, path, commit))

    def check_card(self, card: str) -> None:
        """Have the Hub check a card's YAML, as it would otherwise do only after the uploads."""

        def validate() -> None:
            try:
                # The public `DatasetCard.validate` would ignore HF_ENDPOINT and the token.
                self._api._validate_yaml(card, repo_type="dataset")
            except ValueError as error:
                if not isinstance(error.__cause__, HfHubHTTPError):
                    raise
                said = printable(" ".join(str(error).split()))
                cause = f"rejects the dataset card, so nothing was sent. {said}"
                remedy = (
                    "Correct `HUB_METADATA` or `LICENCE` in the dataset's builder, and build again."
                )
                raise refusal("bad-card", "The Hub", cause, remedy) from None

        self._call(validate)

    def create(self) -> None:
        self._ask(self._api.create_repo, private=True, exist_ok=True)

    def gate(self) -> None:
        self._ask(self._api.update_repo_settings, gated="manual")

    def make_public(self, *, after_a_commit: bool) -> None:
        try:
            self._ask(self._api.update_repo_settings, private=False)
        except HubError as error:
            data = "The new version was published" if after_a_commit else "Its data is up to date"
            state = f"{data}, but {self.id} could not be made public. Run this again to do that."
            raise HubError(error.problem, error.status, state) from None

    def upload(self, path: str, content: bytes) -> CommitOperationAdd:
        """Upload a large file ahead of the commit, so that its bytes can be freed."""
        addition = CommitOperationAdd(path, content)
        try:  # The client retries an upload itself.
            self._ask(self._api.preupload_lfs_files, additions=[addition], retry=False)
        except HubError as error:
            if constants.HF_HUB_DISABLE_XET:
                raise
            advice = "If Xet transfers are the cause, set HF_HUB_DISABLE_XET=1 to avoid them."
            raise HubError(error.problem, error.status, f"{advice} {UNCHANGED}") from None
        # The client would silently drop a file that the repo's .gitignore covers.
        if addition._should_ignore:
            cause = f"covers {path}, so the Hub would leave it out."
            remedy = f"Remove that rule, or name another repo. {UNCHANGED}"
            raise refusal("ignored-file", f"The .gitignore of {self.id}", cause, remedy)
        return addition

    def commit(
        self,
        operations: Sequence[CommitOperation],
        message: str,
        parent: str | None,
        is_done: Callable[[Snapshot], bool],
    ) -> str | None:
        """Return the new commit's hash. `is_done` tells whether the repo has what it would add."""
        try:
            return self._ask(
                self._api.create_commit,
                operations=operations,
                commit_message=message,
                parent_commit=parent,
            ).oid
        except HubError as error:
            if error.status in (400, 401, 402, 403, 429):
                raise
            try:  # The commit may have been made, and only its answer lost.
                now = self.snapshot()
            except HubError:
                state = "Whether the commit was made is not known. Run this again to find out."
                raise HubError(error.problem, error.status, state) from None
            if now is None or now.commit == parent or not is_done(now):
                raise
            return now.commit

    def _ask(self, method: Callable[..., T], *, retry: bool = True, **options: object) -> T:
        """Call one of the client's methods on this repo."""
        return self._call(partial(method, self.id, repo_type="dataset", **options), retry=retry)

    def _call(self, action: Callable[[], T], *, retry: bool = True) -> T:
        """Return the action's result. Retry a temporary failure, and raise HubError for others."""
        waits = iter(_RETRY_WAITS if retry else ())
        while True:
            try:
                return action()
            except EyesetsError:
                raise
            except (OSError, RuntimeError, ValueError, SOCKSError, _http.HTTPError) as error:
                failure = _Failure.of(error)
            wait = next(waits, None) if failure.is_temporary else None
            if wait is None:
                # This is outside the `except`, so that no traceback can show the request's headers.
                raise HubError(failure.explained(self.id, self._token), failure.status)
            wait = wait if failure.wait is None else failure.wait
            if failure.status == 429:
                log.warning("The Hub's rate limit was reached; waiting %g s.", wait)
            else:
                answer = failure.status or "no answer"
                log.warning("The Hub failed (%s); trying again in %g s.", answer, wait)
            time.sleep(wait)

    def _snapshot(self) -> Snapshot | None:
        try:
            info = self._api.dataset_info(self.id, timeout=60)
        except RepositoryNotFoundError:
            return None
        files, manifest = self._files(info.sha), None
        if MANIFEST in files:
            manifest = parse_manifest(self._download(MANIFEST, info.sha), f"{self.id}: {MANIFEST}")
        # A repo whose visibility is not stated is taken to be public.
        return Snapshot(info.sha, info.private is not True, bool(info.gated), files, manifest)

    def _files(self, commit: str | None) -> dict[str, RepoFile]:
        tree = self._api.list_repo_tree(
            self.id, recursive=True, repo_type="dataset", revision=commit
        )
        return {item.path: item for item in tree if isinstance(item, RepoFile)}

    def _download(self, path: str, commit: str | None) -> bytes:
        with using_temporary_files(), tempfile.TemporaryDirectory() as cache:
            saved = self._api.hf_hub_download(
                self.id, path, repo_type="dataset", revision=commit, cache_dir=cache
            )
            return Path(saved).read_bytes()
