"""The cases of the scored split: which are resampled together, and how `--by` groups them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd

from eyesets._arguments import flattened
from eyesets._columns.names import PATIENT, Role
from eyesets._errors import UsageError, option, refusal
from eyesets._groups import joined_groups
from eyesets._sheets.cells import number_span, says_nothing
from eyesets._sheets.class_words import may_be_unknown
from eyesets._store.folder import Folder
from eyesets._text import counted, listing, nearest, quoted
from eyesets._training.table import table_of

By = str | Sequence[str] | None
Groups = dict[str, dict[str, set[str]]]
"""The ids of each group, as `groups[column][value]`."""
UNKNOWN = "unknown"


class Cohort:
    def __init__(self, built: Folder, split: str) -> None:
        self.built, self.split = built, split
        columns, frame = built.about.columns_of(), table_of(built, native=True)
        for column in (c for c in columns if c.dtype == "class" and c.role is not Role.LABEL):
            frame[column.name] = frame[column.name].map(dict(enumerate(column.classes)))
        is_inside = frame["split"].isin(built.split_names(split))
        self.table, self._others = frame[is_inside].set_index(columns.id), frame[~is_inside]
        self.patients = self._known(PATIENT) if PATIENT in frame else {}

    def units(self, ids: Sequence[str]) -> dict[str, int]:
        """Return a unit number for each case. The bootstrap draws a unit's cases together.

        The cases of one patient share a unit, and so do identical photographs.
        """
        by_patient, scored = defaultdict(list), set(ids)
        for id in ids:
            by_patient[self.patients.get(id, (id,))].append(id)
        twins = (scored.intersection(group) for group in self.built.manifest.duplicates)
        together = joined_groups([*by_patient.values(), *map(sorted, filter(None, twins))])
        return {id: number for number, group in enumerate(together) for id in group}

    def resampled(self, ids: Iterable[str]) -> str:
        return "patients" if any(id in self.patients for id in ids) else "cases"

    def size_in_words(self, ids: Collection[str]) -> str:
        """Return a text such as `80 cases of 40 patients`."""
        patients = [self.patients[id] for id in ids if id in self.patients]
        if not patients:
            return counted(len(ids), "case")
        rest = f", and {len(ids) - len(patients):,} of no known patient" * (
            len(ids) > len(patients)
        )
        return f"{counted(len(patients), 'case')} of {counted(len(set(patients)), 'patient')}{rest}"

    def shared_ids(self, ids: Iterable[str]) -> list[str]:
        """Return the cases whose photograph is also in a split that is not scored."""
        is_shared = self.table["duplicate_group"].isin(self._others["duplicate_group"].dropna())
        return sorted(set(self.table.index[is_shared]).intersection(ids))

    def shared_patients(self, ids: Iterable[str]) -> list[str]:
        others = set(self._others.get(PATIENT, ()))
        return sorted({str(p) for id in ids if (p := self.patients.get(id)) and p in others})

    def with_other_columns(self, results: pd.DataFrame) -> pd.DataFrame:
        """Add the build's columns to the results. A clashing name gets the suffix `_in_build`."""
        others = self.table[[name for name in self.table if f"{name}_true" not in results]]
        renamed = others.rename(columns={name: f"{name}_in_build" for name in results})
        return results.join(renamed, on=self.table.index.name)

    def groups(self, by: By) -> Groups:
        found: Groups = {}
        for text in map(str, flattened([by or ()])):
            name, cuts = self._column_and_cuts(text)
            if name in found:
                raise UsageError(f"{option('by', ...)} names {quoted(name)} twice. Keep one.")
            values = self._known(name)
            groups = _bands(name, values, cuts) if cuts else self._each_value(name, values)
            groups.setdefault(UNKNOWN, set()).update(self.table.index.difference(list(values)))
            found[name] = groups
        return found

    def _known(self, name: str) -> dict[str, Any]:
        return {id: v for id, v in self.table[name].dropna().to_dict().items() if v != ""}

    def _column_and_cuts(self, text: str) -> tuple[str, list[float]]:
        name, _, listed = text.rpartition(":")
        if text in self.table or not name:
            name, listed = text, ""
        if name not in self.table:
            raise UsageError(
                f"{self.built} has no column {quoted(name)}.{nearest(name, self.table.columns)} "
                f"Choose from: {listing(self.table.columns, 40)}."
            )
        try:
            cuts = [float(cut) for cut in listed.split(",")] if listed else []
        except ValueError:
            cuts = [math.nan]
        if not all(map(math.isfinite, cuts)) or any(a >= b for a, b in pairwise(cuts)):
            raise UsageError(
                f"The cuts in {quoted(text)} must be rising numbers, as in "
                f"{option('by', f'{name}:60,75')}."
            )
        return name, cuts

    def _each_value(self, name: str, values: dict[str, Any]) -> dict[str, set[str]]:
        labels = (column for column in self.built.about.columns if column.role is Role.LABEL)
        label = next((label for label in labels if label.name == name), None)
        groups = defaultdict(set)
        for id, value in sorted(values.items(), key=lambda item: item[1]):
            groups[label.classes[value] if label else _as_text(value)].add(id)
        return dict(groups)


def _bands(name: str, values: dict[str, Any], cuts: Sequence[float]) -> dict[str, set[str]]:
    edges = list(map(_as_text, cuts))
    between = (f"{low} to under {high}" for low, high in pairwise(edges))
    titles = [f"under {edges[0]}", *between, f"{edges[-1]} or more"]
    groups: dict[str, set[str]] = {title: set() for title in (*titles, UNKNOWN)}
    unfit = set()
    for id, value in values.items():
        span = (value, value) if isinstance(value, int | float) else number_span(str(value))
        if span and bisect_right(cuts, span[0]) == bisect_right(cuts, span[1]):
            groups[titles[bisect_right(cuts, span[0])]].add(id)
        elif not span and (may_be_unknown(str(value)) or says_nothing(str(value))):
            groups[UNKNOWN].add(id)
        else:
            unfit.add(str(value))
    if unfit:
        raise refusal(
            "bad-value",
            f"The column {quoted(name)}",
            f"holds {listing(map(quoted, sorted(unfit)), 4)}, which cannot be placed among the "
            f"cuts {', '.join(edges)}.",
            "Each value must be a plain number, or a bound such as 90+ that no cut divides. To get "
            f"a group for each value, pass {option('by', name)}.",
        )
    return groups


def _as_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
