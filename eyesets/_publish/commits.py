"""Spreads a large version over several commits, of which only the last changes what readers see.

The card's YAML names the data files by their digest, so files of another digest are not loaded.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from huggingface_hub import CommitOperationAdd, CommitOperationCopy, CommitOperationDelete

from eyesets._publish.repo import Repo, Snapshot
from eyesets._store.manifest import MANIFEST, README, Manifest, is_data_path

Addition = CommitOperationAdd | CommitOperationCopy

_MOST_FILES = 100  # The Hub advises 50 to 100.
# Without a card, `load_dataset` would take the files that have arrived for the whole dataset.
_UNFINISHED_CARD = b"""---
configs:
- config_name: default
  data_files: not uploaded yet, so wait for `eyesets publish` to end or run it again
---

This dataset is still being uploaded.
"""


@dataclass
class Commits:
    repo: Repo
    before: Snapshot
    _ahead: list[Addition] = field(default_factory=list)
    """The files that readers of the old version would not notice."""
    _last: list[Addition] = field(default_factory=list)

    def __post_init__(self) -> None:
        old = self.before.manifest
        self._parent = self.before.commit
        self._in_use = {file.path for file in old.data_files()} if old else set()

    def add(self, addition: Addition) -> None:
        path = addition.path_in_repo
        is_noticed = path in self._in_use or not is_data_path(path)
        (self._last if is_noticed else self._ahead).append(addition)
        if len(self._ahead) >= _MOST_FILES - 1:
            self._commit_ahead()

    def finish(self, stale: Set[str], kept: Set[str], manifest: Manifest) -> None:
        """Switch to the new version, whose paths are `kept`, and delete the stale files."""
        deletions = [CommitOperationDelete(path, is_folder=False) for path in sorted(stale)]
        if len(self._last) + len(deletions) > _MOST_FILES:
            deletions = list(_by_folder(stale, kept | self.before.files.keys()))
        if self._ahead and len(self._ahead + self._last) + len(deletions) > _MOST_FILES:
            self._commit_ahead()
        if operations := [*self._ahead, *self._last, *deletions]:
            message = f"Publish {manifest.dataset} {manifest.digest} with eyesets"
            content = manifest.to_bytes()
            self.repo.commit(
                operations, message, self._parent, lambda now: now.holds(MANIFEST, content)
            )

    def _commit_ahead(self) -> None:
        additions, self._ahead = self._ahead, []
        paths = {addition.path_in_repo for addition in additions}
        if self._parent == self.before.commit and not self._names_its_files():
            additions.append(self.repo.upload(README, _UNFINISHED_CARD))
        message = "Upload files for the next version with eyesets"
        self._parent = self.repo.commit(
            additions, message, self._parent, lambda now: paths <= now.files.keys()
        )

    def _names_its_files(self) -> bool:
        has_a_card = README in self.before.files
        return has_a_card and b"data_files:" in self.repo.download(README, self.before.commit)


def _by_folder(stale: Set[str], every_path: Set[str]) -> Iterator[CommitOperationDelete]:
    """Delete a digest's folder as one, unless anything in it has to stay."""
    folders = defaultdict(set)
    for path in every_path:
        folders["/".join(path.split("/")[:2])].add(path)
    for folder, paths in sorted(folders.items()):
        if paths <= stale:
            yield CommitOperationDelete(f"{folder}/", is_folder=True)
        else:
            yield from (CommitOperationDelete(p, is_folder=False) for p in sorted(paths & stale))
