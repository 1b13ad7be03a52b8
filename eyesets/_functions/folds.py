"""`eyesets.folds`."""

import hashlib
from collections import Counter, defaultdict

import datasets

from eyesets._errors import EyesetsError, UsageError
from eyesets._folder.arrow import to_rows
from eyesets._folder.census import photograph_key
from eyesets._functions.roles import named_as
from eyesets._schema.columns import Role
from eyesets._text import listing


def folds(
    dataset: datasets.Dataset, k: int = 5, seed: int = 0
) -> list[tuple[datasets.Dataset, datasets.Dataset]]:
    """Return k pairs of (train, validation), stratified by label.

    Identical photographs stay together. The outcome depends on the ids and the seed alone, not on
    the machine or the order of the rows.
    """
    id_name, label = _id_and_label(dataset)
    needed = [
        id_name,
        label,
        "native_sha256" if "native_sha256" in dataset.column_names else "image",
    ]
    ids: list[str] = []
    labels, twins = [], defaultdict(list)
    for table in dataset.select_columns(needed).with_format("arrow").iter(16):
        for row in to_rows(table):
            twins[photograph_key(row)].append(len(ids))
            ids.append(row[id_name])
            labels.append(row[label])
    if unlabelled := [id for id, value in zip(ids, labels, strict=True) if value is None]:
        raise EyesetsError(
            f"`{label}` is null for {listing(unlabelled)}. Filter those rows out first."
        )
    if not 2 <= k <= len(twins):
        raise UsageError(
            f"k must lie between 2 and the {len(twins)} distinct photographs, not {k}."
        )

    def order(group: list[int]) -> tuple[int, bytes]:
        # Groups go first, so that single rows can even out what they leave.
        return -len(group), hashlib.sha256(f"{seed} {min(ids[i] for i in group)}".encode()).digest()

    held = [Counter[int]() for _ in range(k)]
    fold_of: dict[int, int] = {}
    for group in sorted(twins.values(), key=order):
        loads = [(sum(fold[labels[i]] for i in group), fold.total()) for fold in held]
        emptiest = loads.index(min(loads))
        held[emptiest].update(labels[i] for i in group)
        fold_of |= dict.fromkeys(group, emptiest)
    rows = range(len(ids))
    return [
        (
            dataset.select([i for i in rows if fold_of[i] != fold]),
            dataset.select([i for i in rows if fold_of[i] == fold]),
        )
        for fold in range(k)
    ]


def _id_and_label(dataset: datasets.Dataset) -> tuple[str, str]:
    names = dataset.column_names if isinstance(dataset, datasets.Dataset) else []
    id, label = named_as(Role.ID, names), named_as(Role.LABEL, names)
    if id and label and "image" in names:
        return id, label
    raise UsageError("folds() takes one split, not streamed, with its id, image and label columns.")
