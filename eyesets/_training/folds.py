"""`eyesets.folds`, which divides a split into folds for cross-validation."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import datasets
import pandas as pd
from pandas.api.types import is_list_like

from eyesets._arguments import as_scalar, whole_number
from eyesets._columns.names import PATIENT, POOL_COLUMN, VOLUME_ID, Role, label_names, named_as
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._errors import UsageError, refusal
from eyesets._groups import joined_groups
from eyesets._store.census import photograph_key, volume_key
from eyesets._store.shards import to_rows
from eyesets._text import listing
from eyesets._training.pool import source_ids
from eyesets._types import Row

Groups = str | Mapping[str, Hashable] | Iterable[Any]
_KEPT_TOGETHER = PATIENT, VOLUME_ID


def folds(
    dataset: datasets.Dataset, k: int = 5, seed: int = 0, groups: Groups | None = None
) -> list[tuple[datasets.Dataset, datasets.Dataset]]:
    """Divide a split into folds for cross-validation, stratified by its labels if it has any.

    Identical photographs or volumes always share a fold, and so do rows with one `patient_id` or
    `volume_id`. A pooled dataset is also stratified by its `dataset` column. The folds do not
    depend on the machine or on the order of the rows.

    Args:
        dataset: One split that is not streamed, with its id and `image` columns.
        k: The number of folds.
        seed: A whole number. Another seed gives other folds.
        groups: Further rows to keep in one fold. Give a column's name, a list with a value for
            each row, a dict from id to value, or lists of ids. Rows with the same value form a
            group, and a row with a null is in no group.

    Returns:
        A list of `k` pairs of datasets, each (train, validation).

    Examples:
        >>> train = eyesets.load("./palm", split="train")
        >>> for fit, held_out in eyesets.folds(train, k=2):
        ...     print(len(fit), len(held_out))
        4 4
        4 4
    """
    id_name, labels = _id_and_labels(dataset)
    k, seed = whole_number("k", k, least=None), whole_number("seed", seed, least=None)
    strata = [name for name in (POOL_COLUMN, *labels) if name in dataset.column_names]
    rows = _rows(dataset, [id_name, *strata])
    ids = [row[id_name] for row in rows]
    # Labels that are all null suggest that the wrong split was passed. The exception is `label`,
    # since a user's build may have that column without any label.
    if rows and set(labels) - {"label"} and all(row[n] is None for row in rows for n in labels):
        place, cause = f"`{'` and `'.join(labels)}`", f"is null for {listing(ids)}."
        raise refusal("no-value", place, cause, "Choose a labelled split, or remove that column.")
    links = _rows_by_value([row["key"] for row in rows])
    links += (link for link in _rows_by_value(_volume_keys(dataset)) if link[1:])
    if POOL_COLUMN in dataset.column_names:
        links += (link for link in _rows_by_value(source_ids(dataset, ids)) if link[1:])
    for name in (name for name in _KEPT_TOGETHER if name in dataset.column_names):
        links += _links(dataset, ids, name)
    if groups is not None:
        links += _links(dataset, ids, groups)
    together = joined_groups(links)
    if not 2 <= k <= len(together):
        units = "groups" if len(links) > len(together) else "distinct photographs"
        raise UsageError(
            f"k must lie between 2 and {len(together)}, the number of {units}, not {k}."
        )
    classes = [tuple(row[name] for name in strata) for row in rows]
    fold_of = _assigned(together, ids, classes, k, seed)
    return [
        (
            dataset.select([i for i in range(len(ids)) if fold_of[i] != fold]),
            dataset.select([i for i in range(len(ids)) if fold_of[i] == fold]),
        )
        for fold in range(k)
    ]


def fold_of_each_id(
    rows: Sequence[Row], columns: Schema, duplicates: Iterable[Sequence[str]], k: int
) -> dict[str, int]:
    """Return the fold that `folds` gives each id with the seed 0, without reading a picture."""
    ids = [row[columns.id] for row in rows]
    links = _rows_by_value(ids) + _rows_of_ids(ids, duplicates)
    for name in _KEPT_TOGETHER:
        links += _rows_by_value(row.get(name) for row in rows)
    classes = [tuple(row[label.name] for label in columns.labels) for row in rows]
    return {ids[i]: fold for i, fold in _assigned(joined_groups(links), ids, classes, k, 0).items()}


def _assigned(
    groups: list[list[int]], ids: Sequence[str], classes: Sequence[Hashable], k: int, seed: int
) -> dict[int, int]:
    """Return the fold of each row. A group goes to the fold with the fewest of its classes."""

    def order(group: list[int]) -> tuple[int, bytes]:
        # Large groups are placed first, so that single rows can then balance the folds.
        return -len(group), hashlib.sha256(f"{seed} {min(ids[i] for i in group)}".encode()).digest()

    held = [Counter[Hashable]() for _ in range(k)]
    fold_of: dict[int, int] = {}
    for group in sorted(groups, key=order):
        loads = [(sum(fold[classes[i]] for i in group), fold.total()) for fold in held]
        emptiest = loads.index(min(loads))
        held[emptiest].update(classes[i] for i in group)
        fold_of |= dict.fromkeys(group, emptiest)
    return fold_of


def _id_and_labels(dataset: datasets.Dataset) -> tuple[str, list[str]]:
    names = dataset.column_names if isinstance(dataset, datasets.Dataset) else []
    id, labels = named_as(Role.ID, names), label_names(names)
    if id and "image" in names:
        return id, labels
    raise UsageError("folds() takes one split, not streamed, with its id and image columns.")


def _rows(dataset: datasets.Dataset, names: list[str]) -> list[Row]:
    """Return the named columns of each row, and a `key` that identical photographs share."""
    hashed = "native_sha256" in dataset.column_names
    needed = ["native_sha256"] if hashed else []
    if VOLUME_ID in dataset.column_names and VOLUME_ID not in names:
        needed += VOLUME_ID, "image"
    elif not hashed or dataset.data["native_sha256"].null_count:
        needed.append("image")
    tables = dataset.select_columns([*names, *needed]).with_format("arrow").iter(16)
    return [
        {name: row[name] for name in names} | {"key": photograph_key(row)}
        for table in tables
        for row in to_rows(table)
    ]


def _volume_keys(dataset: datasets.Dataset) -> Iterator[str | None]:
    name = named_as(Role.VOLUME, dataset.column_names)
    if name and dataset.features[name] == datasets.List(datasets.Image()):
        for table in dataset.select_columns(name).with_format("arrow").iter(1):
            scans = table[name][0].values
            yield volume_key(scans and [scan.as_buffer() for scan in scans.field("bytes")])


def _links(dataset: datasets.Dataset, ids: Sequence[str], groups: Any) -> list[list[int]]:
    """Return the row numbers of each group, from any form that `groups` may take."""
    if isinstance(groups, str):
        if groups not in dataset.column_names:
            raise UsageError(f"groups names `{groups}`, but these rows have no such column.")
        return _rows_by_value(
            dataset.select_columns(groups).with_format("arrow")[:][groups].to_pylist()
        )
    if isinstance(groups, pd.Series) and any(isinstance(key, str) for key in groups.index):
        groups = groups.to_dict()
    is_listing = isinstance(groups, Iterable) and not isinstance(groups, pd.DataFrame)
    values: list[Any] = [None]
    if is_listing:
        values = list(groups.values() if isinstance(groups, Mapping) else groups)
    # A tuple for each row, such as (site, patient), is that row's value and not a list of ids.
    is_by_row = len(values) == len(ids) and all(isinstance(value, tuple) for value in values)
    if not is_by_row and all(is_list_like(as_scalar(value)) for value in values):
        return _warn_if_unmatched(_rows_of_ids(ids, values), values, ids)
    if isinstance(groups, Mapping):
        keyed = _by_value(zip(groups, values, strict=True))
        return _warn_if_unmatched(_rows_of_ids(ids, keyed), keyed, ids)
    if not is_listing or len(values) != len(ids):
        raise UsageError(
            f"groups must be a column's name, a value for each of the {len(ids)} rows, a dict by "
            "id, or lists of ids."
        )
    return _rows_by_value(values)


def _warn_if_unmatched(links: list[list[int]], given: Sized, ids: Sequence[str]) -> list[list[int]]:
    if given and not links:  # Not an error, since all the groups may lie in another split.
        log.warning(
            "groups has no effect, because it has none of these rows' ids, such as %r.", ids[0]
        )
    return links


def _rows_of_ids(ids: Sequence[str], groups: Iterable[Iterable[str]]) -> list[list[int]]:
    places = {id: place for place, id in enumerate(ids)}
    return [link for group in groups if (link := [places[id] for id in group if id in places])]


def _rows_by_value(values: Iterable[Any]) -> list[list[int]]:
    return _by_value(enumerate(values))


def _by_value(pairs: Iterable[tuple[Any, Any]]) -> list[list[Any]]:
    """Group the keys of (key, value) pairs by value. Nulls and empty texts are left out."""
    keys = defaultdict(list)
    for key, value in pairs:
        if (value := as_scalar(value)) is not pd.NA and value not in (None, ""):
            keys[value].append(key)
    return list(keys.values())
