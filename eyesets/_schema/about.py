"""The facts about a dataset that do not depend on its files. Each manifest holds a copy."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from eyesets._columns.column import Column
from eyesets._columns.names import PATIENT, Role
from eyesets._columns.picture import transform_columns
from eyesets._columns.schema import Schema
from eyesets._schema.challenge import Challenge
from eyesets._schema.published import Count, Fingerprints
from eyesets._schema.splits import SPLITS

DEFAULT_CONFIG = "default"
FUNDUS_CONFIG = "fundus"
"""The name of the config that leaves out the OCT volume. Only a dataset with a volume has it."""
NATIVE = "native"
"""The name of a resized copy's shards with the original masks and points. No card lists them."""


_HEADERS = "\nThe labels were read from these headers: "
B_SCANS = "\nIts pictures are B-scans."
_PATIENTS = "The patient ids belong to the dataset "
OWN_DESCRIPTION = " from a private collection."
"""The end of the description of every build of a user's own data."""


class Licence(BaseModel, frozen=True):
    """The terms under which a dataset, or one release of it, may be used and shared.

    Examples:
        >>> from eyesets.builder import Licence
        >>> Licence(hub_id="cc-by-4.0", name="CC BY 4.0").restriction is None
        True
    """

    hub_id: str
    """The Hugging Face Hub's tag for the licence, such as `cc-by-4.0`, or `other`."""
    name: str
    """The licence's name, as the card and `eyesets list` show it."""
    restriction: str | None = None
    """A sentence that says why the data may not be made public, or None if it may.

    With a restriction, `publish` makes a public repo only if the user says they have permission.
    """


class About(BaseModel, frozen=True):
    """What a builder declares about its dataset, in the form that a manifest stores."""

    name: str
    description: str
    homepage: str
    citation: str
    columns: tuple[Column, ...]
    """The columns of the default config, before any resizing."""
    published_counts: tuple[Count, ...]
    fingerprints: Fingerprints
    hub_metadata: dict[str, Any]
    card: str
    """The card's prose, with its marked regions empty."""
    challenge: Challenge | None = None
    masks_are_white: bool = False
    id_names: tuple[str, ...] = ()
    """If the ids are published, the names that files use for a case, such as `sample_{id}`."""

    @property
    def title(self) -> str:
        return self.name.upper()

    def published_rows(self, split: str) -> int | None:
        counts = (count for count in self.published_counts if count.column == self.columns_of().id)
        return next((count.expected(split) for count in counts), None)

    @property
    def published_total(self) -> int:
        return sum(self.published_rows(split) or 0 for split in SPLITS)

    def description_for_pool(self, *, is_public: bool) -> str:
        """Return the description, with the modality, whose patients these are, and label headers.

        `pool` needs these facts, and the description is the only place where a split keeps them,
        however it was loaded.
        """
        has_patients = is_public and any(column.name == PATIENT for column in self.columns)
        headers = {column.name: column.header for column in self.columns if column.header}
        return (
            self.description
            + B_SCANS * self.columns_of().is_oct
            + (f"\n{_PATIENTS}{self.name}." if has_patients else "")
            + (_HEADERS + json.dumps(headers) if headers else "")
        )

    @cached_property
    def configs(self) -> dict[str, Schema]:
        return configs_of(Schema.exactly(self.columns))

    def columns_of(self, config: str = DEFAULT_CONFIG, *, resized: bool = False) -> Schema:
        return (self._resized_configs if resized or config == NATIVE else self.configs)[config]

    @cached_property
    def surveyed_columns(self) -> list[str]:
        """The columns that the manifest's counts and verdicts, and the montage, depend on."""
        columns = self.columns_of()
        derived = (name for names in self.fingerprints.derived.values() for name in names)
        counted = (count.column for count in self.published_counts)
        annotations = columns.names(Role.LABEL, Role.POINT)
        return [*dict.fromkeys([columns.id, *counted, *derived, *annotations, *columns.masks])]

    @cached_property
    def _resized_configs(self) -> dict[str, Schema]:
        added = transform_columns(is_oct=self.configs[DEFAULT_CONFIG].is_oct)
        *_, light = self.configs.values()
        native = (replace(c, nullable=True) if c.role is Role.PHOTOGRAPH else c for c in light)
        configs = {name: map(_after_resizing, columns) for name, columns in self.configs.items()}
        return {n: Schema.exactly((*c, *added)) for n, c in (*configs.items(), (NATIVE, native))}


def _after_resizing(column: Column) -> Column:
    """Resizing moves a point to a fraction of a pixel, so integer coordinates become floats."""
    is_whole = column.role is Role.POINT and "int" in column.dtype
    return replace(column, dtype="float32") if is_whole else column


def headers_in(description: str) -> dict[str, str]:
    """Return the sheet header of each label, as `description_for_pool` recorded it."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(description.partition(_HEADERS)[2]))
    return {}


def patients_in(description: str) -> str | None:
    """Return the public dataset that the patient ids belong to, or "" for a user's own data.

    Return None if the description does not tell. That of concatenated splits may name several.
    """
    found = set(re.findall(rf"{_PATIENTS}([\w-]+)", description))
    found.update([""] if OWN_DESCRIPTION in description else [])
    return found.pop() if len(found) == 1 else None


def configs_of(columns: Schema) -> dict[str, Schema]:
    if columns.volume is None:
        return {DEFAULT_CONFIG: columns}
    return {DEFAULT_CONFIG: columns, FUNDUS_CONFIG: columns.without_volume()}
