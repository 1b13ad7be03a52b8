"""Predictions for a whole volume, which become predictions for each of its B-scans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from eyesets._arguments import as_array
from eyesets._columns.names import SLICE, VOLUME_ID
from eyesets._columns.schema import Schema
from eyesets._errors import option, refusal
from eyesets._patients.stand_ins import StoredIds
from eyesets._score.cohort import Per
from eyesets._score.predictions import Predictions
from eyesets._text import printable
from eyesets._types import Row

_MARK = "volume "
"""Starts the id of a volume's predictions, which keeps them apart from those of the cases."""


class Volumes:
    def __init__(self, rows: Iterable[Row], columns: Schema, key: str | None, prefix: str) -> None:
        self._columns, self._rows = columns, defaultdict[str, list[Row]](list)
        for row in (row for row in rows if columns.is_oct and row.get(VOLUME_ID)):
            self._rows[_MARK + row[VOLUME_ID]].append(row)
        self._stored = StoredIds((id.removeprefix(_MARK) for id in self._rows), key, prefix)
        self.truths = {id: self._truth(rows) for id, rows in self._rows.items()}
        """A row for each volume, which tells a sheet's true labels from its predictions."""

    def find(self, text: str) -> str | None:
        volume = self._stored.find(text) if self._rows else None
        return volume and _MARK + volume

    def sliced(
        self, id: str, values: Mapping[str, Any], where: str
    ) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """Yield a dict's id and values. A volume's masks are yielded for each B-scan instead."""
        rows, drawn = self._rows.get(id, []), {*self._columns.masks, *self._columns.label_maps}
        stacks = {name: as_array(values[name]) for name in values if rows and name in drawn}
        yield id, {name: value for name, value in values.items() if name not in stacks}
        for name, stack in stacks.items():
            if stack.ndim != 3 or len(stack) != len(rows):
                cause = f": `{name}` has the shape {stack.shape}."
                remedy = f"Give an array of {len(rows)} B-scans by their rows by their columns."
                raise refusal("mask-size", where, cause, remedy)
            in_order = sorted(rows, key=lambda row: row.get(SLICE) or 0)
            for row, scan in zip(in_order, stack, strict=True):
                yield row[self._columns.id], {name: scan}

    def spread(self, given: Predictions, per: Per) -> None:
        """Replace each volume's prediction with the same prediction for each of its B-scans."""
        labels = {label.name for label in self._columns.labels}
        for task, values in given.tasks.items():
            for volume in [id for id in values if id in self._rows]:
                ids = [row[self._columns.id] for row in self._rows[volume]]
                if not (per and task in labels):
                    remedy = f"Predict `{task}` for each B-scan, by ids like {printable(ids[0])}"
                    remedy += f", or score with {option('per', 'volume')}" * (task in labels)
                    cause = "is for a whole volume."
                    raise refusal("whole-volume", given.origin(volume), cause, f"{remedy}.")
                given.spread(task, volume, ids)

    def _truth(self, rows: Sequence[Row]) -> Row:
        known = {c.name: {row[c.name] for row in rows} - {None} for c in self._columns.labels}
        return rows[0] | {name: max(classes, default=None) for name, classes in known.items()}
