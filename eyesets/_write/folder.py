"""Writes rows as a whole folder: shards, montage, card and manifest."""

import glob
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from eyesets._cards.card import with_cards
from eyesets._cards.montage import MontagePicker
from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._folder.duplicates import photograph_key, twin_groups
from eyesets._folder.manifest import Format, Manifest, Montage, Provenance, Shard
from eyesets._folder.swap import staging, swap_in
from eyesets._schema.columns import Row
from eyesets._schema.counts import tally
from eyesets._schema.dataset import DatasetSpec
from eyesets._text import printable
from eyesets._write.ownership import card_goes_beside_readme
from eyesets._write.shards import ShardWriter, Written


@dataclass(frozen=True)
class Plan:
    spec: DatasetSpec
    format: Format
    configs: Sequence[str]
    split_sizes: Mapping[str, int]
    resized: bool = False


def write_folder(
    root: Path, plan: Plan, rows: Iterable[Row], provenance: Callable[[], Provenance]
) -> None:
    """Rows come split by split. `provenance` is asked for once they have all been read."""
    if glob.escape(path := str(root.resolve())) != path:
        log.warning(
            "`load_dataset` takes the [, * or ? in %s for a pattern. Rename it.", printable(path)
        )
    try:
        with staging(root) as stage:
            card_goes_beside_readme(root)  # Refuses before the work, if it is going to.
            manifest = _stage(stage, plan, rows, provenance)
            beside = card_goes_beside_readme(root)
            swap_in(root, *with_cards(plan.spec, manifest, beside_readme=beside))
    except OSError as error:
        raise EyesetsError(
            f"{printable(str(root))} cannot be written ({error.strerror or error}). Free some "
            "space, or pass --out with another folder. An earlier build there is still whole."
        ) from error


def _stage(
    stage: Path, plan: Plan, rows: Iterable[Row], provenance: Callable[[], Provenance]
) -> Manifest:
    spec, columns = plan.spec, plan.spec.columns
    writers = {
        config: ShardWriter(
            stage / config,
            spec.columns_of(config, resized=plan.resized),
            plan.format,
            plan.split_sizes,
        )
        for config in plan.configs
    }
    picker, scalars, keys = MontagePicker(columns), [], []
    for row in rows:
        picker.offer(row)
        scalars.append(columns.scalars(row))
        keys.append((row[columns.id], photograph_key(row, columns)))
        for writer in writers.values():
            writer.add(spec.split_of_row(row), row)
    for writer in writers.values():
        writer.flush()
    montage = picker.draw()
    (stage / "montage.jpg").write_bytes(montage)
    hashes = "".join(shard.sha256 for writer in writers.values() for shard in writer.written)
    digest = hashlib.sha256(hashes.encode() + montage).hexdigest()[:16]
    return Manifest(
        **dict(provenance()),
        dataset=spec.name,
        format=plan.format,
        digest=digest,
        counts=tally(spec, scalars),
        duplicates=twin_groups(keys),
        configs={c: _by_split(f"data/{digest}/{c}", w.written) for c, w in writers.items()},
        montage=Montage.of(f"data/{digest}/montage.jpg", montage),
        cards=[],
    )


def _by_split(folder: str, written: Iterable[Written]) -> dict[str, list[Shard]]:
    splits: dict[str, list[Shard]] = {}
    for item in written:
        shard = Shard(
            path=f"{folder}/{item.name}", bytes=item.bytes, sha256=item.sha256, rows=item.rows
        )
        splits.setdefault(item.split, []).append(shard)
    return splits
