"""Decides whether a build may be sent to the Hub, and whether a repo may become public."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from eyesets._columns.names import PATIENT
from eyesets._console import progress
from eyesets._errors import option, refusal
from eyesets._patients.stand_ins import is_stand_in
from eyesets._publish.repo import Repo, Snapshot
from eyesets._store.folder import Folder
from eyesets._store.hashes import hash_of
from eyesets._store.manifest import MANIFEST, Manifest, is_data_path
from eyesets._store.shards import read_table
from eyesets._text import listing, printable, quoted, toml_line

_HOLDS_NO_DATA = re.compile(r"\.git\w+|.*\.md|licen[cs]e[^/]*|citation[^/]*", re.IGNORECASE)


def check_it_may_be_sent(built: Folder) -> None:
    manifest = built.manifest
    again = "build it again" + ", and resize that build" * bool(manifest.resize)
    if manifest.privacy and manifest.privacy.may_hold_details:
        cause = "was built without leaving out the patients' details, so nothing was sent."
        remedy = f"Take its source, and {again} with `eyesets build {manifest.dataset}`."
        raise refusal("old-build", built, cause, remedy)
    if manifest.privacy and not manifest.privacy.ids_are_settled:
        names = (id for split in manifest.split_sizes() for id in built.ids(split))
        example = next(id for id in names if not is_stand_in(id))
        raise refusal(
            "unsettled-ids",
            built,
            f"has file names as ids, such as {quoted(example)}, and only you know whether they "
            "identify patients. Nothing was sent.",
            f"Write one of these lines at the top of dataset.toml, and {again}:\n"
            f"  {toml_line('ids', 'file names')}  # The names identify nobody.\n"
            f"  {toml_line('ids', 'stand-ins')}   # Replace the names.",
        )


def check_licence(manifest: Manifest, name: str) -> None:
    if reason := manifest.source.licence.restriction:
        cause = f"may not be made public, so nothing was sent. {reason}"
        remedy = (
            f"Leave out {option('public')}, or pass {option('have_permission')} if the data's "
            "owners have given you permission."
        )
        raise refusal("licence", name, cause, remedy)


def check_history(repo: Repo, built: Folder, digest: str, *, have_permission: bool) -> None:
    """Raise unless all that a private repo ever held may become public along with the build.

    `digest` is in the paths of that build's files, of which some may have been sent already.
    """
    paths, versions, checked = set[str](), dict[str, Snapshot](), set[str]()
    for snapshot in repo.history():
        paths |= snapshot.files.keys() - {MANIFEST} if snapshot.manifest else snapshot.files.keys()
        if snapshot.manifest:
            listed = (file.path for file in snapshot.manifest.data_files())
            there = [path for path in listed if path in snapshot.files]
            versions.setdefault(hash_of(snapshot.manifest.to_bytes(), there), snapshot)
    manifests = [snapshot.manifest for snapshot in versions.values() if snapshot.manifest]
    paths -= {file.path for manifest in manifests for file in manifest.data_files()}
    unlisted = (path for path in paths if not path.startswith(f"data/{digest}/"))
    left_out = (_left_out_today(repo, snapshot, built, checked) for snapshot in versions.values())
    if what := next(chain(_unknown_files(sorted(unlisted), built), *left_out), None):
        cause = (
            f"may not be made public, so nothing was sent. Its history holds {what}, which "
            f"{built} leaves out. That history would become public too."
        )
        raise refusal("private-history", repo.id, cause, "Publish to a new repo.")
    for earlier in () if have_permission else manifests:
        check_licence(earlier, f"{repo.id}, whose history keeps an earlier build,")


def _unknown_files(paths: Sequence[str], built: Folder) -> Iterator[str]:
    others = [path for path in paths if not _HOLDS_NO_DATA.fullmatch(path)]
    if parts := list(filter(is_data_path, others)):
        yield f"a part of another build ({printable(listing(parts, 3))})"
    if others and built.manifest.privacy:
        yield f"files that eyesets did not publish ({printable(listing(others, 3))})"


def _left_out_today(
    repo: Repo, snapshot: Snapshot, built: Folder, checked: set[str]
) -> Iterator[str]:
    """Yield each private thing that a version has and the build lacks. `checked` gains hashes."""
    earlier, today = snapshot.manifest, built.manifest
    if earlier is None or earlier.privacy is None:
        return
    columns, stored = earlier.about.columns_of(), {column.name for column in today.about.columns}
    if earlier.privacy.may_hold_details:
        yield "a build with the patients' details"
    elif today.privacy is None:
        yield f"a build of private {columns.noun}s"
    elif today.privacy.strips_metadata > earlier.privacy.strips_metadata:
        yield f"the {columns.noun}s' metadata"
    elif today.privacy.keeps_burned_in_text < earlier.privacy.keeps_burned_in_text:
        yield f"{columns.noun}s with burnt-in text"
    yield from (f"the column {quoted(c.name)}" for c in columns if c.name not in stored)
    known = {n: {None, *(r.get(n) for _, r in built.scalar_rows())} for n in (columns.id, PATIENT)}
    shards = [shard for shard in earlier.shards() if shard.sha256 not in checked]
    for shard in progress(shards, "Reading the repo's history", len(shards), "shard"):
        if shard.path in snapshot.files:
            checked.add(shard.sha256)
            content = pa.py_buffer(repo.download(shard.path, snapshot.commit))
            table = read_table(content, earlier.format)
            for name in known.keys() & table.column_names:
                if lacking := set(table[name].to_pylist()) - known[name]:
                    yield f"the {name} {quoted(min(lacking))}"
