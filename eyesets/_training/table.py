"""`eyesets.table`, which gives a build's labels and other values as a DataFrame."""

import pandas as pd
import pyarrow as pa

from eyesets._arguments import StrPath
from eyesets._store.folder import Folder

# By default, pandas turns integers into floats and booleans into objects if any value is null.
_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    kind: pd.Int64Dtype()
    for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16())
}


def table(folder: StrPath) -> pd.DataFrame:
    """Return all the columns of a build except its pictures, with one row for each case.

    Take care with averages: the fraction of an absent mask is null and not 0, and a hidden point is
    at (0, 0).

    Args:
        folder: A folder that `build` or `resize` wrote.

    Returns:
        A DataFrame of all splits. It has the added columns `split`, `class_name` and
            `duplicate_group`, a number that identical photographs share. With several labels, each
            has its own column of class names, such as `dr_class_name`.

    Examples:
        >>> cases = eyesets.table("./palm")
        >>> len(cases)
        16
        >>> cases[cases.duplicate_group.notna()].image_id.tolist()
        ['P0003', 'T0001']
    """
    return table_of(Folder(folder))


def table_of(built: Folder, *, native: bool = False) -> pd.DataFrame:
    columns = built.columns(built.light_config)
    splits = built.splits(built.light_config)
    parts = {split: built.scalars(split, native=native, with_volume=True) for split in splits}
    frame = pa.concat_tables(parts.values()).to_pandas(types_mapper=_NULLABLE.get)
    groups = {id: n for n, ids in enumerate(built.manifest.duplicates, 1) for id in ids}
    frame.insert(1, "split", [split for split, part in parts.items() for _ in range(len(part))])
    for label in (*columns.labels, *columns.second_labels):
        names = frame[label.name].map(dict(enumerate(label.classes))).astype("string")
        place = frame.columns.get_loc(label.name) + 1
        frame.insert(place, f"{columns.prefix(label)}class_name", names)
    frame["duplicate_group"] = frame[columns.id].map(groups).astype("Int64")
    return frame
