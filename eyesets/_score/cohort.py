"""The cases of the scored split: which are resampled together, and how options group them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal

import pandas as pd

from eyesets._arguments import flattened
from eyesets._columns.names import PATIENT, VOLUME_ID, Role
from eyesets._errors import UsageError, option, refusal
from eyesets._groups import joined_groups
from eyesets._sheets.cells import number_span, says_nothing, side_of, word
from eyesets._sheets.class_words import may_be_unknown
from eyesets._sheets.fields import SAYS_EYE
from eyesets._store.folder import Folder
from eyesets._text import counted, listing, nearest, quoted, with_and
from eyesets._training.table import table_of

By = str | Sequence[str] | None
Groups = dict[str, dict[str, set[str]]]
"""The ids of each group, as `groups[column][value]`."""
Per = Literal["patient", "eye", "volume"] | None
UNKNOWN, SEVERAL = "unknown", "several values"


class Cohort:
    def __init__(self, built: Folder, split: str | None, per: Per = None) -> None:
        names = built.split_names("all" if split is None else str(split))
        if split is None and names[1:]:
            raise UsageError(
                f"{built} has the splits {with_and(names)}. Name one, as in "
                f"{option('split', names[-1])}, or pass {option('split', 'all')}."
            )
        self.built, self.split, self.per = built, "+".join(names), per
        columns, frame = built.about.columns_of(), table_of(built, native=True)
        for column in (c for c in columns if c.dtype == "class" and c.role is not Role.LABEL):
            frame[column.name] = frame[column.name].map(dict(enumerate(column.classes)))
        is_inside = frame["split"].isin(names)
        self.table, self._others = frame[is_inside].set_index(columns.id), frame[~is_inside]
        self.noun = columns.noun
        self.patients = self._known(PATIENT) if PATIENT in frame else {}
        volumes, splits = self._known(VOLUME_ID) if VOLUME_ID in frame else {}, self._known("split")
        self.volumes = {id: (splits[id], volume) for id, volume in volumes.items()}
        self.wholes = [] if per is None else self._wholes(per)
        """The cases of each patient, eye or volume, if `per` scores those as one."""

    def _wholes(self, per: str) -> list[list[str]]:
        if per not in ("patient", "eye", "volume"):
            raise UsageError(f"{option('per', ...)} takes patient, eye or volume, not {per!r}.")
        keys = self.volumes if per == "volume" else self.patients
        if per == "eye":
            column = next((n for says in SAYS_EYE for n in self.table if word(n) == says), None)
            sides = {id: side_of(str(v)) for id, v in self._known(column).items()} if column else {}
            keys = {id: (patient, sides[id]) for id, patient in keys.items() if sides.get(id)}
        if not keys:
            columns = f"`{_column_of(per)}`" + " and an `eye`" * (per == "eye")
            cause = f"has no case in {self.split} with a {columns}."
            remedy = f"Build with that in the description, or leave out {option('per', ...)}."
            raise refusal("no-column", self.built, cause, remedy)
        found = defaultdict(list)
        for id, key in keys.items():
            found[key].append(id)
        return list(found.values())

    def units(self, ids: Sequence[str]) -> dict[str, int]:
        """Return a unit number for each case. The bootstrap draws a unit's cases together.

        The cases of one patient or of one volume share a unit, and so do identical photographs.
        """
        by_patient, by_volume, scored = defaultdict(list), defaultdict(list), set(ids)
        for id in ids:
            by_patient[self.patients.get(id, (id,))].append(id)
            if id in self.volumes:
                by_volume[self.volumes[id]].append(id)
        twins = (scored.intersection(group) for group in self.built.manifest.duplicates)
        links = [*by_patient.values(), *by_volume.values(), *map(sorted, filter(None, twins))]
        together = joined_groups(links)
        return {id: number for number, group in enumerate(together) for id in group}

    def _largest_unit(self, ids: Collection[str]) -> tuple[str, list[Any]]:
        """Return `patient`, `volume` or `case`, and the one of each case for which it is known."""
        for noun, of_case in (("patient", self.patients), ("volume", self.volumes)):
            if known := [of_case[id] for id in ids if id in of_case]:
                return noun, known
        return "case", []

    def resampled(self, ids: Collection[str]) -> str:
        return f"{self._largest_unit(ids)[0]}s"

    def size_in_words(self, ids: Collection[str]) -> str:
        """Return a text such as `80 cases of 40 patients`."""
        noun, known = self._largest_unit(ids)
        if not known:
            return counted(len(ids), "case")
        rest = f", and {len(ids) - len(known):,} of no known {noun}" * (len(ids) > len(known))
        return f"{counted(len(known), 'case')} of {counted(len(set(known)), noun)}{rest}"

    def shared_ids(self, ids: Iterable[str]) -> list[str]:
        """Return the cases whose photograph is also in a split that is not scored."""
        is_shared = self.table["duplicate_group"].isin(self._others["duplicate_group"].dropna())
        return sorted(set(self.table.index[is_shared]).intersection(ids))

    def shared_patients(self, ids: Iterable[str]) -> list[str]:
        others = set(self._others.get(PATIENT, ()))
        return sorted({str(p) for id in ids if (p := self.patients.get(id)) and p in others})

    def with_other_columns(self, results: pd.DataFrame, shown: Collection[str]) -> pd.DataFrame:
        """Add the build's other columns. A clashing name gets the suffix `_in_build`.

        A patient, an eye or a volume gets only the columns in which the cases of each agree.
        """
        id, others = self.table.index.name, self.table[[n for n in self.table if n not in shown]]
        if self.per:
            first = pd.Series({case: ids[0] for ids in self.wholes for case in ids})
            others = others.loc[:, others.groupby(first).nunique(dropna=False).max() == 1]
        renamed = others.rename(columns={name: f"{name}_in_build" for name in results})
        joined = results.join(renamed, on=id)
        if not self.per:
            return joined
        own = _column_of(self.per)
        front = [n for n in joined if n == own or (self.per == "eye" and word(n) in SAYS_EYE)]
        return joined[[*front, *(name for name in joined if name not in (id, *front))]]

    def groups(self, by: By) -> Groups:
        found: Groups = {}
        for text in map(str, flattened([by or ()])):
            name, cuts = self._column_and_cuts(text)
            if name in found:
                raise UsageError(f"{option('by', ...)} names {quoted(name)} twice. Keep one.")
            values = self._known(name)
            groups = _bands(name, values, cuts) if cuts else self._each_value(name, values)
            groups.setdefault(UNKNOWN, set()).update(self.table.index.difference(list(values)))
            found[name] = self._without_parting(name, groups)
        return found

    def _without_parting(self, name: str, groups: dict[str, set[str]]) -> dict[str, set[str]]:
        """Move each of the `wholes` whose cases are in several groups to a group of its own."""
        value_of = {id: value for value, ids in groups.items() for id in ids}
        parted = [ids for ids in self.wholes if len({value_of[id] for id in ids}) > 1]
        if 2 * len(parted) > len(self.wholes):
            raise UsageError(
                f"{option('by', name)} would put the {self.noun}s of most {self.per}s into "
                f"different groups, but {option('per', self.per)} scores them together. Leave out "
                "one of the two."
            )
        moved = {id for ids in parted for id in ids}
        groups = {value: ids - moved for value, ids in groups.items()}
        return groups | {SEVERAL: moved | groups.get(SEVERAL, set())}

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


def _column_of(per: str) -> str:
    return VOLUME_ID if per == "volume" else PATIENT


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
