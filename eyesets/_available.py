"""The command `eyesets list`, which lists the installed datasets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from eyesets._build.intake import downloads_of
from eyesets._columns.names import target
from eyesets._columns.schema import Schema
from eyesets._console import Result, log
from eyesets._errors import EyesetsError
from eyesets._plan.listed import licences_of
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.splits import SPLITS
from eyesets._text import listing


@dataclass(frozen=True)
class Listing:
    photographs: int | None
    """The published number of photographs, or None if the builder does not declare it."""
    annotations: str
    licence: str
    can_download: bool
    homepage: str

    @property
    def size(self) -> str:
        return f"{self.photographs:,}" if self.photographs else "?"

    @property
    def how_to_get(self) -> str:
        if self.can_download:
            return "`eyesets build` downloads it"
        return f"By hand, from {self.homepage or 'its owners'}"


class Available(Result, dict[str, Listing]):
    def __str__(self) -> str:
        return "\n\n".join(
            f"{name}: {item.size} photographs\n  Annotations: {item.annotations}\n"
            f"  Licence: {item.licence}\n  How to get it: {item.how_to_get}"
            for name, item in self.items()
        )


def available() -> Available:
    """List the installed public datasets, as `eyesets list` does. Nothing is downloaded.

    Returns:
        A dict with an entry for each dataset's name. An entry has the attributes `photographs`
            (the published number, or None), `annotations`, `licence`, `can_download` and
            `homepage`. Printing the dict gives the text of the command.

    Examples:
        >>> found = eyesets.available()
        >>> found["drive"].photographs
        40
        >>> found["drive"].can_download
        False
    """
    found = Available()
    for name in dataset_names():
        try:
            found[name] = _listing(name)
        except EyesetsError as error:
            log.warning("%s", error)
    return found


def _listing(name: str) -> Listing:
    builder = find_builder(name)
    about = builder._about()
    return Listing(
        photographs=sum(about.published_rows(split) or 0 for split in SPLITS) or None,
        annotations="; ".join(_annotations(about.columns_of())) or "none",
        licence=next(iter(licences_of(builder).values())).name,
        can_download=bool(downloads_of(builder.ORIGIN)),
        homepage=about.homepage,
    )


def _annotations(columns: Schema) -> Iterator[str]:
    twice = defaultdict(str, {column.observer_of: " (two observers)" for column in columns})
    masks = [mask for mask in (*columns.targets, columns.region) if mask]
    kinds = {
        "labels": [c.name.removesuffix("_label") + twice[c.name] for c in columns.labels],
        "masks": [target(mask) + twice[mask] for mask in masks],
        "points": [point.name for point in columns.points],
        "volume": [columns.volume] if columns.volume else [],
    }
    for kind, names in kinds.items():
        if names:
            yield f"{kind}: {listing(names).replace('_', ' ')}"
