"""Checks and converts the arguments that users pass to the public functions."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import UsageError, option
from eyesets._text import quoted

StrPath = str | os.PathLike[str]


def as_array(value: Any) -> NDArray[Any]:
    """Convert to a NumPy array, even a tensor that has a gradient, is on a GPU or is bfloat16."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if "bfloat" in str(value.dtype) else value
    elif isinstance(value, list | tuple) and any(hasattr(item, "detach") for item in value):
        value = [as_array(item) for item in value]
    return np.asarray(value)


def as_scalar(value: Any) -> Any:
    """Convert a NumPy or torch scalar to a Python number, and return other values unchanged.

    NaN becomes None, because the NumPy and torch formats of `datasets` turn a null into NaN.
    """
    if getattr(value, "shape", None) == ():
        value = value.item()
    return None if isinstance(value, float) and np.isnan(value) else value


def finite_numbers(value: Any) -> list[float] | None:
    """Return the value as a flat list of floats, or None unless all are finite numbers."""
    try:
        numbers = as_array(value).astype(float).ravel()
    except (TypeError, ValueError):
        return None
    return [float(number) for number in numbers] if np.isfinite(numbers).all() else None


def whole_number(name: str, value: Any, least: int | None = 1, most: int | None = None) -> int:
    number = as_scalar(value)
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if not isinstance(number, int):
        raise UsageError(f"{name} must be a whole number, not {value!r}.")
    if (least is not None and number < least) or (most is not None and number > most):
        allowed = f"be {least} or more" if most is None else f"lie between {least} and {most}"
        raise UsageError(f"{name} must {allowed}, not {number}.")
    return number


def sides(name: str, value: Any, most: int | None = None) -> tuple[int, int]:
    """Return (height, width) from a pair of numbers, or from one number that is used for both."""
    is_pair = isinstance(value, list | tuple) or getattr(value, "shape", ()) != ()
    if is_pair and len(value) != 2:
        raise UsageError(f"{name} must be a number or a pair, not {value!r}.")
    first, second = value if is_pair else (value, value)
    return whole_number(name, first, most=most), whole_number(name, second, most=most)


def flattened(items: Iterable[Any]) -> Iterator[Any]:
    """Yield the items of nested lists, so that a list or a glob can replace several arguments."""
    for item in items:
        if isinstance(item, list | tuple | set | Iterator):
            yield from flattened(sorted(item) if isinstance(item, set) else item)
        else:
            yield item


def named_values(name: str, given: Any, form: str) -> list[tuple[str, Any]]:
    """Return (name, value) pairs from a dict, or from one or more texts like `NAME=VALUE`."""
    if isinstance(given, Mapping):
        parts = [(str(key), "=", value) for key, value in given.items()]
    else:
        parts = [str(text).partition("=") for text in flattened([() if given is None else given])]
    for key, sign, value in parts:
        if not key or (isinstance(value, str) and not value):
            text = quoted(f"{key}{sign}{value}")
            raise UsageError(f"{option(name, ...)} takes {form}, not {text}.")
    return [(key, value) for key, _, value in parts]


def user_path(path: StrPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"A path is needed here, not a {type(path).__name__}.")
    # `Path.expanduser` raises on a name such as Excel's `~$Labels.xlsx`.
    return Path(os.path.expanduser(path))  # noqa: PTH111
