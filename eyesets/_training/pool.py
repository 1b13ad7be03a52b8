"""`eyesets.pool`, which joins splits of several datasets into one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import datasets
import pyarrow as pa

from eyesets._arguments import whole_number
from eyesets._columns.names import PATIENT, POOL_COLUMN, VOLUME_ID, Role, fitting, named_as
from eyesets._console import log
from eyesets._errors import UsageError
from eyesets._schema.about import B_SCANS, OWN_DESCRIPTION, headers_in, patients_in
from eyesets._sheets.headers import bare
from eyesets._text import listing, quoted

_ID = "image_id"
_SAME = "These pooled splits come from the same dataset as another: "

LabelSource = str | tuple[str, Mapping[int | str, int | None]]
"""A column's name, alone or with a new number for each class. None makes a class unknown."""
Labels = Mapping[str, Mapping[str, LabelSource]]
"""The source of each new label, by that label's name and then by dataset."""


def pool(*, labels: Labels | None = None, **splits: datasets.Dataset) -> datasets.Dataset:
    """Join splits of several datasets into one dataset, without copying a picture.

    If a dataset lacks a column, that column is null in its rows, which means unknown. B-scans can
    be pooled with each other, but not with photographs.

    Args:
        labels: Labels to merge into one new column, as `{new name: {dataset: column}}`. The new
            name must end in `label` or `grade`. To renumber the classes, give a pair in place of
            the column, such as `("grade", {0: 0, 1: 1, 2: 1})`. An old class may also be given by
            its name, and a new number of None makes the label unknown.
        **splits: One split of each dataset, under a name that you choose, as in `palm=train`.

    Returns:
        A dataset with the rows of all the splits. Its column `dataset` holds the name that you
            chose, and `image_id` holds ids such as `palm/V0001`. A public dataset's
            `patient_id` starts with that dataset's own name, as in `chase/01`, whatever name you
            chose. The patient ids of your own builds stay as they are. A `volume_id` starts with
            the name that you chose.

    Examples:
        >>> grades = ("grade", {"normal": 0, "early": 1, "progressive": 1})
        >>> both = eyesets.pool(
        ...     refuge=eyesets.load("./refuge", split="train"),
        ...     gamma=eyesets.load("./gamma", "fundus", split="train"),
        ...     labels={"ill_label": {"refuge": "glaucoma_label", "gamma": grades}},
        ... )
        >>> len(both), both[0]["image_id"], both[0]["ill_label"]
        (12, 'refuge/g0001', 1)
    """
    if isinstance(labels, datasets.Dataset):  # The user has named a dataset "labels".
        labels, splits = None, {"labels": labels} | splits
    if not splits:
        raise UsageError("pool() takes splits by name, as in pool(palm=a, refuge=b).")
    _check_mapping(labels := labels or {}, splits)
    for name, split in splits.items():
        _check_split(name, split)
    _check_modality(splits)
    same, patients = _same_datasets(splits), _public_patients(splits)
    parts = {}
    for name, split in splits.items():
        groups = {PATIENT: patients[name]} if name in patients else {}
        if VOLUME_ID in split.features:
            groups[VOLUME_ID] = _prefixed(same.get(name, name), split.data[VOLUME_ID].to_pylist())
        parts[name] = _prepared(name, split, labels, groups)
    for new, by_dataset in labels.items():
        _check_classes(new, by_dataset, splits)
    headers = {
        name: header
        for name, part in parts.items()
        if "label" in part.features and "label" not in labels
        if (header := headers_in(splits[name].info.description).get("label"))
    }
    if len(set(map(bare, headers.values()))) > 1:
        parts |= _with_labels_apart(parts, headers)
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
    if len(numbered) > 1 and "label" not in labels:
        log.warning(
            "%s share the column `label`. If its numbers mean different things in these "
            "datasets, rename it in one of them before pooling.",
            listing(numbered),
        )
    info = datasets.DatasetInfo(description=_SAME + json.dumps(same) if same else "")
    joined = datasets.concatenate_datasets(list(parts.values()), info=info)
    names = dict.fromkeys([_ID, POOL_COLUMN, *seen])
    return joined.select_columns([name for name in names if name in joined.features])


