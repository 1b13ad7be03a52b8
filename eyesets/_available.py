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
from eyesets._registry import dataset_names, find_builder, is_built_in
from eyesets._text import listing, text_table

_TASKS = (
    "Pathologic myopia",
    "Glaucoma",
    "Diabetic retinopathy",
    "Several diseases",
    "Vessels",
    "OCT B-scans",
)
"""The tasks that are listed first. Any others follow in alphabetical order."""
_SUMMARY_WIDTH = 36


@dataclass(frozen=True)
class Listing:
    task: str
    photographs: int | None
    """The published number of photographs or B-scans, or None if the builder declares none."""
    annotations: str
    summary: str
    """The annotations, cut short to fit a table."""
    licence: str
    can_download: bool
    homepage: str

    @property
    def cells(self) -> list[str]:
        """The row under `HEADERS`."""
        size = f"{self.photographs:,}" if self.photographs else "?"
        return [size, self.summary, self.licence, "auto" if self.can_download else "by hand"]


HEADERS = ("Images", "Annotations", "Licence", "Download")


class Available(Result, dict[str, Listing]):
    def __str__(self) -> str:
        rows = [["", *HEADERS], *([name, *item.cells] for name, item in self.items())]
        header, *lines = text_table(rows).splitlines()
        tasks = defaultdict(list)
        for item, line in zip(self.values(), lines, strict=True):
            tasks[item.task].append(line)
        groups = ("\n".join([task, *lines]) for task, lines in tasks.items())
        advice = "`eyesets build NAME` downloads a dataset, or says where to get it by hand."
        return "\n".join([header, *groups, "", advice])


def available() -> Available:
    """List the installed public datasets, as `eyesets list` does. Nothing is downloaded.

    Returns:
        A dict with an entry for each dataset's name, ordered by task. An entry has the attributes
            `task`, `photographs` (the published number, or None), `annotations`, `summary` (the
            annotations in short), `licence`, `can_download` and `homepage`. Printing the dict gives
            the text of the command.

    Examples:
        >>> found = eyesets.available()
        >>> found["drive"].photographs
        40
        >>> found["drive"].can_download
        False
    """
    found = {}
    for name in dataset_names():
        try:
            found[name] = _listing(name)
        except EyesetsError as error:
            log.warning("%s", error)
    return Available(sorted(found.items(), key=lambda pair: _place(pair[0], pair[1].task)))


def _place(name: str, task: str) -> tuple[int, str, bool, bool]:
    """Within a task, our datasets with a package of their own lead, and other people's are last."""
    rank = _TASKS.index(task) if task in _TASKS else len(_TASKS)
    return rank, task, not is_built_in(name), find_builder(name).__module__.startswith("eyesets.")


def _listing(name: str) -> Listing:
    builder = find_builder(name)
    about = builder._about()
    return Listing(
        task=builder.TASK or "Other",
        photographs=about.published_total or None,
        annotations="; ".join(_annotations(about.columns_of())) or "none",
        summary=_summary(about.columns_of()),
        licence=next(iter(licences_of(builder).values())).name,
        can_download=bool(downloads_of(builder.ORIGIN)),
        homepage=about.homepage,
    )


def _summary(columns: Schema) -> str:
    names = [label.name.removesuffix("_label") for label in columns.labels]
    names += (target(mask) for mask in (*columns.targets, columns.region) if mask)
    names += (point.name for point in columns.points)
    names += [columns.volume] if columns.volume else []
    texts = [listing(names, most).replace("_", " ") for most in range(len(names), 0, -1)]
    return next((t for t in texts if len(t) <= _SUMMARY_WIDTH), texts[-1]) if names else "none"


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
