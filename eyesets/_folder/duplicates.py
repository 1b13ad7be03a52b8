"""Groups of byte-identical photographs."""

from collections import defaultdict
from collections.abc import Iterable

import xxhash

from eyesets._folder.manifest import Manifest
from eyesets._schema.columns import Row
from eyesets._schema.splits import SPLITS


def photograph_key(row: Row) -> str:
    """Equal for twins, and still equal after resizing."""
    return str(row.get("native_sha256") or xxhash.xxh3_128_hexdigest(row["image"]))


def twin_groups(keys: Iterable[tuple[str, str]]) -> list[list[str]]:
    """From pairs of an id and its photograph's key."""
    groups = defaultdict(list)
    for id, key in keys:
        groups[key].append(id)
    return [ids for ids in groups.values() if len(ids) > 1]


def redundant_ids(manifest: Manifest) -> set[str]:
    """All but one of each group. Test is kept first, so training never sees a test picture."""

    def preference(id: str) -> tuple[int, str]:
        return -SPLITS.index(manifest.duplicate_splits[id]), id

    return {id for ids in manifest.duplicates for id in sorted(ids, key=preference)[1:]}
