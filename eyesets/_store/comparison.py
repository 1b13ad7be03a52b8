"""Compares the rows of a build with the fingerprints of the published data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from eyesets._columns.names import flag_of
from eyesets._pictures.fingerprints import fingerprint_of_mask, fingerprints_of_photograph
from eyesets._pictures.png import decode_mask
from eyesets._schema.about import About
from eyesets._schema.published import Verdict, Verdicts, fingerprint_of_labels
from eyesets._types import Row

FileNames = Mapping[tuple[str, str], str]
"""The name of the source file that each picture came from, by id and column."""


def compare_pictures(row: Row, about: About) -> dict[str, bool]:
    """Return, by column, whether each picture that can be compared is the published one."""
    columns, on_record, same = about.columns_of(), about.fingerprints, {}
    native = row.get("native_sha256")  # A resized row has only this hash of its original.
    if expected := on_record.photographs.get(id := row[columns.id]):
        found = fingerprints_of_photograph(row[columns.photograph], id)
        same[columns.photograph] = native.startswith(expected) if native else expected in found
    for mask, by_id in on_record.masks.items():
        if row[flag_of(mask)] is not None and not native:
            drawn = row[mask] and fingerprint_of_mask(decode_mask(row[mask]))
            same[mask] = drawn == by_id.get(id)
    return same


@dataclass(frozen=True)
class FingerprintComparison:
    about: About
    rows: Mapping[str, Sequence[Row]]
    """The rows of each split, without their pictures."""
    pictures: Mapping[str, Mapping[str, bool]]
    """The result of `compare_pictures` for each id."""

    def verdicts(self) -> Verdicts:
        on_record = self.about.fingerprints
        if not any(vars(on_record).values()):
            return {}
        return {
            split: {kind: _verdict(same) for kind, same in self._checks(split)}
            for split in self.rows
        }

    def differing(self, files: FileNames) -> dict[str, list[str]]:
        """Name the photographs and masks that differ, by their source file if that is known."""
        found, photograph = defaultdict(list), self.about.columns_of().photograph
        for id, same in self.pictures.items():
            for column in (column for column in same if not same[column]):
                kind = "photographs" if column == photograph else "masks"
                found[kind].append(files.get((id, column), f"the {column} of {id}"))
        return dict(found)

    def _checks(self, split: str) -> Iterator[tuple[str, list[bool]]]:
        columns, on_record = self.about.columns_of(), self.about.fingerprints
        compared = [self.pictures[row[columns.id]] for row in self.rows[split]]
        yield "photographs", [s[columns.photograph] for s in compared if columns.photograph in s]
        if on_record.masks:
            yield "masks", [same[m] for same in compared for m in columns.masks if m in same]
        for kind, found in self.sheet_fingerprints(split).items():
            if kind == "labels" or on_record.points:
                expected = getattr(on_record, kind).get(split)
                yield kind, [found == expected] if found and expected else []

    def sheet_fingerprints(self, split: str) -> dict[str, str | None]:
        """Return the fingerprints of a split's labels and of its points.

        A fingerprint is None if the split lacks a published row, or if a column has no value.
        """
        columns, rows = self.about.columns_of(), self.rows[split]
        is_whole = self.about.published_rows(split) in (None, len(rows))
        kinds = {
            "labels": self.about.fingerprints.derived.get(split)
            or [c.name for c in columns.labels],
            "points": [name for point in columns.points for name in point.names[:2]],
        }

        def fingerprint(names: Sequence[str]) -> str | None:
            if not is_whole or any(all(row[name] is None for row in rows) for name in names):
                return None
            lines = {
                row[columns.id]: ",".join("" if row[n] is None else f"{row[n]:g}" for n in names)
                for row in rows
            }
            return fingerprint_of_labels(
                {id: line for id, line in lines.items() if line.strip(",")}
            )

        return {kind: fingerprint(names) for kind, names in kinds.items() if names}


def _verdict(same: Iterable[bool]) -> Verdict:
    found = set(same)
    return "differ" if False in found else "match" if found else "not checked"
