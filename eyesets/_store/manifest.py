"""The manifest, which lists everything in a built folder. Its paths cannot leave that folder."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, Field, ValidationError

from eyesets._errors import UsageError, refusal
from eyesets._schema.about import NATIVE, About, Licence
from eyesets._schema.plan_table import PlanTable
from eyesets._schema.published import (
    Count,
    Tally,
    Verdicts,
    by_title,
    counts_table,
    mismatches,
    published_by_title,
    verdict_lines,
    withheld_counts,
)
from eyesets._store.migrations import upgraded
from eyesets._text import printable, quoted

FORMAT_VERSION = 4
MANIFEST = "manifest.json"
README = "README.md"
SIDE_CARD = "DATASET_CARD.md"
"""The card's file name if the folder has a README that eyesets did not write."""
SIDE_YAML = ".huggingface.yaml"
"""A file that `datasets` reads in preference to the README's YAML."""

CONFIG_FOLDER = r"[a-z]+(?:-[0-9]{2})?"
"""On the Hub, a config with very many shards has several numbered folders."""
SHARD_PATH = rf"^data/[0-9a-f]{{16}}/{CONFIG_FOLDER}/[a-z]+-[0-9]+\.(arrow|parquet)$"
MONTAGE_PATH = r"^data/[0-9a-f]{16}/montage\.jpg$"

Content = bytes | memoryview
Format = Literal["arrow", "parquet"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


def is_data_path(path: str) -> bool:
    return re.match(f"{SHARD_PATH}|{MONTAGE_PATH}", path) is not None


class StoredFile(BaseModel, frozen=True):
    path: str
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: str, content: Content, **more: int) -> Self:
        sha256 = hashlib.sha256(content).hexdigest()
        return cls(path=path, bytes=len(content), sha256=sha256, **more)

    def describes(self, content: Content) -> bool:
        return len(content) == self.bytes and hashlib.sha256(content).hexdigest() == self.sha256


class Shard(StoredFile, frozen=True):
    path: str = Field(pattern=SHARD_PATH)
    rows: int


class Montage(StoredFile, frozen=True):
    path: str = Field(pattern=MONTAGE_PATH)


class CardFile(StoredFile, frozen=True):
    path: str = Field(pattern=r"^(README\.md|DATASET_CARD\.md|\.huggingface\.yaml)$")


class SourceFile(BaseModel, frozen=True):
    name: str
    members: int
    bytes: int
    fingerprint: str
    """A SHA-256 of the name, size and CRC-32 of every file that was read from this source."""


class Source(BaseModel, frozen=True):
    releases: list[str]
    changes: list[str] = []
    """For each changed copy that was used, what it is and how it differs from the owner's data."""
    licence: Licence
    files: list[SourceFile]
    unknown_files: int
    place: str | None = None
    """For data that has no name of its own, a hash of its path, which tells two folders apart."""


def place_of(source: Path) -> str:
    return hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]


class Privacy(BaseModel, frozen=True):
    """How a build of a user's own data treats the patients' details."""

    may_hold_details: bool
    """True if the rows were stored as they came, with whatever could identify a patient."""
    ids_are_settled: bool
    """False if some ids are file names, and the description does not say that they may be."""
    key: str | None
    """The fingerprint of the key that made the stand-ins, or None if there are no stand-ins."""
    strips_metadata: bool
    keeps_burned_in_text: bool
    left_out: dict[str, int]
    """The numbers of things that the build left out without naming them, such as columns."""


class Skipped(BaseModel, frozen=True):
    id: str
    reasons: list[str]
    codes: list[str]
    """The code of each reason."""


class Resize(BaseModel, frozen=True):
    size: int
    crop: Literal["fov", "disc", "none"]
    """It is `none` for B-scans, which are stretched and not padded."""
    oct_slices: int | None
    oct_size: int | None
    window: float | None = None
    """The side of a disc crop, as a share of the retina's diameter."""
    centred_by_masks: int = 0
    centred_as_given: int = 0
    without_centre: dict[str, int] = {}
    """How many cases of each split a disc crop leaves out."""
    keep_pieces: bool


class Provenance(BaseModel, frozen=True):
    """Where the rows came from. A resized or published copy of a build inherits these fields."""

    synthetic: bool
    partial: bool
    source: Source
    plan: PlanTable
    skipped: list[Skipped]
    warnings: list[str]
    resize: Resize | None = None
    description: dict[str, Any] | None = None
    """The keys and values of a user's dataset.toml."""
    excluded: dict[str, int] = {}
    """How many cases dataset.toml leaves out, by reason."""
    fingerprints: Verdicts = {}
    differing: dict[str, list[str]] = {}
    """The files that differ from their fingerprints, under `photographs` and `masks`."""
    privacy: Privacy | None = None
    """It is None for a public dataset, whose details need no protection."""

    @property
    def key(self) -> str | None:
        return self.privacy.key if self.privacy else None

    @property
    def strips_metadata(self) -> bool:
        return self.privacy is not None and self.privacy.strips_metadata

    @property
    def claims_the_published_counts(self) -> bool:
        is_disc_crop = self.resize is not None and self.resize.crop == "disc"
        return not (self.partial or self.synthetic or self.skipped or is_disc_crop)


