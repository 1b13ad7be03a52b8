"""A dataset's whole list of columns, and the rules that they must keep together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

from eyesets._columns.column import UNLABELLED, Column
from eyesets._columns.kinds import KINDS, kind_of, kinds_of
from eyesets._columns.label import NO_AND_YES
from eyesets._columns.mask import flag_column, fraction_column
from eyesets._columns.names import Role, label_names, named_as, subject_of
from eyesets._columns.oct import OCT_COLUMNS
from eyesets._columns.picture import NOUNS, first_columns, size_columns
from eyesets._columns.point import Point
from eyesets._columns.ratio import ratio_column
from eyesets._columns.value import Value
from eyesets._errors import UsageError
from eyesets._types import XY, Modality, Row


class Schema:
    """The columns of a dataset, in order. Iterate over it to get each `Column`.

    A schema adds `image_id` and `image` at the start. At the end it adds each mask's flag, `width`,
    `height`, each mask's fraction, and the ratio of each mask that lies `within` another. You need
    not declare these columns. Declare one to change its position or its description, or to rename
    the id. To put a column after them, write `Schema(*Schema(...), column)`. A second observer's
    labels come last.

    Args:
        *columns: The dataset's own columns.
        modality: `"oct"` if each picture is a B-scan. By default it is a photograph of the fundus.

    Attributes:
        id: The name of the id column.
        photograph: The name of the photograph column.
        modality: `fundus` or `oct`.
        is_oct: Whether each picture is a B-scan.
        noun: `photograph` or `B-scan`, for messages.
        volume: The name of the volume column, or None.
        labels: The `Column` of each label to predict: all but a second observer's.
        second_labels: The `Column` of each label that a second observer gave.
        points: The points. Each has a `name`, and the names of its columns in `x` and `y`.
        masks: The names of all masks.
        targets: The names of the masks to predict: all but a second observer's and the region.
        region: The name of the mask inside which the targets are scored, or None.
        ratios: Each `Column` that has a `height_ratio`.
        nested: The names of each pair of masks where the first includes the second.
        label_maps: For each label map's name, the `Column` of each of its layers.

    Examples:
        >>> from eyesets.builder import Schema, mask_columns
        >>> schema = Schema(*mask_columns(disc_mask="The optic disc"))
        >>> [column.name for column in schema]
        ['image_id', 'image', 'disc_mask', 'has_disc_mask', 'width', 'height', 'disc_fraction']
    """

    def __init__(self, *columns: Column, modality: Modality | None = None) -> None:
        if not all(isinstance(column, Column) for column in columns):
            raise UsageError("Each argument of a schema must be a Column. Write a * before a list.")
        modality = modality or ("oct" if any(c.modality == "oct" for c in columns) else "fundus")
        if not (noun := NOUNS.get(modality)):
            raise UsageError(f'A schema\'s modality is "fundus" or "oct", not {modality!r}.')
        names, roles = [c.name for c in columns], [c.role for c in columns]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise UsageError(f"The column `{twice[0]}` is declared twice.")
        masks = [column.name for column in columns if column.role is Role.MASK]
        implied = (*map(flag_column, masks), *size_columns(noun), *map(fraction_column, masks))
        ratios = (ratio_column(c.name, c.within) for c in columns if c.within)
        measured = [column.height_ratio for column in columns]
        # Functions that get bare rows take the labels before `width` for those to predict.
        seconds = [c for c in columns if c.role is Role.LABEL and c.observer_of]
        own = [*(c for c in first_columns(noun) if c.role not in roles), *columns]
        own = [replace(c, modality=modality) if c.role is Role.PHOTOGRAPH else c for c in own]
        self._settle(
            *(column for column in own if column not in seconds),
            *(column for column in implied if column.name not in names),
            *(c for c in ratios if c.name not in names and c.height_ratio not in measured),
            *seconds,
        )

    @classmethod
    def exactly(cls, columns: Iterable[Column]) -> Self:
        """Return the schema of a finished build, to which no column is added.

        Args:
            columns: All the build's columns.
        """
        schema = cls.__new__(cls)
        schema._settle(*columns)
        return schema

    def _settle(self, *columns: Column) -> None:
        self._columns, self.kinds = columns, kinds_of(columns)
        graded = [column for column in columns if column.role is Role.LABEL]
        self.labels = tuple(column for column in graded if not column.observer_of)
        self.second_labels = tuple(column for column in graded if column.observer_of)
        self.points = tuple(kind for kind in self.kinds if isinstance(kind, Point))
        self.is_oct = any(column.modality == "oct" for column in columns)
        self.modality: Modality = "oct" if self.is_oct else "fundus"
        self.noun = NOUNS[self.modality]
        self.masks = self.names(Role.MASK)
        self.targets = tuple(column.name for column in columns if column.is_target)
        self.region = next((column.name for column in columns if column.region), None)
        self.ratios = tuple(column for column in columns if column.height_ratio)
        pairs = [(column.within, column.name) for column in columns if column.within]
        pairs += [column.height_ratio[::-1] for column in columns if column.height_ratio]
        self.nested: tuple[tuple[str, str], ...] = tuple(dict.fromkeys(pairs))
        self.label_maps = {
            name: tuple(column for column in columns if column.label_map == name)
            for name in (column.label_map for column in columns)
            if name
        }
        if fault := next(self._faults(), None):
            raise UsageError(fault)
        self.id, self.photograph = self._only(Role.ID), self._only(Role.PHOTOGRAPH)
        self.volume = self._only(Role.VOLUME) if self.names(Role.VOLUME) else None

    def _only(self, role: Role) -> str:
        found = self.names(role)
        if len(found) != 1:
            raise UsageError(f"One column must have the role {role}, but {len(found)} do.")
        if (other := named_as(role, (column.name for column in self))) != found[0]:
            raise UsageError(
                f"By its name, `{other}` could be mistaken for the {role} column, `{found[0]}`. "
                f"Rename `{other}`."
            )
        return found[0]

    def _faults(self) -> Iterator[str]:
        by_name, labels = {column.name: column for column in self}, [c.name for c in self.labels]
        plain = {kind.name for kind in self.kinds if isinstance(kind, Value)}
        for column in self:
            name, role = column.name, column.role
            yield from kind_of(column).declaration_faults(column, by_name)
            if column.observer_of and role not in (Role.LABEL, Role.MASK):
                yield f"`{name}` has `observer_of`, which only a label or a mask may have."
            if column.label_map and role is not Role.MASK:
                yield f"`{name}` has `label_map`, which only a mask may have."
            if name in plain and kind_of(column) in KINDS:
                yield f"`{name}` is not part of a {role}. Declare it with {role}_columns()."
            if (role is Role.LABEL or column.dtype == "class") and not column.classes:
                yield f"`{name}` needs the names of its classes. Pass classes=(...)."
            if not all(isinstance(each, str) for each in column.classes):
                yield f'The classes of `{name}` must be texts. They are names, such as ("0", "1").'
            if not set(column.height_ratio or ()) <= set(self.masks):
                yield f"`{name}` is a ratio of masks that are not declared."
        if self.is_oct and (volumes := self.names(Role.VOLUME)):
            yield f'`{volumes[0]}` needs a photograph beside it, so the modality cannot be "oct".'
        named = [c.name for c in (*self.labels, *self.second_labels) if self.prefix(c)]
        if len({subject_of(name) for name in named if name not in ("label", "grade")}) < len(named):
            yield f"Each of the labels {', '.join(named)} needs its own name, as in `dr_grade`."
        if labels and (first := label_names(by_name)[0]) != labels[0]:
            yield f"By its name, `{first}` could be mistaken for a label. Put `{labels[0]}` first."

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def names(self, *roles: Role) -> tuple[str, ...]:
        """Return the names of the columns that have one of these roles, in order.

        Args:
            *roles: The roles to look for.
        """
        return tuple(column.name for column in self if column.role in roles)

    def without_volume(self) -> Self:
        """Return a copy of the schema without the volume, and without its depth and scale."""
        of_volume = {*self.names(Role.VOLUME), *(c.name for c in self if c in OCT_COLUMNS.values())}
        return self.exactly(column for column in self if column.name not in of_volume)

    def volume_bytes(self, row: Row) -> int:
        """Return the total size of a row's B-scans in bytes, or 0 if it has no volume.

        Args:
            row: Values by column name, with pictures as bytes.
        """
        return sum(map(len, row.get(self.volume) or ())) if self.volume else 0

    def scalars(self, row: Row) -> Row:
        """Return a copy of a row with True in place of each picture, so it takes little memory.

        Args:
            row: Values by column name.
        """
        return row | {c.name: True for c in self if c.is_picture and row.get(c.name) is not None}

    def prefix(self, label: Column) -> str:
        """Return the prefix of a label's metric names, such as `dr_`.

        It is empty for the only label to predict.

        Args:
            label: One of `labels` or `second_labels`.
        """
        return "" if self.labels == (label,) else f"{subject_of(label.name)}_"

    def labels_in_words(self, row: Row) -> str:
        """Return a row's classes as text: `PM` for one label, or `dr mild, dme none` for several.

        With several labels, a yes is shown by the label's name alone, and a no is left out.

        Args:
            row: Values by column name.
        """
        if all(row[label.name] is None for label in self.labels):
            return UNLABELLED
        words = []
        for label in self.labels:
            prefix, value = self.prefix(label).replace("_", " "), row[label.name]
            if not (prefix and label.classes == NO_AND_YES and value is not None):
                words.append(prefix + label.class_name(value))
            elif value:
                words.append(prefix.strip())
        return ", ".join(words) or "all no"

    def shown_points(self, row: Row) -> dict[str, XY | None]:
        """Return the (x, y) of each point by its name, with None for an unknown or hidden point.

        Args:
            row: Values by column name.
        """
        return {point.name: point.shown_in(row) for point in self.points}
