"""The command `eyesets publish`, which checks a build and uploads it."""

import hashlib
import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from huggingface_hub import CommitOperationCopy, constants, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from eyesets._arguments import StrPath
from eyesets._cards.card import with_cards
from eyesets._columns.features import features_of
from eyesets._console import Result, log, progress
from eyesets._errors import EyesetsError, Problem, UsageError, option, raise_all, refusal
from eyesets._parallel import ordered_map
from eyesets._publish.commits import Commits
from eyesets._publish.permission import check_history, check_it_may_be_sent, check_licence
from eyesets._publish.repo import Repo, Snapshot
from eyesets._schema.about import NATIVE
from eyesets._store.folder import Folder
from eyesets._store.manifest import (
    MANIFEST,
    README,
    SIDE_YAML,
    Format,
    Manifest,
    Montage,
    Shard,
    StoredFile,
    check_format,
    is_data_path,
)
from eyesets._store.shards import write_table
from eyesets._text import byte_size, counted, quoted, text_table

_MOST_IN_A_FOLDER = 10_000  # The Hub allows no more.


@dataclass(frozen=True, repr=False)
class Publication(Result):
    """What `publish` did, or would do in a dry run. Printing it gives the text of the command."""

    repo_id: str
    """The dataset repo, as `user/name`."""
    url: str
    """The address of the repo's page."""
    visibility: str
    """`private` or `public`, followed by `, gated` if users have to ask for access."""
    licence: str
    """The name of the dataset's licence."""
    files: dict[str, int]
    """The size in bytes of every file of the published version, by its path in the repo."""
    changed: list[str]
    """The paths of the files that were uploaded, because the repo did not have their content."""
    deleted: list[str]
    """The paths of the previous version's data files that were deleted, and not only moved."""
    dry_run: bool
    """True for a dry run, in which nothing was really uploaded or deleted."""

    def __str__(self) -> str:
        size = byte_size(sum(self.files[path] for path in self.changed))
        change = f"{counted(len(self.changed), 'file')} ({size}), deleting {len(self.deleted)}"
        terms = f"Visibility: {self.visibility}. Licence: {self.licence}."
        if self.dry_run:
            rows = [
                ["send" if p in self.changed else "keep", p, f"{n:,} bytes"]
                for p, n in self.files.items()
            ]
            rows += [["delete", path, ""] for path in self.deleted]
            return f"{text_table(rows)}\n\nDry run: would publish {change}, at {self.url}\n{terms}"
        done = f"Published {change}," if self.changed or self.deleted else "No file has changed"
        return f'{done} at {self.url}\n{terms}\n\n  load_dataset("{self.repo_id}", streaming=True)'


def publish(
    folder: StrPath,
    repo_id: str,
    *,
    public: bool = False,
    gated: bool = False,
    have_permission: bool = False,
    format: Format = "parquet",
    dry_run: bool = False,
) -> Publication:
    """Upload a built folder to a dataset repo on the Hugging Face Hub.

    It uses the token from `hf auth login` or `HF_TOKEN`. Only changed files are uploaded. If
    the ids of a custom build are its files' names, its description must say `ids = "file names"`.

    A large build takes several commits. Readers see the whole old version until the last one.

    Args:
        folder: A folder that `build` or `resize` wrote.
        repo_id: The repo, as `user/name`. It is created if it does not exist.
        public: Make the repo public, if the dataset's licence allows that. Without it, a new repo
            is private, and a repo that is public already is refused.
        gated: Make users ask for access, which you then approve by hand.
        have_permission: State that the data's owners allow you to make it public, although its
            licence does not.
        format: The format of the uploaded data files. The Hub's viewer needs `"parquet"`.
        dry_run: Work out what would be uploaded and deleted, and change nothing.

    Returns:
        A `Publication` with the repo's address and the files that were uploaded and deleted.

    Examples:
        >>> result = eyesets.publish("./palm", "you/palm", dry_run=True)
        >>> result.visibility, result.licence
        ('private', 'CC0 1.0')
        >>> "README.md" in result.changed
        True
    """
    _check_usage(repo_id, format)
    built = Folder(folder)
    check_it_may_be_sent(built)
    if public and not have_permission:
        check_licence(built.manifest, str(built))
    token = get_token()
    if not token and not dry_run:
        remedy = "Run `hf auth login`, or set HF_TOKEN."
        raise refusal("no-token", "", "There is no Hub token.", remedy)
    _check_hashes(built)
    for mismatch in built.manifest.mismatches():
        log.warning("%s", mismatch)
    with _without_the_clients_bars():
        repo = Repo(repo_id, token) if token else None
        if repo is None:
            log.warning("There is no Hub token, so this dry run assumes that the repo is empty.")
        before = repo.snapshot() if repo else None
        if repo and before is None and not dry_run:
            repo.create()
            before = repo.snapshot()  # Someone may just have created it as a public repo.
        before = before or Snapshot()
        repo_id = repo.id if repo else repo_id
        _check_repo(before, repo_id, public=public)
        if repo and public and before.commit and not before.public:
            check_history(
                repo, built, _digest(built.manifest, format), have_permission=have_permission
            )
        if before.manifest and built.manifest.is_no_rebuild_of(before.manifest):
            log.warning(
                "%s holds %s. Publishing replaces it with %s. The old data stays in the repo's "
                "history.",
                repo_id,
                before.manifest.in_words,
                built.manifest.in_words,
            )
        writable = None if dry_run else repo
        if writable and gated and not before.gated:
            writable.gate()
        files, changed, deleted = _send(built, format, repo_id, before, writable)
        if writable and public and not before.public:
            writable.make_public(after_a_commit=bool(changed or deleted))
    return Publication(
        repo_id=repo_id,
        url=f"{constants.ENDPOINT}/datasets/{repo_id}",
        visibility=("public" if public else "private")
        + (", gated" if gated or before.gated else ""),
        licence=built.manifest.source.licence.name,
        files=files,
        changed=changed,
        deleted=deleted,
        dry_run=dry_run,
    )