class Manifest(Provenance, frozen=True):
    format_version: int = FORMAT_VERSION
    generator: Literal["eyesets"] = "eyesets"
    eyesets_version: str
    dataset: Name
    about: About
    format: Format
    digest: str = Field(pattern=r"^[0-9a-f]{16}$")
    counts: Tally
    duplicates: list[list[str]]
    """Groups of ids whose photographs are byte-identical."""
    duplicate_splits: dict[str, Annotated[str, Field(pattern="^(train|validation|test)$")]]
    disputed: list[str]
    """The ids of identical photographs that have different labels within one split."""
    configs: dict[Name, dict[Name, list[Shard]]] = Field(min_length=1)
    native: dict[Name, list[Shard]]
    """For a resized copy with masks or points, the original rows without photographs, by split."""
    montage: Montage
    cards: list[CardFile]
    """The card files. `load_dataset` reads its YAML from the first, and the last has the prose."""

    @property
    def is_published_data(self) -> bool:
        """Whether nothing is missing, and each value is on record and matches its fingerprint."""
        about, on_record = self.about, self.about.fingerprints
        columns = about.columns_of()
        return (
            self.claims_the_published_counts
            and not (self.resize or self.source.changes)
            and len(on_record.photographs) == self.row_count()
            and on_record.masks.keys() == set(columns.masks)
            and bool(on_record.points) == bool(columns.points)
            and {v for split in self.fingerprints.values() for v in split.values()} == {"match"}
            and all(
                (self.counts.get(split, {}).get(count.key) or 0) == count.expected(split)
                for count in about.published_counts
                for split in count.firm
                if (count, split) not in self._withheld() and count.expected(split) is not None
            )
        )

    def _withheld(self) -> list[tuple[Count, str]]:
        return withheld_counts(
            self.about.published_counts,
            lambda count, split: self.counts.get(split, {}).get(count.key, 0) is None,
        )

    def verdict_lines(self) -> list[str]:
        derived, is_published = self.about.fingerprints.derived, self.is_published_data
        lines = list(verdict_lines(self.fingerprints, derived, is_published_data=is_published))
        if withheld := [f"no {count.title} in {split}" for count, split in self._withheld()]:
            lines.append(f"This edition has {' and '.join(withheld)}.")
        return [f"Before resizing: {' '.join(lines)}"] if lines and self.resize else lines

    def mismatches(self) -> list[str]:
        return list(mismatches(self.fingerprints, self.differing))

    @property
    def in_words(self) -> str:
        kind = "the synthetic sample" if self.synthetic else "a build"
        return f"{'a resized copy' if self.resize else kind} of {self.about.title}"

    def is_no_rebuild_of(self, old: Self) -> bool:
        """Return whether replacing `old` with this build would lose data.

        That is so if `old` holds another dataset or another folder of the user's. It is also so if
        a sample would replace real data, or a resized copy would replace real data at full size.
        """
        is_lesser = self.synthetic or (self.resize is not None and old.resize is None)
        # The path alone is not enough: a source may have moved, or its path may be unknown.
        is_elsewhere = self.source.place != old.source.place and not self.has_the_files_of(old)
        is_another = self.dataset != old.dataset or is_elsewhere
        return is_another or (is_lesser and not old.synthetic)

    def has_the_files_of(self, old: Self) -> bool:
        files, old_files = ([file.fingerprint for file in m.source.files] for m in (self, old))
        return files == old_files

    def counts_table(self) -> list[list[str]]:
        counts = self.about.published_counts
        return counts_table(by_title(counts, self.counts), published_by_title(counts))

    def split_sizes(self) -> dict[str, int]:
        *_, splits = self.configs.values()
        return {split: sum(shard.rows for shard in shards) for split, shards in splits.items()}

    def row_count(self) -> int:
        return sum(self.split_sizes().values())

    def placed_shards(self) -> list[tuple[str, str, Shard]]:
        """Return (config, split, shard) for every shard. The native ones have NATIVE as config."""
        return [
            (config, split, shard)
            for config, splits in (*self.configs.items(), (NATIVE, self.native))
            for split, shards in splits.items()
            for shard in shards
        ]

    def shards(self) -> list[Shard]:
        return [shard for _, _, shard in self.placed_shards()]

    def data_files(self) -> list[StoredFile]:
        return [*self.shards(), self.montage]

    def to_bytes(self) -> bytes:
        fields = self.model_dump(mode="json")
        first = ("format_version", "generator", "eyesets_version", "dataset")
        ordered = {name: fields.pop(name) for name in first} | {"about": fields.pop("about")}
        return json.dumps(ordered | fields, indent=2).encode() + b"\n"


def check_format(format: str) -> None:
    if format not in get_args(Format):
        raise UsageError(f"format must be arrow or parquet, not {format!r}.")


def parse_manifest(content: bytes, name: object) -> Manifest:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("generator") != "eyesets":
        cause = "is damaged, or was not written by eyesets."
        remedy = "Move it away and build again, or use another folder."
        raise refusal("bad-manifest", name, cause, remedy)
    if (version := fields.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        cause = (
            f"has the format version {quoted(str(version))}, and this eyesets reads up to version "
            f"{FORMAT_VERSION}."
        )
        raise refusal("newer-format", name, cause, "Upgrade eyesets.")
    remedy = "Move it away and build again."
    try:
        fields = upgraded(fields) | {"format_version": FORMAT_VERSION}
    except (LookupError, TypeError, AttributeError) as error:
        cause = "is damaged: its fields are inconsistent."
        raise refusal("bad-manifest", name, cause, remedy) from error
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = printable(".".join(map(str, first["loc"])))
        cause = f"{quoted(str(first['input']))} is not allowed at {place}"
        if first["type"] == "missing":
            cause = f"{place} is missing"
        raise refusal("bad-manifest", name, f"is damaged: {cause}.", remedy) from error
