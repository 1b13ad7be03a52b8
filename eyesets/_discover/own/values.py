"""What the columns of a user's sheet mean, and their values."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from eyesets._errors import EyesetsError, option
from eyesets._schema.columns import Column
from eyesets._schema.names import NAME_OF_ROLE, Role
from eyesets._sheets.cells import Cell, CellError, plain
from eyesets._sheets.grids import Text
from eyesets._sheets.records import Record
from eyesets._text import listing, quoted

_MOST_CLASSES = 100
_MOST_TRAIT_VALUES = 12
# In alphabetical order `glaucoma` would be 0 and `normal` 1, which turns every risk upside down.
_FIRST_WORDS = (
    r"normal|healthy|control|negative|neg|absent|false|none|no|n|-",
    r"non.*|not?[\W_].*",
)
# As numbers, `007`, `+4930123` or `1E5` would be other text, and long ones would lose digits.
_CODE = re.compile(r"0[0-9]+|\+[0-9]+|[0-9]+e[0-9]+|-?[0-9]{16,}")


def read_labels(
    cells: Mapping[str, Cell], names: Mapping[str, str], origin: str
) -> tuple[Column, dict[str, int]]:
    """The label's column and each id's class. Numbers stay as they are, and `names` name them."""
    # Here `none` may be a finding, and so may `-` beside `+`.
    findings = {"none", "-"} if any("+" in cell.text for cell in cells.values()) else {"none"}
    filled = {id: c for id, c in cells.items() if not c.is_empty or plain(c.text) in findings}
    numbers = {id: _number(cell) for id, cell in filled.items()}
    words = [cell.text for id, cell in filled.items() if numbers[id] is None]
    if words and len(words) == len(filled):
        return _by_words({id: cell.text for id, cell in filled.items()}, origin)
    odd = [filled[id].text for id, n in numbers.items() if n not in range(_MOST_CLASSES)]
    if odd:
        raise EyesetsError(
            f"{origin} holds {listing(map(quoted, dict.fromkeys(odd)), 4)}, but labels are all "
            f"words, or all whole numbers from 0 to {_MOST_CLASSES - 1}. Leave unknown ones empty, "
            f"or name another column with {option('label', ...)}."
        )
    labels = {id: int(number or 0) for id, number in numbers.items()}
    named = {(labels[id], name) for id, name in names.items() if name and id in labels}
    if not len(named) == len(dict(named)) == len({name for _, name in named}):
        raise EyesetsError(f"{origin} and `class_name` do not go one to one. Correct either.")
    classes = [dict(named).get(n, str(n)) for n in range(max([1, *labels.values()]) + 1)]
    return _label_column("class" if named else "int32", classes), labels


def _by_words(texts: Mapping[str, str], origin: str) -> tuple[Column, dict[str, int]]:
    keys = {id: " ".join(plain(text).split()) for id, text in texts.items()}
    spellings = {keys[id]: texts[id] for id in sorted(texts, key=texts.__getitem__)}
    if len(spellings) > _MOST_CLASSES:
        raise EyesetsError(
            f"{origin} holds {len(spellings):,} different words, over the limit of {_MOST_CLASSES} "
            f"classes. Name another column with {option('label', ...)}."
        )
    order = sorted(
        spellings, key=lambda key: ([not re.fullmatch(w, key) for w in _FIRST_WORDS], key)
    )
    labels = {id: order.index(key) for id, key in keys.items()}
    return _label_column("class", [str(spellings[key]) for key in order]), labels


def _label_column(dtype: str, classes: Sequence[str]) -> Column:
    """Only numbers are known to be in order."""
    meaning = "The class; null where that is not known"
    return Column(
        "label",
        dtype,
        meaning,
        Role.LABEL,
        nullable=True,
        classes=tuple(classes),
        ordered=dtype != "class",
    )


def read_kept(
    header: str, records: Mapping[str, Record], taken: Collection[str]
) -> tuple[Column, dict[str, Any]]:
    """Any other column: as flags or numbers if all of it is, and else as the text that it holds."""
    cells = {id: record.cell(header) for id, record in records.items()}
    filled = {id: cell for id, cell in cells.items() if not cell.is_empty}
    dtype = "string"
    values: dict[str, Any] = {id: str(cell.text) for id, cell in cells.items() if cell.text}
    if filled and not _is_text([cell.text for cell in filled.values()]):
        numbers = {id: number for id, c in filled.items() if (number := _number(c)) is not None}
        if {plain(cell.text) for cell in filled.values()} <= {"true", "false"}:
            dtype, values = "bool", {id: plain(c.text) == "true" for id, c in filled.items()}
        elif len(numbers) == len(filled) and all(
            n.is_integer() and abs(n) < 2**53 for n in numbers.values()
        ):
            dtype, values = "int64", {id: int(number) for id, number in numbers.items()}
        elif len(numbers) == len(filled):
            dtype, values = "float64", numbers
    kinds = len(set(values.values()))
    is_trait = dtype in ("string", "bool") and kinds <= min(_MOST_TRAIT_VALUES, len(values) / 2)
    pictures = (NAME_OF_ROLE[role] for role in (Role.VOLUME, Role.MASK))
    name = f"{header}_in_sheet" if re.fullmatch("|".join(pictures), header) else str(header)
    name = name.replace("\0", " ")  # Arrow would end the name there.
    while name in taken:
        name += "_in_sheet"
    role = Role.TRAIT if is_trait else Role.OTHER
    return Column(name, dtype, "As in the sheet", role, nullable=True), values


def _is_text(texts: Sequence[str]) -> bool:
    distinct = set(map(plain, texts))
    tells_1_1_from_1_10 = any(
        re.search(r"[.,][0-9]+0$", t) and t[:-1] in distinct for t in distinct
    )
    is_typed = any(isinstance(text, Text) for text in texts)
    return is_typed or tells_1_1_from_1_10 or any(map(_CODE.fullmatch, distinct))


def _number(cell: Cell) -> float | None:
    with suppress(CellError):
        return cell.number()
    return None
