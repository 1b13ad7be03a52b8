"""`eyesets.pool`."""

from typing import Any

import datasets

from eyesets._console import log
from eyesets._errors import UsageError
from eyesets._schema.columns import Role
from eyesets._text import listing
from eyesets._training.rows import POOL_COLUMN, named_as

_ID = "image_id"


def pool(**splits: datasets.Dataset) -> datasets.Dataset:
    """Join splits of several datasets, as in `pool(palm=a, refuge=b)`. No picture is copied.

    `dataset` holds the keyword, and `image_id` is like `palm/V0001`. A column that a dataset lacks
    is null in its rows, which stands for unknown. Each label keeps its own column.
    """
    if not splits:
        raise UsageError("pool() takes splits by name, as in pool(palm=a, refuge=b).")
    parts = {name: _marked(name, split) for name, split in splits.items()}
    seen: dict[str, tuple[str, Any]] = {}
    for name, part in parts.items():
        for column, feature in part.features.items():
            first, expected = seen.setdefault(column, (name, feature))
            if feature != expected:
                raise UsageError(
                    f"`{column}` is {expected} in {first}, but {feature} in {name}, so its values "
                    "mean different things. Rename it in one of them, as in "
                    f'{name}.rename_column("{column}", "{name}_{column}").'
                )
    numbered = [name for name, part in parts.items() if _has_plain_labels(part)]
    if len(numbered) > 1:
        log.warning(
            "%s share the column `label`. Rename it in one if its numbers mean other things.",
            listing(numbered),
        )
    joined = datasets.concatenate_datasets(list(parts.values()), info=datasets.DatasetInfo())
    return joined.select_columns(list(dict.fromkeys([_ID, POOL_COLUMN, *seen])))


def _has_plain_labels(part: datasets.Dataset) -> bool:
    is_plain = isinstance(part.features.get("label"), datasets.Value)
    return is_plain and part.data["label"].null_count < len(part.data)


def _marked(name: str, split: datasets.Dataset) -> datasets.Dataset:
    names = split.column_names if isinstance(split, datasets.Dataset) else []
    id = named_as(Role.ID, names)
    if id is None or POOL_COLUMN in names:
        raise UsageError(
            f"{name} must be one split, not streamed, with its id and without a `{POOL_COLUMN}` "
            'column, such as load(folder, split="train").'
        )
    # Adding a column to a selection of rows would copy their pictures, so it is selected afresh.
    every_id = split.data[id].to_pylist()
    chosen = split.select_columns(id).with_format("arrow")[:][id].to_pylist()
    whole = datasets.Dataset(split.data, datasets.DatasetInfo(features=split.features))
    whole = whole.remove_columns(id).add_column(_ID, [f"{name}/{value}" for value in every_id])
    whole = whole.add_column(POOL_COLUMN, [name] * len(every_id))
    if chosen == every_id:
        return whole
    places = {value: place for place, value in enumerate(every_id)}
    if len(places) < len(every_id):
        raise UsageError(f"{name} has an id twice. Pool first, and repeat rows afterwards.")
    return whole.select([places[value] for value in chosen])
