"""`eyesets.folds`."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from typing import Any

import datasets
import pandas as pd
from pandas.api.types import is_list_like

from eyesets._arguments import as_scalar, whole_number
from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError
from eyesets._groups import joined_groups
from eyesets._schema.columns import Row, Schema
from eyesets._schema.names import PATIENT, POOL_COLUMN, Role, label_names, named_as
from eyesets._store.census import photograph_key
from eyesets._store.shards import to_rows
from eyesets._text import listing

Groups = str | Mapping[str, Hashable] | Iterable[Any]


def folds(
    dataset: datasets.Dataset, k: int = 5, seed: int = 0, groups: Groups | None = None
) -> list[tuple[datasets.Dataset, datasets.Dataset]]:
    """Return k pairs of (train, validation), stratified by the labels, if there are any.

    Identical photographs stay together, and so do each `patient_id` and the `groups`: a
    column's name, a value for each row, a dict by id, or lists of ids. The outcome depends on the
    ids and the seed alone, not on the machine or the order of the rows.
    """
    id_name, labels = _id_and_labels(dataset)
    k, seed = whole_number("k", k, least=None), whole_number("seed", seed, least=None)
    strata = [name for name in (POOL_COLUMN, *labels) if name in dataset.column_names]
    rows = _rows(dataset, [id_name, *strata])
    ids = [row[id_name] for row in rows]
    # A custom build has a `label` even if its sheet had none. Elsewhere this is the wrong split.
    if rows and set(labels) - {"label"} and all(row[n] is None for row in rows for n in labels):
        raise EyesetsError(
            f"`{'` and `'.join(labels)}` is null for {listing(ids)}. Choose a labelled split, or "
            "remove that column."
        )
    links = _same([row["key"] for row in rows])
    if PATIENT in dataset.column_names:
        links += _links(dataset, ids, PATIENT)
    if groups is not None:
        links += _links(dataset, ids, groups)
    together = joined_groups(links)
    if not 2 <= k <= len(together):
        units = "groups" if len(links) > len(together) else "distinct photographs"
        raise UsageError(f"k must lie between 2 and the {len(together)} {units}, not {k}.")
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
    rows: Sequence[Row], columns: Schema, twins: Iterable[Sequence[str]], k: int
) -> dict[str, int]:
    """The same folds with the default seed, from a split's scalars alone."""
    ids = [row[columns.id] for row in rows]
    links = _same(ids) + _of_ids(ids, twins) + _same(row.get(PATIENT) for row in rows)
    classes = [tuple(row[label.name] for label in columns.labels) for row in rows]
    return {ids[i]: fold for i, fold in _assigned(joined_groups(links), ids, classes, k, 0).items()}


def _assigned(
    groups: list[list[int]], ids: Sequence[str], classes: Sequence[Hashable], k: int, seed: int
) -> dict[int, int]:
    def order(group: list[int]) -> tuple[int, bytes]:
        # Groups go first, so that single rows can even out what they leave.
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
    """Those columns, and the photograph's `key`."""
    hashed = "native_sha256" in dataset.column_names
    needed = ["native_sha256"] if hashed else []
    if not hashed or dataset.data["native_sha256"].null_count:
        needed.append("image")
    tables = dataset.select_columns([*names, *needed]).with_format("arrow").iter(16)
    return [
        {name: row[name] for name in names} | {"key": photograph_key(row)}
        for table in tables
        for row in to_rows(table)
    ]


def _links(dataset: datasets.Dataset, ids: Sequence[str], groups: Any) -> list[list[int]]:
    """The rows of each group."""
    if isinstance(groups, str):
        if groups not in dataset.column_names:
            raise UsageError(f"groups names `{groups}`, which is no column of these rows.")
        return _same(dataset.select_columns(groups).with_format("arrow")[:][groups].to_pylist())
    if isinstance(groups, pd.Series) and any(isinstance(key, str) for key in groups.index):
        groups = groups.to_dict()
    is_listing = isinstance(groups, Iterable) and not isinstance(groups, pd.DataFrame)
    values: list[Any] = [None]
    if is_listing:
        values = list(groups.values() if isinstance(groups, Mapping) else groups)
    # A tuple for each row, such as (site, patient), is a value.
    is_by_row = len(values) == len(ids) and all(isinstance(value, tuple) for value in values)
    if not is_by_row and all(is_list_like(as_scalar(value)) for value in values):
        return _unless_none(_of_ids(ids, values), values, ids)
    if isinstance(groups, Mapping):
        keyed = _by_value(zip(groups, values, strict=True))
        return _unless_none(_of_ids(ids, keyed), keyed, ids)
    if not is_listing or len(values) != len(ids):
        raise UsageError(
            f"groups must be a column's name, a value for each of the {len(ids)} rows, a dict by "
            "id, or lists of ids."
        )
    return _same(values)


def _unless_none(links: list[list[int]], given: Sized, ids: Sequence[str]) -> list[list[int]]:
    if given and not links:  # Right where all the groups lie in another split.
        log.warning("groups has none of these rows' ids, such as %r.", ids[0])
    return links


def _of_ids(ids: Sequence[str], groups: Iterable[Iterable[str]]) -> list[list[int]]:
    places = {id: place for place, id in enumerate(ids)}
    return [link for group in groups if (link := [places[id] for id in group if id in places])]


def _same(values: Iterable[Any]) -> list[list[int]]:
    return _by_value(enumerate(values))


def _by_value(pairs: Iterable[tuple[Any, Any]]) -> list[list[Any]]:
    """The keys that share each value. A null or an empty text is shared with nobody."""
    keys = defaultdict(list)
    for key, value in pairs:
        if (value := as_scalar(value)) is not pd.NA and value not in (None, ""):
            keys[value].append(key)
    return list(keys.values())
