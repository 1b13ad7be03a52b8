"""All that is known of a dataset without its files. Each built folder carries a copy."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel

from eyesets._schema.columns import TRANSFORM_COLUMNS, Column, IdRanges, Schema
from eyesets._schema.counts import Count
from eyesets._schema.fingerprints import Fingerprints

CUSTOM = "custom"
"""The name of every build of a user's own photographs."""
DEFAULT_CONFIG = "default"
FUNDUS_CONFIG = "fundus"
"""The config without the volume, which only datasets that have a volume offer."""


class Licence(BaseModel, frozen=True):
    hub_id: str
    """The Hub's tag for it, or `other`."""
    name: str
    restriction: str | None = None
    """Why the data may not be made public; None if it may."""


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

    @property
    def title(self) -> str:
        return self.name.upper()

    @cached_property
    def configs(self) -> dict[str, Schema]:
        return configs_of(Schema(*self.columns))

    def columns_of(self, config: str = DEFAULT_CONFIG, *, resized: bool = False) -> Schema:
        return Schema(*self.configs[config], *(TRANSFORM_COLUMNS if resized else ()))


def configs_of(columns: Schema) -> dict[str, Schema]:
    if columns.volume is None:
        return {DEFAULT_CONFIG: columns}
    return {DEFAULT_CONFIG: columns, FUNDUS_CONFIG: columns.without_volume()}
