"""Writes output files and folders, so that a failure never leaves a half-written one."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from eyesets._arguments import StrPath, user_path
from eyesets._errors import UsageError, unwritable
from eyesets._text import no_formula, printable

if TYPE_CHECKING:
    import pandas as pd


def output_file(out: StrPath, *suffixes: str) -> Path:
    path = user_path(out)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(
            f"{printable(str(path))} cannot be used for the output. Name a file that ends in "
            f"{' or '.join(suffixes)}."
        )
    return path


@contextmanager
def replacing(out: Path, unfinished: Path) -> Iterator[Path]:
    """Yield `unfinished` to write to. Rename it to `out` on success, and delete it on failure."""
    try:
        yield unfinished
        if out.is_dir():
            out.rmdir()  # Windows cannot rename onto a folder, even an empty one.
        unfinished.replace(out)
    finally:
        if unfinished.is_dir():
            shutil.rmtree(unfinished, ignore_errors=True)
        elif unfinished.exists():
            unfinished.unlink()


@contextmanager
def writing(out: Path, unfinished: Path | None = None) -> Iterator[Path]:
    """Work like `replacing`, but create the parent folder and explain any failure to write."""
    unfinished = unfinished or out.with_name(f".unfinished-{os.getpid()}-{out.name}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, unfinished) as path:
            yield path
    except OSError as error:
        raise unwritable(printable(str(out)), error) from error


def private_file(path: Path) -> Path:
    """Create an empty file that only its owner may read, in place of any that is there."""
    path.unlink(missing_ok=True)
    path.touch(0o600, exist_ok=False)
    return path


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Write a CSV file in which text is quoted and cannot be taken for a formula.

    The file starts with a byte order mark, which Excel needs to recognise UTF-8.
    """
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for row in rows_of(frame):
            file.write(",".join(map(csv_cell, row)) + "\r\n")


def csv_cell(cell: object) -> str:
    # The csv module cannot quote text and leave a null unquoted before Python 3.12.
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    return '"' + no_formula(cell).replace('"', '""') + '"'


def rows_of(frame: "pd.DataFrame") -> Iterator[Iterable[object]]:
    """Yield the header and then each row, with None in place of every kind of null."""
    yield frame.columns
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False)
