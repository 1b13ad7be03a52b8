"""The table that leads from a build's stand-ins to its files. It lies beside the build."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from eyesets._errors import option, refusal
from eyesets._output import private_file, write_csv, writing
from eyesets._store.swap import current_manifest
from eyesets._text import printable

TABLE_ENDING = ".stand-ins.csv"


class StandIn(NamedTuple):
    """One row of the table. The fields are its headers."""

    image_id: str
    original_id: str
    file: str
    patient_id: str | None
    original_patient: str | None


def table_beside(root: Path) -> Path:
    root = root.resolve() if root.name in ("", "..") else root
    return root.with_name(root.name + TABLE_ENDING)


def check_table(root: Path) -> None:
    if os.path.lexists(path := table_beside(root)) and not _is_ours(path):
        cause = (
            "was not written by eyesets, or has other columns now, and the table of stand-ins "
            "would replace it."
        )
        remedy = f"Move it away, or pass {option('out', ...)} with another folder."
        raise refusal("in-the-way", printable(str(path)), cause, remedy)


@contextmanager
def replacing_table(root: Path, rows: Sequence[StandIn]) -> Iterator[None]:
    """Write the table before the block, and put it in place after it.

    Without rows, the table of the build that the block replaces is removed.
    """
    path = table_beside(root)
    if not rows:
        old = current_manifest(root)
        yield
        if old and old.key and _is_ours(path):
            path.unlink()
        return
    with writing(path, path.with_name(f".eyesets-{path.name}")) as unfinished:
        write_csv(pd.DataFrame(rows, dtype=object), private_file(unfinished))
        yield


def copy_table(root: Path, aside: Path) -> None:
    if _is_ours(table_beside(root)):
        shutil.copyfile(table_beside(root), private_file(table_beside(aside)))


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).replace('"', "").strip() == ",".join(StandIn._fields)
