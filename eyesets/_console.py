"""The logger, the progress bars, and the base class of results that print as text."""

import logging
import sys
from collections.abc import Iterable, Iterator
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
