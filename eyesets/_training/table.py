"""`eyesets.table`."""

import pandas as pd
import pyarrow as pa

from eyesets._arguments import StrPath
from eyesets._store.folder import Folder

# Left to itself, pandas turns whole numbers and flags into floats and objects at the first null.
_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    kind: pd.Int64Dtype()
    for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16())
}


def table(folder: StrPath) -> pd.DataFrame:
    """Return every scalar of a build, one case a row, without reading a picture.

    It adds `split`, the label's `class_name` (like `dr_class_name` for each of several), and a
    `duplicate_group` that identical photographs share. The fraction of a mask that is absent is
    null, and a hidden point is at (0, 0).
    """
    return table_of(Folder(folder))


def table_of(built: Folder) -> pd.DataFrame:
    columns = built.columns(built.light_config)
    parts = {split: built.scalars(split) for split in built.splits(built.light_config)}
    frame = pa.concat_tables(parts.values()).to_pandas(types_mapper=_NULLABLE.get)
    groups = {id: n for n, ids in enumerate(built.manifest.duplicates, 1) for id in ids}
    frame.insert(1, "split", [split for split, part in parts.items() for _ in range(len(part))])
    for label in columns.labels:
        names = frame[label.name].map(dict(enumerate(label.classes))).astype("string")
        place = frame.columns.get_loc(label.name) + 1
        frame.insert(place, f"{columns.prefix(label)}class_name", names)
    frame["duplicate_group"] = frame[columns.id].map(groups).astype("Int64")
    return frame
