"""Progress and warnings, both on standard error."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")

log = logging.getLogger("eyesets")


def progress(items: Iterable[T], title: str, total: int | None, unit: str = "row") -> Iterator[T]:
    """Show a bar while the items are consumed, unless standard error is a file or a pipe."""
    with tqdm(items, desc=title, total=total, unit=f" {unit}s", disable=None, leave=False) as bar:
        yield from bar