@contextmanager
def _without_the_clients_bars() -> Iterator[None]:
    """Hide the progress bars of huggingface_hub, which would draw several for each shard."""
    if are_progress_bars_disabled():
        yield
        return
    disable_progress_bars()
    try:
        yield
    finally:
        enable_progress_bars()


def _send(
    built: Folder, format: Format, repo_id: str, before: Snapshot, repo: Repo | None
) -> tuple[dict[str, int], list[str], list[str]]:
    """Commit the files that differ from `before`. In a dry run `repo` is None, and nothing is sent.

    Return the size of every file, the changed paths and the deleted paths.
    """
    sizes: dict[str, int] = {}
    changed: list[str] = []
    moved: set[str] = set()
    commits = repo and Commits(repo, before)

    def send(path: str, content: bytes) -> None:
        sizes[path] = len(content)
        if before.holds(path, content):
            return
        # The digest in a shard's path changes with any other shard. The Hub copies it in place.
        if same := before.path_of(content):
            moved.add(same)
            if commits:
                commits.add(CommitOperationCopy(same, path, src_revision=before.commit))
            return
        if repo and not changed:
            repo.check_card(with_cards(built.manifest)[1][README].decode())
        changed.append(path)
        if commits:
            commits.add(commits.repo.upload(path, content))

    manifest = _send_files(built, format, repo_id, send)
    # A publish that was interrupted may have left files that no manifest lists.
    stale = set(filter(is_data_path, before.files)) - sizes.keys()
    if README in changed and README in before.files and before.manifest is None:
        log.warning(
            "The dataset card replaces the repo's %s. The old file stays in the repo's history.",
            README,
        )
    if commits:
        commits.finish(stale, sizes.keys(), manifest)
    return sizes, changed, sorted(stale - moved)


def _check_usage(repo_id: str, format: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UsageError(f"{quoted(repo_id)} is not a repo id. Write it as user/name.") from error
    check_format(format)


def _check_hashes(built: Folder) -> None:
    def problems(file: StoredFile) -> tuple[Problem, ...]:
        try:
            built.read(file)
        except EyesetsError as error:
            return error.problems
        return ()

    files = built.manifest.data_files()
    found = ordered_map(problems, files, weight=lambda file: file.bytes // 2)
    raise_all([p for each in progress(found, "Checking", len(files), "file") for p in each])


def _check_repo(before: Snapshot, repo_id: str, *, public: bool) -> None:
    if before.public and not public:
        remedy = f"Pass {option('public')} if everyone may see this data, or name another repo."
        raise refusal("public-repo", repo_id, "exists and is public, so nothing was sent.", remedy)
    if SIDE_YAML in before.files:
        cause = f"holds a {SIDE_YAML}, which would override the card, so nothing was sent."
        raise refusal("in-the-way", repo_id, cause, "Delete that file, or name another repo.")


def _digest(source: Manifest, format: Format) -> str:
    """The paths are needed before the shards are converted, so the old digest gives the new."""
    if format == source.format:
        return source.digest
    return hashlib.sha256(f"{source.digest} {format}".encode()).hexdigest()[:16]


def _send_files(
    built: Folder, format: Format, repo_id: str, send: Callable[[str, bytes], None]
) -> Manifest:
    """Pass each file of the published version to `send`, and return the manifest of them."""
    source = built.manifest
    digest = _digest(source, format)
    configs: dict[str, dict[str, list[Shard]]] = {}
    jobs = source.placed_shards()
    totals = Counter(config for config, _, _ in jobs)
    for config, split, shard in progress(jobs, "Publishing", len(jobs), "shard"):
        done = configs.setdefault(config, {}).setdefault(split, [])
        folder, number = config, sum(map(len, configs[config].values()))
        if totals[config] > _MOST_IN_A_FOLDER:
            folder += f"-{number // _MOST_IN_A_FOLDER:02d}"
        path = f"data/{digest}/{folder}/{split}-{len(done):05d}.{format}"
        content = _content(built, config, shard, format)
        send(path, content)
        done.append(Shard.of(path, content, rows=shard.rows))
        del content  # Otherwise two shards would be in memory at once.
    picture = built.read(source.montage).to_pybytes()
    montage = Montage.of(f"data/{digest}/montage.jpg", picture)
    changes = {"format": format, "digest": digest, "montage": montage}
    changes |= {"native": configs.pop(NATIVE, {}), "configs": configs}
    manifest, cards = with_cards(source.model_copy(update=changes), repo_id=repo_id)
    for path, small in {montage.path: picture, **cards, MANIFEST: manifest.to_bytes()}.items():
        send(path, small)
    return manifest


def _content(built: Folder, config: str, shard: Shard, format: Format) -> bytes:
    if format == built.manifest.format:
        return bytes(built.read(shard))
    sink = io.BytesIO()
    schema = features_of(built.columns(config)).arrow_schema
    write_table(built.table(shard).cast(schema), sink, format)
    return sink.getvalue()