def _check_modality(splits: Mapping[str, datasets.Dataset]) -> None:
    texts = {n: split.info.description for n, split in splits.items() if "image" in split.features}
    scans = [name for name, text in texts.items() if B_SCANS in text]
    if scans and (others := [name for name, text in texts.items() if text and name not in scans]):
        raise UsageError(
            f"`image` holds B-scans in {listing(scans)}, but photographs in {listing(others)}. "
            "Make one pool of the B-scans, and another of the photographs."
        )


def _prefixed(name: str, ids: Sequence[object]) -> pa.Array:
    return pa.array([None if id is None else f"{name}/{id}" for id in ids], pa.string())


def _same_datasets(splits: Mapping[str, datasets.Dataset]) -> dict[str, str]:
    """Map each split to an earlier one of the same public dataset, which may share its cases."""
    texts = {name: split.info.description for name, split in splits.items()}
    public = {name: text for name, text in texts.items() if text and OWN_DESCRIPTION not in text}
    first = {text: name for name, text in reversed(public.items())}
    return {name: first[text] for name, text in public.items() if first[text] != name}


def source_ids(pooled: datasets.Dataset, ids: Sequence[str]) -> list[str]:
    """Return ids that are equal for one case, even if two copies of its dataset were pooled."""
    same = json.loads(pooled.info.description.partition(_SAME)[2].partition("\n")[0] or "{}")
    parts = (str(id).partition("/") for id in ids)
    return [same.get(name, name) + slash + id for name, slash, id in parts]


def _with_labels_apart(
    parts: Mapping[str, datasets.Dataset], headers: Mapping[str, str]
) -> dict[str, datasets.Dataset]:
    """Rename each `label` to `DATASET_label`. Labels from the same sheet header share a name."""
    columns = {
        name: "_".join([*(n for n in headers if bare(headers[n]) == bare(header)), "label"])
        for name, header in headers.items()
    }
    if taken := [c for c in columns.values() if any(c in p.features for p in parts.values())]:
        raise UsageError(
            f"The `label` columns came from different headers, so one has to become `{taken[0]}`. "
            "A column of that name exists already. Rename it before pooling."
        )
    log.warning(
        "The labels came from different headers, so they are kept apart: %s. To join them, pass "
        "labels=.",
        listing(dict.fromkeys(f"{quoted(headers[name])} is `{columns[name]}`" for name in headers)),
    )
    return {name: parts[name].rename_column("label", column) for name, column in columns.items()}


def _check_mapping(labels: Labels, splits: Mapping[str, Any]) -> None:
    for new, sources in labels.items() if isinstance(labels, Mapping) else [("", None)]:
        if not (
            fitting(Role.LABEL, [new])
            and isinstance(sources, Mapping)
            and set(sources) <= set(splits)
        ):
            raise UsageError(
                f'labels= takes a dict like {{"ill_label": {{"{next(iter(splits))}": "label"}}}}. '
                "Each key is a new name that ends in label or grade. Its value gives a column for "
                f"any of the datasets {', '.join(splits)}."
            )


def _check_classes(
    new: str, by_dataset: Mapping[str, LabelSource], splits: Mapping[str, Any]
) -> None:
    """Raise if columns that are merged without renumbering have different class names."""
    features = {
        n: splits[n].features.get(source)
        for n, source in by_dataset.items()
        if isinstance(source, str)
    }
    classes = {name: f.names for name, f in features.items() if hasattr(f, "names")}
    if len({tuple(map(str.lower, names)) for names in classes.values()}) > 1:
        found = "; ".join(f"{name} has {listing(map(quoted, c))}" for name, c in classes.items())
        raise UsageError(
            f"The classes for `{new}` differ: {found}. Give each column with its new numbers, as "
            'in ("label", {0: 1, 1: 0}).'
        )


def _mapped_columns(name: str, labels: Labels) -> list[str]:
    """Return the columns of one dataset that `labels` replaces with new ones."""
    sources = (by_dataset[name] for by_dataset in labels.values() if name in by_dataset)
    return [source if isinstance(source, str) else source[0] for source in sources]


