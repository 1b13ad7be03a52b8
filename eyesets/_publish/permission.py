"""Decides whether a build may be sent to the Hub, and whether a repo may become public."""

import re
from collections.abc import Iterator

import pyarrow as pa

from eyesets._columns.names import PATIENT
from eyesets._console import progress
from eyesets._errors import option, refusal
from eyesets._patients.stand_ins import is_stand_in
from eyesets._publish.repo import Repo, Snapshot
from eyesets._store.folder import Folder
from eyesets._store.manifest import MANIFEST, Manifest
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


def check_history(repo: Repo, built: Folder, *, have_permission: bool) -> None:
    """Raise unless all that a private repo ever held may become public along with the build."""
    history, checked = list(repo.history()), set[str]()
    for snapshot in history:
        if what := next(_left_out_today(repo, snapshot, built, checked), None):
            cause = (
                f"may not be made public, so nothing was sent. Its history holds {what}, which "
                f"{built} leaves out. That history would become public too."
            )
            raise refusal("private-history", repo.id, cause, "Publish to a new repo.")
    for earlier in (snapshot.manifest for snapshot in history if not have_permission):
        if earlier:
            check_licence(earlier, f"{repo.id}, whose history keeps an earlier build,")


def _left_out_today(
    repo: Repo, snapshot: Snapshot, built: Folder, checked: set[str]
) -> Iterator[str]:
    """Yield each private thing that a commit has and the build lacks. `checked` gains hashes."""
    earlier, today = snapshot.manifest, built.manifest
    ours = {MANIFEST, *(file.path for file in earlier.data_files())} if earlier else set()
    others = [path for path in snapshot.files.keys() - ours if not _HOLDS_NO_DATA.fullmatch(path)]
    if others and today.privacy:
        yield f"files that eyesets did not publish ({printable(listing(sorted(others), 3))})"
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
    rows = [row for _, row in built.scalar_rows()]
    known = {name: {None, *(row.get(name) for row in rows)} for name in (columns.id, PATIENT)}
    shards = [shard for shard in earlier.shards() if shard.sha256 not in checked]
    for shard in progress(shards, "Reading the repo's history", len(shards), "shard"):
        if shard.path in snapshot.files:
            checked.add(shard.sha256)
            content = pa.py_buffer(repo.download(shard.path, snapshot.commit))
            table = read_table(content, earlier.format)
            for name in known.keys() & table.column_names:
                if lacking := set(table[name].to_pylist()) - known[name]:
                    yield f"the {name} {quoted(min(lacking))}"
