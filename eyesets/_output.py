"""Writes a file or a folder whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from eyesets._arguments import StrPath, user_path
from eyesets._errors import EyesetsError, UsageError, unwritable
from eyesets._text import no_formula, printable

if TYPE_CHECKING:
    import pandas as pd


def output_file(out: StrPath, *suffixes: str) -> Path:
    path = user_path(out)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(
            f"{printable(str(path))} is not the name of a file that ends in "
            f"{' or '.join(suffixes)}. Name one."
        )
    return path


@contextmanager
def replacing(out: Path, unfinished: Path) -> Iterator[Path]:
    """Gives `unfinished` to write to. It takes the place of `out` if all goes well, or goes."""
    try:
        yield unfinished
        if out.is_dir():
            out.rmdir()  # Windows renames nothing onto a folder, even an empty one.
        unfinished.replace(out)
    finally:
        if unfinished.is_dir():
            shutil.rmtree(unfinished, ignore_errors=True)
        elif unfinished.exists():
            unfinished.unlink()


@contextmanager
def writing(out: Path, unfinished: Path | None = None) -> Iterator[Path]:
    """`replacing` for a command's output, with a plain message if it cannot be written."""
    unfinished = unfinished or out.with_name(f".unfinished-{os.getpid()}-{out.name}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, unfinished) as path:
            yield path
    except OSError as error:
        raise EyesetsError(unwritable(printable(str(out)), error)) from error


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Text is quoted and never taken for a formula. Excel needs the BOM to know it for UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for row in rows_of(frame):
            file.write(",".join(map(csv_cell, row)) + "\r\n")


def csv_cell(cell: object) -> str:
    # The csv module cannot quote text and leave a null unquoted before Python 3.12.
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    return '"' + no_formula(cell).replace('"', '""') + '"'


def rows_of(frame: "pd.DataFrame") -> Iterator[Iterable[object]]:
    """The header first, and None for every kind of null."""
    yield frame.columns
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False)