def _mapped(name: str, split: datasets.Dataset, source: LabelSource) -> pa.Array:
    """Return the new label for every row of the split's table, including unselected rows."""
    column, classes = (source, None) if isinstance(source, str) else source
    feature = split.features.get(column)
    if feature is None or not pa.types.is_integer(split.data[column].type):
        raise UsageError(
            f"labels= names `{column}`, but {name} has no such column of class numbers."
        )
    if classes is None:
        return split.data[column].combine_chunks().cast(pa.int32())
    names = getattr(feature, "names", [])
    numbers = {names.index(key) if key in names else key: new for key, new in classes.items()}
    used = set(split.select_columns(column).with_format("arrow")[:][column].to_pylist())
    if lacking := sorted(used - {None, *numbers}):
        shown = listing(repr(names[value] if names else value) for value in lacking)
        raise UsageError(f"labels= does not say what {shown} of {name}'s `{column}` becomes.")
    new = {
        old: None if n is None else whole_number("A new class", n, 0) for old, n in numbers.items()
    }
    return pa.array(map(new.get, split.data[column].to_pylist()), pa.int32())


def _has_plain_labels(part: datasets.Dataset) -> bool:
    """Return whether `label` holds numbers that have no class names."""
    is_plain = isinstance(part.features.get("label"), datasets.Value)
    return is_plain and part.data["label"].null_count < len(part.data)


def _check_split(name: str, split: Any) -> None:
    names = split.column_names if isinstance(split, datasets.Dataset) else []
    if named_as(Role.ID, names) is None or POOL_COLUMN in names:
        raise UsageError(
            f"{name} must be one split, not streamed, with its id and without a `{POOL_COLUMN}` "
            'column, such as load(folder, split="train").'
        )


def _public_patients(splits: Mapping[str, datasets.Dataset]) -> dict[str, pa.Array]:
    """Return the patient ids of each public split's table, with the dataset's name in front.

    A split of unknown origin may be a part of any dataset. So an id that it holds gets no name in
    any split: joining two strangers does little harm, but parting one patient leaks.
    """
    ids = {
        name: split.data[PATIENT].cast(pa.string()).to_pylist()
        for name, split in splits.items()
        if isinstance(split.features.get(PATIENT), datasets.Value)
    }
    origins = {name: patients_in(splits[name].info.description) for name in ids}
    public = [name for name in ids if origins[name]]
    known = {id for name in public for id in ids[name] if id}
    unknown = [n for n in ids if origins[n] is None and not known.isdisjoint(ids[n])]
    if unknown:
        log.warning(
            "The dataset behind %s is not known, so its patients are joined with all others of the "
            "same id. To keep them apart, open it with eyesets.load.",
            listing(unknown),
        )
    named = known.difference(*(ids[name] for name in unknown))
    return {
        n: pa.array([f"{origins[n]}/{id}" if id in named else id for id in ids[n]], pa.string())
        for n in public
    }


def _prepared(
    name: str, split: datasets.Dataset, labels: Labels, groups: Mapping[str, pa.Array]
) -> datasets.Dataset:
    """Return the split with its pooled ids, its `dataset` column and its new labels.

    `groups` has the new ids of its patients and volumes, by column.
    """
    id = named_as(Role.ID, split.column_names)
    # Adding a column to a selection of rows would copy their pictures. So the columns are added to
    # the whole table, and the rows are then selected again.
    every_id = split.data[id].to_pylist()
    chosen = split.select_columns(id).with_format("arrow")[:][id].to_pylist()
    whole = datasets.Dataset(split.data, datasets.DatasetInfo(features=split.features))
    added = {
        _ID: _prefixed(name, every_id),
        POOL_COLUMN: pa.array([name] * len(every_id), pa.string()),
    } | {
        new: _mapped(name, split, by_dataset[name])
        for new, by_dataset in labels.items()
        if name in by_dataset
    }
    whole = whole.remove_columns(list({id, *groups, *_mapped_columns(name, labels)}))
    added |= groups
    if clash := [new for new in labels if new in whole.features]:
        raise UsageError(
            f"{name} has a `{clash[0]}` already. Name it in labels= too, or rename it."
        )
    if not every_id:  # `datasets` cannot add a column to an empty dataset.
        features = whole.features | datasets.Features.from_arrow_schema(pa.table(added).schema)
        return datasets.Dataset.from_dict({n: [] for n in features}, datasets.Features(features))
    for column, values in added.items():
        whole = whole.add_column(column, values)
    if chosen == every_id:
        return whole
    places = {value: place for place, value in enumerate(every_id)}
    if len(places) < len(every_id):
        raise UsageError(f"{name} has an id twice. Pool first, and repeat rows afterwards.")
    return whole.select([places[value] for value in chosen])
