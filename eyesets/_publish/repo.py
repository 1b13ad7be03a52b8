"""A dataset repo on the Hub: what it holds now, and the few things that we do to it."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, constants
from huggingface_hub.errors import RepositoryNotFoundError

from eyesets._errors import EyesetsError
from eyesets._folder.manifest import MANIFEST, Manifest, parse_manifest
from eyesets._network import check_network_settings
from eyesets._publish.calls import UNCHANGED, HubError, call

T = TypeVar("T")


@dataclass(frozen=True)
class Snapshot:
    commit: str | None = None
    public: bool = False
    gated: bool = False
    files: dict[str, RepoFile] = field(default_factory=dict)
    manifest: Manifest | None = None

    def holds(self, path: str, content: bytes) -> bool:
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
        """None if there is no such repo."""
        return self._call(self._snapshot)

    def create(self) -> None:
        self._call(
            lambda: self._api.create_repo(self.id, repo_type="dataset", private=True, exist_ok=True)
        )

    def gate(self) -> None:
        self._call(
            lambda: self._api.update_repo_settings(self.id, repo_type="dataset", gated="manual")
        )

    def make_public(self, *, after_a_commit: bool) -> None:
        try:
            self._call(
                lambda: self._api.update_repo_settings(self.id, repo_type="dataset", private=False)
            )
        except HubError as error:
            data = "The new version was published" if after_a_commit else "Its data is up to date"
            state = f"{data}, but {self.id} could not be made public. Run this again to do that."
            raise HubError(error.cause, error.status, state) from None

    def upload(self, path: str, content: bytes) -> CommitOperationAdd:
        """Send a large file ahead of the commit, and let go of its bytes."""
        addition = CommitOperationAdd(path, content)
        try:
            call(
                lambda: self._api.preupload_lfs_files(self.id, [addition], repo_type="dataset"),
                self.id,
                self._token,
                retry=False,  # The client retries these itself.
            )
        except HubError as error:
            if constants.HF_HUB_DISABLE_XET:
                raise
            advice = "If Xet transfers are the trouble, HF_HUB_DISABLE_XET=1 uploads without them."
            raise HubError(f"{error.cause} {advice}", error.status) from None
        # The client would drop such a file from the commit without a word.
        if addition._should_ignore:
            raise EyesetsError(
                f"The .gitignore of {self.id} covers {path}, so the Hub would leave it out. Remove "
                f"that rule, or name another repo. {UNCHANGED}"
            )
        return addition

    def commit(
        self,
        additions: Sequence[CommitOperationAdd],
        deletions: Sequence[str],
        parent: Snapshot,
        manifest: Manifest,
    ) -> None:
        operations: list[CommitOperationAdd | CommitOperationDelete] = [*additions]
        operations += [CommitOperationDelete(path, is_folder=False) for path in deletions]
        try:
            self._call(
                lambda: self._api.create_commit(
                    self.id,
                    operations,
                    commit_message=f"Publish {manifest.dataset} {manifest.digest} with eyesets",
                    repo_type="dataset",
                    parent_commit=parent.commit,
                )
            )
        except HubError as error:
            if error.status in (400, 401, 402, 403, 429):
                raise
            try:  # The commit may have been made, and only its answer lost.
                now = self.snapshot()
            except HubError:
                state = "Whether the commit was made is not known. Run this again to find out."
                raise HubError(error.cause, error.status, state) from None
            if (
                now is None
                or now.commit == parent.commit
                or not now.holds(MANIFEST, manifest.to_bytes())
            ):
                raise

    def _call(self, action: Callable[[], T]) -> T:
        return call(action, self.id, self._token)

    def _snapshot(self) -> Snapshot | None:
        try:
            info = self._api.dataset_info(self.id, timeout=60)
        except RepositoryNotFoundError:
            return None
        tree = self._api.list_repo_tree(
            self.id, recursive=True, repo_type="dataset", revision=info.sha
        )
        files = {item.path: item for item in tree if isinstance(item, RepoFile)}
        manifest = None
        if MANIFEST in files:
            with tempfile.TemporaryDirectory() as cache:
                path = self._api.hf_hub_download(
                    self.id, MANIFEST, repo_type="dataset", revision=info.sha, cache_dir=cache
                )
                manifest = parse_manifest(Path(path).read_bytes(), f"{self.id}: {MANIFEST}")
        # A repo whose visibility is not stated is taken to be public.
        return Snapshot(info.sha, info.private is not True, bool(info.gated), files, manifest)
