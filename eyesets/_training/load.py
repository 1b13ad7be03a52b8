"""`eyesets.load`, which opens a built folder as a Hugging Face dataset."""

import re
from collections.abc import Iterable, Sequence, Set

import datasets
import pyarrow as pa
from datasets.table import ConcatenationTable, MemoryMappedTable

from eyesets._arguments import StrPath
from eyesets._columns.names import Role
from eyesets._errors import (
    UsageError,
    is_disk_full,
    refusal,
    unwritable,
)
from eyesets._store.census import redundant_ids
from eyesets._store.folder import AGAIN, Folder
from eyesets._store.manifest import Shard


def load(
    folder: StrPath,
    config: str | None = None,
    *,
    split: str | None = None,
    deduplicate: bool = False,
) -> datasets.DatasetDict | datasets.Dataset:
    """Open a built folder like `datasets.load_dataset`, but without copying it into a cache.

    Arrow shards are memory-mapped where they are. Parquet shards cannot be mapped, so they still go
    through the cache of `datasets`.

    Args:
        folder: A folder that `build` or `resize` wrote.
        config: The config to open, such as `"fundus"` for GAMMA without its OCT volumes. The
            default is the config with all columns.
        split: A split's name, or an expression such as `"train[:10]"`, `"train[:20%]"`,
            `"train+validation"` or `"all"`.
        deduplicate: Keep only one row of each group of identical photographs. A row in test is
            preferred, then one in validation, so that training never sees a test photograph. If
            the copies in that row's split have different labels, its label is unknown.

    Returns:
        A `Dataset` if `split` is given, and otherwise a `DatasetDict` with every split.

    Examples:
        >>> data = eyesets.load("./palm")
        >>> data.num_rows
        {'train': 8, 'validation': 4, 'test': 4}
        >>> row = eyesets.load("./palm", split="train")[0]
        >>> row["image_id"], row["pm_label"]
        ('H0001', 0)
    """
    built = Folder(folder)
    config = config or built.full_config
    drop = redundant_ids(built.manifest) if deduplicate else set()
    if split is None:
        return datasets.DatasetDict(
            {s: _open(built, config, s, drop) for s in built.splits(config)}
        )
    if isinstance(split, list | tuple):
        return [load(folder, config, split=name, deduplicate=deduplicate) for name in split]
    spec = "+".join(built.splits(config)) if str(split) == "all" else str(split)
    splits = {
        name: _open(built, config, name, drop) for name in re.findall(r"(?:^|\+) *([^+[( ]*)", spec)
    }
    try:
        lengths = {name: len(rows) for name, rows in splits.items()}
        wanted = datasets.ReadInstruction.from_spec(spec).to_absolute(lengths)
    except ValueError as error:
        raise UsageError(
            f"split must be like train, train[:10], train[:20%] or train+validation, not {spec!r}."
        ) from error
    parts = [_slice(splits[part.splitname], part.from_, part.to) for part in wanted]
    return parts[0] if len(parts) == 1 else datasets.concatenate_datasets(parts)


def _slice(rows: datasets.Dataset, start: int, stop: int) -> datasets.Dataset:
    return rows if (start, stop) == (0, len(rows)) else rows.select(list(range(start, stop)))


def _open(built: Folder, config: str, split: str, drop: Set[str]) -> datasets.Dataset:
    shards = built.splits(config, split)[split]
    if built.manifest.format == "parquet":  # Parquet cannot be mapped, so it needs the cache.
        for shard in shards:
            built.path(shard)  # This raises an error if the shard is missing.
        try:
            dataset = datasets.load_dataset(str(built.root.absolute()), config, split=split)
        except (datasets.exceptions.DatasetsError, pa.ArrowException, OSError, ValueError) as error:
            if isinstance(cause := error.__cause__ or error, OSError) and is_disk_full(cause):
                cache = f"The cache {datasets.config.HF_DATASETS_CACHE}"
                remedy = "set HF_DATASETS_CACHE to another folder"
                raise unwritable(cache, cause, remedy) from error
            for shard in built.manifest.shards():
                built.read(shard)  # This raises an error that names a damaged shard.
            raise refusal("unreadable", built, f"cannot be loaded ({error}).", AGAIN) from error
    else:
        dataset = datasets.Dataset(
            ConcatenationTable.from_tables([_mapped(built, shard) for shard in shards]),
            split=datasets.NamedSplit(split),
            fingerprint=f"{built.manifest.digest}-{config}-{split}",
        )
    about, info = built.about, dataset.info
    info.dataset_name, info.config_name = about.name, config
    info.description = about.description_for_pool(is_public=built.manifest.privacy is None)
    info.homepage, info.citation = about.homepage, about.citation
    info.license = built.manifest.source.licence.name
    if not drop:
        return dataset
    ids = dataset.data[built.columns(config).id].to_pylist()
    places = {id: place for place, id in enumerate(ids)}
    copies = [[places[id] for id in group if id in places] for group in built.manifest.duplicates]
    for label in built.columns(config).names(Role.LABEL):
        dataset = _with_agreed_label(dataset, label, copies)
    return dataset.select([place for place, id in enumerate(ids) if id not in drop])


def _with_agreed_label(
    dataset: datasets.Dataset, name: str, copies: Iterable[Sequence[int]]
) -> datasets.Dataset:
    """Give all copies the one class that those with a label agree on, or else None."""
    stored = dataset.data[name].to_pylist()
    labels = list(stored)
    for group in copies:
        classes = {stored[place] for place in group} - {None}
        for place in group:
            labels[place] = next(iter(classes)) if len(classes) == 1 else None
    if labels == stored:
        return dataset
    changed = dataset.remove_columns(name).add_column(name, labels, feature=dataset.features[name])
    return changed.select_columns(dataset.column_names)


def _mapped(built: Folder, shard: Shard) -> MemoryMappedTable:
    with built.opening(shard) as path:
        table = MemoryMappedTable.from_file(str(path.absolute()))
        built.check(shard, table.table)
    return table
