"""All that is known of a dataset without its files. Each built folder carries a copy."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from eyesets._schema.columns import TRANSFORM_COLUMNS, Column, IdRanges, MaskFormat, Schema
from eyesets._schema.names import Role
from eyesets._schema.published import Count, Fingerprints

CUSTOM = "custom"
"""The name of every build of a user's own photographs."""
DEFAULT_CONFIG = "default"
FUNDUS_CONFIG = "fundus"
"""The config without the volume, which only datasets that have a volume offer."""


_HEADERS = "\nThe labels were read from these headers: "


class Licence(BaseModel, frozen=True):
    hub_id: str
    """The Hub's tag for it, or `other`."""
    name: str
    restriction: str | None = None
    """Why the data may not be made public; None if it may."""


@dataclass(frozen=True, kw_only=True)
class Submission:
    """The names in the zip that `eyesets.submission` writes."""

    label_sheet: str
    label_headers: tuple[str, ...]
    """The id's, and then either one for the label or one for each class."""
    fovea_sheet: str
    fovea_headers: tuple[str, str, str]
    masks: Mapping[str, MaskFormat]
    """By a path such as `Disc/{id}.png`."""
    id_suffix: str = ".jpg"
    """Follows each id in the sheets."""


class Challenge(BaseModel, frozen=True):
    """A builder's `Scoring` without its functions, so that a manifest can hold it."""

    needs_package: bool = False
    """Whether only the dataset's own functions can read or score its predictions."""
    id_headers: tuple[str, ...] = ()
    label: list[tuple[str, tuple[tuple[str, ...], ...], bool]] = []
    """Each way to predict a label: its column, its headers, and whether it is a risk."""
    label_metrics: dict[str, str] = {}
    """The name of each metric's function."""
    masks: list[tuple[str, MaskFormat]] = []
    normalised_fovea: bool = False
    masks_can_be_absent: bool = False
    submission: Submission | None = None


class About(BaseModel, frozen=True):
    name: str
    description: str
    homepage: str
    citation: str
    columns: tuple[Column, ...]
    """Of the default config, before any resizing."""
    published_counts: tuple[Count, ...]
    fingerprints: Fingerprints
    id_ranges: IdRanges
    hub_metadata: dict[str, Any]
    card: str
    """The card's prose, with its marked regions empty."""
    challenge: Challenge | None = None
    masks_are_white: bool = False

    @property
    def title(self) -> str:
        return self.name.upper()

    def published_rows(self, split: str) -> int | None:
        counts = (count for count in self.published_counts if count.column == self.columns_of().id)
        return next((count.expected(split) for count in counts), None)

    @property
    def description_with_headers(self) -> str:
        """Of all that a loaded split keeps, only its description can tell `pool` these."""
        headers = {column.name: column.header for column in self.columns if column.header}
        return self.description + (_HEADERS + json.dumps(headers) if headers else "")

    @cached_property
    def configs(self) -> dict[str, Schema]:
        return configs_of(Schema(*self.columns))

    def columns_of(self, config: str = DEFAULT_CONFIG, *, resized: bool = False) -> Schema:
        if not resized:
            return self.configs[config]
        # Points that were whole pixels are no longer so.
        columns = (
            replace(c, dtype="float32") if c.role is Role.POINT and "int" in c.dtype else c
            for c in self.configs[config]
        )
        return Schema(*columns, *TRANSFORM_COLUMNS)


def headers_in(description: str) -> dict[str, str]:
    """By label, the header that it was read from."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(description.partition(_HEADERS)[2]))
    return {}


def configs_of(columns: Schema) -> dict[str, Schema]:
    if columns.volume is None:
        return {DEFAULT_CONFIG: columns}
    return {DEFAULT_CONFIG: columns, FUNDUS_CONFIG: columns.without_volume()}
