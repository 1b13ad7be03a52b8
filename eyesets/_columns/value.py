"""A plain value: an id, a number, a flag or a text. No command changes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Columns, Kind
from eyesets._columns.names import PATIENT, Role

PATIENT_COLUMN = Column(PATIENT, "string", "Folds keep each patient together", nullable=True)


@dataclass(frozen=True)
class Value(Kind):
    dtype: str

    ROLE, DTYPES = Role.ID, ("string",)  # The other roles of a plain value have no rules.

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        return (cls(name, column.dtype) for name, column in columns.items())

    @classmethod
    def declaration_faults(cls, column: Column, columns: Columns) -> Iterator[str]:
        if column.role is cls.ROLE:
            yield from super().declaration_faults(column, columns)
        elif column.is_picture:
            yield (
                f"`{column.name}` holds pictures, so its role must be Role.PHOTOGRAPH, Role.MASK "
                "or Role.VOLUME."
            )

    def add_to_batch(self, batch: Batch) -> None:
        is_text, known = self.dtype == "string", batch.known(self.name)
        if (array := batch.stack(self.name, "" if is_text else self.dtype)) is None:
            needs_flag = not (is_text or any(known))
        else:
            needs_flag = not all(known) or (batch.is_of_a_build and array.ndim == 1)
        if needs_flag:
            batch.valid.setdefault(self.name, known)  # A point of the same name keeps its flag.
