"""Finds the installed datasets through their entry points."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

from eyesets._errors import UsageError, refusal
from eyesets._text import quoted

_GROUP = "eyesets.datasets"


def dataset_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def is_built_in(name: str) -> bool:
    """Return whether the dataset is installed with eyesets, and not by another package."""
    package = entry_points(group=_GROUP)[name].dist
    return package is not None and package.name == "eyesets"


def is_ours(builder: Any) -> bool:
    """Return whether this very class comes with eyesets. A subclass of it does not."""
    found = entry_points(group=_GROUP, value=f"{builder.__module__}:{builder.__qualname__}")
    return any(is_built_in(entry.name) and entry.load() is builder for entry in found)


def find_builder(name: str) -> Any:
    """Return the subclass of `FundusBuilder` that builds the named dataset."""
    found = entry_points(group=_GROUP, name=name.lower())
    if not found:
        raise UsageError(
            f"There is no dataset {quoted(name)}. Choose from: {', '.join(dataset_names())}. "
            "For photographs of your own, use the name custom."
        )
    entry = found[name.lower()]
    package, _, module = entry.module.partition(".")
    # Check before importing: a user's script such as palm.py would otherwise be run in its place.
    if module and (spec := find_spec(package)) and spec.submodule_search_locations is None:
        cause = f"hides the {package} package of eyesets."
        raise refusal("in-the-way", spec.origin, cause, "Rename that file.")
    try:
        return entry.load()
    except ImportError as error:
        cause = f"cannot be imported ({error})."
        raise refusal("bad-package", f"The {name} package", cause, "Install it again.") from error
    except AttributeError as error:
        cause = f"is {entry.value}, which cannot be loaded ({error})."
        remedy = "Correct it in that package's pyproject.toml, and install the package again."
        raise refusal("bad-package", f"The entry point of {name}", cause, remedy) from error
