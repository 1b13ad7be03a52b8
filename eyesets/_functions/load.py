"""`eyesets.load`."""

import datasets
from datasets.table import ConcatenationTable, MemoryMappedTable

from eyesets._folder.census import redundant_ids
from eyesets._folder.folder import Folder
from eyesets._paths import StrPath


def load(
    folder: StrPath,
    config: str | None = None,
    *,
    split: str | None = None,
    deduplicate: bool = False,
) -> datasets.DatasetDict | datasets.Dataset:
    """Open a built folder like `load_dataset`, but map Arrow shards in place, with no cache.

    With `deduplicate`, one row of each group of identical photographs stays: that in test, else
    that in validation, else the first in train.
    """
    built = Folder(folder)
    config = config or built.full_config
    drop = redundant_ids(built.manifest) if deduplicate else set()
    loaded = datasets.DatasetDict()
    for name in built.splits(config, split):
        dataset = _open(built, config, name)
        if drop:
            ids = dataset.data[built.columns(config).id].to_pylist()
            dataset = dataset.select([i for i, id in enumerate(ids) if id not in drop])
        loaded[name] = dataset
    return loaded if split is None else loaded[split]


def _open(built: Folder, config: str, split: str) -> datasets.Dataset:
    paths = [str(built.path(shard).absolute()) for shard in built.splits(config)[split]]
    if built.manifest.format == "parquet":  # It cannot be mapped, so it goes through the cache.
        dataset = datasets.load_dataset(str(built.root.absolute()), config, split=split)
    else:
        dataset = datasets.Dataset(
            ConcatenationTable.from_tables([MemoryMappedTable.from_file(path) for path in paths]),
            split=datasets.NamedSplit(split),
            fingerprint=f"{built.manifest.digest}-{config}-{split}",
        )
    about, info = built.about, dataset.info
    info.dataset_name, info.config_name = about.name, config
    info.description, info.homepage, info.citation = (
        about.description,
        about.homepage,
        about.citation,
    )
    info.license = built.manifest.source.licence.name
    return dataset
