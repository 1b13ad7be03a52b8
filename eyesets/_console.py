"""The logger, the progress bars, and the base class of results that print as text."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")

log = logging.getLogger("eyesets")
summaries = log.getChild("summary")

_LINES_DISPLAYED = 40


class Result:
    """A result that a notebook or the Python prompt displays as its text, not as its fields."""

    def __repr__(self) -> str:
        lines = str(self).split("\n")
        if len(lines) > _LINES_DISPLAYED:
            rest = f"... and {len(lines) - _LINES_DISPLAYED:,} more lines, which print() shows"
            lines = [*lines[:_LINES_DISPLAYED], rest]
        return "\n".join(lines)


def quieten_the_readers() -> None:
    # Pillow warns of large pictures a little below PICTURE_PIXELS, the limit that eyesets checks.
    warnings.filterwarnings("ignore", message=".*decompression bomb")
    # These readers warn of every tag that breaks the standard, and may print the tag's value.
    warnings.filterwarnings("ignore", module="pydicom|PIL.TiffImagePlugin")


def in_a_notebook() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def show_summary(text: str) -> None:
    """Print a summary in a notebook, and otherwise log it. The command line prints that log."""
    if in_a_notebook():
        print(text)
    else:
        summaries.info("%s", text)


def progress(items: Iterable[T], title: str, total: int | None, unit: str = "row") -> Iterator[T]:
    """Show a bar while the items are consumed, unless standard error is a file or a pipe."""
    with tqdm(items, desc=title, total=total, unit=f" {unit}s", disable=None, leave=False) as bar:
        yield from bar


@contextmanager
def progress_bar(title: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Show a bar like that of `progress`, and yield a function that advances it by a number."""
    with tqdm(desc=title, total=total, unit=f" {unit}s", disable=None, leave=False) as bar:
        yield bar.update
